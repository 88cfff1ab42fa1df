"""Every word and idiom that is not a noun, by what it contributes to a question."""

from chronostream_memory.language.grammar.lexicon import (
    asking,
    positions,
    scales,
    small_words,
    storeys,
    verbs,
)
from chronostream_memory.language.grammar.lexicon.layer import LEXICON, Degree

__all__ = ["LEXICON", "Degree", "asking", "positions", "scales", "small_words", "storeys", "verbs"]
