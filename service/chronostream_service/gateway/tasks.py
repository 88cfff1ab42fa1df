"""Goals in, actions out."""

import asyncio
import time
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Body, Path, Query, Request, Response
from msgspec.structs import replace

from chronostream_client.wire import tasks as wire
from chronostream_client.wire.base import DEFAULT_WAIT_S
from chronostream_memory.graph.inputs import ActionOutcome
from chronostream_memory.graph.origins import Asker
from chronostream_memory.planning.binding import admit
from chronostream_memory.planning.goals import Goal, GoalError, Instruction, Picture, Relations
from chronostream_memory.planning.loop import Turn, take_turn
from chronostream_memory.planning.planner import Planner
from chronostream_memory.planning.task import Action, Task
from chronostream_service.access.authorization import Actable, Readable
from chronostream_service.access.session import Read, SessionAccess
from chronostream_service.access.threads import FairRoute, to_nesting_thread
from chronostream_service.gateway.goals import goal_of, hand_of, in_turn
from chronostream_service.gateway.idempotency import Creating
from chronostream_service.gateway.model import look_for_goal, look_for_nouns, model_planner
from chronostream_service.gateway.task_replies import next_reply, task_info
from chronostream_service.gateway.task_state import Tasks
from chronostream_service.perceiver import PerceptionError
from chronostream_service.problems import ProblemError
from chronostream_service.search.object_views import ObjectViews

TaskId = Annotated[str, Path(alias="task", max_length=200)]

_EXAMPLES = [
    {"goal": {"instruction": "stack red, green and blue"}, "robot": {"max_width_m": 0.08}},
    {"goal": {"relations": [{"type": "inside", "subject": "red block", "object": "tray"}]}},
]

router = APIRouter(tags=["actions"], route_class=FairRoute)


@router.post("/tasks", status_code=201)
async def create_task(
    session: Actable, creating: Creating, new: Annotated[wire.NewTask, Body(examples=_EXAMPLES)]
) -> wire.TaskInfo:
    """Sets a goal. Its names are tied to objects once, as soon as the memory holds them."""
    tasks, task_id = Tasks(session.documents), creating.id(session.id)
    await asyncio.to_thread(creating.register, session.documents)
    if earlier := await asyncio.to_thread(tasks.find, task_id):
        return task_info(earlier)
    read = await session.read(None, new.wait_s, Asker(new.origin, robot=True))
    blank = Task(task_id, (), hand_of(new.robot), new.planner, new.max_attempts, new.action_ttl_s)
    blank = replace(
        blank,
        created_at=time.time(),
        origin=new.origin,
        map=read.past.now.map if read.past.now.objects else None,
    )
    goals = await asyncio.to_thread(_goals, new.goal, session, read)
    await _look_for(session, read, goals)
    task = await asyncio.to_thread(_admitted, replace(blank, goals=goals), session, read)
    return task_info(await asyncio.to_thread(tasks.create, task))


@router.post("/tasks/preview")
async def preview(
    session: Readable, request: Request, asked: Annotated[wire.Preview, Body(examples=_EXAMPLES)]
) -> wire.Next:
    """The first action that a goal would get. Nothing is stored, and the action cannot be started."""
    read = await session.read(asked.at, asked.wait_s, Asker(asked.origin, robot=True))
    model = model_planner(request, session, read)

    def plan() -> Task:
        task = Task("preview", _goals(asked.goal, session, read), hand_of(asked.robot), asked.planner, 1, 0.0)
        return _turn(_admitted(task, session, read), session, read, model, patient=False).task

    return next_reply(await to_nesting_thread(plan), read)


