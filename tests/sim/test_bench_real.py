"""The real-data benchmark: its scorer, given objects whose faults are known, and its command."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from chronostream_cli.bench import app
from chronostream_client.wire.graph import Event, ObjectBox, ObjectDetail, Token
from chronostream_client.wire.questions import Answer
from chronostream_lab.bench.real import stills
from chronostream_lab.bench.real.inventory import load_inventory
from chronostream_lab.bench.real.masks import score_masks
from chronostream_lab.bench.real.scoring import Tally, score_answers, score_events, score_objects
from chronostream_lab.bench.real.truth import read_inventory_file
from tests.support.needs import shared

OFFICE = load_inventory("office")


def first(kind, inventory=OFFICE):
    return next(thing for thing in inventory.things if thing.kind == kind)


def belief(thing, label=None, scale=1.0, rise_m=0.0):
    region = thing.region
    box = ObjectBox(
        center=tuple(region.center + rise_m * region.scene_from_world[2, :3]),
        size=tuple((region.high - region.low) * scale),
        quaternion_xyzw=tuple(Rotation.from_matrix(region.scene_from_world[:3, :3].T).as_quat()),
    )
    id = f"{label} {box.center} {box.size}"
    return ObjectDetail.model_construct(id=id, label=label or thing.kind, box=box, confidence=0.95)


def scored(objects, truth=OFFICE):
    tally = Tally()
    score_objects(tally, objects, truth)
    return tally


@pytest.mark.parametrize("name", ["office", "desk", "shelf"])
def test_an_inventory_scores_full_marks_against_itself(name):
    inventory = load_inventory(name)
    tally = scored([belief(thing) for thing in inventory.things], inventory)
    assert tally.faults == []
    assert tally.counts["named"] == sum(thing.required for thing in inventory.things)
    assert {thing.kind for thing in inventory.things} <= read_inventory_file("names").keys()


@pytest.mark.parametrize(
    ("kind", "change", "expected"),
    [
        ("couch", {"label": "sofa"}, {"found", "named"}),
        ("couch", {"label": "furniture"}, {"found"}),
        ("poster", {"label": "person"}, {"found", "labelled as a thing that is absent"}),
        ("table", {"label": "object", "scale": (1, 1, 0.06), "rise_m": 0.35}, {"found"}),
        ("chair", {"scale": (0.1, 0.1, 0.5)}, {"duplicates"}),
        ("chair", {"scale": (4, 2, 1)}, {"duplicates"}),
        ("couch", {"rise_m": 1.2}, {"phantoms"}),
        ("door", {"label": "door handle", "scale": (1, 0.1, 0.02)}, set()),
    ],
)
def test_one_object_is_scored_for_what_it_is(kind, change, expected):
    counted = set(+scored([belief(first(kind), **change)]).counts)
    assert counted - {"duplicates and phantoms", "confident objects that are real"} == expected


def test_a_thing_listed_twice_is_found_once_and_its_double_is_not_real():
    tally = scored([belief(first("couch")), belief(first("couch"), scale=0.9)])
    assert (tally.counts["found"], tally.counts["duplicates"]) == (1, 1)
    assert tally.percent("confident objects that are real")[0].value == 50


def test_only_the_person_may_move():
    desk, tally = load_inventory("desk"), Tally()
    places = [tuple(first(kind, desk).region.center) for kind in ("person", "cup")]
    score_events(
        tally, [Event.model_construct(type="moved", position=p, from_=p, t=1, text="") for p in places], desk
    )
    assert (tally.counts["false moves"], tally.out_of["false moves"]) == (1, 2)


def test_answers_are_held_against_the_inventory():
    couch = first("couch").region.center.tolist()
    values = {
        "Where is the couch?": couch,
        "Where is the sink?": couch,
        "Is there any microwave?": False,
        "Is there any sandwich?": True,
        "Is there any person?": False,
    }

    def ask(question):
        status = "answered" if question in values else "unknown"
        return Answer.model_construct(status=status, value=values.get(question), text="")

    tally = Tally()
    score_answers(tally, ask, OFFICE)
    assert +tally.counts == {"located": 1, "located wrongly": 1, "wrongly denied": 1, "wrongly affirmed": 1}


def test_a_still_needs_the_right_place_in_the_picture_and_in_the_world():
    still = stills.hots(shared("tables/hots"), tuning=True)[0]()
    apple = first("apple", still)
    rows, columns = np.nonzero(apple.outline)
    seen = np.array([columns.min(), rows.min(), columns.max(), rows.max()]) / [640, 480, 640, 480]
    surface = np.median(still.frame.intrinsics.points(still.frame.depth_m())[apple.outline], axis=0)

    def found(depth_scale, picture_box):
        center = (still.frame.pose @ [*surface * depth_scale, 1])[:3]
        box = ObjectBox(center=tuple(center), size=(0.07, 0.07, 0.07), quaternion_xyzw=(0, 0, 0, 1))
        tokens = [Token.model_construct(box=tuple(picture_box))]
        candidate = ObjectDetail.model_construct(id="o1", label="apple", box=box, tokens=tokens, confidence=1)
        return scored([candidate], still).counts["named"]

    assert (found(1, seen), found(0.7, seen), found(1, seen + np.array([0, 0, 0.1, 0]))) == (1, 0, 0)


def test_two_things_under_one_mask_are_not_both_found():
    still, tally = stills.osd(shared("tables/osd"), tuning=True)[0](), Tally()
    one, other = (thing.outline for thing in still.things)
    score_masks(tally, [one | other, ~still.labelled], still)
    assert tally.percent("masks' recall")[0].value <= 50
    assert tally.out_of["masks' precision"] == 1


def test_the_parts_of_hots_share_no_frame():
    parts = [
        {load.args[1] for load in stills.hots(shared("tables/hots"), tuning)} for tuning in (True, False)
    ]
    assert all(parts) and not parts[0] & parts[1]


def test_the_command_scores_a_perceiver_through_the_service():
    tables = shared("tables")
    rows = ["--osd", tables / "osd", "--outlines", tables / "hots", "--shelf", shared("recordings/apc-shelf")]
    flags = ["--tuning", "--frames", "1", "--perception", "geometric", "--json"]
    result = CliRunner().invoke(app, ["real", *map(str, rows), *flags])
    figures = {(row, f["name"]): f for row, each in json.loads(result.stdout).items() for f in each}
    assert figures["osd, geometric", "masks' recall"]["met"]
    assert figures["osd, geometric", "objects' recall"]["met"]
    assert figures["outlines, client", "found"]["value"] > 80
    assert figures["shelf, geometric", "found"]["samples"] == 4


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        ([], "--hots"),
        (["--hots", Path(__file__).parent], "frames.json"),
        (["--osd", Path(__file__).parent], "color/"),
    ],
)
def test_missing_data_is_refused_in_one_line(flags, fix):
    result = CliRunner().invoke(app, ["real", *map(str, flags)])
    assert result.exit_code == 1
    assert fix in result.stderr
