"""The simulated robot. It knows the service through the Python client alone."""

from collections.abc import Callable
from dataclasses import dataclass

from chronostream_client.errors import Conflict
from chronostream_client.session import Session
from chronostream_client.wire.tasks import Action, Next, RobotSpec, Workspace
from chronostream_lab.sim import Gripper, Sensor, Waypoint, wait
from chronostream_lab.sim.gripper import FINGER_SIZE, MAX_WIDTH_M, PALM_SIZE, over
from chronostream_lab.sim.motion import Motion
from chronostream_lab.sim.sensor import Shot
from chronostream_lab.sim.streaming import send
from chronostream_lab.sim.tabletop import TABLE_Z_M

SPEC = RobotSpec(
    max_width_m=MAX_WIDTH_M,
    finger_width_m=FINGER_SIZE[0],
    finger_thickness_m=FINGER_SIZE[1],
    finger_length_m=FINGER_SIZE[2],
    palm_thickness_m=PALM_SIZE[0],
    palm_width_m=PALM_SIZE[1],
    workspace=Workspace(min=(-0.35, -0.55, TABLE_Z_M), max=(0.5, 0.55, TABLE_Z_M + 0.45)),
)
LOOK_S = 0.25
MAX_CALLS = 300


@dataclass
class Robot:
    session: Session
    gripper: Gripper
    sensor: Sensor
    show: Callable[[Session, Shot, Gripper], None] = send
    """Streams one moment."""
    fps: float = 1.0
    """While it moves."""

    def work(self, task: str) -> Next:
        """Carries out a task's actions, and returns the reply that ends it."""
        for _ in range(MAX_CALLS):
            reply = self.session.next_action(task)
            if reply.status in ("done", "blocked"):
                break
            if reply.action:
                self.carry_out(reply.action)
            self.look()
        return reply

    def carry_out(self, action: Action, slip_after_s: float | None = None) -> None:
        world = self.gripper.world
        try:
            self.session.start_action(action.id, t=world.t)
        except Conflict:
            return
        waypoints = [Waypoint(way.position, way.quaternion_xyzw, way.gripper) for way in action.waypoints]
        if not self.gripper.closed:  # The way to the first waypoint is the robot's to find.
            waypoints.insert(0, over(waypoints[0]))
        letting_go = 1 + max(index for index, way in enumerate(waypoints) if way.gripper == "closed")
        self.watch(self.gripper.follow(waypoints[:letting_go], slip_after_s))
        held = self.gripper.report().holding
        self.watch(self.gripper.follow(waypoints[letting_go:]))
        if not (action.holds and held):
            self.watch(self.gripper.home())
        if held:
            self.session.finish_action(action.id, "succeeded", t=world.t)
        else:
            self.session.finish_action(action.id, "failed", reason="the gripper arrived empty", t=world.t)

    def look(self) -> None:
        self.gripper.world.run(wait(LOOK_S))
        self.show(self.session, self.sensor.capture(), self.gripper)

    def watch(self, motion: Motion) -> None:
        for _ in self.gripper.world.play(motion, self.fps):
            self.show(self.session, self.sensor.capture(), self.gripper)
