"""One seeded run of one task."""

import contextlib
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from chronostream_client.errors import ApiError
from chronostream_client.frames import Frame
from chronostream_client.session import Session
from chronostream_client.wire.tasks import Next
from chronostream_lab.bench.tasks import eight, everyday, judge
from chronostream_lab.bench.tasks.settings import SETTINGS, Setting
from chronostream_lab.bench.tasks.trial import Trial
from chronostream_lab.robot import SPEC, Robot
from chronostream_lab.sim import PERFECT, Gripper, Sensor, World, wait
from chronostream_lab.sim import tabletop as top
from chronostream_lab.sim.sensor import Shot
from chronostream_lab.sim.streaming import send
from chronostream_lab.sim.things import Thing
from chronostream_memory.geometry.poses import invert, transform
from chronostream_service.embedded import embedded_server

SUITES = {"eight": eight.TASKS, "everyday": everyday.TASKS}
TASKS = eight.TASKS | everyday.TASKS
FIRST_LOOKS = 3
MOVING_FPS = 0.4
"""About three frames of each pick and place: the memory mostly finds a move after the fact."""
MOST_LOOKS_IN_A_ROW = 20
SLIP_AFTER_S = (0.1, 0.6)
SHOVE_M = (0.03, 0.08)
LEAST_IN_SIGHT = 0.35
"""Of each object's outline, at the start and in the goal image. A layout that hides more is drawn again."""


@dataclass
class Result:
    setting: str
    task: str
    seed: int
    met: bool = False
    """Whether the simulator has the goal met."""
    status: str = "gave up"
    reason: str = ""
    actions: list[str] = field(default_factory=list)
    disturbed: list[str] = field(default_factory=list)
    """The bystanders that were touched or moved."""
    next_s: list[float] = field(default_factory=list)

    @property
    def success(self) -> bool:
        return self.status == "done" and self.met and not self.disturbed

    @property
    def false_done(self) -> bool:
        return self.status == "done" and not self.met


def play(url: str, setting: str, task: str, seed: int) -> Result:
    return _Episode(url, SETTINGS[setting], Result(setting, task, seed)).play()


def play_seeds(url: str | None, setting: str, task: str, seeds: Sequence[int]) -> list[Result]:
    """With no `url`, on a service of its own, so that worker processes do not queue at one."""
    with contextlib.nullcontext(url) if url else embedded_server() as address:
        return [play(address, setting, task, seed) for seed in seeds]


def applies(setting: str, task: str) -> bool:
    """A setting that changes only the goal image has nothing to add to a task whose goal is text."""
    return SETTINGS[setting].goal_depth or not isinstance(draw_trial(task, 0).goal, str)


def draw_trial(task: str, seed: int) -> Trial:
    rng = np.random.default_rng([seed, list(TASKS).index(task)])
    while True:
        trial = TASKS[task](rng)
        if _in_sight(trial.things) and (isinstance(trial.goal, str) or _in_sight(trial.goal)):
            return trial


def _in_sight(things: Sequence[Thing]) -> bool:
    world = World([*top.table(), *things])
    view = Sensor(world, top.front_camera(), PERFECT).capture().truth
    size = (view.intrinsics.width, view.intrinsics.height)
    for thing, pixels in zip(world.objects, view.pixel_counts, strict=True):
        corners = view.intrinsics.project(
            transform(invert(view.world_from_camera), world.box(thing.id).corners())
        )
        outline = cv2.contourArea(cv2.convexHull(corners.astype(np.float32)))
        if pixels < LEAST_IN_SIGHT * outline or (corners < 0).any() or (corners > size).any():
            return False
    return True


