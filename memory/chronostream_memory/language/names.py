"""From plain words to the objects that they name."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from chronostream_memory.geometry.colors import names_under_a_cast
from chronostream_memory.graph.model import Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.nouns import (
    ANYTHING,
    COLORS,
    IRREGULAR_PLURALS,
    KINDS,
    LOOKS_LIKE,
    SAME,
    SQUAT,
)
from chronostream_memory.preemption import yielding
from chronostream_memory.vocabulary import BY_WORD, NOUNS, Noun

_DETERMINER = re.compile(r"^(?:the|a|an|my|our|your|any|some|this|that|these|those) ")
_TAIL = re.compile(r" (?:of|with) .*| \d+$")
_NOT_OF_THEIR_KIND = frozenset({"hot dog", "teddy bear", "fire place", "looking glass"})
_PLURAL_ENDINGS = (("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"))
_ZONE_WORDS = ("target", "goal", "marked", "designated")
"""In "the target pad" and "the goal": a pad is there to be a target."""
_SQUAT_ASPECT = 1.3
_CACHED_WORDS = 16384

_SYNONYMS: dict[str, set[str]] = {}
for _row in SAME:
    for _word in _row:
        _SYNONYMS.setdefault(_word, set()).update(_row)
_KNOWN = frozenset({*_SYNONYMS, *KINDS, *ANYTHING, *NOUNS})


@dataclass(frozen=True, slots=True)
class Matches:
    objects: list[Object]
    certain: bool = True
    """Whether perception could have named such a thing, so that finding none means that there is none."""
    by_likeness: bool = False
    """None is known to be that, and these may: by their embedding, a colour in shade, or their shape."""
    faint: bool = False
    """A model that knows the noun takes each for something else, so they are only worth a mention."""


def named(snapshot: Snapshot, words: str) -> list[Object]:
    """The objects, missing ones too, that an id, a name or a label stands for."""
    matches = match(snapshot, words)
    return [] if matches.by_likeness else matches.objects


def labels_named(words: str, labels: frozenset[str]) -> set[str]:
    """Those that the words stand for, or else that their last word does."""
    readings = (
        reading for noun in (words, *words.split()[-1:]) for reading in _readings(bare(noun), labels)[0]
    )
    return next(filter(None, readings), set())


def is_a(label: str, words: str) -> bool:
    """Whether a label is of the class that the words name: as written, by a synonym, or as a kind of it."""
    solid, synonyms, members = _meanings(noun := bare(words))
    heads = _heads(label)
    return not (
        solid.isdisjoint(_solid(label))
        and heads.isdisjoint(singulars(noun))
        and heads.isdisjoint(synonyms)
        and heads.isdisjoint(members)
    )


def is_plural(noun: str) -> bool:
    return len(singulars(noun)) > 1 and not noun.endswith(("us", "is"))


def is_known_noun(words: str) -> bool:
    return not _KNOWN.isdisjoint(singulars(bare(words)))


def vocabulary_entry(words: str) -> Noun | None:
    """Of the longest end of the words that has one: "red coffee mugs" are mugs."""
    return next(
        filter(None, map(BY_WORD.get, sorted(_heads(words), key=lambda head: (-len(head), head)))), None
    )


def is_anything(words: str) -> bool:
    return not ANYTHING.isdisjoint(singulars(bare(words)))


def match(snapshot: Snapshot, words: str, nameable: frozenset[str] = frozenset()) -> Matches:
    """The closest reading wins: an id, a name or label as written, its singular, a compound, a synonym."""
    if thing := snapshot.get(words.strip()):
        return Matches([thing])
    things = snapshot.objects.values()
    noun = bare(words)
    if is_anything(noun):
        return Matches(list(things), bool(things) or snapshot.keyframe_t is not None)
    if found := _as_written(things, words) or _tracked_as(things, words.strip()):
        return Matches(found)
    given_names = {thing.name for thing in things if thing.named}
    labels = nameable | snapshot.labels | {thing.label for thing in things} | given_names
    readings, certain = _readings(noun, labels)
    for reading in readings:
        if found := [thing for thing in yielding(things) if thing.label in reading or thing.name in reading]:
            return Matches(found)
    first, _, rest = noun.partition(" ")
    if first in _ZONE_WORDS and noun.split()[-1] in (*_ZONE_WORDS, "pad", "mat", "area", "zone"):
        return replace(match(snapshot, "pad"), certain=False)
    if first in SQUAT and rest:
        kind = match(snapshot, rest, nameable).objects
        squat = [thing for thing in kind if thing.box.length_m < _SQUAT_ASPECT * thing.box.width_m]
        return Matches(squat, certain=False, by_likeness=True)
    if first in COLORS and rest:
        colored = with_color(match(snapshot, rest, nameable), first)
        return replace(colored, certain=colored.certain or certain)
    return Matches([], certain)


def with_subkinds(snapshot: Snapshot, words: str, found: list[Object]) -> list[Object]:
    """An office chair is one of "the chairs", and may be "the nearest chair", beside any plain chair."""
    forms, ids = singulars(bare(words)), {thing.id for thing in found}
    if not any(forms & singulars(bare(thing.label)) for thing in found):
        return found
    forms = forms.union(*(KINDS.get(form, ()) for form in forms))
    things = yielding(snapshot.objects.values())
    return [thing for thing in things if thing.id in ids or forms & _heads(thing.label)]


def with_color(matches: Matches, color: str) -> Matches:
    """A colour that the client wrote into a label or name outranks the measured one."""
    wanted = COLORS.get(plain(color), plain(color))
    colors = [_written_colors(thing.label, thing.name) or {thing.color} for thing in matches.objects]
    found = [thing for thing, own in zip(matches.objects, colors, strict=True) if wanted in own]
    measured = (thing for thing in matches.objects if not _written_colors(thing.label, ""))
    if not found and (alike := [thing for thing in measured if _may_be(thing, wanted)]):
        return Matches(alike, certain=False, by_likeness=True)
    return Matches(found, matches.certain and (bool(found) or (wanted in COLORS and {None} not in colors)))


def _may_be(thing: Object, color: str) -> bool:
    return thing.color in LOOKS_LIKE.get(color, ()) or bool(
        thing.rgb and color in names_under_a_cast(thing.rgb)
    )


def structure_of(thing: Object) -> str | None:
    """Which of wall, floor and ceiling it is, if any. Those are places, and no answer to "what"."""
    return _structure(thing.label)


@functools.lru_cache(_CACHED_WORDS)
def _structure(label: str) -> str | None:
    return min(_heads(label) & {"wall", "floor", "ceiling"}, default=None)


def color_of(thing: Object) -> str | None:
    return min(filter(None, _written_colors(thing.label, thing.name)), default=thing.color)


@functools.lru_cache(_CACHED_WORDS)
def _written_colors(label: str, name: str) -> frozenset[str | None]:
    for text in (label, name):
        words = plain(text).split()
        if len(words) > 1 and (colors := frozenset(COLORS[word] for word in words if word in COLORS)):
            return colors
    return frozenset()


def _tracked_as(things: Collection[Object], words: str) -> list[Object]:
    """By a client's track id: "7", or "front/7" where cameras share it."""
    return [
        thing
        for thing in things
        if thing.tracks and any(words in (id, f"{camera}/{id}") for camera, id in thing.tracks)
    ]


