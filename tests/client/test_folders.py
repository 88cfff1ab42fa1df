"""Folders as people really save them, and what a folder leaves unsaid."""

import json
import re
import shutil
import unicodedata
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from chronostream_client import RecordingError
from chronostream_client.recordings import Options, open_recording
from chronostream_client.recordings.files import File
from chronostream_client.recordings.tables import read_table
from tests.support import recording_writers as writers
from tests.support.recording_writers import line, quaternion, save


@pytest.fixture(scope="module")
def scene(tabletop_walk):
    return [
        replace(
            capture,
            rgb=capture.rgb[::3, ::3],
            depth_m=capture.depth_m[::3, ::3],
            k=capture.k / [[3], [3], [1]],
        )
        for capture in tabletop_walk[:6]
    ]


@pytest.fixture
def folder(scene, tmp_path):
    return writers.folder(tmp_path / "scan", scene)


def assert_reads_as(path, scene, options=None):
    with open_recording(path, options) as recording:
        for frame, capture in zip(recording, scene, strict=True):
            assert np.allclose(frame.in_opencv_axes(frame.pose), capture.pose, atol=1e-4)
            assert np.allclose(frame.intrinsics.matrix, capture.k, atol=1e-3)
            assert np.abs(frame.depth_m() - capture.depth_m)[capture.depth_m < 3].max() < 0.001
            assert np.array_equal(frame.rgb(), capture.rgb)
    return recording


RESAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "one quoted cell a line": lambda text: re.sub(r"(?m)^(.+)$", r'"\1",', text),
    "tabs": lambda text: text.replace(" ", "\t"),
    "commas": lambda text: text.replace(" ", ", "),
    "semicolons and decimal commas": lambda text: re.sub(r"\.(?!\d*\.?png)", ",", text.replace(" ", ";")),
    "blank lines": lambda text: "\n" + text.replace("\n", "  \n\n"),
    "a title and a footer": lambda text: f"Scan 3 of the café\n{text}exported by hand\n".encode("cp1252"),
    "backslashes and capitals": lambda text: text.replace("/", "\\").upper(),
}


@pytest.mark.parametrize("write", [writers.folder, writers.tum], ids=["folder", "tum"])
@pytest.mark.parametrize("habit", RESAVED)
def test_text_files_saved_another_way_read_the_same(write, habit, scene, tmp_path):
    for path in write(tmp_path, scene).glob("*.txt"):
        save(path, RESAVED[habit](path.read_text()))

    assert_reads_as(tmp_path, scene)


@given(
    rows=st.lists(st.tuples(*[st.floats(-1e10, 1e10)] * 3), min_size=1, max_size=5),
    style=st.sampled_from(
        [(" ", "."), ("\t", "."), (",", "."), (", ", "."), (";", ","), ("\t", ","), (" ", ",")]
    ),
    form=st.sampled_from(["{:.4f}", "{:.17e}", "{:+.1f}"]),
)
def test_a_table_gives_back_its_numbers(rows, style, form, tmp_path_factory):
    separator, point = style
    path = tmp_path_factory.getbasetemp() / "table.txt"
    save(
        path,
        "\n".join(separator.join(form.format(value).replace(".", point) for value in row) for row in rows),
    )

    numbers = [row.numbers() for row in read_table(File.at(path)).rows]

    assert numbers == [[float(form.format(value)) for value in row] for row in rows]


def test_names_and_stray_files_do_not_matter(folder, scene):
    for path in list(folder.glob("*/*.png")):
        path.rename(path.with_name(f"{int(path.stem) + 8}.PNG"))  # 10 sorts before 8 as text.
    (folder / "images").rename(folder / "RGB")
    for stray in (".DS_Store", "RGB/Thumbs.db", "RGB/._9.PNG", "__MACOSX/depth/._9.PNG", "notes.txt"):
        save(folder / stray, b"\0\5\26\7")

    assert_reads_as(folder, scene)


def test_a_zip_from_windows_or_macos(folder, scene, tmp_path):
    top = unicodedata.normalize("NFD", "Café")
    with zipfile.ZipFile(tmp_path / "SCAN.ZIP", "w") as archive:
        archive.writestr("__MACOSX/._scan", "")
        archive.writestr("ReadMe.txt", "A scan of the café")
        for path in folder.rglob("*.*"):
            archive.writestr("\\".join((top, *path.relative_to(folder).parts)), path.read_bytes())

    assert_reads_as(tmp_path / "SCAN.ZIP", scene)


def w_first(pose):
    return np.roll(quaternion(pose), 1)


POSE_FILES = {
    "3×4": lambda n, pose: line(*pose[:3].ravel()),
    "by columns": lambda n, pose: line(*pose.T.ravel()),
    "stacked": lambda n, pose: "".join(line(*row) for row in pose),
    "Open3D's log": lambda n, pose: f"{n} {n} {n + 1}\n" + "".join(line(*row) for row in pose),
    "printed by numpy": lambda n, pose: f"{pose!r}\n",
    "numbered": lambda n, pose: line(str(n), *pose.ravel()),
    "named": lambda n, pose: line(f"{n:05d}.png", *pose[:3, 3], *quaternion(pose)),
    "quaternion first": lambda n, pose: line(*quaternion(pose), *pose[:3, 3]),
    "w first, with a header": lambda n, pose: (
        "time,qw,qx,qy,qz,x,y,z\n" * (n == 0) + line(n / 2, *w_first(pose), *pose[:3, 3], separator=",")
    ),
}


