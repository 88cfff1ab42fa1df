"""RoboStream's parser: the model names the objects that matter to a goal, as phrases for a segmenter."""

import re

import numpy as np

from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.language.grammar.phrases import nouns_in
from chronostream_service.reasoning.budget import Part
from chronostream_service.reasoning.chat import Shape
from chronostream_service.reasoning.forms import object_schema
from chronostream_service.reasoning.layout import Message, one_line, quoted
from chronostream_service.reasoning.pictures import Painter, Picture, WholeFrame
from chronostream_service.reasoning.prefix import CausalPrefix
from chronostream_service.reasoning.reading import Unusable, read_json

MAX_PHRASES = 12
MAX_PHRASE_WORDS = 4
MAX_PHRASE_CHARS = 60

SYSTEM = (
    "List the objects that matter to a robot's goal: those to move, their places, and obstacles. "
    "Name each by a colour or another attribute and a noun. Keep the names that are already known. Leave out "
    'the robot, the table and the background. Reply with JSON, such as {"objects": ["red mug", "oak tray"]}.'
)
SHAPE = Shape(
    object_schema({"objects": {"type": "array", "items": {"type": "string"}, "maxItems": MAX_PHRASES}})
)
REPLY_TOKENS = 160
MAX_KNOWN = 40


def noun_phrases(text: str) -> list[str]:
    """What a question or a goal speaks of, found with no model."""
    phrases = (" ".join(noun.split()[-MAX_PHRASE_WORDS:]) for noun in nouns_in(text))
    return [phrase for phrase in phrases if len(phrase) <= MAX_PHRASE_CHARS][:MAX_PHRASES]


def naming_messages(
    session: CausalPrefix, goal: str, picture: RgbImage | None, painter: Painter
) -> list[Message[Picture]]:
    """The memory is shown so that a thing keeps its name from one goal to the next. It blocks."""
    latest = sorted(session.past.now.objects.values(), key=lambda thing: -thing.last_seen)
    known = list(dict.fromkeys(thing.name for thing in latest))[:MAX_KNOWN]
    parts: list[Part] = ["The scene now:", WholeFrame(session.frames[-1].number)] if session.frames else []
    parts.append(f"\nKnown: {', '.join(map(quoted, known)) or 'nothing'}.\nGoal: {one_line(goal)}")
    if picture is not None:
        parts += ["\nThe goal, as a picture:", painter.inline(np.ascontiguousarray(picture[..., ::-1]))]
    return [Message("system", (SYSTEM,)), Message("user", tuple(parts))]


def read_phrases(text: str) -> list[str]:
    """Also from the paper's own form, `{"obj1": …, "obj2": …}`. Whatever is no short phrase is dropped."""
    try:
        said = read_json(text)
    except Unusable:
        return []
    listed = said.get("objects", [value for key, value in said.items() if re.fullmatch(r"obj\d+", key)])
    names = [name for name in listed if isinstance(name, str)] if isinstance(listed, list) else []
    phrases = (" ".join(name.casefold().split()) for name in names if len(name) <= MAX_PHRASE_CHARS)
    short = re.compile(rf"[\w'-]+(?: [\w'-]+){{0,{MAX_PHRASE_WORDS}}}")
    return list(dict.fromkeys(filter(short.fullmatch, phrases)))[:MAX_PHRASES]
