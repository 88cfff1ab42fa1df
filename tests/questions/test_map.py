import math

import cv2
import numpy as np
import pytest

from chronostream_memory import Memory
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.inputs import Depth, Frame
from chronostream_memory.graph.model import Ground
from chronostream_memory.mapping.building import building
from chronostream_memory.questions.map_picture import map_png
from tests.support.pasts import Story, camera_pose

LENS = Intrinsics(100, 100, 79.5, 59.5, 160, 120)
FLOOR_Z_M = -1.03
SHELL = [
    ((-1, -1, -1), (9, 5, 0)),
    ((-1, -1, 0), (0, 5, 2.5)),
    ((8.1, -1, 0), (9, 5, 2.5)),
    ((0, -1, 0), (9, 0, 2.5)),
    ((0, 4, 0), (9, 5, 2.5)),
    ((4, 0, 0), (4.1, 2.8, 2.5)),
    ((4, 3.7, 0), (4.1, 4, 2.5)),
]
"""Two rooms of 4 by 4 m, with a doorway of 0.9 m near one corner. Heights are over the floor."""
BED = ((6.5, 0, 0), (8.1, 1.4, 0.5))
CRATE = ((3.3, 2.6, 0), (4, 3.9, 0.6))


def render(solids, pose, rng):
    columns, rows = np.meshgrid(range(LENS.width), range(LENS.height))
    rays = LENS.unproject(columns, rows, np.ones(columns.shape)) @ pose[:3, :3].T + 1e-12
    depth_m = np.full(columns.shape, np.inf)
    for corners in solids:
        first, second = ((corner - pose[:3, 3]) / rays for corner in np.array(corners))
        enter, leave = np.minimum(first, second).max(axis=2), np.maximum(first, second).min(axis=2)
        depth_m = np.where((enter > 0) & (enter <= leave), np.minimum(depth_m, enter), depth_m)
    return np.nan_to_num(depth_m * rng.normal(1, 0.003, depth_m.shape), posinf=0).astype(np.float32)


def look_around(story, solids, x, y):
    memory = vars(story).setdefault("memory", Memory())
    rng = np.random.default_rng(0)
    for heading_deg in range(0, 360, 45):
        pose = camera_pose((x, y, 1.5), heading_deg, -20)
        depth_m = render(solids, pose, rng)
        pose[2, 3] += FLOOR_Z_M
        change = memory.apply(Frame(story.now.as_of or 0.0, pose, Depth(depth_m, LENS)))
        story.wait(0.5)
        story.stand(x, y, heading_deg - 45)
        story.change(submaps=change.submaps, voxels=change.voxels, ground=Ground(FLOOR_Z_M, ()))


def tour():
    """It ends at (2, 2), facing -y."""
    story = Story()
    look_around(story, [*SHELL, BED], 6, 2.5)
    for x, y in ((6, 2.5), (4.05, 3.25), (2, 2)):
        look_around(story, [*SHELL, BED], x, y)
    story.add("bed", (7.3, 0.7, FLOOR_Z_M + 0.25), (1.6, 1.4, 0.5))
    story.add("picture", (4.11, 1, FLOOR_Z_M + 1.5), (0.02, 0.5, 0.5))
    return story


@pytest.fixture(scope="module")
def home():
    return tour()


def test_floor_area(home):
    assert home.value("area") == pytest.approx(32, rel=0.04)
    assert home.value("area", room="bedroom") == pytest.approx(16, rel=0.04)
    assert home.value("area", room="bed", free=True) == pytest.approx(16 - 1.6 * 1.4, rel=0.06)


def test_rooms_are_numbered_as_entered_and_joined_by_their_doorway(home):
    assert home.value("rooms") == 2
    assert [home.value("rooms", answer="which", place=place) for place in ("bed", "me")] == [
        "room 1",
        "room 2",
    ]
    assert home.value("rooms", answer="connected", to="bed") is True
    assert home.ask("rooms", answer="neighbors", options=["the kitchen", "the bedroom"]).choice == 1
    assert home.value("count", object={"conditions": [{"test": "inside", "to": "bedroom"}]}) == 2
    assert home.value("check", object="bed", conditions=[{"test": "same_room"}]) is False
    with_the_bed = {"noun": "room", "conditions": [{"test": "contains", "to": "bed"}]}
    assert home.value("rooms", answer="which", place=with_the_bed) == "room 1"
    assert home.value("rooms", answer="which", place={"noun": "room", "pick": {"nth": 2}}) == "room 2"
    assert home.value("visits", place="bedroom", answer="count") == 1


def test_the_width_of_the_doorway(home):
    widths = [
        home.value("passage", place={"noun": "doorway", "pick": {"by": "distance"}}),
        home.value("passage", place="room 1", other="room 2"),
        home.value("route", to="bed", answer="width"),
    ]
    assert widths == pytest.approx([0.9] * 3, abs=0.07)
    assert home.value("route", to="bed", width_m=0.7, answer="whether") is True
    assert home.value("route", to="bed", width_m=1.1, answer="whether") is False


def test_a_route_goes_through_the_doorway_and_not_the_wall(home):
    answer = home.ask("route", to="bed", answer="turns")
    assert answer.value == ["left", "right"]
    assert answer.details["length_m"] == pytest.approx(math.hypot(2.05, 1) + math.hypot(2.45, 1.6), rel=0.06)
    assert home.value("route", to="picture", answer="length") > 4, "it hangs on the far side of the wall"
    assert home.value("route", to=[2, 2, 0], via=["bed"], answer="length") > 9
    assert home.ask("route", to=[40, 40, 0]).status == "unknown"


def test_an_obstacle_blocks_the_way_until_it_is_seen_gone():
    story = tour()
    look_around(story, [*SHELL, BED, CRATE], 2, 2)
    assert story.ask("route", to="bed").status == "unknown"
    look_around(story, [*SHELL, BED], 2, 2)
    assert story.ask("route", to="bed").status == "answered"


def test_without_depth_there_is_no_map(flat):
    assert building(flat.history.at()) is None
    assert {flat.ask(op).status for op in ("area", "rooms", "passage")} == {"unknown"}


def test_the_picture_shows_walls_and_path_and_is_drawn_even_of_nothing(home):
    def colors(story):
        image = cv2.imdecode(np.frombuffer(map_png(story.history.at()), np.uint8), cv2.IMREAD_COLOR)
        return image.shape, {tuple(color) for color in image[::2, ::2].reshape(-1, 3).tolist()}

    (height, width, _), drawn = colors(home)
    assert width > 1.6 * height
    assert {(72, 64, 58), (40, 100, 230)} <= drawn - colors(Story())[1]
