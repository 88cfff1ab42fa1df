import itertools
import math

import cv2
import numpy as np
import pytest
from pytest import approx

from tests.support.service_api import (
    block_detection,
    block_mask,
    boxes,
    encoded,
    mark,
    picture,
    problem,
    rgbd,
)


def centers(graph):
    return {thing["label"]: thing["box"]["center"] for thing in graph["objects"]}


def test_a_read_at_a_time_uses_nothing_later_and_repeats_once_final(api):
    session = api.create()
    session.send(boxes(1, cup=[0, 0, 0]), mark(2, name="before the lamp"))
    assert session.get("/graph", at=2).items() >= {"as_of": 2, "final": False, "pending": 0}.items()
    session.send(boxes(3, lamp=[3, 0, 0]))
    then = session.get("/graph", at="before the lamp")
    assert (then["final"], then["as_of"], list(centers(then))) == (True, 2, ["cup"])
    session.send(boxes(4, t=1.5, sofa=[0, 5, 0]))
    assert session.get("/graph", at=2) == then
    assert len(session.get("/events", at=2)["events"]) == 1
    assert list(centers(session.get("/graph"))) == ["cup", "lamp", "sofa"]
    assert session.get("/graph", at=0).items() >= {"as_of": None, "objects": [], "observer": None}.items()
    assert problem(session("GET", "/graph?at=never")) == (404, "mark_not_found")
    assert problem(session("GET", "/graph?at=nan")) == (422, "invalid_request")


def test_a_reply_is_in_the_client_frame_of_its_moment(api):
    session = api.create(up=[0, 1, 0])
    shifted = {"position": [10, 0, 0], "quaternion_xyzw": [0, math.sqrt(0.5), 0, math.sqrt(0.5)]}
    session.send(boxes(1, cup=[1, 2, 3]), {"type": "correction", "seq": 2, "t": 2, "new_from_old": shifted})
    for at, expected in (1, [1, 2, 3]), (2, [13, 2, -1]):
        (cup,) = session.get("/graph", at=at)["objects"]
        (event,) = session.get("/events", at=at)["events"]
        for position in cup["box"]["center"], cup["center"], cup["shape"]["mean"], event["position"]:
            assert position == approx(expected, abs=1e-4)
        assert cup["shape"]["min"] == approx(np.subtract(expected, 0.1), abs=0.03)


@pytest.mark.parametrize("axes", ["opencv", "opengl"])
def test_a_masked_block_lands_where_it_is_in_either_convention(api, axes):
    pose = {"position": [0, 0, 0.6], "quaternion_xyzw": [1, 0, 0, 0] if axes == "opencv" else [0, 0, 0, 1]}
    session = api.create(profile="tabletop")
    session.send(rgbd(1, pose=pose, axes=axes, detections=[block_detection()]))
    graph = session.get("/graph")
    assert graph["observer"]["forward"] == approx([0, 0, -1], abs=1e-6)
    (block,) = graph["objects"]
    assert (block["name"], block["state"]) == ("red block", "visible")
    assert block["center"] == approx([0, 0, 0.05], abs=0.005)
    detail = session.get(f"/objects/{block['id']}")
    assert detail.items() >= block.items()
    assert (detail["tokens"][0]["frame"], len(detail["rests"])) == (0, 1)
    assert problem(session("GET", "/objects/absent")) == (404, "object_not_found")


def test_edges_join_near_neighbours_or_every_pair(api):
    session = api.create()
    session.send(boxes(1, **{f"thing{n}": [n * n, 0, 0] for n in range(8)}))
    graph = session.get("/graph", edges="all")
    places = {thing["id"]: thing["center"] for thing in graph["objects"]}
    assert {(edge["from"], edge["to"]) for edge in graph["edges"]} == set(itertools.combinations(places, 2))
    nearest = session.get("/graph")["edges"]
    assert 7 <= len(nearest) < 28
    for edge in nearest:
        assert edge["offset"] == approx(np.subtract(places[edge["to"]], places[edge["from"]]))
        assert edge["distance"] == approx(math.hypot(*edge["offset"]))


def test_events_page_and_filter(api):
    session = api.create()
    session.send(boxes(1, cup=[0, 0, 0], lamp=[3, 0, 0], sofa=[6, 0, 0]))
    first = session.get("/events", limit=2)
    rest = session.get("/events", limit=2, after=first["cursor"])
    assert [event["id"] for event in first["events"] + rest["events"]] == [1, 2, 3]
    assert (first["more"], rest["more"], session.get("/events", after=3)["cursor"]) == (True, False, 3)
    assert rest["events"][0].keys() >= {"id", "t", "type", "object", "position", "from", "cause", "text"}
    assert session.get("/events", object=rest["events"][0]["object"])["events"] == rest["events"]
    assert session.get("/events", type="moved")["events"] == []


def test_a_blank_parameter_is_as_good_as_none(api):
    session = api.create()
    session.send(boxes(1, cup=[0, 0, 0]))
    assert session.get("/events", after="", object="", type="", at="", limit="") == session.get("/events")


def glimpse(seq, t, **changes):
    return {"type": "frame", "seq": seq, "t": t, "color": {"data": picture()}} | changes


def test_pictures_are_retained_at_their_rate_with_every_keyframe(api):
    session = api.create(retain={"fps": 1})
    session.send(*(glimpse(n, n / 10, keyframe=n == 14) for n in range(25)))
    frames = session.get("/frames")["frames"]
    assert [(frame["t"], frame["keyframe"]) for frame in frames] == [(0, 0), (1, 0), (1.4, 1), (2, 0)]
    assert session.get("/frames", at=1.2)["frames"] == frames[:2]
    assert session.get("/frames", after=1, limit=1).items() >= {"frames": frames[2:3], "more": True}.items()
    assert session("GET", "/frames/3.jpg").content == picture()
    assert problem(session("GET", "/frames/4.jpg")) == (404, "frame_not_found")


def test_a_png_is_served_as_a_jpeg(api):
    session = api.create()
    session.send(glimpse(1, 0, color={"data": encoded(block_mask())}))
    jpeg = session("GET", "/frames/0.jpg").content
    assert jpeg.startswith(b"\xff\xd8")
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)[60, 80] > 240


def test_old_pictures_are_thinned_to_fit_with_a_warning(api):
    session = api.create(retain={"fps": 1, "max_bytes": 30 * len(picture())})
    session.send(*(glimpse(n, n) for n in range(25)))
    assert (len(session.get("/frames")["frames"]), session.warnings()) == (25, set())
    session.send(*(glimpse(n, n) for n in range(25, 200)))
    times = [frame["t"] for frame in session.get("/frames")["frames"]]
    assert 25 <= len(times) == session.get()["frames"]["retained"] <= 30
    assert (times[0], times[-3:]) == (0, [197, 198, 199])
    assert sum(t < 100 for t in times) < sum(t >= 150 for t in times)
    assert session.warnings() == {"frames_thinned"}
    thinned = min(set(range(200)) - set(times))
    assert problem(session("GET", f"/frames/{thinned}.jpg")) == (410, "frame_thinned")
