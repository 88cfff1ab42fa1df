"""The fold of a keyframe, against the usual recipe for lifting its masks."""

from collections.abc import Sequence

import numpy as np
import open3d as o3d

from chronostream_lab.bench.speed.footage import on_the_wire
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup
from chronostream_memory import Memory, warm_up
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_service.mapper.decode import decode_whole


def run(setup: Setup) -> list[Measure]:
    footage, clock = setup.desk, setup.clock
    count = len(footage.keyframes)
    decoded = [decode_whole(on_the_wire(fields)) for fields in footage.play(0, count)]
    keyframes = [(frame, detections or []) for frame, detections in decoded]
    warm_up()
    _open3d_recipe(*keyframes[0])
    memory, started = Memory("room", footage.up), clock()
    for frame, detections in keyframes:
        memory.apply(frame, detections)
    ours_s, started = clock() - started, clock()
    for frame, detections in keyframes:
        _open3d_recipe(frame, detections)
    theirs_s = clock() - started
    return [
        Measure("masks a keyframe", sum(len(detections) for _, detections in keyframes) / count),
        Measure("our whole fold", 1000 * ours_s / count, "ms"),
        Measure("Open3D's lifting alone", 1000 * theirs_s / count, "ms"),
        Measure("faster by", theirs_s / ours_s, "×", at_least=20),
    ]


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
