"""The page's files, and the reads that it makes beyond the API."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from chronostream_memory.geometry.poses import make_pose, transform
from chronostream_memory.graph.model import Glimpse, Keyframe
from chronostream_service import viewer
from chronostream_service.history.frames import RetainedDetection, RetainedKeyframe
from chronostream_service.viewer import cloud
from chronostream_service.viewer.outlines import outlines
from tests.support.service_api import (
    LOOKING_DOWN,
    Api,
    block_depth_mm,
    block_detection,
    block_mask,
    boxes,
    depth,
    encoded,
    problem,
    rgbd,
)

READS = ("scene", "timeline", "points", "frames/0.jpg", "frames/0/outlines", "objects/o1/crop.jpg")


def with_block(seq, **changes):
    return rgbd(seq, **{"detections": [block_detection()]} | changes)


def without_block(seq):
    table = np.full_like(block_depth_mm(), 600)
    color = {"data": encoded(np.full((*table.shape, 3), 200, np.uint8))}
    return rgbd(seq, detections=[], color=color, depth=depth(data=table.tobytes()))


def points_of(session, **params):
    response = session("GET", "/viewer/points", params={"wait_s": 120} | params)
    assert response.status_code == 200, response.text
    return np.frombuffer(response.content, cloud.POINT)


def red_positions(points):
    return points["position"][(points["rgb"][:, 0] > 180) & (points["rgb"][:, 1] < 60)]


def test_the_root_leads_to_the_page_and_keeps_the_query(api):
    for path in ("/", "/viewer"):
        page = api("GET", f"{path}?session=abc", follow_redirects=True)
        assert page.url.raw_path == b"/viewer/?session=abc"
        assert "<title>Chronostream</title>" in page.text
    policy = page.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy
    assert api("GET", "/viewer/main.js").headers["content-type"].startswith("text/javascript")
    assert api("GET", "/viewer/routes.py").status_code == 404


def test_the_page_names_no_other_host():
    files = Path(viewer.__file__).with_name("static").iterdir()
    addresses = {found for file in files for found in re.findall(r"https?://[^\s\"']+", file.read_text())}
    assert addresses == {"http://www.w3.org/2000/svg"}


def test_its_reads_keep_the_rules_of_every_read(acme):
    url, session = acme.url, acme.create(profile="tabletop")
    session.send(with_block(1))
    session.get()
    reader, writer = (
        Api(url, session("POST", "/tickets", json={"scopes": [scope]}).json()["ticket"])
        for scope in ("read", "stream")
    )
    assert Api(url)("GET", "/viewer/").status_code == 200
    for read in READS:
        path = f"/v1/sessions/{session.id}/viewer/{read}"
        assert reader("GET", path).status_code == 200, read
        assert problem(reader("GET", f"{path}?size=9")) == (422, "invalid_request")
        assert problem(writer("GET", path)) == (403, "forbidden")
        assert problem(Api(url)("GET", path)) == (401, "unauthorized")
        assert problem(Api(url, "rival-key")("GET", path)) == (404, "session_not_found")


def test_points_are_as_of_the_moment_and_leave_no_ghost(api):
    session = api.create(profile="tabletop")
    session.send(with_block(1), without_block(2))
    then, now = points_of(session, at=0.1), points_of(session)
    assert np.median(red_positions(then), axis=0) == pytest.approx((0, 0, 0.05), abs=0.004)
    assert np.median(then["normal"], axis=0) == pytest.approx((0, 0, 127), abs=2)
    assert len(now) == block_mask().size and not len(red_positions(now))
    assert not len(points_of(session, at=0.05))


def test_a_speck_of_depth_amid_holes_gives_no_points(api):
    depth_mm = np.full_like(block_depth_mm(), 600)
    depth_mm[:40], depth_mm[10:13, 10:13] = 0, 300
    session = api.create(profile="tabletop")
    session.send(rgbd(1, detections=[], depth=depth(data=depth_mm.tobytes())))
    heights_m = points_of(session)["position"][:, 2]
    assert len(heights_m) == depth_mm[40:].size and heights_m.max() < 0.01


def test_points_and_cameras_meet_the_boxes_whatever_is_up_and_after_a_correction(api):
    y_up = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]]) @ LOOKING_DOWN["matrix"]
    jump = {"position": [3, 0, 1], "quaternion_xyzw": [0, 0.6, 0, 0.8]}
    session = api.create(profile="tabletop", up=[0, 1, 0])
    session.send(
        with_block(1, pose={"matrix": y_up.tolist()}),
        {"type": "correction", "seq": 2, "t": 0.2, "new_from_old": jump},
    )
    graph, scene = session.get("/graph"), session.get("/viewer/scene")
    map_from_client = make_pose(*scene["map_from_client"].values())
    top = transform(map_from_client, graph["objects"][0]["center"])
    assert np.median(red_positions(points_of(session)), axis=0) == pytest.approx(top, abs=0.005)
    eye = transform(map_from_client, graph["observer"]["position"])
    assert scene["cameras"][0]["path"][-1] == pytest.approx(eye) == (0, 0, 0.6)


def test_a_long_walk_gives_a_bounded_cloud_that_spans_it(api, monkeypatch):
    monkeypatch.setattr(cloud, "MAX_KEYFRAMES", 8)
    monkeypatch.setattr(cloud, "MAX_POINTS", 5000)
    session = api.create()
    poses = (make_pose((0.5 * step, 0, 0)) @ LOOKING_DOWN["matrix"] for step in range(20))
    session.send(*(rgbd(n, n, pose={"matrix": p.tolist()}, detections=[]) for n, p in enumerate(poses, 1)))
    points = points_of(session)
    assert 0 < len(points) <= 5000 and np.ptp(points["position"][:, 0]) > 7


def test_outlines_follow_masks_and_boxes_and_name_their_objects(api):
    session = api.create(profile="tabletop")
    vouched = boxes(1, shelf=[2, 0, 0])["detections"]
    session.send(rgbd(1, detections=[*vouched, {"label": "mat", "box": [0, 0, 40, 30]}, block_detection()]))
    ids = {thing["label"]: thing["id"] for thing in session.get("/graph")["objects"]}
    mat, block = session("GET", "/viewer/frames/0/outlines").json()
    assert mat["rings"] == [[[0, 0], [0.25, 0], [0.25, 0.25], [0, 0.25]]]
    assert (block["label"], block["object"]) == ("block", ids["block"])
    corners = np.array(block["rings"][0]) * block_mask().shape[::-1]
    assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx([73.5, 53.5, 86.5, 66.5], abs=0.1)

    crop = session("GET", f"/viewer/objects/{ids['block']}/crop.jpg").content
    bgr = cv2.imdecode(np.frombuffer(crop, np.uint8), cv2.IMREAD_COLOR)
    assert bgr.shape[0] < 24 and bgr[10, 10].tolist() == pytest.approx((0, 0, 220), abs=25)
    assert session("GET", f"/viewer/objects/{ids['shelf']}/crop.jpg").status_code == 204


def test_a_mask_keeps_its_outline_where_a_model_has_named_its_object():
    disc = cv2.circle(np.zeros_like(block_mask()), (80, 60), 20, 1, -1)
    unnamed = RetainedDetection("object", None, None, disc.shape, np.packbits(disc).tobytes())
    summary = Keyframe(0.0, "main", 0, (Glimpse("plate", (0.3, 0.3, 0.7, 0.7), "o1"),))
    (outline,) = outlines(RetainedKeyframe(summary, None, None, None, (unnamed,)))
    assert outline.label == "plate" and len(outline.rings[0]) > 4


@pytest.mark.parametrize("lacking", ["pose", "depth", "color"])
def test_a_frame_that_lacks_a_part_gives_no_points_and_no_error(api, lacking):
    session = api.create()
    session.send({name: value for name, value in with_block(1).items() if name != lacking})
    assert not len(points_of(session))
    assert bool(session.get("/viewer/scene")["feeds"]) == (lacking != "color")
    assert problem(session("GET", "/viewer/frames/7.jpg")) == (404, "frame_not_found")