@router.get("/tasks")
def list_tasks(
    session: Readable,
    after: Annotated[str | None, Query(max_length=200)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> wire.TaskPage:
    """Newest first, each as of its latest call."""
    tasks = sorted(Tasks(session.documents).all(), key=_rank, reverse=True)
    page = [task for task in tasks if after is None or _rank(task) < after]
    cursor = _rank(page[:limit][-1]) if page else None
    return wire.TaskPage(tasks=list(map(task_info, page[:limit])), cursor=cursor, more=len(page) > limit)


@router.get("/tasks/{task}")
def get_task(session: Readable, task_id: TaskId) -> wire.TaskInfo:
    """How far it has come, as of its latest call."""
    return task_info(Tasks(session.documents).get(task_id))


@router.delete("/tasks/{task}", status_code=204, response_class=Response)
async def delete_task(session: Actable, task_id: TaskId) -> None:
    """An action of its that has started is recorded as aborted."""
    action: Action | None = await asyncio.to_thread(
        Tasks(session.documents).update, task_id, lambda task: (None, task.open)
    )
    if action and action.started_t is not None:
        t = max(action.started_t, session.head.clock or action.as_of)
        await session.append(
            ActionOutcome(t, action.id, "aborted", "its task was deleted"), once=f"{action.id}:outcome"
        )


@router.post("/tasks/{task}/next")
async def next_action(
    session: Actable, request: Request, task_id: TaskId, asked: wire.NextRequest | None = None
) -> wire.Next:
    """The task's one open action, a request for a newer frame, or its end."""
    created = await asyncio.to_thread(Tasks(session.documents).get, task_id)
    read = await session.read(
        None, asked.wait_s if asked else DEFAULT_WAIT_S, Asker(created.origin, robot=True)
    )
    if created.map not in (None, read.past.now.map):
        detail = (
            "The robot's origin has changed or been aligned since this task was created. Create it again."
        )
        raise ProblemError(409, "stale_task", detail)
    model, loop = model_planner(request, session, read), asyncio.get_running_loop()

    def turn_of(task: Task) -> tuple[Task, Turn]:
        turn = _turn(task, session, read, model, patient=True)
        # These go in before the task moves on, so that a crash between the two loses none of them.
        for key, news in turn.inputs.items():
            asyncio.run_coroutine_threadsafe(session.append(news, once=key), loop).result()
        return turn.task, turn

    turn = await to_nesting_thread(lambda: Tasks(session.documents).update(task_id, turn_of))
    return next_reply(turn.task, read)


def _turn(task: Task, session: SessionAccess, read: Read, model: Planner | None, *, patient: bool) -> Turn:
    embedder, embed = session.embedder(), session.phrase_embedder()
    views = ObjectViews(read.past, session.frames, embedder, session.gateway.embeddings) if embedder else None
    try:
        return take_turn(task, read.past, time.time, model, patient=patient, embed=embed, views=views)
    except PerceptionError as error:
        raise ProblemError(503, "perception_unavailable", f"A part cannot be looked for. {error}") from error


def _rank(task: Task) -> str:
    return f"{task.created_at:020.6f}-{task.id}"


def _goals(goal: wire.Goal, session: SessionAccess, read: Read) -> tuple[Goal, ...]:
    return tuple(goal_of(each, session, read.past.now) for each in in_turn(goal))


async def _look_for(session: SessionAccess, read: Read, goals: Sequence[Goal]) -> None:
    for goal in goals:
        if isinstance(goal, Instruction):
            await look_for_goal(session, read, goal.text)
        elif isinstance(goal, Picture):
            await look_for_goal(session, read, "", goal.rgb)
        elif isinstance(goal, Relations):
            names = {name for wanted in goal.wanted for name in (wanted.subject, wanted.object) if name}
            await look_for_nouns(
                session, ", ".join(sorted(name for name in names if not read.past.now.get(name)))
            )


def _admitted(task: Task, session: SessionAccess, read: Read) -> Task:
    has_model = session.gateway.reasoner is not None
    if task.planner == "model" and not has_model:
        detail = "planner: this server has no model. Use `search`, or set CHRONOSTREAM_MODEL_URL."
        raise ProblemError(422, "no_model", detail)
    try:
        return admit(task, read.past, model_at_hand=has_model, embed=session.phrase_embedder())
    except GoalError as error:
        raise ProblemError(422, "invalid_goal", str(error)) from None
