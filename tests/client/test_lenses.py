"""Live frames through lenses that are no plain pinhole."""

import cv2
import numpy as np
import pytest

from chronostream_client import Detection, Frame, InputError, Intrinsics, Session
from chronostream_client.lenses import straightened
from tests.support import rooms

BARREL = (-0.28, 0.07, 0.002, -0.001)
LENSES = {
    "barrel": {"distortion": BARREL},
    "fisheye": {"distortion": (0.05, -0.01, 0, 0), "fisheye": True},
    "depth along the ray": {"along": "ray"},
    "rows upwards": {"signs": (1, -1)},
    "all at once": {"distortion": BARREL, "along": "ray", "signs": (-1, -1)},
}


def frame_through(pose, t=0.0, distortion=None, fisheye=False, along="axis", signs=(1, 1), boxes=False):
    k = rooms.K @ np.diag([*signs, 1])
    rays = rooms.rays(k, distortion, fisheye)
    depth_m, owner = rooms.cast(pose, rays)
    masks = {label: owner == number for number, label in enumerate(rooms.THINGS)}
    return Frame(
        t,
        pose=pose,
        axes="opencv",
        color=rooms.COLORS[owner],
        depth=depth_m * np.linalg.norm(rays, axis=-1) if along == "ray" else depth_m,
        depth_scale_m=1.0,
        depth_along=along,
        intrinsics=Intrinsics(
            *k[(0, 1, 0, 1), (0, 1, 2, 2)], rooms.WIDTH, rooms.HEIGHT, distortion or (), fisheye
        ),
        detections=[
            Detection(label, score=0.9, box=outline(mask))
            if boxes
            else Detection(label, score=0.9, mask=mask)
            for label, mask in masks.items()
            if mask.any()
        ],
    )


def outline(mask):
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return x, y, x + width, y + height


@pytest.mark.parametrize("lens", LENSES)
def test_things_come_out_where_and_as_large_as_they_are(lens, server_url):
    with Session.create(server_url, perception="client", pace="every_frame") as session:
        for number, pose in enumerate(rooms.arc(6)):
            session.send(frame_through(pose, number / 2, **LENSES[lens]))
        assert session.settle().warnings == []
        things = {thing.label: thing.box for thing in session.graph().objects}
        kept = session.frame_jpeg(session.frames()[0].number)

    assert things.keys() == rooms.THINGS.keys()
    for label, (center, size) in rooms.THINGS.items():
        assert things[label].center == pytest.approx(center, abs=0.05), label
        assert sorted(things[label].size) == pytest.approx(sorted(size), abs=0.08), label
    expected = straightened(frame_through(rooms.arc(6)[0], **LENSES[lens])).rgb()
    assert (
        np.abs(cv2.imdecode(np.frombuffer(kept, np.uint8), cv2.IMREAD_COLOR_RGB) - 1.0 * expected).mean() < 4
    )


@pytest.mark.parametrize("lens", LENSES)
def test_a_straightened_frame_is_what_a_pinhole_sees(lens):
    pose = rooms.arc(3)[1]
    masked, boxed = (
        straightened(frame_through(pose, **LENSES[lens], boxes=boxes)) for boxes in (False, True)
    )

    depth_m, owner = rooms.cast(pose, rooms.rays(masked.intrinsics.matrix))

    assert masked.intrinsics.is_pinhole
    assert np.quantile(np.abs(masked.depth_m() - depth_m), 0.9) < 0.04
    assert (masked.detections[1].mask != (owner == 1)).mean() < 0.005
    assert boxed.detections[1].box == pytest.approx(outline(owner == 1), abs=2)


def test_a_lens_that_cannot_be_is_refused(server_url):
    with pytest.raises(InputError, match="4 terms"):
        Intrinsics(100, 100, 1, 1, 3, 3, (1, 1, 1, 1, 1), fisheye=True)
    with Session.create(server_url, perception="none") as session:
        session.send(
            Frame(0, depth=np.ones((3, 3)), depth_scale_m=1, intrinsics=Intrinsics(0, 1, 1, 1, 3, 3))
        )
        session.flush(check=False)

        assert "focal length is 0" in session.stats.rejections[0].detail
