"""What is said where the memory is less than sure: glimpses, a model's silence, a full session, looks."""

import numpy as np
import pytest

from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.model import Glimpse, Keyframe, Notice
from chronostream_memory.graph.snapshot import Change
from chronostream_memory.language.setting import Setting
from chronostream_memory.questions.language import answer
from tests.support.pasts import Story
from tests.support.studio import Studio

WORDS = [
    "table",
    "cup",
    "chair",
    "couch",
    "wooden",
    "stapler",
    "red",
    "handle",
    "thing",
    "with",
    "a",
    "kettle",
]


def embed(words, baseline=0.0):
    """A stand-in for an image-text model: one axis a word."""
    vector = np.array([word in words.split() and word not in ("thing", "with", "a") for word in WORDS], float)
    return Embedding.of("words", vector / np.linalg.norm(vector), baseline) if vector.any() else None


MAY_MISS = Setting(may_miss=True, embed=embed)


def ask(story, question, setting=None):
    return answer(question, story.history.at(), setting=setting)


@pytest.fixture
def pictured(flat):
    flat.punch = flat.add("hole punch", (0, 3, 0.8))
    looks = {flat.table: "table", flat.cup: "cup red handle", flat.couch: "couch", flat.punch: "stapler"}
    chairs = [thing.id for thing in flat.now.objects.values() if thing.label == "chair"]
    looks |= dict(zip(chairs, ("wooden chair", "chair"), strict=True))
    flat.wooden = chairs[0]
    flat.change(embeddings=tuple((name, embed(words, baseline=0.6)) for name, words in looks.items()))
    return flat


@pytest.mark.parametrize(
    "question", ["Is there a piano?", "How many pianos are there?", "Where is the piano?"]
)
def test_a_glimpse_is_reported_as_one(flat, question):
    flat.change(
        labels=("piano",), keyframe=Keyframe(flat.t, "main", 7, (Glimpse("piano", (0, 0, 1, 1), "c9"),))
    )
    reply = ask(flat, question)
    assert (reply.status, reply.evidence.frames) == ("unknown", (7,))
    assert reply.details["unseen"].startswith("piano")
    assert "glimpsed what may be a piano" in reply.text


def test_a_sighting_of_an_object_is_no_glimpse(flat):
    flat.change(
        labels=("bowl",), keyframe=Keyframe(flat.t, "main", 7, (Glimpse("bowl", (0, 0, 1, 1), flat.cup),))
    )
    assert ask(flat, "is there a bowl").value is False


@pytest.mark.parametrize(
    "question", ["Is there a microwave?", "How many microwaves are there?", "Which microwaves are there?"]
)
def test_a_models_silence_is_no_denial(flat, question):
    nameable = frozenset({"microwave"})
    assert ask(flat, question, Setting(nameable)).status == "answered"
    assert ask(flat, question, Setting(nameable, may_miss=True)).status == "unknown"


def test_what_is_known_of_each_thing_is_said_under_a_model_too(flat):
    assert ask(flat, "did any chair move", MAY_MISS).value is False
    assert ask(flat, "is the cup on the sofa", MAY_MISS).value is False


def test_a_full_session_denies_and_counts_nothing(flat):
    flat.change(labels=("person",), notices=(Notice("too_many_objects", "It is full."),))
    for question in ("is there a person", "how many chairs are there"):
        reply = ask(flat, question)
        assert reply.status == "unknown" and "session is full" in reply.text
    assert ask(flat, "is there a chair").value is True


@pytest.mark.parametrize(
    ("phrase", "meant"),
    [
        ("stapler", "punch"),
        ("wooden chair", "wooden"),
        ("thing with the red handle", "cup"),
        ("cup with a red handle", "cup"),
    ],
)
def test_words_that_no_label_explains_are_matched_by_look(pictured, phrase, meant):
    reply = ask(pictured, f"where is the {phrase}", MAY_MISS)
    assert reply.value == list(pictured.now.objects[getattr(pictured, meant)].box.center), reply.text
    assert "may be that" in reply.text
    assert ask(pictured, f"where is the {phrase}").status == "unknown"


def test_a_look_is_never_a_sure_yes_or_a_count(pictured):
    for question in ("is there a stapler", "how many wooden chairs are there"):
        reply = ask(pictured, question, MAY_MISS)
        assert reply.status == "unknown" and "may be that" in reply.text
    assert ask(pictured, "where is the kettle", MAY_MISS).status == "unknown"
    assert ask(pictured, "where is the wooden couch", MAY_MISS).status == "unknown"


