"""Words that no object has as its label, matched against what an image-text model made of each object."""

from collections.abc import Sequence
from dataclasses import replace

from chronostream_memory.graph.embeddings import MATCH, RESEMBLES, phrase_scores, scores_of, similarities
from chronostream_memory.graph.model import Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language import names
from chronostream_memory.language.names import Matches
from chronostream_memory.language.setting import Setting
from chronostream_memory.vocabulary import BY_WORD

RUNNER_UP = 0.1
"""A label that the model gave this chance may be the right one, though another came first."""
SIZE_SLACK = 1.5
"""What is this far beyond a known noun's usual size is not that, however it looks."""
SURE = 0.5
"""With less, a model's label is a guess."""
RIVAL_COSINE = 0.008
"""A picture this much less like a phrase than the best is under half as likely to be what it means."""


def by_look(now: Snapshot, noun: str, setting: Setting) -> Matches:
    """Best first. "The wooden chair" is sought among the chairs, and "the stapler" among everything."""
    kind, things = _kind_within(now, noun)
    things = [thing for thing in things if not names.structure_of(thing)]
    entry = next(filter(None, map(BY_WORD.get, sorted(names.singulars(names.bare(noun))))), None)
    if entry:
        least_m, most_m = entry.length_m
        things = [each for each in things if least_m / SIZE_SLACK < max(each.box.size) < most_m * SIZE_SLACK]
    likely = [] if kind else _runners_up(things, noun)
    was_weighed = entry is not None and not kind
    pictured = [thing for thing in things if thing.id in now.embeddings]
    # A label's caption says which sense is meant: "computer mouse", "orange fruit".
    caption = entry.captions[0] if entry and entry.label == noun else noun
    if not (pictured and setting.embed and (phrase := setting.embed(caption))):
        return _alike(likely, noun, was_weighed)
    pictures = [now.embeddings[thing.id] for thing in pictured]
    cosines, likely_ids = similarities(phrase, pictures), {thing.id for thing in likely}
    fitting = (scores_of(cosines, pictures) >= MATCH) | [thing.id in likely_ids for thing in pictured]
    if kind and (plain := setting.embed(kind)):
        fitting &= cosines >= similarities(plain, pictures)  # Any chair is much like "a wooden chair".
    least = cosines[fitting].max(initial=-1.0) - RIVAL_COSINE
    order = (-cosines).argsort(kind="stable")
    best = order[(fitting & (cosines >= least))[order]]
    return _alike([pictured[n] for n in best.tolist()], noun, was_weighed)


def less_guesses(now: Snapshot, matches: Matches, noun: str, setting: Setting, *, single: bool) -> Matches:
    """Of what a noun names: a guess gives way where one thing is meant, and is no fact where it is alone."""
    if now.get(noun) or names.is_anything(noun) or not any(thing.labels for thing in matches.objects):
        return matches
    sure = [thing for thing in matches.objects if _is_sure(thing, noun)]
    if sure:
        return replace(matches, objects=sure) if single else matches
    alike = by_look(now, noun, setting)
    return alike if alike.objects and not alike.faint else Matches(matches.objects, False, by_likeness=True)


def resembling(now: Snapshot, things: Sequence[Object], noun: str, setting: Setting) -> list[Object]:
    """Those that cannot be ruled out: they look a little like it, or nothing is known of their look."""
    phrase = (
        setting.embed(noun) if setting.embed and any(thing.id in now.embeddings for thing in things) else None
    )

    def may_be(thing: Object) -> bool:
        picture = now.embeddings.get(thing.id)
        if phrase is None or picture is None or picture.model != phrase.model:
            return True
        return _chance(thing, noun) > 0 or bool(phrase_scores(phrase, [picture])[0] >= RESEMBLES)

    return [thing for thing in things if may_be(thing)]


def _alike(things: list[Object], noun: str, was_weighed: bool) -> Matches:
    """`was_weighed`: the noun is of the vocabulary, and so was in the running when each thing was named."""
    first = [t for t in things if not (was_weighed and t.labels) or names.is_a(t.labels[0][0], noun)]
    return Matches(first or things, certain=False, by_likeness=True, faint=not first)


def _is_sure(thing: Object, noun: str) -> bool:
    return thing.named or not thing.labels or max(_chance(thing, noun), _chance(thing, thing.label)) >= SURE


def _runners_up(things: list[Object], noun: str) -> list[Object]:
    if not any(names.is_a(label, noun) for label in {label for each in things for label, _ in each.labels}):
        return []
    return [thing for thing in things if _chance(thing, noun) >= RUNNER_UP]


def _chance(thing: Object, noun: str) -> float:
    return sum(chance for label, chance in thing.labels if names.is_a(label, noun))


def _kind_within(now: Snapshot, noun: str) -> tuple[str | None, list[Object]]:
    """The longest end of the noun that names some objects, unless the whole is a noun of its own."""
    head, _, part = noun.partition(" with ")
    words = head.split()
    for start in () if names.is_known_noun(noun) else range(0 if part else 1, len(words)):
        kind = " ".join(words[start:])
        if not names.is_anything(kind) and (things := names.named(now, kind)):
            return kind, things
    return None, list(now.objects.values())
