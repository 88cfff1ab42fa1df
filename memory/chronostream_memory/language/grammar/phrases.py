"""From words to phrases, by layers of rules. Questions, instructions and prompts find their things here."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from chronostream_memory.language.grammar.amounts import AMOUNTS, NUMBERS
from chronostream_memory.language.grammar.attachment import CHOICES, Attacher
from chronostream_memory.language.grammar.dates import DATES
from chronostream_memory.language.grammar.lexicon import LEXICON
from chronostream_memory.language.grammar.patterns import Layer, Match, Phrase
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.grammar.things import Mention, find_things
from chronostream_memory.language.grammar.times import MOMENTS, TIMES
from chronostream_memory.language.grammar.tokens import tokenize
from chronostream_memory.language.names import is_known_noun, singulars
from chronostream_memory.language.nouns import COLORS, NO_THINGS, PREDICATES
from chronostream_memory.language.references import AFOREMENTIONED, IT, THEM, Description

MAX_CHARACTERS = 4000
MAX_WORDS = 250

_STOP = Phrase(".", "")


def bounded_tokens(text: str) -> list[Phrase] | None:
    if len(text) > MAX_CHARACTERS:
        return None
    tokens = tokenize(text)
    return tokens if len(tokens) <= MAX_WORDS else None


def phrases_of(
    tokens: Sequence[Phrase], names: Names, without_asides: Callable[[list[Phrase]], list[Phrase]] = list
) -> list[Phrase]:
    """Up to simple noun phrases, between two full stops. An `Attacher` then says what narrows which."""
    phrases = without_asides(AMOUNTS.rewrite(NUMBERS.rewrite(names.claim([_STOP, *tokens, _STOP]))))
    for layer in (DATES, MOMENTS, TIMES, LEXICON):
        phrases = layer.rewrite(phrases)
    return CHOICES.rewrite([_unquoted(phrase, names) for phrase in find_things(phrases, names)])


def _unquoted(phrase: Phrase, names: Names) -> Phrase:
    """Quotes hold a name or a description, and never a part of the sentence itself."""
    if phrase.kind != "QUOTED":
        return phrase
    is_name = names.has_thing([phrase.value]) or any(quote in phrase.value for quote in "\"'")
    description = None if is_name else parse_thing(phrase.value, names)
    return Phrase("THING", phrase.text, Mention(description) if description else Mention.named(phrase.value))


def parse_thing(text: str, names: Names | None = None) -> Description | None:
    """What a noun phrase such as "the red block on the tray" describes. None if it is not one."""
    things = parse_things(bounded_tokens(text) or [], names or Names())
    return things[0].description if len(things) == 1 else None


def parse_things(tokens: Sequence[Phrase], names: Names) -> tuple[Mention, ...]:
    """A noun phrase, or a list of them, and nothing else. Empty if the words are not that."""
    if tokens and tokens[0].kind == "both":
        pair = parse_things(tokens[1:], names) if tokens[1:2] != tokens[:1] else ()
        if len(pair) == 2 and not pair[0].plural:
            return pair
    try:
        phrases = Attacher(_ALONE.rewrite(phrases_of(tokens, names))).attach()
    except ValueError:
        return ()
    if not re.fullmatch(r"\.THING((,|and|,and)THING)*\.+", "".join(phrase.kind for phrase in phrases)):
        return ()
    *others, last = (phrase.value for phrase in phrases if phrase.kind == "THING")
    color, _, noun = (last.description.noun or "").partition(" ")
    if color in COLORS and noun:  # "The red and green blocks" are a red block and a green block.
        others = [_colored(other, noun) for other in others]
    return (*others, last)


def _colored(mention: Mention, noun: str) -> Mention:
    color = mention.description.color or mention.description.noun
    is_bare = color in COLORS and mention.description in (Description(color=color), Description(noun=color))
    return mention.narrowed(noun=f"{color} {noun}", color=None) if is_bare else mention


_ALONE = Layer()
"""What is a thing only where a noun phrase is expected, and no sentence could make more of it."""

_ALONE.word(
    "THING",
    Mention(Description(noun=THEM), plural=True),
    "(all|each) of IT",
    "IT (all|both)",
    "each [one] / .",
)
_ALONE.word("THING", Mention(Description(noun=IT)), ". > that / .")
_ALONE.word("EXCEPT", None, "THING > [,] (but|EXCEPT)")


@_ALONE.rule("IT [THING]")
def _pronoun(match: Match) -> list[Phrase] | None:
    if match[0].text in ("its", "their"):
        return match.to("THING", replace(match[1].value, article="the")) if len(match) > 1 else None
    return None if len(match) > 1 else match.to("THING", Mention.pronoun_for(match[0].text))


@_ALONE.rule("COLOR")
def _color(match: Match) -> list[Phrase]:
    return match.to("THING", Mention(Description(color=match[0].value)))


@_ALONE.rule("[any] (one|NUMBER|THING) of [THING|IT]", "NUMBER THING")
def _any_so_many(match: Match) -> list[Phrase] | None:
    """The lexicon takes "one" for a thing, and drops the "them" of "two of them"."""
    count, last = match[match[0].kind == "any"], match[-1]
    of = last.value if last.kind == "THING" else Mention.pronoun_for("them")
    number = count.value if count.kind == "NUMBER" else float(count.text in ("one", "any one"))
    if not (number.is_integer() and number >= 1 and (number == 1 or of.plural)):
        return None
    return match.to("THING", replace(of, article="any", every=False, number=int(number)))


@_ALONE.rule("THING else")
def _else(match: Match) -> list[Phrase]:
    return match.to("THING", match[0].value.narrowed(besides=(AFOREMENTIONED,)))


@_ALONE.rule("WAY / (.|,|and|RELATION)")
def _adverb(match: Match) -> list[Phrase] | None:
    """In "put the block back on the pad", the block is not the one at the back."""
    return match.to("STRAY") if match.text in ("back", "backward", "forward", "left", "right") else None


def nouns_in(text: str, names: Names | None = None) -> list[str]:
    """The things that any sentence speaks of, understood or not, such as "red mug"."""
    try:
        phrases = phrases_of(tokenize(text[:MAX_CHARACTERS])[:MAX_WORDS], names or Names())
    except ValueError:
        return []
    found = []
    for before, (_, _, mention) in itertools.pairwise(phrases):
        if not isinstance(mention, Mention):
            continue
        for noun in (mention.description.noun or "").split("'s "):
            words = noun.split()
            while words and not is_known_noun(words[-1]) and _says_nothing_of_kind(words):
                words.pop()
            # With no article, it may well start with a verb.
            if not mention.article and (not mention.plural or before.kind in ("IT", "THING", "that")):
                words = next((words[n:] for n in range(len(words)) if _is_noun(words[n:], names)), [])
            found.append(" ".join(words))
    return list(dict.fromkeys(filter(None, found)))


def _says_nothing_of_kind(words: list[str]) -> bool:
    """As the last word of "the door open", "the man walked" and "the table edge"."""
    is_verb = len(words) > 1 and words[-1].endswith(("ed", "ing") if is_known_noun(words[-2]) else "ed")
    return is_verb or words[-1] in PREDICATES or bool(singulars(words[-1]) & NO_THINGS)


def _is_noun(words: list[str], names: Names | None) -> bool:
    noun = words[1:] if words[0] in COLORS and len(words) > 1 else words
    return is_known_noun(" ".join(noun)) or bool(names and names.has_thing(noun))
