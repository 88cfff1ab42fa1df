"""What instructions come to, and which are refused."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chronostream_memory.planning.goals import GoalError, UnboundError
from chronostream_memory.planning.instructions import compile_instruction
from chronostream_memory.planning.workcell import Workcell
from tests.support.blocks_world import Table


@pytest.fixture(scope="module")
def compiled():
    """A tower of red, green and blue; trays of those colours; a box, a beam and a pad."""
    table = Table().tower(0, 0, "red", "green", "blue").add("orange box", 0.2, 0.2).add("gray pad", -0.2, 0.2)
    table.add("brown beam", -0.2, -0.2)
    for index, color in enumerate(("red", "green", "blue")):
        table.add(f"{color} tray", 0.4, 0.2 * index - 0.2)
    table.look(mark=("before tidying", 1.0))
    past = table.look()

    def short(name):
        color, label = name.split("-")
        return {"block": color, "tray": f"{color}-tray"}.get(label, label)

    def compiled(text):
        steps = compile_instruction(text, past, Workcell(past.now, table.hand))
        return " | ".join(
            "restore"
            if len(step.conditions) == len(table.things)
            else ", ".join(
                sorted(
                    " ".join([short(w.subject), w.relation, *map(short, w.targets)]) for w in step.conditions
                )
            )
            for step in steps
        )

    return compiled


TOWER = "green on blue, red on green"
SORTED = "blue inside blue-tray, green inside green-tray, red inside red-tray"
UNDERSTOOD = {
    TOWER: [
        "stack blue, green and red",
        "Stack the blue, green, and red blocks.",
        "please stack the blue cube, the green cube and the red cube in that order",
        "stack blue then green then red",
        "Could you build a tower of red, green and blue, from top to bottom?",
        "stack from bottom to top: blue, green, red",
        "build a tower with blue at the bottom, green in the middle and red on top",
        "make a tower: blue, green, red",
        "put red on green on blue",
        "put the red block on the green one and put the green block on the blue one",
        "put green on blue and red on green",
        "stack green and red on the blue block",
        "reverse the tower",
        "stack the blocks in the order blue, green, red",
        "stack the cubes: blue, green and red",
        "stack blue, green and red, with blue at the bottom",
        "restack the blocks in reverse order",
    ],
    SORTED: [
        "put each block in the tray of its colour",
        "Place every cube into the tray of the same color.",
        "sort the blocks into the trays by colour",
        "sort the blocks by color into the trays",
        "sort the blocks by colour",
        "put all the blocks in their matching trays",
        "move each block to its matching tray",
        "unstack the tower into the matching trays",
        "put red in the red tray, green in the green tray and blue in the blue tray",
    ],
    "box covers red | restore": [
        "hide the bottom block under the box, then put everything back",
        "Cover the bottom block with the box. Afterwards, restore the original arrangement.",
        "put the box over the block at the bottom of the tower and then put everything back where it was",
        "use the box to hide the lowest block, then undo that",
    ],
    "box covers blue | box aside": [
        "hide the top block under the box and uncover it again",
        "cover the topmost block with the orange box, then remove the box",
    ],
    "blue on pad | blue on pad, box covers blue | box right_of blue | blue on green": [
        "move the top block to the pad, cover it with the box, move the box to the right, "
        "and put blue back on green",
    ],
    f"{SORTED} | blue on green, green on red, red on pad": [
        "put each block in the tray of its colour, then rebuild the tower on the pad",
        "put each block in its matching tray, then stack them in the original order on the target pad",
        "sort the blocks by colour, then restack them on the pad",
        "sort the blocks into the trays by colour, then build the same tower on the pad",
    ],
    "blue on pad": [
        "pick up the blue block and place it on the pad",
        "take the top block off the tower and put it on the mat",
        "put the block that is on the green block on the pad",
        "put the block on the green block onto the pad",
        "move the blue block from the green block to the pad",
        'gently put "blue-block" on the pad, please',
    ],
    "green on pad": ["put the middle block on the pad", "put the second block from the top on the pad"],
    "blue aside": [
        "take the blue block off the green block",
        "put the blue block on the table",
        "set blue aside",
    ],
    "blue aside, green aside, red aside": ["unstack the tower", "take the tower apart", "unstack the blocks"],
    "blue inside red-tray, green inside red-tray": [
        "put all the blocks except the red one in the red tray",
        "put the top two blocks in the red tray",
    ],
    "beam on green, beam on red": [
        "put the beam across the red and green blocks",
        "bridge red and green with the beam",
    ],
    "blue on green, red on pad": ["put blue on green and red on the pad"],
    "blue left_of box": ["put the blue block to the left of the box"],
    "blue beside box": ["place blue next to the box"],
    "blue inside blue-tray": [
        "put the blue block in the leftmost tray",
        "put blue in the tray on the left",
        "put blue in the tray nearest the box",
    ],
    "restore": [
        "put everything back as it was before tidying",
        "restore the scene to how it was at the start",
    ],
}


@pytest.mark.parametrize(
    ("text", "meaning"), [(text, key) for key, texts in UNDERSTOOD.items() for text in texts]
)
def test_understands(compiled, text, meaning):
    assert compiled(text) == meaning


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("make me a sandwich", "not understood"),
        ("juggle the blocks", '"juggle" is not a verb'),
        ("do not put red on green", '"not" makes a choice'),
        ("put red on green or blue", '"or" makes a choice'),
        ("put red on the pad without touching green", '"without"'),
        ("put red on the pad twice", 'nothing accounts for "twice"'),
        ("put red on the pad and sing", "sing"),
        ("move the box to the right", "that side of what"),
        ("put everything back", "back to when"),
        ("put " + "red on " * 25 + "blue", "too many ways"),
        ("put red 99999999 days ago the pad", "out of range"),
        ("...", "from 1 to 50 clauses"),
        ("stack " + "red and " * 40 + "blue", "60 words"),
    ],
)
def test_refuses_what_it_cannot_read(compiled, text, why):
    with pytest.raises(GoalError, match=why):
        compiled(text)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("put the block on the pad", "ambiguous: there are the red block"),
        ("put red in the tray", "ambiguous"),
        ("put the pink block on the pad", 'Nothing called "pink block"'),
        ("put the fragile block on the pad", "fragile block"),
        ("put it on the pad", 'what "it" means'),
        ("stack the four blocks", "speaks of 4 blocks, and 3"),
        ("put the box in the tray of its colour", "no orange tray"),
        ("put the blocks in the trays", "does not say which"),
        ("take the red block off the pad", "is not on"),
        ("put the largest block on the pad", "ambiguous"),
        ("stack blue, green and red, then put the top block on the pad", "before or after"),
    ],
)
def test_never_guesses_which_object_is_meant(compiled, text, why):
    with pytest.raises(UnboundError, match=why):
        compiled(text)


VOCABULARY = sorted({word for texts in UNDERSTOOD.values() for text in texts for word in text.split()})


@given(
    st.sampled_from(["put", "stack", "hide", "take", "swap", "unstack", "uncover", "restore"]),
    st.lists(
        st.sampled_from(VOCABULARY) | st.sampled_from(["the", "red block", "on"]) | st.text(max_size=4),
        max_size=10,
    ),
)
def test_any_words_compile_or_are_refused(compiled, verb, words):
    with contextlib.suppress(GoalError):
        assert isinstance(compiled(" ".join([verb, *words])), str)
