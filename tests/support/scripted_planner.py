"""A model that knows how to hide a block and restore its tower, and is wrong half the time."""

import json
import re

UNCOMPILED_GOAL = "Play peekaboo with the top block, and leave no trace."
HIDE_AND_RESTORE = (
    ("red block", "on", "white pad"),
    ("black box", "covers", "red block"),
    ("black box", "aside", None),
    ("red block", "on", "green block"),
)
ILLEGAL = (
    ("green block", "on", "white pad"),  # The red block is on it.
    ("white pad", "aside", None),  # Likewise.
    ("red block", "on", "green block"),  # It is under the box.
    ("red block", "on", "red block"),
)
"""One for each step of the plan."""


def move(name, relation, target=None):
    return json.dumps(
        {"status": "move", "object": name, "relation": relation, "targets": [target] if target else []}
    )


class HalfWrong:
    """It keeps no place in its plan: it reads that from the prompt, as a real model must."""

    def __init__(self, rng, plan=HIDE_AND_RESTORE):
        self.rng, self.plan, self.wrong = rng, plan, 0

    def __call__(self, request):
        step = len(re.findall(r"\nAction \d+: .*succeeded, (?:and was seen|not yet)", request.text))
        if step == len(self.plan):
            return json.dumps({"status": "done", "alignment": "The tower stands again."})
        if self.rng.random() < 0.5:
            self.wrong += 1
            nonsense = ("I would lift it.", move("unicorn", "aside"))
            return self.rng.choice([move(*ILLEGAL[step]), move(*ILLEGAL[step]), *nonsense])
        return move(*self.plan[step])
