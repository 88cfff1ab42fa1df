"""One scene, written as each device and data set would write it. Nothing here uses the readers' code."""

import json
import shutil
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

FPS = 2
STEP = 30 // FPS
UNIX_TIME = 1_700_000_000
Y_UP_FROM_Z_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
OPENGL = np.diag([1, -1, -1, 1.0])


@dataclass(frozen=True)
class Capture:
    """OpenCV's camera axes, in a world with z up."""

    t: float
    pose: np.ndarray
    rgb: np.ndarray
    depth_m: np.ndarray
    k: np.ndarray

    def depth(self, per_metre=1000):
        return np.rint(self.depth_m * per_metre).astype(np.uint16)


def quaternion(pose):
    return Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()


def line(*values, separator=" "):
    return separator.join(value if isinstance(value, str) else f"{value:.6f}" for value in values) + "\n"


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    elif isinstance(content, bytes):
        path.write_bytes(content)
    elif path.suffix == ".txt":
        np.savetxt(path, content)
    else:
        pixels = content[..., ::-1] if content.ndim == 3 else content
        path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())


def save_video(path, pictures):
    height, width = pictures[0].shape[:2]
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, (width, height))
    for rgb in pictures:
        video.write(np.ascontiguousarray(rgb[..., ::-1]))
    video.release()


def doubled(capture):
    """A colour camera of twice the depth's resolution, as phones have: its picture and its matrix."""
    k = capture.k * [[2], [2], [1]] + [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]]
    return capture.rgb.repeat(2, axis=0).repeat(2, axis=1), k


def zipped(folder, ending=".zip"):
    archive = shutil.make_archive(str(folder), "zip", folder.parent, folder.name)
    return folder.parent.joinpath(archive).rename(folder.with_suffix(ending))


def folder(root, scene):
    for number, capture in enumerate(scene):
        save(root / f"images/{number:05d}.png", capture.rgb)
        save(root / f"depth/{number:05d}.png", capture.depth())
    save(root / "poses.txt", "".join(line(*capture.pose.ravel()) for capture in scene))
    save(root / "K.txt", scene[0].k)
    return root


def folder_zip(root, scene):
    return zipped(folder(root, scene))


def tum(root, scene):
    lists = {"rgb": "# timestamp filename\n", "depth": "# timestamp filename\n"}
    truth = "# ground truth trajectory\n# timestamp tx ty tz qx qy qz qw\n"
    for capture in scene:
        t = UNIX_TIME + capture.t
        for kind, stamp, picture in (("rgb", t + 0.011, capture.rgb), ("depth", t, capture.depth(5000))):
            save(root / f"{kind}/{stamp:.6f}.png", picture)
            lists[kind] += line(stamp, f"{kind}/{stamp:.6f}.png")
        for offset_s in (-0.004, 0.006):  # Motion capture runs on a clock of its own, at 100 Hz.
            truth += line(t + offset_s, *(capture.pose[:3, 3] + offset_s), *quaternion(capture.pose))
    for name, text in {**lists, "groundtruth": truth}.items():
        save(root / f"{name}.txt", text)
    save(root / "calibration.txt", line(*scene[0].k[(0, 1, 0, 1), (0, 1, 2, 2)]))
    return root


def scannet(root, scene):
    for index, capture in enumerate(scene):
        rgb, color_k = doubled(capture)
        save(root / f"color/{index * STEP}.jpg", rgb)
        save(root / f"depth/{index * STEP}.png", capture.depth())
        save(root / f"pose/{index * STEP}.txt", capture.pose)
    for kind, k in (("color", color_k), ("depth", scene[0].k)):
        save(root / f"intrinsic/intrinsic_{kind}.txt", np.pad(k, (0, 1)) + np.diag([0, 0, 0, 1]))
        save(root / f"intrinsic/extrinsic_{kind}.txt", np.eye(4))
    return root


def scannet_from_cpp(root, scene):
    for index, capture in enumerate(scene):
        name = f"frame-{index * STEP:06d}"
        save(root / f"{name}.color.jpg", capture.rgb)
        save(root / f"{name}.depth.pgm", capture.depth())
        save(root / f"{name}.pose.txt", capture.pose)
    k = (np.pad(scene[0].k, (0, 1)) + np.diag([0, 0, 0, 1])).ravel()
    info = [line(f"m_calibration{kind}Intrinsic =", *k) for kind in ("Color", "Depth")]
    save(root / "_info.txt", "".join([*info, "m_frames.size = 10\n"]))
    return root


