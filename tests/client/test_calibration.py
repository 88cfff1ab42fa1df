"""Calibration files and instance masks, as their tools write them."""

import json
import struct
import zlib

import cv2
import numpy as np
import pytest

from chronostream_client import RecordingError
from chronostream_client.recordings import Options, open_recording
from chronostream_client.recordings.calibration import read_lens
from chronostream_client.recordings.files import File
from tests.support import recording_writers as writers
from tests.support import rooms
from tests.support.recording_writers import save

BARREL = (-0.28, 0.07, 0.001, -0.002)
POSES = rooms.arc(5)
ROOM, BENT_ROOM = rooms.captures(POSES), rooms.captures(POSES, rooms.rays(distortion=BARREL))
NAMED = writers.named_lens(ROOM[0]) | dict(zip(("k1", "k2", "p1", "p2"), BARREL, strict=True))


def opencv_yaml():
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.write("calibration_time", "Mon 3 Mar: noon")
    storage.write("cameraMatrix", rooms.K)
    storage.write("distCoeffs", np.array([BARREL]).T)
    return storage.releaseAndGetString()


FILES = {
    "ros.yaml": writers.ros_yaml(ROOM[0], (*BARREL, 0)),
    "opencv.yml": opencv_yaml(),
    "orb-slam.yaml": "%YAML:1.0\n" + "".join(f"Camera.{name}: {value}\n" for name, value in NAMED.items()),
    "kalibr.yaml": "cam0:\n  camera_model: pinhole\n  intrinsics: [110, 110, 76, 63]\n"
    f"  distortion_model: radtan\n  distortion_coeffs: {list(BARREL)}\n  resolution: [160, 120]\n",
    "named.json": json.dumps(NAMED),
    "quoted.json": json.dumps({name: str(value) for name, value in NAMED.items()}),
    "camera_info.json": json.dumps({"K": rooms.K.ravel().tolist(), "D": BARREL, "width": 160, "height": 120}),
    "named.txt": "".join(f"{name} = {value}\n" for name, value in NAMED.items()),
    "decimal commas.txt": "".join(f'{name}: "{value}"\n'.replace(".", ",") for name, value in NAMED.items()),
    "headed.csv": writers.line(*NAMED, separator=",") + writers.line(*NAMED.values(), separator=","),
    "droid-slam.txt": writers.line(110, 110, 76, 63, *BARREL, 0),
    "matrix then terms.txt": "".join(writers.line(*row) for row in (*rooms.K, (*BARREL, 0))),
}


@pytest.mark.parametrize("name", FILES)
def test_a_calibration_gives_its_intrinsics_and_distortion(name, tmp_path):
    save(tmp_path / name, FILES[name])

    intrinsics = read_lens(File.at(tmp_path / name)).fitted(ROOM[0].depth_m)

    assert np.allclose(intrinsics.matrix, rooms.K) and intrinsics.distortion == pytest.approx(BARREL)


@pytest.mark.parametrize(("scene", "distortion"), [(BENT_ROOM, BARREL), (ROOM, ())], ids=["raw", "rectified"])
def test_declared_distortion_applies_unless_the_pictures_are_rid_of_it(scene, distortion, tmp_path):
    save(writers.folder(tmp_path, scene) / "head.yaml", FILES["ros.yaml"])

    with open_recording(tmp_path) as recording:
        assert {frame.intrinsics.distortion for frame in recording} == {distortion}
    assert recording.agreement > 0.9 and recording.up == (0, 0, 1)


def test_the_flags_overrule_a_calibration(tmp_path):
    save(
        writers.folder(tmp_path, ROOM[:1]) / "camera.yaml",
        writers.ros_yaml(ROOM[0], (0.1, 0, 0, 0), "equidistant"),
    )

    def lens(**flags):
        with open_recording(tmp_path, Options(**flags)) as recording:
            return next((frame.intrinsics.distortion, frame.intrinsics.fisheye) for frame in recording)

    assert lens() == ((0.1,), True)
    assert lens(distortion=()) == lens(calibration="K.txt") == ((), False)
    assert lens(distortion=BARREL) == (BARREL, False)


