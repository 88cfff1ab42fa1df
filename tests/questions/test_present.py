import math

import pytest

from chronostream_memory.geometry.poses import Transform, invert, upright_from_world
from chronostream_memory.graph.model import Ground
from tests.support.pasts import Story


def test_where_gives_a_position_and_its_evidence(flat):
    answer = flat.ask("where", object="mug")
    assert answer.value == [0.5, 3, 0.8]
    assert (
        answer.text
        == "The white cup is on the brown dining table, 3.07 m in front of you, at (0.50, 3.00, 0.80)."
    )
    assert flat.cup in answer.evidence.objects and answer.evidence.frames


def test_replies_say_what_is_remembered_or_inferred(flat):
    assert "remembered, from 8 s ago" in flat.ask("where", object="sofa").text
    flat.edit(flat.cup, state="occluded", hidden_by=flat.table, inferred=True)
    assert "inferred" in flat.ask("distance", object="cup").text


def test_a_missing_thing_is_nowhere_now_but_was_last_seen_somewhere(flat):
    flat.edit(flat.cup, state="missing")
    assert flat.ask("where", object="cup").status == "unknown"
    assert flat.value("where", object="cup", seen="last") == [0.5, 3, 0.8]
    assert flat.value("count", object="cups") == 0
    assert flat.value("check", object="cup", conditions=[{"test": "missing"}]) is True
    assert flat.value("find", object={"conditions": [{"test": "missing"}]}) == flat.cup


def test_a_missing_thing_is_not_where_it_was_and_may_be_anywhere_else(flat):
    flat.edit(flat.cup, state="missing", relations=())
    assert flat.value("check", object="cup", conditions=[{"test": "on", "to": "table"}]) is False
    assert flat.ask("check", object="cup", conditions=[{"test": "on", "to": "couch"}]).status == "unknown"


def test_a_thing_still_on_the_move_came_from_its_last_rest(flat):
    flat.edit(flat.cup, velocity_mps=(0.5, 0.0, 0.0))
    assert flat.value("changes", object="cup", answer="origin") == [0.5, 3, 0.8]


def test_positions_and_directions_are_in_the_clients_frame(flat):
    flat.change(client_from_map=Transform.of(invert(upright_from_world((0, 1, 0)))))
    assert flat.value("where", object="cup") == [0.5, 0.8, -3]
    observer = {"position": [0.5, 1, 0], "forward": [1, 0.3, 0]}
    assert flat.value("direction", object="cup", observer=observer) == "left"
    assert flat.value("distance", object="cup", to=[0.5, 0.8, 0], between="centers") == 3


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"to": "table"}, math.hypot(2.75, 1.6)),
        ({"to": "table", "between": "centers"}, math.hypot(4, 3, 0.025)),
        ({}, math.hypot(3.55, 0.7)),
        ({"along": "floor"}, 3.55),
        ({"along": "vertical", "unit": "cm"}, 70),
        ({"to": "chair", "closest": True}, math.hypot(5.3, 0.75)),
    ],
)
def test_distance(flat, arguments, expected):
    answer = flat.ask("distance", object="couch", **arguments)
    assert answer.value == pytest.approx(expected, abs=1e-5)
    drawn = math.dist(*answer.details["ends"]) * (100 if answer.unit == "cm" else 1)
    assert drawn == pytest.approx(expected, abs=1e-3)


def test_the_distance_between_two_of_a_kind(flat):
    assert flat.value("distance", object="chair", to="chair") == pytest.approx(math.hypot(0.45, 5.45))


def test_sizes_units_and_bounds(flat):
    sizes = [flat.value("size", object="table", dimension=name) for name in ("longest", "width", "height")]
    assert sizes == [1.6, 0.8, 0.75]
    answer = flat.ask("size", object="table", unit="in")
    assert (answer.value, answer.unit) == (pytest.approx(62.992, abs=1e-3), "in")
    assert flat.value("size", object="table", unit="cm", bound={"test": ">", "value": 150}) is True
    assert flat.value("count", object="chairs", bound={"test": ">", "value": 2}) is False
    assert flat.ask("size", object="table", unit="s").status == "unsupported"
    assert flat.ask("size", object="cup", dimension="bottom").status == "unknown"
    flat.change(ground=Ground(-0.05, ()))
    assert flat.value("size", object="cup", dimension="bottom") == 0.8


