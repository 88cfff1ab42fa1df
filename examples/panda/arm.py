"""robosuite's Panda and its cameras, behind the few calls that a real arm's driver would offer."""

import math
from itertools import pairwise

import numpy as np
from robosuite.utils import camera_utils
from scipy.spatial.transform import Rotation

from chronostream_client import Frame, Intrinsics

FRANKA_HAND = {
    "max_width_m": 0.08,
    "finger_length_m": 0.035,
    "finger_width_m": 0.02,
    "finger_thickness_m": 0.02,
    "palm_width_m": 0.21,
    "palm_thickness_m": 0.065,
    "approaches": ["top"],  # Its controller plans no joint motion, and locks its elbow on a slanted reach.
}
WRIST, OVERVIEW = "robot0_eye_in_hand", "agentview"
WIDTH, HEIGHT = 320, 240
DOWN = Rotation.from_quat((1, 0, 0, 0))

STEP_M, STEP_RAD = 0.05, 0.5
"""What a full command asks of the operational-space controller."""
ARRIVED_M, ARRIVED_RAD = 0.003, 0.03
PASSED_M, PASSED_RAD = 0.015, 0.1
NEAR_ENOUGH_M, NEAR_ENOUGH_RAD = 0.025, 0.2
"""At full stretch it comes no nearer."""
STALLED_STEPS = 8
FINGER_STEPS = 10
EMPTY_WIDTH_M = 0.005
LINK_RADIUS_M = 0.135

_SITE_TO_TIPS_M = 0.004
_SITE_FROM_GRIPPER = Rotation.from_euler("z", 90, degrees=True)
"""robosuite's fingers close along x, and the service's along y."""


class Panda:
    def __init__(self, env):
        self._env, self._robot = env, env.robots[0]
        self.closed = False

    @property
    def t(self):
        return float(self._env.sim.data.time)

    @property
    def position(self):
        site = self._env.sim.data.site_xpos[self._robot.eef_site_id["right"]]
        return site + self.rotation.apply((0, 0, _SITE_TO_TIPS_M))

    @property
    def rotation(self):
        site = self._env.sim.data.site_xmat[self._robot.eef_site_id["right"]]
        return Rotation.from_matrix(site.reshape(3, 3)) * _SITE_FROM_GRIPPER

    @property
    def width_m(self):
        joints = self._robot.gripper["right"].joints
        return float(sum(abs(self._env.sim.data.get_joint_qpos(joint)) for joint in joints))

    @property
    def holding(self):
        """Like a real gripper, it knows only that its fingers stopped short."""
        return self.closed and self.width_m > EMPTY_WIDTH_M

    def state(self):
        """The arguments of `Session.robot`."""
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = self.rotation.as_matrix(), self.position
        return {
            "t": self.t,
            "gripper": pose,
            "width_m": self.width_m,
            "holding": self.holding,
            "spheres": self._spheres(pose),
        }

    def capture(self, camera):
        sim = self._env.sim
        color, depth = sim.render(camera_name=camera, width=WIDTH, height=HEIGHT, depth=True)
        depth_m = camera_utils.get_real_depth_map(sim, depth[::-1]).astype(np.float32)
        focal = camera_utils.get_camera_intrinsic_matrix(sim, camera, HEIGHT, WIDTH)[0, 0]
        return Frame(
            self.t,
            camera=camera,
            pose=camera_utils.get_camera_extrinsic_matrix(sim, camera),
            axes="opencv",
            color=np.ascontiguousarray(color[::-1]),  # OpenGL gives the bottom row first.
            depth=depth_m,
            depth_scale_m=1.0,
            intrinsics=Intrinsics(focal, focal, (WIDTH - 1) / 2, (HEIGHT - 1) / 2, WIDTH, HEIGHT),
            keyframe=True,
        )

    def within_reach(self, xy, reach_m):
        """The nearest point that is no farther from its base."""
        base = self._robot.base_pos[:2]
        return base + (xy - base) * min(1.0, reach_m / math.dist(xy, base))

    def move(self, position, rotation, *, exactly=False):
        """In a straight line. False if the arm stalls short of the pose."""
        within_m, within_rad = (ARRIVED_M, ARRIVED_RAD) if exactly else (PASSED_M, PASSED_RAD)
        start, way = self.position, np.subtract(position, self.position)
        length_m, best, stalled = float(np.linalg.norm(way)), math.inf, 0
        while stalled < STALLED_STEPS:
            left_m = math.dist(position, self.position)
            turn = (rotation * self.rotation.inv()).as_rotvec()
            turn_rad = float(np.linalg.norm(turn))
            if left_m < within_m and turn_rad < within_rad:
                return True
            # It aims a little way ahead on the line, and not at its end, so that a drift is corrected.
            ahead_m = (self.position - start) @ way / max(length_m, 1e-9) + STEP_M
            aim = start + way * min(1.0, ahead_m / max(length_m, 1e-9))
            self._command((aim - self.position) / STEP_M, turn / max(STEP_RAD, turn_rad))
            error = left_m / ARRIVED_M + turn_rad / ARRIVED_RAD
            best, stalled = (error, 0) if error < best - 0.05 else (best, stalled + 1)
        return left_m < NEAR_ENOUGH_M and turn_rad < NEAR_ENOUGH_RAD

    def set_fingers(self, closed):
        self.closed = closed
        self.wait(FINGER_STEPS)

    def wait(self, steps):
        for _ in range(steps):
            self._command(np.zeros(3), np.zeros(3))

    def _command(self, shift, turn):
        self._env.step(np.array([*shift, *turn, 1.0 if self.closed else -1.0]))

    def _spheres(self, world_from_gripper):
        """Round the links and the palm, from the arm's own kinematics."""
        joints = [self._env.sim.data.get_body_xpos(f"robot0_link{n}") for n in range(8)]
        links = [(*point, LINK_RADIUS_M) for a, b in pairwise(joints) for point in np.linspace(a, b, 5)]
        hand = [((0, y, -0.07), 0.055) for y in np.linspace(-0.08, 0.08, 5)] + [((0, 0, -0.17), 0.125)]
        hand += [
            ((0, side * (self.width_m / 2 + 0.014), z), 0.022) for side in (-1, 1) for z in (-0.03, -0.015, 0)
        ]
        return links + [(*(world_from_gripper @ (*point, 1))[:3], radius_m) for point, radius_m in hand]
