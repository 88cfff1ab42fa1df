"""What people ask of an arm that no pick and place can do. Each is refused by its name."""

from chronostream_memory.language.grammar.patterns import Layer, Phrase, Row
from chronostream_memory.planning.goals import DeclinedError

_CAN = "The arm can pick things up, turn them, hold them and put them down."
POURING = f"Pouring is not possible. {_CAN}"
_SKILLS = {
    "Opening and closing are": "open|close|shut|unlock|lock|unscrew|screw|uncap|unwrap|unzip|zip",
    "Pouring is": "pour|fill|refill|drain|spill|sprinkle|scoop|water|dump|tip out",
    "Pushing and pulling are": "push|pull|slide|shove|nudge|drag|roll|sweep|knock|topple",
    "Pressing and switching are": "press|tap|click|(turn|switch) (on|off)|plug|unplug",
    "Wiping and washing are": "wipe|wash|scrub|rinse|dry|dust|polish",
    "Cutting, stirring and folding are": "cut|slice|chop|peel|stir|mix|shake|fold|unfold|squeeze",
    "Hanging, leaning and tilting are": "hang|lean|prop|tilt",
    "Taking one thing to pieces is": "dismantle|disassemble|take apart",
    "Taking pictures and looking round are": "take (a|another) (picture|photo|look)",
}
_DECLINED = Layer()
_DECLINED.words("DECLINED", {f"{skill} not possible. {_CAN}": words for skill, words in _SKILLS.items()})
_DECLINED.word(
    "DECLINED",
    'The arm does not know where your hand is. Say where to hold it, as in "hold the mug at (0.4, 0, 0.3)".',
    "(give|hand|pass|fetch|offer|(bring|get|show) (me|us))",
)
VERBS = frozenset(_DECLINED.root.expanded[0]) - {"water", "dust", "tap", "roll", "lock", "plug", "screw"}
"""Those that start a clause of their own, and so not those that may be a thing in a list."""
_GRIPS = ("handle", "rim", "neck", "stem", "edge", "top", "side", "sides")
_AS_SAID_LAST = {
    ("turn", "on"): "press",
    ("turn", "off"): "press",
    ("switch", "on"): "press",
    ("switch", "off"): "press",
    ("take", "apart"): "dismantle",
    ("bring", "me"): "give",
    ("bring", "here"): "give",
}


def check_not_declined(words: Row) -> None:
    verb = _AS_SAID_LAST.get((words[0].kind, words[-1].kind))
    first = _DECLINED.rewrite([Phrase(verb, verb)] if verb else words)[0]
    if first.kind == "DECLINED":
        raise DeclinedError(first.value)


def check_names_no_grip(words: Row) -> None:
    match [word.text for word in words[-3:]]:
        case ["by", "its" | "the" | "their", part] if part in _GRIPS:
            raise DeclinedError(f'The planner chooses where a thing is grasped. Leave out "by the {part}".')