@pytest.mark.parametrize(
    ("bearing_deg", "form", "word"),
    [
        (40, "eight", "front-right"),
        (134, "four", "right"),
        (135, "four", "back"),
        (225, "three", "back"),
        (350, "three", "left"),
        (100, "front_back", "back"),
        (185, "quadrant", "back-left"),
        (268, "clock", "9 o'clock"),
        (300, "degrees", 300),
    ],
)
def test_direction_words(bearing_deg, form, word):
    story = Story()
    story.stand(1, 1, 30 + 720)
    angle = math.radians(30 - bearing_deg)
    story.add("lamp", (1 + 2 * math.cos(angle), 1 + 2 * math.sin(angle), 0))
    assert story.value("direction", object="lamp", form=form) == word
    assert story.value("check", object="lamp", conditions=[{"test": "back"}]) is (90 <= bearing_deg <= 270)


def test_sides_of_another_thing_are_as_the_observer_sees_them(flat):
    assert flat.value("direction", object="cup", of="table") == "right"
    flat.add("stool", (0, 2, 0.2))
    assert flat.value("direction", object="stool", of="table") == "front"
    assert flat.value("check", object="table", conditions=[{"test": "back", "to": "stool"}]) is True


def test_imagined_standpoints(flat):
    by_the_couch = {"position": "couch", "facing": "table"}
    assert flat.value("direction", object="blue chair", observer=by_the_couch, form="side") == "right"
    assert flat.value("direction", object="couch", observer={"moves": [{"turn_deg": -90}]}) == "front"
    moves = [{"turn_deg": 90, "forward_m": 3}, {"turn_deg": 90}]
    assert flat.value("direction", object="blue chair", observer={"moves": moves}, form="degrees") == 0
    assert flat.value("direction", object="table", observer={"back_to": "table"}) == "back"
    turned = {"facing": "couch"}
    assert flat.value("find", object={"conditions": [{"test": "in_view"}]}, observer=turned) == flat.couch


def test_the_observer_is_the_first_camera_unless_named(flat):
    flat.stand(0, 6, -90, camera="wrist")
    assert flat.value("direction", object="cup", form="side") == "right"
    assert flat.value("direction", object="cup", form="side", observer="wrist") == "left"
    assert flat.ask("direction", object="cup", observer="nobody").status == "unknown"


def test_boxes_alone_answer_whatever_needs_no_observer():
    story = Story()
    for label, center in (("bed", (0, 0, 0)), ("door", (0, 3, 0)), ("lamp", (2, 1, 0))):
        story.add(label, center)
    assert story.value("where", object="lamp") == [2, 1, 0]
    assert (
        story.value("direction", object="lamp", observer={"position": "bed", "facing": "door"})
        == "front-right"
    )
    assert story.value("count", object={"conditions": [{"test": "same_room"}]}) == 3
    assert story.ask("distance", object="lamp").status == "unknown"


def test_compass_directions_need_north(flat):
    assert flat.ask("direction", object="couch", form="compass").status == "unknown"
    for north in ([1, 0, 0], {"point": "west"}, {"point": "south", "object": "couch"}):
        assert flat.value("direction", object="table", form="compass", north=north) == "west"
        assert flat.value("direction", object="north", north=north) == "right"
    flat.mark("north")
    flat.wait(1)
    flat.stand(0, 0, 0)
    assert flat.value("direction") == "east"


