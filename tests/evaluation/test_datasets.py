"""Reading the benchmarks' files as people really have them."""

import json
import re

import pytest

from chronostream_client import ChronostreamError, Frame
from chronostream_lab.evaluation.benchmarks import BENCHMARKS, load_clips
from chronostream_lab.evaluation.dataset import Dataset
from chronostream_lab.evaluation.playback import play
from tests.support import benchmark_sets as sets
from tests.support import needs


def load(name, path, **where):
    return load_clips(BENCHMARKS[name], Dataset(path, **where))


def test_a_file_saved_on_windows_reads_as_a_clean_one(tmp_path):
    (clean,) = load("vistr", sets.vistr(tmp_path))
    rows = json.loads((tmp_path / "data.json").read_text())
    lines = [json.dumps(row | {"video": row["video"].upper().replace("/", "\\")}) for row in rows]
    (tmp_path / "data.json").unlink()
    (tmp_path / "Data.JSON").write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    (tmp_path / "._data.json").write_bytes(b"\0")

    (saved,) = load("vistr", tmp_path)
    assert (saved.media, saved.questions) == (clean.media, clean.questions)


def test_ovo_s_options_may_be_pairs_a_map_or_structs(tmp_path):
    needs.module("pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    path = sets.ovo_s(tmp_path) / "ovo_s_bench.parquet"
    as_pairs, table = load("ovo-s", path), pq.read_table(path)
    options = [list(map(tuple, pairs)) for pairs in table["options"].to_pylist()]
    text = pa.string()

    for kind in pa.map_(text, text), pa.list_(pa.struct({"key": text, "value": text})):
        pq.write_table(table.drop_columns("options").append_column("options", pa.array(options, kind)), path)
        assert load("ovo-s", path) == as_pairs


def test_a_video_of_the_same_name_in_another_folder_is_no_stand_in(tmp_path):
    sets.video(tmp_path / "videos/Ego4D/walk.mp4", seconds=1)
    dataset = Dataset(tmp_path)

    assert dataset.find("Ego4D/walk.mp4") == tmp_path / "videos/Ego4D/walk.mp4"
    assert dataset.find("edited_videos/walk.mp4") is dataset.find("4D/walk.mp4") is None


def test_the_real_vsi_questions_are_all_read(tmp_path):
    sets.video(tmp_path / "scannet/scene0277_02.mp4", seconds=1)

    clips = load("vsi", needs.shared("questions/vsi-scannet-questions.jsonl"), videos=tmp_path)

    questions = [question for clip in clips for question in clip.questions]
    assert (len(clips), len(questions), len({question.part for question in questions})) == (88, 2071, 8)
    assert all(q.truth in [option.label for option in q.options] for q in questions if q.options)


def test_rows_that_share_an_id_are_all_kept(tmp_path):
    annotations = sets.vsi(tmp_path) / "test.jsonl"
    annotations.write_text(annotations.read_text() * 2)

    assert len({question.id for question in load("vsi", tmp_path)[0].questions}) == 12


def test_a_video_that_breaks_off_is_an_error_and_not_a_short_video(tmp_path):
    video = sets.ucs(tmp_path) / "hall.mkv"
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    (clip,) = load("ucs", tmp_path / "QAs/hall-mcq.json")
    steps, _ = play(clip, BENCHMARKS["ucs"].protocol())

    assert isinstance(next(steps), Frame)
    with pytest.raises(ChronostreamError, match="breaks off"):
        list(steps)


def test_ucs_reads_both_of_its_layouts_and_finds_the_video_of_an_id_that_ends_in_mcq(tmp_path):
    sets.video(tmp_path / "videos/walk.mp4", seconds=1)
    per_video = {
        "video_uid": "walk__mcq",
        "options": {"A": "left", "B": "A. Smith's desk"},
        "answer_label": "B",
        "question_timestamps": "00:01:21",
        "category": "position",
    }
    listed = {
        "video_uid": "walk",
        "options": ["A. left", "A. Smith's desk"],
        "answer_idx": 1,
        "query_timestamp": 81.0,
        "dimension": "position",
    }

    for name, row in ("questions.jsonl", listed), ("walk-mcq.json", per_video):
        (tmp_path / name).write_text(json.dumps(row | {"question": "Where?"}))
        (clip,) = load("ucs", tmp_path)
        (asked,) = clip.questions

        assert clip.media.path == tmp_path / "videos/walk.mp4"
        assert (asked.t, asked.truth, asked.part) == (81, "B", "position")
        assert [option[:2] for option in asked.options] == [("A", "left"), ("B", "A. Smith's desk")]


UCS_ROW = {"qid": 1, "video_uid": "a", "question": "?", "options": {"A": "x"}, "answer_label": "A"}
OST_ROW = {"scan_id": "a", "turn_id": 3, "new_observations": ["a/0.jpg"]}


@pytest.mark.parametrize(
    ("name", "files", "words"),
    [
        ("vsi", {}, "holds no annotations"),
        ("vsi", {"a.jsonl": "", "b.jsonl": ""}, "name one"),
        ("vsi", {"test.jsonl": ""}, "holds no questions"),
        ("vsi", {"test.jsonl": "\n\n{oops"}, "test.jsonl, line 3: not a JSON"),
        ("vsi", {"test.jsonl": '{"id": 1}'}, "line 1: Object missing required field `scene_name`"),
        ("ovo-s", {"ovo_s_bench.parquet": "version 1 of a pointer"}, "download it again"),
        (
            "ucs",
            {"a-mcq.json": json.dumps([UCS_ROW | {"question_timestamps": "soon"}])},
            "row 1: `question_t",
        ),
        (
            "ucs",
            {
                "questions.jsonl": json.dumps(
                    UCS_ROW | {"query_timestamp": 1, "answer_label": "", "answer_idx": 1}
                )
            },
            "counts its options from 0",
        ),
        ("ost", {"OST_bench.json": json.dumps([OST_ROW])}, "a has the turns [3]"),
    ],
)
def test_bad_annotations_are_refused_by_file_and_place(tmp_path, name, files, words):
    for file, text in files.items():
        (tmp_path / file).write_text(text)

    with pytest.raises(ChronostreamError, match=re.escape(words)):
        load(name, tmp_path)
