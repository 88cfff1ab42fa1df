"""Buildings of plain boxes, walked through by a depth camera and folded by the real memory."""

import itertools
import math

import msgspec
import numpy as np

import chronostream_client as client
from chronostream_lab.sim.camera import Solids, pixel_rays
from chronostream_lab.sim.rays import BOX
from chronostream_memory import History, Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.inputs import Depth, Detection, Frame, Label
from chronostream_memory.questions import language, registry
from tests.support.pasts import camera_pose

LENS = Intrinsics(100, 100, 79.5, 59.5, 160, 120)
EYE_M = 1.4


def block(xs, ys, zs):
    low, high = np.transpose([xs, ys, zs])
    return Box.upright((low + high) / 2, high - low)


def walls(xs, ys, zs=(0, 2.5)):
    """Round a rectangle."""
    return [
        *(block((x - 0.1 * (x == xs[0]), x + 0.1 * (x == xs[1])), ys, zs) for x in xs),
        *(block(xs, (y - 0.1 * (y == ys[0]), y + 0.1 * (y == ys[1])), zs) for y in ys),
    ]


def floor(xs, ys, z=0.0):
    return block(xs, ys, (z - 0.2, z))


def flight(x, ys, risers, z=0.0, riser_m=0.175, tread_m=0.27):
    """It rises along +x. Its last riser is the edge of the floor above."""
    return [
        block((x + n * tread_m, x + (n + 1) * tread_m), ys, (z - 0.2, z + (n + 1) * riser_m))
        for n in range(risers - 1)
    ]


def ramp(xs, ys, zs):
    angle, middle = math.atan2(zs[1] - zs[0], xs[1] - xs[0]), np.mean([xs, ys, zs], axis=1)
    size = math.dist(*np.transpose([xs, zs])), ys[1] - ys[0], 0.02
    return Box(tuple(middle - (0, 0, 0.01)), size, (0.0, -math.sin(angle / 2), 0.0, math.cos(angle / 2)))


def depth_of(boxes, pose, rng):
    solids = Solids(
        np.full(len(boxes), BOX, np.int32),
        np.array([box.size for box in boxes]) / 2,
        np.array([box.center for box in boxes]),
        np.array([box.axes for box in boxes]),
    )
    nearness, _, _ = solids.cast(pose, *pixel_rays(LENS))
    depth_m = np.divide(1, nearness, where=nearness > 0.125, out=np.zeros_like(nearness))
    return (depth_m * rng.normal(1, 0.003, depth_m.shape)).astype(np.float32)


def client_frame(solids, things, pose, **fields):
    """As the Python client sends it."""
    depth_m = depth_of([*solids, *(box for _, box in things)], pose, np.random.default_rng(0))
    return client.Frame(
        0.0,
        pose=pose,
        axes="opencv",
        color=np.uint8(255 - 25 * depth_m),
        depth=depth_m,
        depth_scale_m=1.0,
        intrinsics=client.Intrinsics(**msgspec.structs.asdict(LENS)),
        detections=[
            client.Detection(label, box3d=client.Box3D(box.center, box.size)) for label, box in things
        ],
        **fields,
    )


def walk(*stops, pitch_deg=-25, step_m=0.6):
    """Poses along a line of places for the feet."""
    for start, end in itertools.pairwise(stops):
        heading_deg = math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))
        for feet in np.linspace(start, end, math.ceil(math.dist(start, end) / step_m) + 1):
            yield camera_pose(np.add(feet, (0, 0, EYE_M)), heading_deg, pitch_deg)


def look_around(x, y, z=0.0):
    return [camera_pose((x, y, z + EYE_M), heading_deg, -22) for heading_deg in range(45, 405, 45)]


class Visit:
    def __init__(self, solids, things=()):
        """`things` are pairs of a label and a box, which the client declares."""
        self.solids, self.things = [*solids, *(box for _, box in things)], list(things)
        self.memory, self.history, self.t = Memory("room"), History(), 0.0
        self._rng = np.random.default_rng(0)

    def see(self, *runs):
        for pose in itertools.chain(*runs):
            self.t += 1.0
            frame = Frame(self.t, pose, Depth(depth_of(self.solids, pose, self._rng), LENS))
            self.apply(frame, [Detection(label, box3d=box) for label, box in self.things])
        return self

    def name(self, room, name):
        self.apply(Label(self.t, room, name))

    def apply(self, *input):
        self.history.append(self.memory.apply(*input))

    def ask(self, question, **options):
        return language.answer(question, self.history.at(), **options)

    def query(self, op, **arguments):
        return registry.run(registry.parse({"op": op, **arguments}), self.history.at())

    def value(self, op, **arguments):
        answer = self.query(op, **arguments)
        assert answer.status == "answered", answer.text
        return answer.value