def seven_scenes(root, scene):
    for index, capture in enumerate(scene):
        name = f"seq-01/frame-{index * STEP:06d}"
        save(root / f"{name}.color.png", capture.rgb)
        save(root / f"{name}.depth.png", np.where(capture.depth() == 0, 65535, capture.depth()))
        save(root / f"{name}.pose.txt", "".join(line(*row, "", separator="\t ") for row in capture.pose))
    save(root / "camera-intrinsics.txt", scene[0].k)
    return root


def replica(root, scene):
    for index, capture in enumerate(scene):
        save(root / f"room0/results/frame{index * STEP:06d}.jpg", capture.rgb)
        save(root / f"room0/results/depth{index * STEP:06d}.png", capture.depth(6553.5))
    save(root / "room0/traj.txt", "".join(line(*capture.pose.ravel()) * STEP for capture in scene))
    (fx, _, cx), (_, fy, cy), _ = scene[0].k
    height, width = scene[0].depth_m.shape
    camera = {"w": width, "h": height, "fx": fx, "fy": fy, "cx": cx, "cy": cy, "scale": 6553.5}
    save(root / "cam_params.json", json.dumps({"camera": camera}))
    return root / "room0"


def stray_scanner(root, scene):
    odometry = "timestamp, frame, x, y, z, qx, qy, qz, qw\n"
    for number, capture in enumerate(scene):
        pose = Y_UP_FROM_Z_UP @ capture.pose
        odometry += line(5000 + capture.t, f"{number:06d}", *pose[:3, 3], *quaternion(pose), separator=", ")
        save(root / f"depth/{number:06d}.png", capture.depth())
        save(root / f"confidence/{number:06d}.png", np.full(capture.depth_m.shape, 2, np.uint8))
    save(root / "odometry.csv", odometry)
    save(root / "camera_matrix.csv", "".join(line(*row, separator=", ") for row in doubled(scene[0])[1]))
    save_video(root / "rgb.mp4", [doubled(capture)[0] for capture in scene])
    return root


def record3d(root, scene, exr=False):
    import lzfse

    poses = []
    for number, capture in enumerate(scene):
        rgb, k = doubled(capture)
        pose = Y_UP_FROM_Z_UP @ capture.pose @ OPENGL
        poses.append([*quaternion(pose), *pose[:3, 3]])
        depth = np.where(capture.depth_m > 0, capture.depth_m, np.nan).astype("<f4")
        save(root / f"{'rgb' if exr else 'rgbd'}/{number}.jpg", rgb)
        if exr:
            _save_exr(root / f"depth/{number}.exr", depth)
        else:
            save(root / f"rgbd/{number}.depth", lzfse.compress(depth.tobytes()))
            save(root / f"rgbd/{number}.conf", lzfse.compress(bytes([2]) * depth.size))
    sizes = dict(zip(("h", "w", "dh", "dw"), rgb.shape[:2] + depth.shape, strict=True))
    timing = {"fps": 60, "frameTimestamps": [capture.t for capture in scene]}
    metadata = {**sizes, **timing, "K": k.T.ravel().tolist(), "poses": poses, "cameraType": 1}
    save(root / ("metadata.json" if exr else "metadata"), json.dumps(metadata))
    return root if exr else zipped(root, ".r3d")


def record3d_exr(root, scene):
    return record3d(root, scene, exr=True)


def _save_exr(path, depth):
    import OpenEXR

    path.parent.mkdir(exist_ok=True)
    with OpenEXR.File({}, {"R": depth, "G": np.zeros_like(depth), "B": np.zeros_like(depth)}) as exr:
        exr.write(str(path))


def scanner_app(root, scene):
    for number, capture in enumerate(scene):
        rgb, k = doubled(capture)
        pose = Y_UP_FROM_Z_UP @ capture.pose @ OPENGL
        fields = {"time": 9000 + capture.t, "cameraPoseARFrame": pose.ravel().tolist()}
        save(root / f"frame_{number:05d}.json", json.dumps(fields | {"intrinsics": k.ravel().tolist()}))
        save(root / f"frame_{number:05d}.jpg", rgb)
        save(root / f"depth_{number:05d}.png", capture.depth())
        save(root / f"conf_{number:05d}.png", np.full(capture.depth_m.shape, 2, np.uint8))
    return root
