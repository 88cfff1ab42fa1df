"""The bodies that an instruction's noun phrases mean, as the task found them.

The resolver says which objects fit. Here they must be enough, not too many, and there to be moved.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.poses import transform
from chronostream_memory.graph.embeddings import MATCH, phrase_scores
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Ground, Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language import names, wording
from chronostream_memory.language.errors import Unanswerable
from chronostream_memory.language.grammar.things import Mention
from chronostream_memory.language.nouns import COLORS, NO_THINGS, TABLES, TOWERS
from chronostream_memory.language.references import (
    AFOREMENTIONED,
    ANAPHORS,
    IT,
    THEM,
    Description,
    Standpoint,
)
from chronostream_memory.language.resolution.moments import Until
from chronostream_memory.language.resolution.resolver import Resolver
from chronostream_memory.language.setting import Embed, Setting
from chronostream_memory.language.wording import listed
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.goals import UnboundError, UnseenError
from chronostream_memory.planning.instructions.syntax import Things
from chronostream_memory.planning.workcell import Workcell

_INDEFINITE = ("a", "an", "any", "some", "another")
_FAR_BEHIND_M = 100.0
"""With no camera, the viewer looks along +x from so far back that all its lines of sight are parallel."""


@dataclass
class Discourse:
    """What the instruction has spoken of so far."""

    last: list[Body] = field(default_factory=list)
    """The latest things that were moved or hidden, which "it" and "them" mean."""
    every: tuple[Body, ...] = ()
    said: tuple[Description, ...] = ()
    in_order: bool = False
    """Whether `last` was a list, whose order then means something."""
    as_one: bool = False
    """Whether `last` was "everything", which is an "it" too."""
    restacked: bool = False
    """An earlier clause has built something, so "the top block" could mean then or now."""
    open_ended: bool = False
    """It has told what to do with all things of some kind, however many there are."""
    first_seen: Snapshot | None = None
    """Where it is read again, with what has come into view since: all that its other phrases could mean."""


def is_table(things: Things) -> bool:
    return _is_just(things, TABLES)


def is_tower(things: Things) -> bool:
    return _is_just(things, TOWERS)


def _is_just(things: Things, nouns: frozenset[str]) -> bool:
    return len(things) == 1 and any(things[0].description == Description(noun=noun) for noun in nouns)


def by_color(things: Things) -> bool:
    """As in "the tray of its colour"."""
    return any(
        rule.test == "same_color" and rule.to == IT for each in things for rule in each.description.conditions
    )


class Binder:
    def __init__(
        self, past: Past, cell: Workcell, discourse: Discourse | None = None, embed: Embed | None = None
    ) -> None:
        self.cell, self.discourse, self._embed = cell, discourse or Discourse(), embed
        lowest_m = min((body.box.bottom_m for body in cell.bodies.values()), default=0.0)
        self._with_latecomers, self._past = (
            Until(past, now.as_of or 0.0, replace(now, ground=now.ground or Ground(lowest_m, ())))
            for now in (past.now, self.discourse.first_seen or past.now)
        )

    def bodies(
        self,
        things: Things,
        *,
        hollow: bool = False,
        load: Body | None = None,
        unfit: Callable[[Body], bool] | None = None,
        to_move: bool = False,
    ) -> list[Body]:
        """In the order named. `load` is what is to go there, and `hollow` says that it is to go inside.

        Where any will do, the `unfit` come last.
        """
        found: list[Body] = []
        for mention in things:
            open_ended = to_move and (mention.every or mention.plural) and not mention.number
            self.discourse.open_ended |= open_ended and not mention.pronoun
            fitting = self._fitting(mention, hollow, load, latecomers=open_ended or mention.pronoun)
            found += self._wanted(mention, fitting, found, unfit)
        if twice := next((body for body in found if found.count(body) > 1), None):
            raise UnboundError(f"The instruction names {twice} twice in one list.")
        self.discourse.every += tuple(found)
        return found

    def id_of(self, words: str) -> str:
        """Of an id, a name or a label. A missing object may be named too, since it may yet turn up."""
        things = names.named(self.cell.now, words)
        return things[0].id if len(things) == 1 else _only(words, self._fitting(Mention.named(words))).id

    def _fitting(
        self, mention: Mention, hollow: bool = False, load: Body | None = None, *, latecomers: bool = False
    ) -> list[Body]:
        asked, discourse = mention.description, self.discourse
        past = self._with_latecomers if latecomers or by_color((mention,)) else self._past
        if asked.pick and asked.pick.by in ("level", "top") and asked not in discourse.said:
            if discourse.restacked:
                said = wording.asked(asked)
                raise UnboundError(f'"{said}" could mean before or after the earlier steps. Name the object.')
            discourse.said += (asked,)
        it = [load] if load and by_color((mention,)) else discourse.last
        is_single = mention.definite and asked.is_singular and not mention.every
        things = self._objects(past, asked, it, single=is_single)
        if not things and load and by_color((mention,)):
            # The verifier puts nothing into a nameless thing until it has been seen to be hollow.
            alike = self._objects(past, asked.model_copy(update={"noun": None}), it) if hollow else []
            things = [
                each for each in alike if each.id in self.cell.bodies and self.cell.bodies[each.id].nameless
            ]
            if not things:
                wanted = f"{names.color_of(load.thing)} {wording.noun_of(asked)}"
                raise UnboundError(wording.sentence(f"{load} has no match: no {wanted} has been seen"))
        found = [self.cell.bodies[each.id] for each in things if each.id in self.cell.bodies]
        if not found:
            raise self._absent(asked, things)
        if asked.noun is None and (mention.every or mention.plural) and not (hollow or load):
            return [body for body in found if not body.furniture] or found
        if (
            asked.noun is None
        ):  # "Red" is the red block and not the red tray, unless something is to go in it.
            return [body for body in found if (body.basin_m if hollow else self.cell.liftable(body))] or found
        return found

    def _objects(
        self, past: Past, asked: Description, it: Sequence[Body], *, single: bool = False
    ) -> list[Object]:
        now, client_from_map = past.now, self.cell.client_from_map
        referents = {AFOREMENTIONED: [body.id for body in self.discourse.every]}
        pronouns = (IT,) if len(it) == 1 else (IT, THEM) if self.discourse.as_one else (THEM,)
        referents |= {pronoun: [body.id for body in it] for pronoun in pronouns if it}
        behind, ahead = vec3(transform(client_from_map, (-_FAR_BEHIND_M, 0, 0))), vec3(client_from_map[:3, 0])
        viewer = None if now.observer else Standpoint(position=behind, forward=ahead)
        resolver = Resolver(
            past, client_from_map, Setting(embed=self._embed, referents=referents), observer=viewer
        )
        try:
            matches = resolver.matches(asked)
            found = resolver.meant(asked) if single else matches.objects
            found = found or resolver.matches(asked, missing=True).objects
        except Unanswerable as stop:
            raise (UnseenError if stop.status == "unknown" else UnboundError)(stop.text) from None
        return self._by_look(asked, found) if matches.by_likeness and not self._by_light(asked) else found

    def _by_light(self, asked: Description) -> bool:
        """Whether the things are surely of that kind, and only their colour is in doubt."""
        first, _, rest = (asked.noun or "").partition(" ")
        kind = asked.noun or "object" if asked.color else rest if first in COLORS else ""
        return bool(kind and names.named(self.cell.now, kind))

    def _by_look(self, asked: Description, alike: list[Object]) -> list[Object]:
        """A robot acts on a likeness only where no label explains the noun, and the model's match is firm."""
        now = self.cell.now
        if not (self._embed and asked.noun) or names.named(now, asked.noun):
            return []
        pictured, phrase = (
            [each for each in alike if each.id in now.embeddings],
            self._embed(wording.noun_of(asked)),
        )
        scores = phrase_scores(phrase, [now.embeddings[each.id] for each in pictured]) if phrase else ()
        return [each for each, score in zip(pictured, scores, strict=False) if score >= MATCH]

    def _absent(self, asked: Description, things: Sequence[Object]) -> UnboundError:
        if things:
            state = (
                "in the gripper" if things[0].state == "held" else "missing: the place where it was is empty"
            )
            return UnboundError(wording.sentence(f"{wording.be(wording.the(things[0]))} {state}"))
        noun = wording.noun_of(asked)
        if asked.besides and names.named(self.cell.now, noun):
            return UnseenError(f"No other {noun} has been seen.")
        if noun in (*TOWERS, *ANAPHORS) or names.named(self.cell.now, noun):
            return UnseenError(f'No {noun} fits "{wording.asked(asked)}", of those that have been seen.')
        held = listed(dict.fromkeys(body.thing.name for body in self.cell.bodies.values()))
        known = f"What has been seen: {held}." if held else "Nothing has been seen yet."
        words = noun.split()
        if noun in NO_THINGS or noun in ("row", "line", "circle"):
            return UnseenError(f'"{noun}" is no object, and is not understood as a place here.')
        for end in range(len(words) - 1, 0, -1):
            start, rest = " ".join(words[:end]), " ".join(words[end:])
            if (
                words[end - 1] not in COLORS
                and names.named(self.cell.now, start)
                and not names.is_known_noun(rest)
            ):
                return UnseenError(f'"{rest}" is not understood after "{start}".')
        if words[0] not in COLORS and (kind := names.named(self.cell.now, " ".join(words[1:]) or noun)):
            seen = f"Of that kind, it has seen {wording.several(kind)}."
            return UnseenError(f'The memory cannot tell which is the "{noun}". {seen}')
        return UnseenError(f'Nothing called "{noun}" has been seen. {known}')

    def _wanted(
        self, mention: Mention, found: list[Body], taken: Sequence[Body], unfit: Callable[[Body], bool] | None
    ) -> list[Body]:
        noun, used = wording.noun_of(mention.description), (*taken, *self.discourse.every)
        if mention.article == "some" and mention.plural:
            raise UnboundError(f'"Some {noun}" does not say how many.')
        is_a_choice = mention.article in _INDEFINITE and (mention.number or not mention.plural)
        if is_a_choice and not mention.every and (number := mention.number or 1) <= len(found):

            def effort(body: Body) -> tuple[bool, bool, int]:
                return bool(unfit and unfit(body)), body in used, len(self.cell.pile_on(body))

            chosen = sorted(found, key=effort)[:number]
            if mention.article == "another" and unfit and unfit(chosen[-1]):
                raise UnboundError(f"No other {noun} has been seen.")
            return chosen
        if mention.number not in (None, len(found)):
            raise UnboundError(
                f"The instruction speaks of {mention.number} {noun}, and {len(found)} have been seen."
            )
        # "The keys" is one thing where each object is called that.
        plural = mention.plural and not all(names.plain(body.thing.name).endswith(noun) for body in found)
        is_group = (
            mention.every or mention.number or noun in (*TOWERS, IT) or (plural and not by_color((mention,)))
        )
        return found if is_group else [_only(noun, found)]


def _only(words: str, found: Sequence[Body]) -> Body:
    if len(found) > 1:
        could_be = wording.several([body.thing for body in found])
        raise UnboundError(f'"{words}" is ambiguous: there are {could_be}. Say which, as in "the leftmost".')
    return found[0]
