"""RoboStream's planner: the model reviews the memory and names one move, for the verifier to judge."""

import json
import math
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from chronostream_memory.geometry.footprints import bearing_rad
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.names import named
from chronostream_memory.planning.conditions import directive_for, viewer_heading_rad
from chronostream_memory.planning.planner import (
    ATTITUDES,
    Attempt,
    Directive,
    Placing,
    Side,
    Situation,
    Verdict,
)
from chronostream_service.reasoning.budget import Load, Page, Part, Scales
from chronostream_service.reasoning.chat import Json, Shape
from chronostream_service.reasoning.errors import PromptTooLong
from chronostream_service.reasoning.facts import Facts
from chronostream_service.reasoning.focus import Focus, focus_on
from chronostream_service.reasoning.forms import object_schema
from chronostream_service.reasoning.grounding import Grounding
from chronostream_service.reasoning.layout import Message, defused, one_line
from chronostream_service.reasoning.pictures import Painter, Picture
from chronostream_service.reasoning.prefix import CausalPrefix
from chronostream_service.reasoning.reading import Unusable, read_json

SYSTEM = """You plan for a robot arm that does one pick and place at a time. Think in three steps, of a \
sentence or two each, then give one move. Reply with one JSON object:
"memory": what has been done, and where the hidden things are.
"preconditions": what is clear to grasp. What carries or hides a thing must be moved first.
"alignment": what the goal still wants, and which move comes next.
"status": "move"; or "done" if the whole goal has been met, "observe" for a newer view, \
"blocked" if nothing helps.
"object": the id of the thing to move.
"relation": "on" (two targets make a bridge), "inside", "covers" (lower it over the target), "beside", \
"left_of", "right_of", "in_front_of", "behind", "facing" (turn its part toward the target, or with no \
target toward the viewer); or, with no target, "upright", "lying", "upside_down", "held" (pick it up and \
keep it), "aside" (any free place) or "at" (back where it stood when the task began, unless the goal gives \
it a place).
"part": for "facing", such as "handle"; otherwise "".
"targets": a list of ids.
Never give coordinates: geometry works out the grasp and the place."""

RELATIONS: tuple[Placing, ...] = (
    "on",
    "inside",
    "covers",
    "beside",
    "at",
    "aside",
    "held",
    *get_args(Side),
    *ATTITUDES,
)
REPLY_TOKENS = 512
MAX_ATTEMPTS_TOLD = 24
MAX_START_TOLD = 24
MAX_REASON_CHARS = 400

_THOUGHT: Json = {"type": "string"}
SHAPE = Shape(
    object_schema(
        {
            "memory": _THOUGHT,
            "preconditions": _THOUGHT,
            "alignment": _THOUGHT,
            "status": {"type": "string", "enum": ["move", "done", "observe", "blocked"]},
            "object": {"type": "string"},
            "relation": {"type": "string", "enum": list(RELATIONS)},
            "part": {"type": "string"},
            "targets": {"type": "array", "items": {"type": "string"}, "maxItems": 2},
        }
    )
)
MALFORMED = Directive("", "aside")
"""The verifier refuses it, which gives the model another try."""


def planning_messages(
    session: CausalPrefix, situation: Situation, painter: Painter, room: Load
) -> tuple[list[Message[Picture]], Load]:
    """Refusals are appended as further turns, so each new try reuses the cached prefix. It blocks."""
    now, scales = situation.past.now, Scales(painter.frame_pixels)
    facts = Facts(session, np.eye(4))
    ids = [name for wish in situation.conditions or () for name in (wish.subject, *wish.targets)]
    focus = focus_on(now, situation.wording, ids)
    goal, refusals = list(_goal(situation, facts, focus, painter)), list(_refusals(situation))
    needed = scales.of_parts([SYSTEM, *goal, *(part for message in refusals for part in message.parts)])
    if not needed.fits(room):
        raise PromptTooLong(
            "The goal does not fit in the model's context. Shorten it, or split it into `steps`."
        )
    grounding = Grounding(facts, focus, Page(scales, (room - needed).share(0.9)))
    grounding.overview()
    grounding.objects((now.observer.position, now.observer.heading_deg) if now.observer else None)
    parts = grounding.page.parts
    messages: list[Message[Picture]] = [Message("system", (SYSTEM,)), Message("user", (*parts, *goal))]
    return [*messages, *refusals], needed + scales.of_parts(parts)