def test_what_is_on_in_under_and_near(flat):
    def found(test, to, **more):
        return flat.ask("find", object={"conditions": [{"test": test, "to": to, **more}]}).details["objects"]

    ball = flat.add("ball", (-0.3, 3, 0.1))
    flat.change(ground=Ground(0.0, ()))
    assert found("on", "table") == [flat.cup]
    assert found("supports", "cup") == [flat.table]
    assert found("under", "table") == [ball]
    assert found("inside", "table") == []
    assert flat.cup not in found("on", "floor") and ball in found("on", "floor")
    assert set(found("near", "cup", within_m=0.9)) == {flat.table, ball}
    assert found("between", "ball", other="red chair") == [flat.table, flat.cup]
    assert flat.value("check", object="cup", conditions=[{"test": "in_reach"}]) is False
    assert flat.value(
        "check", object="cup", conditions=[{"test": "in_reach"}], observer={"moves": [{"forward_m": 2.6}]}
    )


def test_comparisons(flat):
    kinds = ["couch", "chair", "cup"]
    assert flat.value("compare", objects=kinds, by="distance") == flat.near_chair
    assert flat.value("compare", objects=kinds, by="distance", descending=True) == flat.couch
    assert flat.value("compare", objects=kinds, by="first_seen", answer="order") == [
        flat.cup,
        flat.couch,
        flat.near_chair,
    ]
    assert flat.value("compare", objects=["table", "couch"], by="height", answer="holds") is True
    assert flat.value("compare", objects=["table", "couch"], by="height", answer="difference") == 0.05
    assert (
        flat.value("compare", objects=["chairs", "cups"], by="count", descending=True, answer="holds") is True
    )
    assert flat.ask("compare", objects=["chair", "couch"], by="height").status == "ambiguous"
    assert flat.value("find", object={"pick": {"by": "distance", "to": "table"}}) == flat.cup
    assert flat.value("same_side", objects=["cup", "couch", "blue chair"]) == [flat.cup, flat.far_chair]


def test_what_fits(flat):
    flat.add("door", (5, 0, 1), (0.05, 0.85, 2.0), yaw_deg=20)
    flat.add("pole", (5, 5, 0), (1.7, 0.02, 0.02))

    def fits(thing, way, target, **more):
        return flat.value("fits", object=thing, way=way, target=target, **more)

    assert fits("table", "through", "door") and fits("me", "through", "door")
    assert not fits("couch", "through", "door")
    assert fits("pole", "on", "table"), "it lies along the diagonal"
    assert not fits("couch", "on", "table")
    assert fits("cup", "under", "table") and not fits("red chair", "under", "table")
    assert not fits("me", "between", "table", other="red chair", size_m=[1.1])
    assert flat.ask("fits", object="cup", way="under", target="couch").status == "unknown"


def test_blockers_come_off_from_the_top():
    story = Story()
    red, green, blue = (
        story.add("block", (0, 0, z), color=c) for z, c in enumerate(("red", "green", "blue"))
    )
    story.relate(green, "on", red)
    story.relate(blue, "on", green)
    assert story.value("blockers", object="red block") == [blue, green]
    assert story.value("blockers", object="blue block", answer="whether") is False
    assert (
        story.ask(
            "blockers", object="red cube", options=["green block, blue block", "blue block, then green block"]
        ).choice
        == 1
    )


def test_motion(flat):
    flat.add("ball", (0, 2.1, 0.1), velocity_mps=(0.0, -0.5, 0.0))
    measures = ("state", "speed", "direction", "approach", "contact")
    values = [flat.value("motion", object="ball", measure=measure) for measure in measures]
    assert values == ["moving", 0.5, "back", "approaching", pytest.approx(4, abs=1e-3)]
    assert flat.value("compare", objects=["cup", "ball"], by="speed", descending=True) == "o6"
    assert flat.value("motion") == "still"
    assert flat.ask("motion", object="couch").status == "unknown", "it is out of view"
    flat.stand(0, 0, 90, velocity_mps=(1.0, 0.0, 0.0), turn_rate_dps=30)
    assert [flat.value("motion", measure=measure) for measure in ("direction", "turning")] == [
        "right",
        "left",
    ]
    assert flat.value("motion", object="couch", measure="approach") == "receding"
    assert flat.ask("motion", object="couch", measure="contact").status == "unknown"