@pytest.mark.parametrize("form", POSE_FILES)
def test_each_way_of_writing_poses_is_worked_out(form, folder, scene):
    save(folder / "poses.txt", "".join(POSE_FILES[form](n, capture.pose) for n, capture in enumerate(scene)))

    assert assert_reads_as(folder, scene).warnings == []


@pytest.mark.parametrize("name", ["poses.npy", "run2_poses.txt", "KeyFrameTrajectory.txt"])
def test_poses_under_other_names(name, folder, scene):
    poses = np.array([capture.pose for capture in scene])
    (folder / "poses.txt").unlink()
    np.save(folder / name, poses) if name.endswith("npy") else save(folder / name, poses.reshape(-1, 16))

    assert_reads_as(folder, scene)


def test_poses_in_a_file_each_and_open3ds_intrinsics(folder, scene):
    for name in ("poses.txt", "K.txt"):
        (folder / name).unlink()
    for number, capture in enumerate(scene):
        save(folder / f"pose/{number}.txt", capture.pose)
    intrinsics = {"width": 107, "height": 80, "intrinsic_matrix": scene[0].k.T.ravel().tolist()}
    save(folder / "intrinsic.json", json.dumps(intrinsics))

    assert_reads_as(folder, scene)


@pytest.mark.parametrize("seed", range(4))
def test_up_is_found_in_a_world_at_any_angle(seed, scene, tmp_path):
    turn = np.eye(4)
    turn[:3, :3] = Rotation.random(None, seed).as_matrix()
    writers.folder(tmp_path, [replace(capture, pose=turn @ capture.pose) for capture in scene])

    with open_recording(tmp_path) as recording:
        assert np.degrees(np.arccos(recording.up @ turn[:3, 2])) < 1


def test_missing_and_damaged_frames_are_skipped_and_counted(folder, scene):
    for kind in ("images", "depth"):
        (folder / kind / "00001.png").unlink()
    (folder / "depth/00002.png").unlink()
    save(folder / "images/00003.png", (folder / "images/00003.png").read_bytes()[:200])
    lines = (folder / "poses.txt").read_text().splitlines()
    save(folder / "poses.txt", "\n".join([*lines[:4], "-inf " * 16, lines[5]]))

    recording = assert_reads_as(folder, [scene[0], scene[5]])

    assert recording.skipped == {"missing depth": 1, "damaged picture": 1, "lost pose": 1}


def test_rows_that_do_not_match_the_pictures_need_a_flag(folder, scene):
    for path in list(folder.glob("*/*.png")):
        path.rename(path.with_name(f"f{int(path.stem) + 2}.png"))
    save(folder / "poses.txt", line(*np.eye(4).ravel()) * 2 + (folder / "poses.txt").read_text())

    with pytest.raises(RecordingError, match=r"poses\.txt has 8 rows for 6 pictures.*--pose-rows"):
        open_recording(folder)
    assert_reads_as(folder, scene, Options(pose_rows="number"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("poses.txt", "# mine\n" + "1 2 3 4 5 6\n" * 6, r"poses\.txt, line 2: 6 values.*--pose-columns"),
        (
            "poses.txt",
            "0 0 0 0 0 0 1\n" * 3 + "0 O 0 0 0 0 1\n" * 3,
            r"poses\.txt, line 4: 'O' is not a number",
        ),
        ("poses.txt", "2 0 0 0 0 2 0 0 0 0 2 0\n" * 6, r"poses\.txt, line 1: this is not a rigid pose"),
        ("traj.txt", "0 0 0 0 0 0 1\n", r"poses\.txt and .*traj\.txt.*--poses FILE"),
        ("K.txt", "1400 0 960\n0 1400 720\n0 0 1\n", r"K\.txt: the centre \(960, 720\).*--intrinsics"),
        ("K.txt", "90 90 80 45 160 90", r"K\.txt is for 160×90, but the depth is 107×80.*--intrinsics"),
        ("K.txt", "", r"K\.txt holds no rows"),
        ("K.txt", None, r"no K\.txt.*--intrinsics"),
    ],
)
def test_what_is_unclear_names_its_file_and_the_fix(name, content, message, folder):
    (folder / name).unlink() if content is None else save(folder / name, content)

    with pytest.raises(RecordingError, match=message):
        open_recording(folder)


def test_paths_that_are_no_recording(folder, tmp_path):
    save(tmp_path / "cut.zip", writers.zipped(folder).read_bytes()[:500])
    save(tmp_path / "empty/readme.txt", "nothing")
    shutil.copytree(folder / "depth", folder / "left_depth")

    for name, message in {
        "nowhere": "No such file",
        "cut.zip": "not a whole zip",
        "empty": "no known kind",
        "scan": "more than one series",
    }.items():
        with pytest.raises(RecordingError, match=message):
            open_recording(tmp_path / name)
