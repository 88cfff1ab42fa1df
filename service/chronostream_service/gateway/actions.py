"""What the robot reports: that an action has started, and how it ended."""

import asyncio
import functools
import time
from typing import Annotated

import msgspec
from fastapi import APIRouter, Body, Path
from msgspec.structs import replace

from chronostream_client.wire import tasks as wire
from chronostream_memory.graph import codec
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.inputs import ActionOutcome, ActionStart
from chronostream_memory.graph.origins import Asker
from chronostream_memory.planning.planner import Attempt, Outcome
from chronostream_memory.planning.task import Action, Task, staleness
from chronostream_service.access.authorization import Actable
from chronostream_service.access.objects import find_object
from chronostream_service.access.session import SessionAccess
from chronostream_service.gateway.clocks import check_time
from chronostream_service.gateway.idempotency import Creating
from chronostream_service.gateway.task_state import Tasks
from chronostream_service.problems import ProblemError
from chronostream_service.store.documents import Documents

ActionId = Annotated[str, Path(alias="action", max_length=200)]

router = APIRouter(tags=["actions"])


class Declared(msgspec.Struct, frozen=True):
    """An action that the client chose itself."""

    t: float
    ended: tuple[float, Outcome, str | None] | None = None


@router.post("/actions", status_code=201)
async def declare_action(
    session: Actable,
    creating: Creating,
    new: Annotated[
        wire.NewAction, Body(examples=[{"t": 4.0, "object": "red block", "description": "push it"}])
    ],
) -> wire.ActionInfo:
    """Starts an action that no task issued, so that what it moves is put down to it."""
    check_time(session.head, new.t)
    await asyncio.to_thread(creating.register, session.documents)
    action_id = creating.id(session.id)
    thing = (
        None
        if new.object is None
        else find_object((await session.read(asker=Asker(robot=True))).past.now, new.object).id
    )
    await asyncio.to_thread(session.documents.swap, _key(action_id), None, codec.encode(Declared(new.t)))
    await session.append(ActionStart(new.t, action_id, thing, new.description), once=f"{action_id}:start")
    return wire.ActionInfo(id=action_id, status="started")


@router.post("/actions/{action}/start")
async def start_action(
    session: Actable, action_id: ActionId, start: Annotated[wire.Start, Body(examples=[{"t": 4.0}])]
) -> wire.ActionInfo:
    """409 `stale_action` if it expired, or the scene has changed under it: ask for the next action again."""
    check_time(session.head, start.t)
    if "-" not in action_id:
        declared = codec.decode(await asyncio.to_thread(_declaration, session.documents, action_id), Declared)
        return wire.ActionInfo(id=action_id, status=declared.ended[1] if declared.ended else "started")
    tasks = await asyncio.to_thread(_tasks_with, session, action_id)
    origin = (await asyncio.to_thread(tasks.get, _task_id(action_id))).origin
    read = await session.read(asker=Asker(origin, robot=True))
    found = await asyncio.to_thread(
        tasks.update, _task_id(action_id), lambda task: _start(task, action_id, start.t, read.past)
    )
    if isinstance(found, ProblemError):
        raise found
    if isinstance(found, Attempt):
        return wire.ActionInfo(id=action_id, status=found.outcome)
    await _record_start(session, found)
    return wire.ActionInfo(id=action_id, status="started")


@router.post("/actions/{action}/outcome")
async def report_outcome(
    session: Actable,
    action_id: ActionId,
    outcome: Annotated[wire.Outcome, Body(examples=[{"t": 9.5, "status": "succeeded"}])],
) -> wire.ActionInfo:
    """A repeat changes nothing. Another status than the one first reported is a 409."""
    check_time(session.head, outcome.t)
    status = outcome.status
    if status == "unreachable":
        if "-" not in action_id:
            await asyncio.to_thread(_declaration, session.documents, action_id)
            raise _has_started()
        tasks = await asyncio.to_thread(_tasks_with, session, action_id)
        await asyncio.to_thread(
            tasks.update, _task_id(action_id), lambda task: (_withdrawn(task, action_id), None)
        )
        return wire.ActionInfo(id=action_id, status=status)
    ended = ActionOutcome(outcome.t, action_id, status, outcome.reason)
    if "-" in action_id:
        tasks = await asyncio.to_thread(_tasks_with, session, action_id)
        action, ended = await asyncio.to_thread(
            tasks.update, _task_id(action_id), functools.partial(_finish, outcome=ended)
        )
        if action:
            await _record_start(session, action)
    else:
        ended = await asyncio.to_thread(_finish_declared, session.documents, ended)
    # Also on a repeat, since the gateway that stored the outcome may have died before this.
    await session.append(ended, once=f"{action_id}:outcome")
    return wire.ActionInfo(id=action_id, status=outcome.status)


