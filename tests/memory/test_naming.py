"""The fold's side of naming, with a scripted model: when it asks, and what it makes of the answers."""

import functools
from dataclasses import replace

import numpy as np
import pytest

from chronostream_memory import Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.embeddings import Embedding, phrase_scores, similarities
from chronostream_memory.graph.inputs import Label
from chronostream_memory.graph.naming import Naming, Viewpoint
from chronostream_memory.tracking.labelling import weighed
from chronostream_memory.tracking.state.recognition import Recognition
from chronostream_memory.vocabulary import CAPTIONS, FOOD, HOME, KINDS, NOUNS, WORK, read
from tests.support.studio import Studio, looking

WHOLE = Viewpoint(1.0, (1.0, 0.0, 0.0), whole=True)


def look(seed):
    return Embedding.of("scripted", np.random.default_rng(list(seed.encode())).normal(size=64))


class NamingStudio(Studio):
    """Its detections say `object`, and its model knows each thing by its key, unless told other logits."""

    def __init__(self, profile="tabletop", late=False):
        super().__init__(profile)
        self.logits, self.asked, self.late, self.namings = {}, [], late, []

    def send(self, input, detections=None):
        def namer(requests):
            answers = []
            for request in requests:
                key = detections[request.detection].label
                self.asked.append(key)
                logits = self.logits.get(key, {key: 0.0})
                answers.append(Naming(request.object, request.viewpoint, look(key), logits))
            self.namings += answers
            return [] if self.late else answers

        nameless = detections and [replace(found, label="object") for found in detections]
        self.history.append(self.memory.apply(input, nameless, namer))


def labels_for(logits, size, detected="object", plain=False, seen=WHOLE):
    known = Recognition.of(Naming("o1", seen, look("any"), logits, plain))
    return [label for label, _ in weighed(known, Box((0, 0, size[2] / 2), size), detected).labels]


def test_a_thing_appears_under_its_name_and_a_still_scene_is_named_once():
    studio = NamingStudio()
    studio.put("red apple", 0, 0, size=(0.07, 0.07, 0.07))
    studio.play(1, keyframe=True)
    studio.put("green lime", 0, 0.15, size=(0.05, 0.05, 0.05))
    studio.play(2, keyframe=True)
    assert [e.text for e in studio.events("appeared")] == [
        "The red apple appeared.",
        "The green lime appeared.",
    ]
    assert studio.asked == ["apple", "lime"]
    assert studio.now.embeddings[studio.the("red apple").id] == look("apple")


def test_a_much_better_view_is_asked_about_and_outweighs_the_first():
    studio = NamingStudio()
    studio.put("red apple", 0, 0, size=(0.07, 0.07, 0.07))
    studio.logits["apple"], studio.pose = {"tomato": 0.0, "apple": -4.0}, looking((-0.8, 0.05, 0.8))
    studio.play(0.5)
    first = studio.the("red tomato")
    studio.logits["apple"] = {"apple": 0.0, "tomato": -4.0}
    for reach in np.linspace(0.8, 0.25, 20):
        studio.pose = looking((-reach, 0.05, reach))
        studio.play(0.1, keyframe=True)
    assert studio.the("red apple").id == first.id
    assert len(studio.asked) == 2


@pytest.mark.parametrize(
    ("earlier", "color"), [("black", "yellow"), ("black black", "black"), ("black brown", None)]
)
def test_a_better_view_overrules_the_colour_of_one_view_and_not_of_two(earlier, color):
    def seen(quality, color):
        return Recognition.of(
            Naming("o1", Viewpoint(quality, (1, 0, 0), True), look("bag"), {}, False, color)
        )

    views = [seen(1.0, word) for word in earlier.split()] + [seen(2.0, "yellow")]
    assert functools.reduce(Recognition.joined, views).color == color


def test_a_late_answer_renames_and_a_patch_of_floor_leaves_for_good():
    studio = NamingStudio(late=True)
    studio.put("red apple", 0, 0, size=(0.07, 0.07, 0.07))
    studio.put("white floor", 0, 0.15, size=(0.1, 0.1, 0.012))
    studio.play(1, keyframe=True)
    assert [thing.label for thing in studio.now.objects.values()] == ["object", "object"]
    studio.asked.clear()
    for naming in {naming.object: naming for naming in studio.namings}.values():
        studio.send(naming)
    studio.play(2, keyframe=True)
    assert [thing.name for thing in studio.now.objects.values()] == ["red apple"]
    assert not studio.asked and len(studio.now.embeddings) == 1


def as_regions(detections):
    return [replace(each, region=True) for each in detections]


