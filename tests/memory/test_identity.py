"""Which detections are one thing, where things are alike, in pieces, or change their shape."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from chronostream_memory.graph.appearance import Appearance, recognition_gap
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.inputs import Detection
from chronostream_memory.graph.profiles import ROOM
from tests.support.studio import Studio, looking


def joined(found, *groups, label=None):
    """One detection for each group of indices."""
    masks = [np.any([found[index].mask for index in group], axis=0) for group in groups]
    return [Detection(label or found[g[0]].label, 0.9, mask=m) for g, m in zip(groups, masks, strict=True)]


def by_prefix(studio, label):
    """Solids whose keys share their third word are one detection."""
    groups = {}
    for key, mask in studio.masks().items():
        name = key.split()[2]
        groups[name] = groups.get(name, False) | mask
    return lambda _: [Detection(label, 0.9, mask=mask) for mask in groups.values() if mask.sum() > 40]


def lengths(studio):
    return [max(thing.box.size[:2]) for thing in studio.now.objects.values()]


def test_six_like_chairs_in_a_row_are_six():
    studio = Studio("room", fps=4)
    for n in range(6):
        y = (n - 2.5) * 0.61
        studio.put(f"blue chair {n} seat", 0, y, 0.42, size=(0.46, 0.46, 0.06))
        studio.put(f"blue chair {n} back", 0.21, y, 0.46, size=(0.04, 0.46, 0.45))
        for side in (-0.21, 0.21):
            studio.put(f"blue chair {n} leg{side}", -0.21, y + side, size=(0.04, 0.04, 0.42))
    for y in np.linspace(-2, 2, 24):
        studio.pose = looking((-1.6, y, 1.4), (0, y, 0.5))
        studio.play(0.25, detect=by_prefix(studio, "chair"))
    assert lengths(studio) == pytest.approx([0.46] * 6, abs=0.08)
    assert not studio.changes()


@pytest.mark.parametrize("gap_m", [0.0, 0.02])
def test_small_twins_side_by_side_in_a_room_are_two(gap_m):
    studio = Studio("room", fps=4)
    for n, side in enumerate((-1, 1)):
        studio.put(f"white canister {n}", 0, side * (0.04 + gap_m / 2), size=(0.08, 0.08, 0.15))
    for y in np.linspace(-0.6, 0.6, 12):
        studio.pose = looking((-0.9, y, 0.6))
        studio.play(0.25)
    assert lengths(studio) == pytest.approx([0.08] * 2, abs=0.025)


def test_things_once_detected_apart_stay_two_when_one_mask_takes_in_both():
    studio = Studio()
    studio.put("red block 1", 0, -0.03)
    studio.put("red block 2", 0, 0.03)
    studio.play(0.3)
    studio.play(30, detect=lambda found: joined(found, [0, 1]))
    assert lengths(studio) == pytest.approx([0.04] * 2, abs=0.006)
    assert not studio.changes()


def test_neighbours_that_were_first_seen_as_one_region_part():
    studio = Studio()
    studio.put("red object 1", 0, -0.02)
    studio.put("red object 2", 0, 0.02)
    studio.play(0.3, detect=lambda found: joined(found, [0, 1]))
    assert len(studio.now.objects) == 1
    studio.play(8)
    assert lengths(studio) == pytest.approx([0.04] * 2, abs=0.008)
    assert not studio.changes()


def test_parts_that_were_first_seen_as_two_regions_join():
    studio = Studio()
    studio.put("red object 1", 0, -0.02)
    studio.put("blue object 2", 0, 0.02)
    studio.play(0.3)
    assert len(studio.now.objects) == 2
    studio.play(8, detect=lambda found: joined(found, [0, 1]))
    assert lengths(studio) == pytest.approx([0.08], abs=0.008)
    assert not studio.changes()


def test_a_mask_that_runs_over_a_neighbour_does_not_swallow_it():
    studio = Studio("room", fps=4)
    studio.put("brown table", 0.3, 0, size=(0.8, 2.0, 0.7))
    studio.put("blue chair", -0.35, 0.5, size=(0.45, 0.45, 0.9))
    studio.play(2)
    studio.play(10, detect=lambda found: [found[0], *joined(found, [1, 0])], keyframe=True)
    assert lengths(studio) == pytest.approx([2.0, 0.45], abs=0.12)


OUTFITS = [("red", "blue"), ("blue", "red"), ("white", "blue"), ("red", "white"), ("green", "blue")]


@pytest.mark.parametrize(("outfits", "count"), [([*OUTFITS, ("yellow", "blue")], 6), (OUTFITS[:1] * 2, 1)])
def test_people_who_walk_past_in_turn_are_told_by_their_clothes(outfits, count):
    studio = Studio("room", fps=5)
    for top, trousers in outfits:
        keys = f"{trousers} person p legs", f"{top} person p top"
        for y in np.linspace(-2.4, 2.4, 14):
            studio.put(keys[0], 0, y, size=(0.25, 0.4, 0.9))
            studio.put(keys[1], 0, y, 0.9, size=(0.25, 0.4, 0.6))
            studio.play(0.2, detect=by_prefix(studio, "person"))
        studio.things.clear()
        studio.play(3)
    assert len(studio.now.objects) == count


@pytest.mark.parametrize("seconds", [0.2, 0.6, 3.0])
def test_a_drawer_that_is_pulled_out_is_one_drawer_that_moved(seconds):
    studio = Studio(fps=5)
    studio.pose = looking((-0.6, 0.2, 0.5), (0, 0, 0.1))
    studio.put("brown cabinet", 0.15, 0, size=(0.3, 0.3, 0.25))
    studio.put("white drawer", 0.125, 0, 0.12, size=(0.27, 0.24, 0.1), hollow=True)
    studio.play(1.5)
    studio.slide({"white drawer": (-0.2, 0, 0)}, seconds)
    studio.play(6)
    assert sorted(thing.label for thing in studio.now.objects.values()) == ["cabinet", "drawer"]
    assert [change[:2] for change in studio.changes()] == [("moved", "white drawer")]
    studio.slide({"white drawer": (0.2, 0, 0)}, seconds)
    studio.play(6)
    assert sorted(thing.label for thing in studio.now.objects.values()) == ["cabinet", "drawer"]
    assert [change[:2] for change in studio.changes()] == [("moved", "white drawer")] * 2


def walk_round(studio, detect, steps=14):
    for step, angle in enumerate(np.linspace(-0.7, 0.7, steps)):
        studio.pose = looking((-2.5 * np.cos(angle), 2.5 * np.sin(angle), 1.5), (0, 0, 0.3))
        studio.play(0.25, keyframe=True, detect=partial(detect, step))


def test_regions_that_run_together_or_apart_in_some_views_leave_each_thing_once():
    studio = Studio("room", fps=4)
    studio.put("brown object couch", 0, -0.6, size=(0.8, 1.4, 0.7))
    studio.put("brown object crate", 0, 0.35, size=(0.4, 0.4, 0.4))
    left = np.arange(200) < 125

    def detect(step, found):
        couch, crate = found
        if step % 4 == 2:
            return joined(found, [0, 1])
        halves = [replace(couch, mask=couch.mask & half) for half in (left, ~left)]
        return [*halves, crate] if step % 4 == 3 else found

    walk_round(studio, detect)
    assert sorted(lengths(studio)) == pytest.approx([0.4, 1.4], abs=0.1)
    assert not studio.changes()


def test_a_region_that_shows_from_one_viewpoint_alone_is_no_object():
    studio = Studio("room", fps=4)
    studio.put("brown object crate", 0, 0.5, size=(0.4, 0.4, 0.4))
    studio.put("white object glare", 0, -0.5, size=(0.4, 0.4, 0.002))
    walk_round(studio, lambda step, found: found if step in (4, 5, 6) else found[:1])
    assert [thing.name for thing in studio.now.objects.values()] == ["brown object"]


def test_a_repeated_detection_of_bare_table_is_no_object_and_paper_is():
    studio = Studio()
    studio.put("brown block stain", 0, 0.06, size=(0.05, 0.05, 0.0001))
    studio.put("white paper", 0, -0.06, size=(0.05, 0.05, 0.0001))
    studio.play(1, keyframe=True)
    assert [thing.label for thing in studio.now.objects.values()] == ["paper"]


def test_confidence_needs_more_than_one_picture_and_falls_with_misses():
    studio = Studio()
    studio.put("red block", 0, 0.06)
    studio.put("blue block", 0, -0.06)
    studio.play(0.1, detect=lambda found: [replace(each, score=None) for each in found])
    assert 0.5 < studio.the("red block").belief < 0.9
    for step in range(20):
        studio.play(0.1, keyframe=True, detect=None if step % 3 == 0 else lambda found: found[:1])
    assert studio.the("blue block").belief < 0.8 < 0.9 <= studio.the("red block").belief


def test_things_of_one_colour_are_not_joined_against_their_embeddings():
    def seen(*vector):
        embedding = Embedding.of("model", np.array(vector, np.float32))
        return SimpleNamespace(appearance=Appearance((200.0, 30.0, 30.0), embedding=embedding))

    assert (
        recognition_gap(ROOM, seen(1, 0.1), seen(1, 0.3))
        < 1
        < recognition_gap(ROOM, seen(1, 0.1), seen(0.4, 1))
    )


def test_a_block_that_slips_and_loses_its_label_is_the_same_block():
    studio = Studio()
    studio.put("red block", 0, 0)
    studio.play()
    studio.put("red block", 0.011, 0.011, size=(0.04, 0.03, 0.05))
    studio.play(3, detect=lambda found: [replace(each, label="object") for each in found])
    assert [thing.id for thing in studio.now.objects.values()] == ["o1"]