def _start(task: Task, action_id: str, t: float, past: Past) -> tuple[Task, Action | Attempt | ProblemError]:
    if (attempt := _attempt(task, action_id)) and not attempt.voided:
        return task, attempt
    action = _open(task, action_id)
    if action.started_t is not None and past.now.corrections == action.corrections:
        return task, action
    # By the time a late report arrives, the action may itself have moved its object.
    then = past.snapshot(max(t, action.as_of)) if past.now.corrections == action.corrections else past.now
    if reason := staleness(task, action, past, then, time.time()):
        return replace(task, open=None if action.started_t is None else action), _stale(reason)
    started = replace(action, started_t=t)
    return replace(task, open=started), started


def _withdrawn(task: Task, action_id: str) -> Task:
    if any(each.action == action_id for each in task.unreachable):
        return task
    if _attempt(task, action_id) or _open(task, action_id).started_t is not None:
        raise _has_started()
    return task.beyond_reach()


def _finish(task: Task, outcome: ActionOutcome) -> tuple[Task, tuple[Action | None, ActionOutcome]]:
    action_id = outcome.action
    if attempt := _attempt(task, action_id):
        if attempt.voided:
            # The arm may have gone on moving until now, so only later frames count.
            later = replace(attempt, t=max(attempt.t, outcome.t))
            task = replace(task, attempts=tuple(later if each is attempt else each for each in task.attempts))
        else:
            _check_repeat(attempt.outcome, outcome)
        return task, (None, ActionOutcome(attempt.t, action_id, attempt.outcome, attempt.reason))
    action = _open(task, action_id)
    if action.started_t is None:
        action = replace(action, started_t=action.as_of)
    _check_order(action.started_t or 0.0, outcome)
    return task.finished(outcome.t, outcome.status, outcome.reason), (action, outcome)


def _finish_declared(documents: Documents, outcome: ActionOutcome) -> ActionOutcome:
    action_id = outcome.action
    stored = _declaration(documents, action_id)
    declared = codec.decode(stored, Declared)
    if declared.ended is None:
        _check_order(declared.t, outcome)
        ended = replace(declared, ended=(outcome.t, outcome.status, outcome.reason))
        documents.swap(_key(action_id), stored, codec.encode(ended))
        declared = codec.decode(_declaration(documents, action_id), Declared)
    assert declared.ended is not None
    t, status, reason = declared.ended
    _check_repeat(status, outcome)
    return ActionOutcome(t, action_id, status, reason)


async def _record_start(session: SessionAccess, action: Action) -> None:
    assert action.started_t is not None
    release = action.move.end.transformed(action.client_from_map.matrix)
    start = ActionStart(
        action.started_t, action.id, action.move.directive.object, action.description, release, action.origin
    )
    await session.append(start, once=f"{action.id}:start")


def _task_id(action_id: str) -> str:
    """A task's action is its id, a hyphen and a number. A declared one has no hyphen."""
    return action_id.partition("-")[0]


def _tasks_with(session: SessionAccess, action_id: str) -> Tasks:
    tasks = Tasks(session.documents)
    task = tasks.find(_task_id(action_id))
    if task is None or action_id not in (f"{task.id}-{number + 1}" for number in range(task.issued)):
        raise _not_found()
    return tasks


def _attempt(task: Task, action_id: str) -> Attempt | None:
    return next((attempt for attempt in task.attempts if attempt.action == action_id), None)


def _open(task: Task, action_id: str) -> Action:
    if task.open is None or task.open.id != action_id:
        raise _stale("it was withdrawn, as it had expired or the scene had changed")
    return task.open


def _key(action_id: str) -> str:
    return f"action:{action_id}"


def _declaration(documents: Documents, action_id: str) -> bytes:
    stored = documents.get(_key(action_id)) if action_id.isascii() and action_id.isalnum() else None
    if stored is None:
        raise _not_found()
    return stored


def _check_order(started_t: float, outcome: ActionOutcome) -> None:
    if outcome.t < started_t:
        detail = f"t: {outcome.t} is before the action's start, {started_t}. Give the time at which it ended."
        raise ProblemError(422, "invalid_request", detail)


def _check_repeat(status: Outcome, outcome: ActionOutcome) -> None:
    if status != outcome.status:
        detail = f"status: this action was already reported as {status}, and an outcome cannot be changed."
        raise ProblemError(409, "outcome_conflict", detail)


def _has_started() -> ProblemError:
    detail = "status: this action has started, so it was not unreachable. Report it as failed or aborted."
    return ProblemError(409, "outcome_conflict", detail)


def _stale(reason: str) -> ProblemError:
    return ProblemError(
        409, "stale_action", f"This action is stale: {reason}. Ask the task for its next action."
    )


def _not_found() -> ProblemError:
    return ProblemError(404, "action_not_found", "This session has no such action. Check its id.")
