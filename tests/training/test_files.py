"""Our format, the importers, the recipes and the controls on the data."""

import json
from collections import Counter

import pytest
from typer.testing import CliRunner

from chronostream_cli.train import app
from chronostream_lab.training.controls import controlled
from chronostream_lab.training.episode import Target
from chronostream_lab.training.errors import TrainingError
from chronostream_lab.training.files import held_out, read_examples, write_episodes
from chronostream_lab.training.recipe import SHIPPED, load_recipe
from tests.support import needs
from tests.support.tiny_vlm import episode, mixed_episodes, turn, write_lines

YES = {"yes": True}


@pytest.fixture
def read(tmp_path):
    return lambda *records: [
        each.episode for each in read_examples([write_lines(tmp_path / "a.jsonl", records)])
    ]


def row(question, answer, semantic_id="q1", family="categorical"):
    pictures = [{"type": "image", "image": f"{number}.png"} for number in (0, 1)]
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [*pictures, {"type": "text", "text": question}]},
        {"role": "assistant", "content": [{"type": "text", "text": answer}]},
    ]
    return {"uid": "u", "scene_id": "s", "semantic_id": semantic_id, "family": family, "messages": messages}


def ost(turn_id, type, answer, option=None, scan="scan 1"):
    return {
        "scan_id": scan,
        "turn_id": turn_id,
        "system_prompt": "You explore a room.",
        "new_observations": [f"{turn_id}a.jpg", f"{turn_id}b.jpg"],
        "user_message": "The whole prompt.",
        "origin_question": f"Question {turn_id}?" if answer is not None else None,
        "type": type,
        "answer": answer,
        "option": option,
    }


@pytest.mark.parametrize(
    ("record", "words"),
    [
        (
            episode("categorical", turn(1, "Q", YES, 0, 2)),
            "the turn at 1.0 s can see a later frame, at 2.0 s",
        ),
        (episode("trajectory", turn(5, "Q", YES, 5), turn(3, "Q", YES)), "can see the later turn"),
        (
            episode("trajectory", turn(2, "Q", YES, 1, 2), turn(3, "Q", YES, 1, 2, 3)),
            "only those that are new",
        ),
        (episode("trajectory", turn(2, "Q", {"time": 3}, 2)), "later than the turn"),
        (episode("categorical", turn(0, "Q", {"option": 2}, 0, options=["a", "b"])), "2 options"),
        (episode("categorical", turn(0, "Q", YES, 0, options=["a", "b"])), "2 options"),
        (episode("categorical", turn(0, "Q", YES, 0), turn(1, "Q", YES)), "has one turn"),
        (episode("numeric", turn(0, "Q", {"number": 1, "count": 1}, 0)), "exactly one"),
        (episode("numeric", turn(0, "Q", {"number": float("nan")}, 0)), "JSON"),
        (episode("numeric", turn(0, "Q", None, 0)), "give the turn an answer"),
        (episode("numeric", turn(0, "Q", YES, 0, scored=False)), "no turn is scored"),
        (episode("numeric", turn(0, "Q", YES)), "no frame"),
        (episode("numeric", turn(0, "Q", YES, 0), wieght=2), "wieght"),
        (episode("numeric", turn(0, "Q", YES, 0), weight=0), "weight"),
        (episode("numeric", turn(0, "Q", YES, 0), format=2), '"format": 1'),
        (row("Which?\nA. x\nB. y", "C"), "none of its options"),
        (row("How far?", "quite far", family="numeric"), "not a number"),
        (row("Which?", "A") | {"messages": []}, "one user message"),
        (ost(2, "Agent_visible_info-quantity(Counting)", 3), "turn 2 where 1 is due"),
        (ost(1, "Agent_visible_info-quantity(Counting)", "many"), "not a whole number"),
    ],
)
def test_a_bad_record_is_refused_by_its_line(read, record, words):
    with pytest.raises(TrainingError, match=rf"a\.jsonl, line 2: .*{words}"):
        read(mixed_episodes()[0], record)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_alike_however_it_was_saved(read, tmp_path, encoding):
    clean = read(*mixed_episodes("Küche"))
    lines = [json.dumps(each, ensure_ascii=False) for each in mixed_episodes("Küche")]
    (tmp_path / "b").write_bytes("\r\n\r\n".join(lines).encode(encoding))
    (tmp_path / "c").write_bytes(json.dumps(mixed_episodes("Küche"), indent=1).encode(encoding))
    write_episodes(tmp_path / "d", clean)
    for name in "bcd":
        assert [example.episode for example in read_examples([tmp_path / name])] == clean


