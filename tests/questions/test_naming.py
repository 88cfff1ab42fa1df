import pytest

from chronostream_memory import History, Memory
from chronostream_memory.graph.inputs import Frame
from chronostream_memory.language.names import named
from chronostream_memory.language.setting import Setting
from chronostream_memory.questions.registry import parse, run
from tests.support.pasts import Story


def labels_found(labels, words):
    story = Story()
    for label in labels:
        story.add(label, (0, 0, 0))
    return [thing.label for thing in named(story.now, words)]


@pytest.mark.parametrize(
    ("labels", "words", "found"),
    [
        (["cup", "mug"], "mug", ["mug"]),
        (["cup", "mug"], "the mugs", ["mug"]),
        (["cup", "bowl"], "my mug", ["cup"]),
        (["dining table", "table lamp"], "table", ["dining table"]),
        (["table", "coffee table"], "tables", ["table"]),
        (["glass", "glasses"], "glasses", ["glasses"]),
        (["glass", "glasses"], "glass", ["glass"]),
        (["Trash_Can", "can opener"], "garbage bins", ["Trash_Can"]),
        (["chair_01", "Chair 2"], "chair(s)", ["chair_01", "Chair 2"]),
        (["person"], "people", ["person"]),
        (["bookshelf"], "bookshelves", ["bookshelf"]),
        (["hot dog"], "dog", []),
        (["table"], "table leg", []),
        (["chair"], "broken chair", []),
        (["orange", "orange box"], "orange", ["orange"]),
        (["red toy car", "blue toy car"], "red car", ["red toy car"]),
        (["bed", "couch", "cup"], "furniture", ["bed", "couch"]),
        (["Kühlschrank", "椅子"], "椅子", ["椅子"]),
        (["object", "block"], "things", ["object", "block"]),
    ],
)
def test_words_find_labels(labels, words, found):
    assert labels_found(labels, words) == found


def test_ids_aliases_and_given_names_find_their_object(flat):
    flat.edit(flat.cup, name="my keys", named=True, aliases=("o99",))
    for words in (flat.cup, "o99", "My Keys", "keys", "the key", "cup"):
        assert [thing.id for thing in named(flat.now, words)] == [flat.cup], words
    assert flat.ask("where", object="keys").text.startswith("Your keys are on the brown dining table")


def test_zero_is_said_only_of_what_perception_could_have_named(flat):
    assert flat.ask("count", object="beds").status == "unknown"
    assert flat.ask("exists", object="bed").status == "unknown"
    assert flat.value("count", object="beds", nameable={"bed"}) == 0
    assert flat.value("exists", object="fridge", nameable={"refrigerator"}) is False
    assert flat.value("count", object="green chairs") == 0
    assert flat.ask("exists", object="fruit", nameable={"apple"}).status == "unknown"
    assert flat.ask("count", object={"noun": "chair", "color": "chartreuse"}).status == "unknown"


def test_no_colour_is_ruled_out_for_a_thing_whose_colour_was_never_seen(flat):
    flat.add("bed", (5, 5, 0))
    assert flat.ask("exists", object="red bed").status == "unknown"


def test_nothing_is_ruled_out_before_anything_is_perceived():
    story = Story()
    story.stand(0, 0, 0)
    assert story.ask("count", object="chair", nameable={"chair"}).status == "unknown"
    assert story.ask("count").status == "unknown"


def test_nothing_is_ruled_out_by_pictures_with_no_depth():
    memory, history = Memory(), History()
    history.append(memory.apply(Frame(t=0.0), []))

    answer = run(
        parse({"op": "count", "object": "chair"}), history.at(), setting=Setting(frozenset({"chair"}))
    )

    assert history.at().now.keyframe_t == 0 and answer.status == "unknown"


def test_a_label_that_perception_knows_is_not_read_as_its_synonym(flat):
    assert flat.value("count", object="mugs") == 1
    assert flat.value("count", object="mugs", nameable={"mug", "cup"}) == 0


def test_several_matches_are_ambiguous_until_described(flat):
    answer = flat.ask("where", object="chair")
    assert (answer.status, answer.value) == ("ambiguous", None)
    assert set(answer.evidence.objects) == {flat.near_chair, flat.far_chair}
    assert "red chair" in answer.text and "blue chair" in answer.text
    for description in (
        {"color": "blue"},
        {"pick": {"nth": 2}},
        {"pick": {"by": "distance", "descending": True}},
        {"pick": {"by": "height", "descending": True}},
        {"conditions": [{"test": "back"}]},
        {"conditions": [{"test": "in_view", "negated": True}]},
        {"besides": ["red chair"]},
    ):
        assert flat.value("where", object={"noun": "chair", **description}) == [3, -4, 0.5], description


def test_a_colour_that_shade_explains_is_taken_openly_and_never_counted(flat):
    answer = flat.ask("where", object="white couch")
    assert answer.value == [-4, 0, 0.4] and "the gray couch may be that" in answer.text
    assert flat.value("when", objects=[{"noun": "couch", "color": "white"}], answer="whether") is True
    assert flat.ask("exists", object="white couch").status == "unknown"
    assert flat.ask("where", object="red couch").status == "unknown"
    assert named(flat.now, "white couch") == []
