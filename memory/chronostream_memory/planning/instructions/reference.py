"""From the phrases of an instruction to the objects that they mean, in the scene as the task found it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from chronostream_memory.geometry.footprints import (
    heading,
)
from chronostream_memory.graph.history import Past
from chronostream_memory.planning.conditions import holds, viewer_heading_rad
from chronostream_memory.planning.goals import UnboundError
from chronostream_memory.planning.instructions.syntax import Described, Noun, Place, Pronoun, Things, Tower
from chronostream_memory.planning.planner import Condition
from chronostream_memory.planning.workcell import Body, Workcell, called, listed
from chronostream_memory.questions import naming
from chronostream_memory.questions.nouns import ANYTHING
from chronostream_memory.questions.operations import Count, Find
from chronostream_memory.questions.registry import run

TABLE_WORDS = frozenset(
    {"table", "tabletop", "table top", "desk", "ground", "floor", "surface", "bench", "workbench"}
)
MAX_NAMED = 12
CLEAR_LEAD = 0.15
"""By what share "the largest" must beat the next."""
CLEAR_LEAD_M = 0.015
_ZONE_WORDS = ("target", "goal", "marked", "designated")


@dataclass
class Mentions:
    """What the instruction has spoken of so far."""

    last: list[Body] = field(default_factory=list)
    """The latest things that were moved or hidden, which "it" and "them" mean."""
    every: list[Body] = field(default_factory=list)
    by_phrase: dict[Noun, list[Body]] = field(default_factory=dict)
    in_order: bool = False
    """Whether `last` was a list, whose order then means something."""
    restacked: bool = False
    """An earlier clause has built something, so "the top block" could mean then or now."""

    def copy(self) -> "Mentions":
        return Mentions(
            list(self.last), list(self.every), dict(self.by_phrase), self.in_order, self.restacked
        )


def is_table(things: Things) -> bool:
    return (
        len(things) == 1
        and isinstance(things[0], Noun)
        and things[0] == Noun(things[0].words)
        and things[0].words in TABLE_WORDS
    )


def by_name(scene: Workcell, words: str) -> Body:
    """The one object with this id or name."""
    return _only(scene, words, _called(scene, words))


class Resolver:
    def __init__(self, past: Past, scene: Workcell, mentions: Mentions) -> None:
        self.past, self.scene, self.mentions = past, scene, mentions

    def things(self, things: Things, *, hollow: bool = False, color_of: Body | None = None) -> list[Body]:
        """In the order named."""
        found: list[Body] = []
        for phrase in things:
            if isinstance(phrase, Pronoun):
                found += self._antecedent(phrase)
            elif isinstance(phrase, Tower):
                found += self.tower()
            elif isinstance(phrase, Described):
                found.append(self._described(phrase))
            else:
                found += self._noun(phrase, hollow, color_of, found)
        if len(set(found)) < len(found):
            raise UnboundError(
                f"The instruction names {next(b for b in found if found.count(b) > 1)} twice in one list."
            )
        self.mentions.every += [body for body in found if body not in self.mentions.every]
        return found

    def tower(self, among: Sequence[Body] | None = None) -> list[Body]:
        """The one tower, from the bottom up."""
        scene, towers = self.scene, []
        for top in scene.bodies.values() if among is None else among:
            column = [b for b in scene.column_under(top) if not (b.flat or b.basin_m or b.furniture)]
            column = [b for b in column if among is None or b in among]
            if len(column) > 1 and not any(among is None or rider in among for rider in scene.riders(top)):
                towers.append(column[::-1])
        if len(towers) != 1:
            seen = (
                f"there are {len(towers)}: on {listed(tower[0] for tower in towers)}"
                if towers
                else "none is seen"
            )
            raise UnboundError(f"The instruction speaks of one tower, and {seen}. Name the objects instead.")
        return towers[0]

    def _described(self, phrase: Described) -> Body:
        answer = run(Find(object=phrase.description), self.past)
        body = self.scene.bodies.get(str(answer.value))
        if body is None or run(Count(object=phrase.description), self.past).value != 1:
            raise UnboundError(f'"{phrase.text}" does not pick out one object. {answer.text}')
        return body

    def _antecedent(self, pronoun: Pronoun) -> list[Body]:
        last = self.mentions.last
        if not last or (len(last) > 1) != pronoun.plural:
            raise UnboundError(
                f'It is not clear what "{"them" if pronoun.plural else "it"}" means. Name the object.'
            )
        return last

    def _noun(self, noun: Noun, hollow: bool, color_of: Body | None, taken: Sequence[Body]) -> list[Body]:
        if noun.rank and noun in self.mentions.by_phrase:
            return self.mentions.by_phrase[noun]
        found, words = _called(self.scene, noun.words), noun.words
        generic = words in naming.COLORS or bool(naming.singulars(words.split()[-1]) & ANYTHING)
        if generic:
            suited = [b for b in found if (b.basin_m if hollow else self.scene.liftable(b))]
            # "Red" is the red block and not the red tray, unless something is to go in it.
            found = suited or found
        if noun.matching:
            found, words = self._of_its_color(noun, found, color_of, hollow)
        if noun.where:
            found = self._at(found, noun.where)
        barred = [*(self.mentions.every if noun.other else ()), *self.things(noun.besides)]
        found = [body for body in found if body not in barred]
        if noun.rank and found:
            found = self.mentions.by_phrase[noun] = self._ranked(noun, found)
        if not found:
            raise UnboundError(
                f"No {words} fits the instruction's words for it, of those that have been seen."
            )
        if noun.count == "any":
            return [
                min(
                    found,
                    key=lambda body: (
                        body in taken or body in self.mentions.every,
                        len(self.scene.pile_on(body)),
                    ),
                )
            ]
        if isinstance(noun.count, int) and len(found) != noun.count:
            raise UnboundError(
                f"The instruction speaks of {noun.count} {words}, and {len(found)} have been seen."
            )
        if noun.count or (_is_plural(noun.words, found) and not noun.matching):
            return found
        return [_only(self.scene, words, found)]

    def _of_its_color(
        self, noun: Noun, found: list[Body], subject: Body | None, hollow: bool
    ) -> tuple[list[Body], str]:
        color = subject and color_of(subject)
        if not color:
            raise UnboundError(f"The colour of {subject or 'the thing to be matched'} is not known.")
        matching = [body for body in found if body is not subject and color_of(body) == color]
        nameless = [body for body in self.scene.bodies.values() if body.nameless and body is not subject]
        # The verifier puts nothing into it until it has been seen to be hollow.
        matching = matching or [body for body in nameless if hollow and color_of(body) == color]
        if not matching:
            raise UnboundError(
                f"{str(subject).capitalize()} has no match: no {color} {noun.words} has been seen."
            )
        return matching, f"{color} {noun.words}"

    def _at(self, found: list[Body], place: Place) -> list[Body]:
        scene = self.scene
        if is_table(place.targets) and place.relation == "on":
            return [body for body in found if holds(scene, Condition(body.id, "aside"))]
        anchors = self.things(place.targets)
        if place.targets == (Tower(),):
            return [body for body in found if body in anchors]
        if place.relation == "under":
            return [b for b in found if any(a in (*scene.covers_of(b), *scene.riders(b)) for a in anchors)]
        assert place.relation not in ("to", "table")
        facing = viewer_heading_rad(scene.now)
        return [
            body
            for body in found
            if any(
                holds(scene, Condition(body.id, place.relation, (a.id,), heading_rad=facing))
                for a in anchors
                if a is not body
            )
        ]

    def _ranked(self, noun: Noun, found: list[Body]) -> list[Body]:
        said = f"the {noun.rank} {noun.words}"
        if noun.rank in ("top", "bottom", "middle"):
            if self.mentions.restacked:
                raise UnboundError(f'"{said}" could mean before or after the earlier steps. Name the object.')
            tower = self.tower(found)
            if noun.rank == "middle":
                return tower[(len(tower) - 1) // 2 : len(tower) // 2 + 1]
            ordered = tower[::-1] if noun.rank == "top" else tower
            return ordered[: noun.count] if isinstance(noun.count, int) else ordered[noun.nth - 1 : noun.nth]
        ahead = heading(viewer_heading_rad(self.scene.now))
        left = np.array([-ahead[1], ahead[0]])
        measures: dict[str | None, Callable[[Body], float]] = {
            "leftmost": lambda body: float(body.box.xy @ left) / CLEAR_LEAD_M,
            "rightmost": lambda body: -float(body.box.xy @ left) / CLEAR_LEAD_M,
            "farthest": lambda body: float(body.box.xy @ ahead) / CLEAR_LEAD_M,
            "nearest": lambda body: -float(body.box.xy @ ahead) / CLEAR_LEAD_M,
            "largest": lambda body: _log_size(body) / CLEAR_LEAD,
            "smallest": lambda body: -_log_size(body) / CLEAR_LEAD,
            "long": lambda body: float(np.log(body.box.length_m + 1e-9)) / CLEAR_LEAD,
        }
        measure = measures[noun.rank]
        best = max(map(measure, found))
        return [body for body in found if best - measure(body) < 1]


def color_of(body: Body) -> str | None:
    written = (naming.COLORS[word] for word in naming.plain(body.thing.name).split() if word in naming.COLORS)
    return next(written, body.thing.color)


def _log_size(body: Body) -> float:
    return float(np.log(body.thing.box.volume_m3 + 1e-12)) / 3


def _is_plural(words: str, found: Sequence[Body]) -> bool:
    """Plural is "the blocks", but not "the keys" where each object is called that."""
    last = words.split()[-1]
    return len(naming.singulars(last)) > 1 and not all(
        naming.plain(b.thing.name).endswith(last) for b in found
    )


def _called(scene: Workcell, words: str) -> list[Body]:
    things = naming.named(scene.now, f"{words} objects" if words in naming.COLORS else words) or naming.named(
        scene.now, words
    )
    if not things and words.split()[0] in _ZONE_WORDS:
        # "The target pad", "the goal": a pad is there to be a target.
        things = (
            naming.named(scene.now, "pad")
            if words.split()[-1] in (*_ZONE_WORDS, "pad", "mat", "area", "zone")
            else []
        )
    if bodies := [scene.bodies[thing.id] for thing in things if thing.id in scene.bodies]:
        return bodies
    if things:
        state = "in the gripper" if things[0].state == "held" else "missing: the place where it was is empty"
        raise UnboundError(f"{called(things[0]).capitalize()} is {state}.")
    names = list(dict.fromkeys(body.thing.name for body in scene.bodies.values()))
    known = f"The memory holds: {', '.join(names[:MAX_NAMED])}{' and more' * (len(names) > MAX_NAMED)}."
    raise UnboundError(
        f'Nothing called "{words}" has been seen. {known if names else "The memory is empty."}'
    )


def _only(scene: Workcell, words: str, found: Sequence[Body]) -> Body:
    if len(found) > 1:
        choices = listed((f"{body} ({body.id})" for body in found[:MAX_NAMED]), "or")
        raise UnboundError(f'"{words}" is ambiguous: it could mean {choices}. Name one, or give its id.')
    return found[0]
