"""What the words of an option mean: yes or no, a direction, some turns, a state."""

import re
from collections.abc import Sequence

from chronostream_memory.language.bearings import ANGLES_DEG, COMPASS_DEG, apart_deg
from chronostream_memory.language.names import plain
from chronostream_memory.language.nouns import COLORS

_SPELLINGS = {
    "front": r"front|forwards?|ahead|straight",
    "back": r"back(?:wards?)?|behind|rear|around|u turn|reverse",
    "left": r"left(?:wards?)?|(?:counter|anti) ?clockwise|ccw",
    "right": r"right(?:wards?)?(?! (?:behind|ahead|in front))|(?<!counter )(?<!anti )clockwise|cw",
    "north": r"north(?=east|west|\b)\w*|n[ew]?",
    "south": r"south(?=east|west|\b)\w*|s[ew]|(?<!')s",
    "east": r"(?:north|south)?east(?:wards?)?|[ns]?e",
    "west": r"(?:north|south)?west(?:wards?)?|[ns]?w",
    "up": r"up(?:wards?)?|above|higher|over",
    "down": r"down(?:wards?)?|below|lower|under|beneath",
    "closer": r"closer|nearer|approach\w*|towards?|decreas\w+",
    "farther": r"(?:farther|further)(?: away)?|reced\w+|away|apart|increas\w+",
    "still": r"still|stationary|static|stopped|motionless|at rest"
    r"|same|equal\w*|unchanged|neither|no (?:change|turn)",
    "moving": r"moving|in motion|moves|walking",
    "visible": r"visible|in view|in sight",
    "occluded": r"occluded|hidden|covered",
    "out_of_view": r"out of (?:view|sight)",
    "missing": r"missing|gone|removed",
    "held": r"held|grasped",
    "action": r"action|robot moved|by the robot|picked",
    "collision": r"collision|collided|knocked|bumped",
    "carried": r"carried",
    "external": r"external\w*|someone|somebody|person|human",
    "unobserved": r"unobserved|unseen|not seen|out of sight",
}
_WORDS = {word: re.compile(rf"\b(?:{spellings})\b") for word, spellings in _SPELLINGS.items()}
_SAME_AS = {
    "clockwise": "right",
    "counterclockwise": "left",
    "above": "up",
    "below": "down",
    "approaching": "closer",
    "receding": "farther",
    "same": "still",
}
_NEGATION = re.compile(r"\b(?:not|never)\b|n't")
_YES, _NO = re.compile(r"(?:yes|true|correct|y)\b"), re.compile(r"(?:no|false|incorrect|n)\b")
_UNSURE = re.compile(r"\b(?:determin\w+|tell|sure|unknown|enough|idea)\b")
_CLOCK = re.compile(r"\b(\d{1,2}) ?o'? ?clock")
_DEGREES = re.compile(r"(\d+(?:\.\d+)?) ?(?:°|deg)")
_AXES = (("front", "back"), ("left", "right"), ("north", "south"), ("east", "west"))
_EXACT_DEG = 22.5


def truth(text: str) -> bool | None:
    words = plain(text)
    if _UNSURE.search(words):
        return None
    if _YES.match(words) or _NO.match(words):
        return bool(_YES.match(words))
    if re.fullmatch(
        r"(?:it |they |i |you )?(?:can|will|would|does|do|is|are|has|have|fits?|possible)\b.*", words
    ):
        return not _NEGATION.search(words)
    return (
        False if re.match(r"(?:it |they )?(?:cannot|can't|won't|doesn't|isn't|impossible)", words) else None
    )


def means(text: str, word: str) -> bool:
    """Whether an option says this word, in any of its spellings."""
    words, word = plain(text), _SAME_AS.get(word, word)
    if word in COLORS:
        return {COLORS[each] for each in words.split() if each in COLORS} == {word}
    if _NEGATION.search(words) and word != "unobserved":
        return word == "still" and bool(re.search(r"\b(?:mov|turn|chang)", words))
    return word in _WORDS and bool(_WORDS[word].search(words))


def _in_order(text: str, words: Sequence[str]) -> list[str]:
    found = ((match.start(), word) for word in words for match in _WORDS[word].finditer(plain(text)))
    return [word for _, word in sorted(found)]


def trends(text: str) -> list[str]:
    return ["same" if word == "still" else word for word in _in_order(text, ("closer", "farther", "still"))]


def turns(text: str) -> list[str] | None:
    """None if it is not about a way to go."""
    said = _in_order(text, ("left", "right", "back"))
    return said if said or means(text, "front") or means(text, "still") else None


def direction(text: str) -> str | None:
    """A word such as "back-left" or "north-east"."""
    words = plain(text)
    said = [[word for word in axis if _WORDS[word].search(words)] for axis in _AXES]
    word = "-".join(each for axis in said for each in axis)
    return word if word in ANGLES_DEG and not _NEGATION.search(words) else None


def is_compass(texts: Sequence[str]) -> bool:
    return sum(direction(text) in COMPASS_DEG for text in texts) > len(texts) / 2


def by_bearing(bearing_deg: float, compass: bool, texts: Sequence[str]) -> int | None:
    """The nearest direction offered, if the bearing is within the sector that it claims."""
    words = [direction(text) for text in texts]
    offered = set(filter(None, words))
    halves = offered in ({*axis} for axis in _AXES) or offered == {"left", "right", "back"}
    fits = []
    for index, (text, word) in enumerate(zip(texts, words, strict=True)):
        if hour := _CLOCK.search(plain(text)):
            angle_deg, reach_deg = 30.0 * int(hour[1]), 30.0
        elif (degrees := _DEGREES.search(text)) and word in ("left", "right"):
            angle_deg, reach_deg = float(degrees[1]) * (-1 if word == "left" else 1), _EXACT_DEG
        elif word and (word in COMPASS_DEG) == compass:
            angle_deg, reach_deg = ANGLES_DEG[word], 90.0 if halves else 45.0
        else:
            continue
        if (off_deg := apart_deg(bearing_deg, angle_deg)) <= reach_deg:
            fits.append((off_deg, word != "back", index))
    return min(fits)[2] if fits else None
