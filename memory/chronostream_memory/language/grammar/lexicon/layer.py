"""The layer that the lexicon's modules fill, and what they share."""

from typing import NamedTuple

from chronostream_memory.language.grammar.patterns import Layer
from chronostream_memory.language.references import Measure

LEXICON = Layer()

WHICH = "(what|which)"
OBSERVER = "the (camera|robot|observer|agent|viewer|user|wearer|headset|camera wearer)"


class Degree(NamedTuple):
    """An end of a scale: nearer, tallest."""

    by: Measure
    descending: bool
    superlative: bool = True
