"""The fold of a keyframe, against the usual recipe for lifting its masks."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import open3d as o3d

from chronostream_lab.bench.speed.footage import on_the_wire
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup
from chronostream_memory import Memory, warm_up
from chronostream_memory.geometry.poses import invert, upright_from_world
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.graph.profiles import ROOM
from chronostream_memory.tracking import sightings
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_service.decoding.inputs import decode_whole


def run(setup: Setup) -> list[Measure]:
    footage, clock = setup.desk, setup.clock
    count = len(footage.keyframes)
    decoded = [decode_whole(on_the_wire(fields)) for fields in footage.play(0, count)]
    keyframes = [(frame, detections or []) for frame, detections in decoded]
    warm_up()
    _open3d_recipe(*keyframes[0])
    state = FoldState(ROOM, invert(upright_from_world(footage.up)), {}, max_objects=0)

    def each_ms(work: Callable[[Frame, Sequence[Detection]], object]) -> float:
        started = clock()
        for frame, detections in keyframes:
            work(frame, detections)
        return 1000 * (clock() - started) / count

    fold_ms, lifting_ms = each_ms(Memory("room", footage.up).apply), each_ms(partial(_lift, state))
    theirs_ms = each_ms(_open3d_recipe)
    return [
        Measure("masks a keyframe", sum(len(detections) for _, detections in keyframes) / count),
        Measure("our whole fold", fold_ms, "ms"),
        Measure("our lifting alone", lifting_ms, "ms"),
        Measure("Open3D's lifting alone", theirs_ms, "ms"),
        Measure("the whole fold is faster by", theirs_ms / fold_ms, "×", at_least=20),
    ]


def _lift(state: FoldState, frame: Frame, detections: Sequence[Detection]) -> None:
    """The part of the fold that does the recipe's job. It also finds each mask's box, colour and token."""
    view = DepthView.of(frame, state.map_from_client, state.profile, None)
    assert view
    sightings.lift(state, view, frame, detections, [sightings.outline(each, frame) for each in detections])


def _open3d_recipe(frame: Frame, detections: Sequence[Detection]) -> None:
    """Back-projection, 2.5 cm voxels and DBSCAN, with ConceptGraphs' parameters."""
    assert frame.depth and frame.pose is not None
    k = frame.depth.intrinsics
    lens = o3d.camera.PinholeCameraIntrinsic(k.width, k.height, k.fx, k.fy, k.cx, k.cy)
    camera_from_world = np.linalg.inv(frame.pose)
    for detection in detections:
        assert detection.mask is not None
        masked = o3d.geometry.Image(frame.depth.depth_m * detection.mask)
        cloud = o3d.geometry.PointCloud.create_from_depth_image(
            masked, lens, camera_from_world, depth_scale=1
        )
        if cloud.has_points():
            cloud.voxel_down_sample(0.025).cluster_dbscan(eps=0.1, min_points=10)