def read_proposal(text: str, situation: Situation) -> Directive | Verdict:
    try:
        said = read_json(text)
    except Unusable:
        return MALFORMED
    status, why = said.get("status", "move"), one_line(str(said.get("alignment") or "")[:MAX_REASON_CHARS])
    if status in ("done", "observe", "blocked"):
        return Verdict(status, why or f"The model says {status}.")
    targets = said.get("targets") or said.get("target") or []
    names = [said.get("object"), *(targets if isinstance(targets, list) else [targets])]
    if (
        status != "move"
        or said.get("relation") not in RELATIONS
        or not all(isinstance(n, str) for n in names)
    ):
        return MALFORMED
    subject, *others = (_id_of(situation.past.now, name) for name in names[:4])
    if said["relation"] == "at":
        return _to_its_place(situation, subject, why)
    for wish in situation.conditions or ():
        if (wish.subject, wish.relation) == (subject, said["relation"]) and wish.relation in (
            "held",
            "facing",
        ):
            return directive_for(wish, why)
    if said["relation"] == "facing":
        return _facing(situation, subject, others, one_line(str(said.get("part") or "")[:80]), why)
    return Directive(subject, said["relation"], tuple(others), why=why)


def _facing(situation: Situation, subject: str, targets: list[str], part: str, why: str) -> Directive:
    """A directive names no coordinates, so what is to be faced becomes a heading here."""
    now = situation.past.now
    thing, *others = (now.get(name) for name in (subject, *targets))
    if thing is None or len(others) > 1 or None in others:
        return MALFORMED
    heading_rad = (
        bearing_rad(thing.box, others[0].box) if others and others[0] else viewer_heading_rad(now) + math.pi
    )
    return Directive(subject, "facing", why=why, part=part or None, heading_rad=heading_rad)


def _id_of(now: Snapshot, name: Any) -> str:
    """Models often give a name in place of an id. One that is not plain goes on, to be refused."""
    things = named(now, name[:MAX_REASON_CHARS]) if name.strip() else []
    return things[0].id if len(things) == 1 else one_line(name[:80])


def _to_its_place(situation: Situation, subject: str, why: str) -> Directive:
    for wish in situation.conditions or ():
        if wish.subject == subject and wish.relation == "at":
            return directive_for(wish, why)
    thing, then = situation.past.now.get(subject), situation.past.snapshot(situation.began_t)
    earlier = (then.get(name) for name in ((thing.id, *thing.aliases) if thing else ()))
    position = next((each.box.center for each in earlier if each), None)
    return Directive(subject, "at", position=position, why=why)


def _goal(situation: Situation, facts: Facts, focus: Focus, painter: Painter) -> Iterator[Part]:
    then = situation.past.snapshot(situation.began_t)
    began = [
        f"{thing.id} at {facts.point(thing.box.center)}"
        + "".join(f" {relation.type} {relation.object}" for relation in thing.relations)
        for thing in (then.get(each.id) for each in focus.ranked[:MAX_START_TOLD])
        if thing
    ]
    yield f"\nWhen the task began: {'; '.join(began) or 'nothing was known'}."
    numbered = list(enumerate(situation.attempts, 1))[-MAX_ATTEMPTS_TOLD:]
    yield "".join(f"\nAction {number}: {_attempt(each)}." for number, each in numbered) or "\nNo action yet."
    yield f"\nThe gripper opens {situation.hand.max_width_m:g} m.\nGoal: {one_line(situation.wording)}"
    if situation.picture is not None:
        yield "\nThe goal, as a picture:"
        yield painter.inline(np.ascontiguousarray(situation.picture[..., ::-1]))
    if situation.conditions:
        yield f"\nIt is met when: {'; '.join(_move(directive_for(wish)) for wish in situation.conditions)}."
    yield "\nWhat is the next move?"


def _move(directive: Directive) -> str:
    relation = "at its place" if directive.relation == "at" else directive.relation
    return " ".join([directive.object, relation, *directive.targets, *filter(None, [directive.part])])


def _attempt(attempt: Attempt) -> str:
    seen = {True: "and was seen there", False: "but was not seen there", None: "not yet seen"}[
        attempt.achieved
    ]
    return f"{_move(attempt.directive)}: {attempt.outcome}, {seen}"


def _refusals(situation: Situation) -> Iterator[Message[Picture]]:
    for refusal in situation.refusals:
        proposal = refusal.proposal
        said: Json = (
            {"status": proposal.status}
            if isinstance(proposal, Verdict)
            else {
                "status": "move",
                "object": proposal.object,
                "relation": proposal.relation,
                "targets": proposal.targets,
            }
        )
        reason = "That was not the JSON object asked for." if proposal == MALFORMED else refusal.reason
        first = f" Move first: {', '.join(refusal.blockers[:8])}." if refusal.blockers else ""
        yield Message("assistant", (defused(json.dumps(said, ensure_ascii=False)),))
        yield Message("user", (f"Refused: {one_line(reason[:MAX_REASON_CHARS])}{first} Give another move.",))