def test_a_region_that_a_new_viewpoint_proves_appears_under_its_name():
    studio = NamingStudio("room")
    studio.put("red kettle", 0, 0, size=(0.2, 0.2, 0.2))
    for angle in np.linspace(0, 0.32, 9):
        studio.pose = looking((-1.2 * np.cos(angle), 1.2 * np.sin(angle), 1.0))
        studio.play(0.1, detect=as_regions, keyframe=True)
    assert [event.text for event in studio.events("appeared")] == ["The red kettle appeared."]


def test_a_late_name_lists_a_region_that_the_camera_has_left():
    studio = NamingStudio("room", late=True)
    studio.put("blue suitcase", 0, 0, size=(0.6, 0.3, 0.5))
    studio.play(0.4, detect=as_regions, keyframe=True)
    for y in np.linspace(0, 6, 10):
        studio.pose = looking((-3, 0.2, 1.5), (0, y, 0.4))
        studio.play(0.1, detect=lambda _: [])
    assert not studio.now.objects
    studio.send(studio.namings[0])
    assert studio.the("blue suitcase").state == "out_of_view"


def test_a_thing_with_bulk_stays_even_if_it_looks_like_a_wall():
    studio = NamingStudio()
    studio.put("white wall", 0, 0, size=(0.1, 0.1, 0.1))
    studio.play(0.5)
    assert studio.the("white object").labels == ()


@pytest.mark.parametrize(("given_name", "objects"), [("my keys", 1), (None, 2)])
def test_a_thing_that_the_user_named_is_known_again_by_its_look(given_name, objects):
    studio = NamingStudio()
    studio.put("yellow key", 0, 0, size=(0.06, 0.05, 0.03))
    studio.play(1)
    first = studio.the("yellow key")
    if given_name:
        studio.send(Label(studio.t, first.id, given_name))
    # Its old place is never seen again, so nothing but its look says that it has moved.
    for y in np.linspace(0, 1.5, 30):
        studio.pose = looking((-0.45, 0.05 + y, 0.45), (0, y, 0))
        studio.play(0.1)
    studio.put("yellow key", 0, 1.5)
    studio.play(3)
    assert len(studio.now.objects) == objects
    assert studio.now.get(first.id).box.center[1] == pytest.approx(1.5 if given_name else 0, abs=0.02)


def test_the_fold_resumes_exactly_between_any_two_namings():
    def changes(resuming):
        studio, records = NamingStudio(), {}
        studio.logits["apple"] = {"apple": 0.0, "tomato": -0.3}
        studio.put("red apple", 0, 0, size=(0.07, 0.07, 0.07))
        for angle in np.linspace(0, 1.5, 15):
            studio.pose = looking((-0.45 * np.cos(angle), 0.45 * np.sin(angle), 0.45))
            studio.play(0.1)
            records |= studio.memory.take_records()
            if resuming:
                studio.memory = Memory("tabletop", records={k: v for k, v in records.items() if v})
        return studio.now, studio.asked

    assert changes(resuming=True) == changes(resuming=False)
    assert len(changes(resuming=False)[1]) in (2, 3)  # It is unsure, so it looks again from elsewhere.


@pytest.mark.parametrize(
    ("logits", "size", "label"),
    [
        ({"person": 0, "poster": -2}, (0.5, 0.02, 0.8), "poster"),
        ({"person": 0, "poster": -2}, (0.5, 0.3, 1.7), "person"),
        ({"phone": 0, "sign": -2}, (0.1, 0.01, 0.16), "sign"),
        ({"phone": 0, "sign": -2}, (0.16, 0.08, 0.01), "phone"),
        ({"desk": 0, "monitor": -2}, (0.5, 0.2, 0.35), "monitor"),
        ({"battery": 0, "soda can": -3}, (0.07, 0.07, 0.12), "soda can"),
        ({"gizmo": 0, "cup": -2}, (2.0, 1.0, 1.0), "gizmo"),
    ],
)
def test_a_label_must_suit_the_size_and_bulk(logits, size, label):
    assert labels_for(logits, size)[0] == label


def test_a_thing_cut_by_the_edge_may_be_larger_than_it_shows():
    logits, size = {"couch": 0, "pillow": -2}, (0.55, 0.4, 0.4)
    assert labels_for(logits, size)[0] == "pillow"
    assert labels_for(logits, size, seen=replace(WHOLE, whole=False))[0] == "couch"


def test_a_plain_thing_keeps_its_shape_word_and_a_printed_one_is_named():
    logits, size = {"dice": 0, "block": -5}, (0.03, 0.03, 0.03)
    assert labels_for(logits, size, "block", plain=True)[0] == "block"
    assert labels_for(logits, size, "block")[0] == "dice"