def test_a_runner_up_label_is_worth_a_mention_and_is_no_answer(flat):
    jug = flat.add("jug", (2, 2, 1), labels=(("jug", 0.6), ("kettle", 0.3), ("vase", 0.05)))
    reply = ask(flat, "where is the kettle")
    assert (reply.status, reply.evidence.objects) == ("unknown", (jug,)) and "jug may be that" in reply.text
    assert ask(flat, "where is the vase").status == "unknown"


@pytest.mark.parametrize(
    ("words", "label"), [("the cot", "crib"), ("the tool", "hammer"), ("something to drink", "soda can")]
)
def test_the_vocabulary_gives_synonyms_and_kinds(flat, words, label):
    flat.add(label, (2, 2, 1))
    assert ask(flat, f"where is {words}").value == [2, 2, 1]


def test_a_posture_is_said_only_where_the_shape_shows_it(flat):
    flat.add("bottle", (2, 2, 1), (0.3, 0.08, 0.08))
    assert ask(flat, "is the bottle upright").value is False
    assert ask(flat, "is the bottle lying on its side").value is True
    assert ask(flat, "is the cup upright").status == "unknown"


def test_a_size_that_depth_barely_showed_is_called_an_estimate(flat):
    flat.add("apple", (2, 2, 1), observed=0.1)
    assert "estimate" in ask(flat, "how tall is the apple").text
    assert "estimate" not in ask(flat, "how tall is the sofa").text


def guessed(flat, label, chance, place):
    return flat.add(label, place, (0.08, 0.08, 0.08), labels=((label, chance),))


def test_a_models_guess_is_located_as_one_and_is_no_yes(flat):
    id = guessed(flat, "apple", 0.3, (0, 3, 0.8))
    assert ask(flat, "Is there an apple?", MAY_MISS).status == "unknown"
    for question in "Where is the apple?", f"Where is {id}?":
        reply = ask(flat, question, MAY_MISS)
        assert reply.status == "answered" and ("best guess" in reply.text) == ("apple?" in question)


def test_the_apple_is_the_sure_one(flat):
    guessed(flat, "apple", 0.3, (0, 3, 0.8))
    guessed(flat, "apple", 0.9, (1, 3, 0.8))
    assert ask(flat, "Where is the apple?", MAY_MISS).value[0] == pytest.approx(1)
    assert ask(flat, "Is there an apple?", MAY_MISS).value is True


def test_what_is_far_too_large_is_not_it_however_it_looks(flat):
    flat.change(embeddings=((flat.couch, embed("stapler", baseline=0.6)),))
    assert ask(flat, "Where is the stapler?", MAY_MISS).status == "unknown"


@pytest.mark.parametrize("question", ["what have you seen?", "what happened?"])
def test_colour_alone_has_not_seen_nothing(question):
    story = Story()
    story.change(keyframe=Keyframe(story.t, "main", None, ()))
    assert ask(story, question, MAY_MISS).status == "unknown"


@pytest.fixture
def desk():
    """Seen through depth, with a cup on it."""
    studio = Studio()
    studio.put("blue stand", 0, 0, size=(0.3, 0.3, 0.05))
    studio.put("red cup", 0.08, 0.08, 0.05)
    return studio


def seen(studio, cup_looks="cup", **options):
    studio.play(1, **options)
    cup = studio.the("red cup").id
    studio.history.append(Change(studio.t, embeddings=((cup, embed(cup_looks, baseline=0.6)),)))
    return studio


def test_a_model_says_no_of_a_top_that_is_seen_and_holds_nothing_like_it(desk):
    assert ask(seen(desk), "is there a kettle on the stand", MAY_MISS).value is False
    assert ask(desk, "is there a kettle", MAY_MISS).status == "unknown"
    assert ask(desk, "is there a coin on the stand", MAY_MISS).status == "unknown"


def test_it_does_not_where_something_there_may_be_it(desk):
    reply = ask(seen(desk, cup_looks="cup kettle red"), "is there a kettle on the stand", MAY_MISS)
    assert reply.status == "unknown" and "the red cup may be that" in reply.text


def test_it_does_not_where_depth_shows_something_that_was_missed(desk):
    desk.put("green kettle", -0.05, -0.05, 0.05, size=(0.06, 0.06, 0.08))
    seen(desk, detect=lambda found: [each for each in found if each.label != "kettle"])
    assert ask(desk, "is there a kettle on the stand", MAY_MISS).status == "unknown"