@pytest.mark.parametrize(
    ("declared", "scale_m"), [(1.0, 0.001), (0.1, 0.0001), (0.00025, 0.00025), (5000, 0.0002)]
)
def test_depth_scale_is_read_as_its_tool_means_it(declared, scale_m, tmp_path):
    save(
        writers.folder(tmp_path, ROOM[:1]) / "camera.json",
        json.dumps(writers.named_lens(ROOM[0]) | {"depth_scale": declared}),
    )

    with open_recording(tmp_path) as recording:
        assert next(iter(recording)).depth_scale_m == pytest.approx(scale_m)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("camera.yaml", "camera_matrix:\n  data: [1, 2\nrows: 3", r"camera\.yaml, line 3: not YAML"),
        ("camera.json", json.dumps(NAMED | {"camera_model": "FOV"}), "lens model fov"),
        ("camera.json", json.dumps(NAMED | {"k1": "big"}), "distortion is not a number"),
        ("camera.json", json.dumps(NAMED | {"fx": 0.7}), "not in pixels"),
        ("camera.json", json.dumps({"depth": NAMED, "color": NAMED | {"fx": 150}}), "2 cameras"),
        ("camera.json", "[" * 100_000, "cannot be read as JSON"),
        ("transforms.json", '{"frames": [{"transform_matrix": 1}]}', "each has a `file_path`"),
        ("scene_camera.json", "{}", "a camera for each"),
    ],
    ids=range(8),
)
def test_what_is_unclear_is_named(name, content, message, tmp_path):
    (writers.folder(tmp_path, ROOM[:1]) / "K.txt").unlink()
    save(tmp_path / name, content)

    with pytest.raises(RecordingError, match=message):
        open_recording(tmp_path)


def test_two_calibrations_that_differ_need_a_flag(tmp_path):
    save(writers.folder(tmp_path, ROOM[:1]) / "color_intrinsics.txt", "150 150 80 60")
    with open_recording(tmp_path) as recording:
        assert next(iter(recording)).intrinsics.fx == 110
    (tmp_path / "K.txt").rename(tmp_path / "d435_depth_intrinsics.txt")

    with pytest.raises(RecordingError, match=r"different intrinsics.*--calibration"):
        open_recording(tmp_path)


def with_palette(ids):
    """As DAVIS and SAM 2 save masks."""
    png = bytearray(cv2.imencode(".png", ids.astype(np.uint8))[1])
    png[25] = 3
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    chunk = b"PLTE" + bytes([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0, 0, 0, 128])
    return bytes(
        png[:33] + struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]
    )


@pytest.mark.parametrize(
    ("folder", "encode", "names"),
    [
        (
            "instances",
            lambda ids: ids.astype(np.uint16),
            ("labels.txt", "id,name\n1,chair\n2,table\n3,bin\n4,floor\n"),
        ),
        ("masks", with_palette, ("labels.json", '{"chair": 1, "table": 2, "bin": 3, "floor": 4}')),
    ],
)
def test_a_folder_brings_its_own_masks(folder, encode, names, tmp_path):
    owner = rooms.cast(POSES[0], rooms.rays())[1]
    save(
        writers.folder(tmp_path, ROOM[:2]) / f"{folder}/00000.png", encode(np.where(owner < 4, owner + 1, 0))
    )
    save(tmp_path / names[0], names[1])

    with open_recording(tmp_path) as recording, open_recording(tmp_path, Options(masks="none")) as bare:
        first, second = recording
        assert second.detections is None and next(iter(bare)).detections is None

    assert [found.label for found in first.detections] == list(rooms.THINGS)
    assert all(np.array_equal(found.mask, owner == n) for n, found in enumerate(first.detections))


def test_masks_of_the_valid_pixels_are_no_instances(tmp_path):
    save(writers.folder(tmp_path, ROOM[:1]) / "masks/00000.png", np.full((120, 160), 255, np.uint8))

    with open_recording(tmp_path) as recording, open_recording(tmp_path, Options(masks="masks")) as told:
        assert next(iter(recording)).detections is None and "--masks" in recording.warnings[0]
        assert [found.label for found in next(iter(told)).detections] == ["object"]