def test_the_papers_rows_share_a_questions_weight_over_its_views(read):
    chosen = row("Which is nearer?\nA. the cup\nB. the bowl", "B")
    amounts = [("How far, in cm?", "-12.5"), ("How far?", "3 feet"), ("How many cups?", "4")]
    found = read(chosen, chosen, chosen, *(row(*each, each[0], "numeric") for each in amounts))
    assert [each.weight for each in found] == pytest.approx([1 / 3] * 3 + [1] * 3)
    assert (found[0].system, found[0].turns[0].question) == ("Be brief.", "Which is nearer?")
    assert found[0].turns[0].options == ("the cup", "the bowl")
    assert [each.targets[0] for each in found[2:]] == [
        Target(option=1),
        Target(number=-12.5, unit="cm"),
        Target(number=3, unit="ft"),
        Target(count=4),
    ]


def test_the_papers_episodes_keep_unscored_turns_in_context(read):
    rounds = [
        {"image_paths": ["a.jpg", "b.jpg"], "prompt": "Look round.", "answer": "OK", "type": "None"},
        {"image_paths": ["c.jpg"], "prompt": "Seen a bed?", "answer": "No", "type": "x-existence(Judgement)"},
    ]
    [found] = read({"scan_id": "scan 1", "system_prompt": "Explore.", "user_message": rounds})
    assert [(turn.t, turn.scored) for turn in found.turns] == [(1, False), (2, True)]
    assert (found.turns[0].answer, found.targets) == (Target(text="OK"), [Target(yes=False)])


def test_ost_rows_become_one_episode_a_scan_with_native_targets(read):
    rows = [
        ost(1, "None", None),
        ost(2, "Agent_state-position(Judgement)", "Right", ["Left", "Right"]),
        ost(3, "Agent_state-orientation(Estimation)", "75.25"),
        ost(4, "Agent_object_spatial-distance(Estimation)", 1.5),
        ost(5, "Agent_visible_info-existence(Temporal-loc1)", "2"),
        ost(6, "Agent_visible_info-quantity(Counting)", 0),
        ost(1, "None", None, scan="nothing asked"),
    ]
    [found] = read(*reversed(rows))
    assert found.targets == [
        Target(option=1),
        Target(number=75.25, unit="degrees"),
        Target(number=1.5, unit="m"),
        Target(index=2),
        Target(count=0),
    ]
    assert [frame.image for frame in found.turns[2].frames] == ["3a.jpg", "3b.jpg"]


@pytest.mark.parametrize(
    ("count", "share", "held"), [(20, 0.1, 2), (2, 0.1, 1), (3, 1, 2), (1, 0.5, 0), (9, 0, 0)]
)
def test_scenes_are_held_out_whatever_their_order(count, share, held):
    scenes = [f"home {number}" for number in range(count)]
    assert len(held_out(scenes, share)) == held
    assert held_out(scenes * 2, share) == held_out(scenes[::-1], share)


def test_one_family_only(episode_files):
    examples = read_examples(episode_files[:1])
    kept = controlled(examples, load_recipe(changes={"only": "preservation"}))
    assert [example.family for example in kept] == ["categorical", "categorical", "numeric"]
    with pytest.raises(TrainingError, match="no episode is of the family trajectory"):
        controlled(kept, load_recipe(changes={"only": "trajectory"}))


def test_canonical_answers_are_letters_for_the_same_truth(episode_files):
    examples, places = read_examples(episode_files[:1]), Counter()
    for seed in range(100):
        changed = controlled(examples, load_recipe(changes={"canonical_answers": True, "seed": seed}))
        turns = [turn for example in changed[:4] for turn in example.turns if turn.scored]
        assert [turn.options[turn.answer.option] for turn in turns] == [
            "a bowl",
            "yes",
            "-12.25 m",
            "2",
            "1.5 s",
            "1",
        ]
        assert all(len(set(turn.options)) == len(turn.options) for turn in turns)
        places[turns[2].answer.option] += 1
    assert min(places[place] for place in range(4)) > 15


def test_the_papers_revision_goes_only_with_the_papers_model():
    pinned = {name for name in SHIPPED if load_recipe(name).revision}
    assert pinned == {"chronoreplay-8b", "chronoreplay-8b-lora"}
    assert load_recipe(changes={"model": "mine"}).revision is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--recipe", "8b"], "one of chronoreplay-8b"),
        (["--objective", "sft"], "objective"),
        (["--alpha", "nan"], "alpha"),
        ([], "none.jsonl cannot be read"),
    ],
)
def test_the_command_fails_in_one_line(tmp_path, arguments, words):
    needs.module("peft")
    result = CliRunner().invoke(
        app, [str(tmp_path / "none.jsonl"), "--out", str(tmp_path / "run"), *arguments]
    )
    assert result.exit_code == 1
    assert words in result.stderr and result.stderr.count("\n") == 1