class _Episode:
    def __init__(self, url: str, setting: Setting, result: Result) -> None:
        self._url, self._setting, self._result = url, setting, result
        self._trial = draw_trial(result.task, result.seed)
        self._rng = np.random.default_rng([result.seed, len(eight.TASKS) + list(TASKS).index(result.task)])
        self._world = World([*top.table(), *self._trial.things], Gripper.rig)
        gripper = Gripper(self._world)
        self._world.settle()
        sensor = Sensor(self._world, top.front_camera(), setting.faults, result.seed)
        self._robot = Robot(self._new_session(), gripper, sensor, self._show, MOVING_FPS)
        self._passed_the_way = self._trial.on_the_way is None

    def play(self) -> Result:
        result = self._result
        try:
            self._work()
        except ApiError as refusal:
            if refusal.status != 422:
                raise
            result.status, result.reason = "refused", refusal.detail
        finally:
            self._end_session()
        self._world.settle()
        result.met = self._passed_the_way and self._trial.succeeded(self._world)
        result.disturbed = [
            thing.id
            for thing in self._trial.bystanders
            if thing.id in self._robot.gripper.touched or not judge.undisturbed(self._world, thing)
        ]
        return result

    def _work(self) -> None:
        setting, result, trial, robot = self._setting, self._result, self._trial, self._robot
        goal = trial.goal if isinstance(trial.goal, str) else self._goal_image(trial.goal)
        task = self._begin(goal)
        shove_before = self._rng.integers(trial.moves) if setting.shove else None
        while len(result.actions) <= 3 * trial.moves + 10:
            if len(result.actions) == shove_before:
                self._shove()
            reply = self._next(task)
            if reply.action is None:
                result.status, result.reason = reply.status, reply.reason
                return
            slips = self._rng.random() < setting.slip_rate
            result.actions.append(f"t={self._world.t:.1f} {reply.action.description}{' (slips)' * slips}")
            robot.carry_out(reply.action, self._rng.uniform(*SLIP_AFTER_S) if slips else None)
            robot.look()
            self._passed_the_way |= bool(trial.on_the_way and trial.on_the_way(self._world))
            if not setting.history:
                self._end_session()
                robot.session = self._new_session()
                task = self._begin(goal)

    def _begin(self, goal: str | Frame) -> str:
        for _ in range(FIRST_LOOKS):
            self._robot.look()
        if self._trial.mishap and not self._result.actions:
            self._trial.mishap(self._world)
            self._robot.watch(wait(1.0))
            self._robot.look()
        return self._robot.session.create_task(goal, robot=SPEC, planner="search").id

    def _next(self, task: str) -> Next:
        session = self._robot.session
        for _ in range(MOST_LOOKS_IN_A_ROW):
            session.settle()  # So that the time taken is the planner's, and not perception's.
            began = time.perf_counter()
            reply = session.next_action(task)
            self._result.next_s.append(time.perf_counter() - began)
            if reply.status != "observe":
                break
            self._robot.look()
        return reply

    def _shove(self) -> None:
        """Any block or cover that is not hidden, those in towers too, in any direction that stays in view."""
        world, rng = self._world, self._rng
        loose = [thing for thing in world.objects if thing.label in ("block", "box")]
        exposed = [
            a
            for a in loose
            if not any(b.label == "box" and b is not a and judge.hides(world, b, a) for b in loose)
        ]
        thing = exposed[rng.integers(len(exposed))]
        angles = rng.uniform(0, math.tau, 32)
        offsets = rng.uniform(*SHOVE_M) * np.column_stack([np.cos(angles), np.sin(angles)])
        ends = offsets + world.box(thing.id).center[:2]
        offset = offsets[np.argmax(((ends > top.WORK_AREA[0]) & (ends < top.WORK_AREA[1])).all(axis=1))]
        self._result.actions.append(f"t={world.t:.1f} a shove of the {thing.id} by {offset.round(2)}")
        world.shove(thing.id, offset)
        self._robot.watch(wait(1.0))
        self._robot.look()

    def _goal_image(self, things: Sequence[Thing]) -> Frame:
        world = World([*top.table(), *things])
        shot = Sensor(world, top.front_camera(), self._setting.faults, self._result.seed).capture()
        return self._setting.goal_image(shot)

    def _new_session(self) -> Session:
        perception = self._setting.perception if self._setting.seeing == "pixels" else "client"
        return Session.create(self._url, profile="tabletop", perception=perception, pace="every_frame")

    def _end_session(self) -> None:
        self._robot.session.delete()
        self._robot.session.close(flush=False)

    def _show(self, session: Session, shot: Shot, gripper: Gripper) -> None:
        if self._setting.seeing == "rectangles":
            session.send(self._setting.frame(shot))
        else:
            send(
                session, shot, gripper, detections=self._setting.seeing == "masks", blind_to=everyday.UNNAMED
            )