def test_a_phrase_must_rival_the_best_noun_and_other_models_match_nothing():
    phrase, other = look("phrase"), look("other")
    cosine = float(phrase.vector @ other.vector)
    pictures = [Embedding.of("scripted", other.vector, cosine + lead) for lead in (-0.03, 0.06)]
    assert phrase_scores(phrase, pictures) == pytest.approx([1, 0], abs=0.02)
    assert similarities(phrase, [Embedding.of("another", np.ones(8)), phrase]) == pytest.approx([-1, 1])


def test_the_vocabulary_gives_each_word_one_meaning():
    nouns = [noun for tables in (HOME, FOOD, WORK) for noun in read(tables)]
    words = [word for noun in nouns for word in (noun.label, *noun.synonyms)]
    assert len(words) == len(set(words)) and len(NOUNS) > 1000
    assert all(noun.length_m[0] < noun.length_m[1] for noun in nouns)
    assert all(caption == caption.lower() for captions in CAPTIONS.values() for caption in captions)
    assert "banana" in KINDS["fruit"] and "banana" in KINDS["food"]


def test_a_thing_that_no_label_fits_is_not_taken_for_a_wall():
    def is_background(logits, size):
        known = Recognition.of(Naming("o1", WHOLE, look("any"), logits))
        return weighed(known, Box((0, 0, 1), size), "object").background

    assert is_background({"wall": 0, "door": -3}, (3, 0.1, 2))
    assert not is_background({"cup": 0, "wall": -3}, (3, 0.1, 2))
    assert not is_background({"wall": 0, "door": -3}, (8, 1, 2))


def test_no_chair_is_a_scrap_or_a_row():
    logits = {"chair": 0, "box": -5}
    assert labels_for(logits, (0.5, 0.5, 0.85))[0] == "chair"
    assert "chair" not in labels_for(logits, (0.5, 0.3, 0.2)) + labels_for(logits, (1.4, 0.5, 0.9))


@pytest.mark.parametrize(("label", "left_out"), [("plant", 1), ("box", 0)])
def test_a_fragment_within_a_thing_of_its_own_label_is_left_out(label, left_out):
    studio = NamingStudio("room")
    studio.pose = looking((-1.2, 0.1, 2.2), (0, 0, 0.3))
    studio.logits = {"whole": {label: 0.0}, "part": {label: 0.0}}
    studio.put("green whole", 0, 0, size=(1.0, 1.0, 0.4), hollow=True)
    studio.put("yellow part", 0.15, 0, 0.004, size=(0.3, 0.3, 0.3))
    studio.play(2, keyframe=True)
    assert {thing.label for thing in studio.now.objects.values()} == {label}
    assert sum(b"dismissed" in (data or b"") for data in studio.memory.take_records().values()) == left_out


@pytest.mark.parametrize(("label", "count"), [("stapler", 1), ("book", 2)])
def test_a_flat_patch_under_a_thing_is_another_of_its_kind_only_if_those_can_be_flat(label, count):
    studio = NamingStudio()
    studio.logits = {"thing": {label: 0.0}, "patch": {label: 0.0}}
    studio.put("yellow patch", -0.05, 0, size=(0.15, 0.14, 0.005))
    studio.put("green thing", 0.03, 0, 0.005, size=(0.05, 0.15, 0.06))
    studio.play(2, keyframe=True)
    assert [thing.label for thing in studio.now.objects.values()] == [label] * count


def test_a_narrow_region_of_the_tables_own_colour_is_listed_as_soon_as_any_other():
    studio = NamingStudio()
    studio.put("brown knife", 0, 0, size=(0.025, 0.2, 0.002))
    studio.play(0.4, keyframe=True)
    assert [thing.label for thing in studio.now.objects.values()] == ["knife"]


def test_a_scrap_that_was_never_listed_is_not_said_to_have_moved_to_another():
    studio = NamingStudio("room")
    studio.put("white scrap", 0, 0, size=(0.22, 0.22, 0.22))
    studio.play(0.7, keyframe=True)
    assert not studio.now.objects
    studio.put("white scrap", 0, 0.4)
    studio.play(3, keyframe=True)
    assert len(studio.now.objects) == 1 and studio.changes() == []


def test_a_thing_on_a_couch_does_not_take_the_couchs_name():
    known = Recognition.of(
        Naming("o1", replace(WHOLE, whole=False), look("any"), {"couch": 0.0, "bag": -4.0})
    )
    box = Box((0, 0, 0.6), (0.5, 0.4, 0.3))
    assert [weighed(known, box, "object", seated=each).labels[0][0] for each in (False, True)] == [
        "couch",
        "bag",
    ]
