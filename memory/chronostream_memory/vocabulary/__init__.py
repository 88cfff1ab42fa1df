"""The everyday things that `open` perception can name, with their other names, kinds and usual sizes."""

from chronostream_memory.vocabulary.food import FOOD
from chronostream_memory.vocabulary.home import HOME
from chronostream_memory.vocabulary.nouns import Noun, read
from chronostream_memory.vocabulary.work import WORK

__all__ = ["BACKGROUND", "BY_WORD", "CAPTIONS", "KINDS", "NOUNS", "SYNONYMS", "Noun"]

NOUNS = {noun.label: noun for tables in (HOME, FOOD, WORK) for noun in read(tables)}

BY_WORD = {word: noun for noun in NOUNS.values() for word in (noun.label, *noun.synonyms)}

SYNONYMS = tuple((noun.label, *noun.synonyms) for noun in NOUNS.values() if noun.synonyms)
"""Rows of words for one thing, its label first."""

KINDS = {
    kind: tuple(noun.label for noun in NOUNS.values() if kind in noun.kinds)
    for kind in dict.fromkeys(kind for noun in NOUNS.values() for kind in noun.kinds)
}

BACKGROUND = {
    "wall": ("blank wall", "corner of a room", "tiled wall", "brick wall", "baseboard"),
    "floor": ("floor", "wooden floor", "tiled floor", "carpeted floor"),
    "ceiling": ("ceiling",),
    "shadow": ("shadow", "reflection of light", "blurry surface"),
}
"""What a region may show that is no object, with its captions."""

CAPTIONS = {noun.label: noun.captions for noun in NOUNS.values()} | BACKGROUND
"""By label: all that a picture is compared with."""