def _as_written(things: Collection[Object], words: str) -> list[Object]:
    texts = {thing.label for thing in things} | {thing.name for thing in things}
    for fold in (plain, bare):
        wanted = fold(words)
        if same := {text for text in yielding(texts) if fold(text) == wanted}:
            return [thing for thing in things if thing.label in same or thing.name in same]
    return []


@functools.lru_cache(256)
def _readings(noun: str, labels: frozenset[str]) -> tuple[list[set[str]], bool]:
    """The labels that a noun may stand for, closest first, and whether they cover all that it means."""
    solid, synonyms, members = _meanings(noun)
    compounds = _ending_in(singulars(noun), labels)
    if same := {label for label in labels if not solid.isdisjoint(_solid(label))}:
        return [same, compounds], True
    by_synonym = _ending_in(synonyms, labels)
    alike = compounds | {label for label in by_synonym if synonyms & singulars(bare(label))}
    return [alike | _ending_in(members, labels), by_synonym], bool(alike)


@functools.lru_cache(256)
def _meanings(noun: str) -> tuple[set[str], set[str], set[str]]:
    """Its forms with no spaces, since "arm chair" is "armchair"; its synonyms; and its kinds."""
    forms = singulars(noun)
    synonyms = {word for form in forms for word in _SYNONYMS.get(form, ())}
    classes = forms | synonyms if _is_purpose(noun) else forms
    members = {word for form in classes for word in KINDS.get(form, ())}
    return {form.replace(" ", "") for form in forms}, synonyms, members


@functools.lru_cache(_CACHED_WORDS)
def _solid(label: str) -> frozenset[str]:
    return singulars(bare(label).replace(" ", ""))


def _is_purpose(noun: str) -> bool:
    return noun.startswith("something to ")


def _ending_in(nouns: Iterable[str], labels: Iterable[str]) -> set[str]:
    wanted = set(nouns)
    return {label for label in labels if not wanted.isdisjoint(_heads(label))} if wanted else set()


@functools.lru_cache(_CACHED_WORDS)
def _heads(label: str) -> frozenset[str]:
    """What a label is a kind of: "oak dining table 2" is a dining table and a table."""
    whole = bare(label)
    words = [] if whole in _NOT_OF_THEIR_KIND else _TAIL.sub("", whole).split()
    return singulars(whole).union(*(singulars(" ".join(words[start:])) for start in range(len(words))))


@functools.lru_cache(_CACHED_WORDS)
def plain(text: str) -> str:
    """Without case, quotes, or the separators that programs put in labels."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("(s)", "").replace("’", "'")
    return " ".join(re.sub(r"[_\-\"“”()]", " ", text).split()).strip(" .'") or text


@functools.lru_cache(_CACHED_WORDS)
def bare(text: str) -> str:
    return _DETERMINER.sub("", plain(text))


@functools.lru_cache(_CACHED_WORDS)
def singulars(noun: str) -> frozenset[str]:
    """The noun, and whatever it could be the plural of."""
    head, of, tail = noun.partition(" of ")
    start, space, last = head.rpartition(" ")
    forms = {last, IRREGULAR_PLURALS.get(last, last)}
    if len(last) > 2 and not last.endswith("ss"):
        forms |= {last.removesuffix(many) + one for many, one in _PLURAL_ENDINGS if last.endswith(many)}
    if last.endswith("es") and not last[:-2].endswith(("s", "x", "z", "ch", "sh", "o")):
        forms.discard(last[:-2])
    return frozenset(start + space + form + of + tail for form in forms)
