"""One scene, written as each device and data set would write it. Nothing here uses the readers' code."""

import json
import shutil
import struct
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

FPS = 2
STEP = 30 // FPS
UNIX_TIME = 1_700_000_000
Y_UP_FROM_Z_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
OPENGL = np.diag([1, -1, -1, 1.0])
ROS_BODY = np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1.0]])
Y_UP_AXES = np.diag([1, -1, 1, 1.0])
MIRROR_Z = np.diag([1, 1, -1, 1.0])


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


def shrunk(frames, step):
    """A real recording's frames, small enough to be written many times."""
    return [
        Capture(
            number / FPS,
            frame.in_opencv_axes(frame.pose),
            np.ascontiguousarray(frame.rgb()[::step, ::step]),
            frame.depth_m()[::step, ::step],
            frame.intrinsics.for_picture(frame.depth).matrix / [[step], [step], [1]],
        )
        for number, frame in enumerate(frames)
    ]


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


def save_video(path, pictures, fps=FPS):
    height, width = pictures[0].shape[:2]
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, (width, height))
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
    # The app stamps its first picture at -1/60 s, so the file's edit list starts that much later.
    video = bytearray((root / "rgb.mp4").read_bytes())
    (ticks_a_second,) = struct.unpack_from(">I", video, video.rindex(b"mdhd") + 16)
    struct.pack_into(">i", video, video.rindex(b"elst") + 16, ticks_a_second // 60)
    save(root / "rgb.mp4", bytes(video))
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


def in_units(pose, per_metre):
    return np.column_stack([pose[:, :3], pose[:, 3] * [per_metre, per_metre, per_metre, 1]])


def left_handed(pose):
    """As Unity and POV-Ray have it: y is up, in the world and in the camera, and z is ahead."""
    return MIRROR_Z @ Y_UP_FROM_Z_UP @ pose @ Y_UP_AXES


def named_lens(capture, names=("fx", "fy", "cx", "cy", "width", "height")):
    values = [*capture.k[(0, 1, 0, 1), (0, 1, 2, 2)].tolist(), *capture.depth_m.shape[::-1]]
    return dict(zip(names, values, strict=True))


def nerfstudio(root, scene):
    frames = []
    for number, capture in enumerate(scene, start=1):
        paths = {
            "file_path": f"./images/frame_{number:05d}.png",
            "depth_file_path": f"depths/frame_{number:05d}.png",
        }
        save(root / paths["file_path"], capture.rgb)
        save(root / f"images_2/frame_{number:05d}.png", capture.rgb[::2, ::2])
        save(root / paths["depth_file_path"], capture.depth())
        frames.append(paths | {"transform_matrix": (capture.pose @ OPENGL).tolist()})
    lens = named_lens(scene[0], ("fl_x", "fl_y", "cx", "cy", "w", "h"))
    document = {"camera_model": "OPENCV", **lens, "k1": 0, "frames": frames[::-1]}
    save(root / "transforms.json", json.dumps(document, indent=1))
    return root


def colmap(root, scene, per_metre=1):
    images = "# Image list with two lines of data per image:\n"
    images += (
        "#   IMAGE_ID, QW, QX, QY, QZ, TX, TY, TZ, CAMERA_ID, NAME\n#   POINTS2D[] as (X, Y, POINT3D_ID)\n"
    )
    for number, capture in reversed(list(enumerate(scene))):
        save(root / f"images/IMG_{number + 7}.png", capture.rgb)
        save(root / f"depth/IMG_{number + 7}.png", capture.depth())
        pose = np.linalg.inv(in_units(capture.pose, per_metre))
        images += line(
            str(90 - number), *np.roll(quaternion(pose), 1), *pose[:3, 3], "3", f"IMG_{number + 7}.png"
        )
        images += "12.5 40.5 -1 " * number + "\n"
    save(root / "sparse/0/images.txt", images)
    fx, fy, cx, cy, width, height = named_lens(scene[0]).values()
    camera = line("3 PINHOLE", str(width), str(height), fx, fy, cx + 0.5, cy + 0.5)
    save(root / "sparse/0/cameras.txt", f"#   CAMERA_ID, MODEL, WIDTH, HEIGHT, PARAMS[]\n{camera}")
    return root


def polycam(root, scene):
    for capture in scene:
        name, (rgb, k) = 162_000_000_000 + round(capture.t * 1e6), doubled(capture)
        lens = named_lens(Capture(0, None, rgb, rgb[..., 0], k))
        for kind, drift_m in (("", capture.t / 10), ("corrected_", 0)):
            pose = Y_UP_FROM_Z_UP @ capture.pose @ OPENGL + np.eye(4, k=3) * drift_m
            cells = {f"t_{row}{column}": pose[row, column] for row in range(3) for column in range(4)}
            save(root / f"keyframes/{kind}cameras/{name}.json", json.dumps(lens | cells | {"blur_score": 99}))
            save(root / f"keyframes/{kind}images/{name}.jpg", rgb)
        save(root / f"keyframes/depth/{name}.png", capture.depth())
        save(root / f"keyframes/confidence/{name}.png", np.full(capture.depth_m.shape, 127, np.uint8))
    save(root / "thumbnail.jpg", scene[0].rgb)
    save(root / "polycam.mp4", b"")
    return root


def bop(root, scene):
    cameras = {}
    for number, capture in enumerate(scene):
        save(root / f"test/000048/rgb/{number:06d}.png", capture.rgb)
        save(root / f"test/000048/depth/{number:06d}.png", capture.depth(5000))
        save(root / f"test/000048/mask/{number:06d}_000000.png", capture.rgb[..., 0])
        pose = np.linalg.inv(in_units(capture.pose, 1000))
        placed = {"cam_R_w2c": pose[:3, :3].ravel().tolist(), "cam_t_w2c": pose[:3, 3].tolist()}
        cameras[number] = {"cam_K": capture.k.ravel().tolist(), "depth_scale": 0.2, **placed}
    save(root / "test/000048/scene_camera.json", json.dumps(cameras, indent=1))
    save(root / "camera.json", json.dumps(named_lens(scene[0]) | {"fx": 1000, "depth_scale": 1.0}))
    return root


def ros_yaml(capture, distortion=(0, 0, 0, 0, 0), model="plumb_bob", more=None):
    height, width = capture.depth_m.shape
    matrices = {
        "camera_matrix": capture.k,
        "distortion_coefficients": np.array([distortion]),
        "projection_matrix": np.pad(capture.k, ((0, 0), (0, 1))),
    }
    text = f"image_width: {width}\nimage_height: {height}\ncamera_name: left\ndistortion_model: {model}\n"
    for name, matrix in (matrices | (more or {})).items():
        text += (
            f"{name}:\n  rows: {len(matrix)}\n  cols: {matrix.shape[1]}\n  data: {matrix.ravel().tolist()}\n"
        )
    return text


def rtabmap(root, scene, camera_poses=True):
    """`rtabmap-export --images --poses`, and `--poses_camera`."""
    base_from_camera = ROS_BODY.T + np.eye(4, k=3) * 0.2
    poses = dict.fromkeys(("poses", "camera_poses")[: 1 + camera_poses], "#timestamp x y z qx qy qz qw id\n")
    for number, capture in enumerate(scene, start=1):
        stamp = f"{UNIX_TIME + capture.t + 0.25:f}"
        save(root / f"rtabmap_rgb/{stamp}.jpg", doubled(capture)[0])
        save(root / f"rtabmap_depth/{stamp}.png", capture.depth())
        calibration = ros_yaml(capture, (0.1, 0, 0, 0, 0), more={"local_transform": base_from_camera[:3]})
        save(root / f"rtabmap_calib/{stamp}.yaml", "%YAML:1.0\n---\n" + calibration)
        for name in poses:
            pose = capture.pose if name == "camera_poses" else capture.pose @ np.linalg.inv(base_from_camera)
            poses[name] += line(stamp, *pose[:3, 3], *quaternion(pose), str(3 * number))
    for name, text in poses.items():
        save(root / f"rtabmap_{name}.txt", text)
    return root


def rtabmap_robot_poses(root, scene):
    return rtabmap(root, scene, camera_poses=False)


def icl_nuim(root, scene):
    poses = ""
    for index, capture in enumerate(scene):
        number, pose = index * STEP + 1, left_handed(capture.pose)
        save(root / f"rgb/{number}.png", capture.rgb)
        save(root / f"depth/{number}.png", capture.depth(5000))
        poses += line(str(number), *pose[:3, 3], *quaternion(pose))
    save(root / "livingRoom2.gt.freiburg", poses)
    save(root / "K.txt", scene[0].k @ np.diag([1, -1, 1]))
    return root


def arkitscenes(root, scene):
    trajectory, frames = "", root / "41069021_frames"
    for capture in scene:
        t, pose, lens = 305.3772 + capture.t, np.linalg.inv(capture.pose), list(named_lens(capture).values())
        save(frames / f"lowres_wide/41069021_{t:.3f}.png", capture.rgb)
        save(frames / f"lowres_depth/41069021_{t:.3f}.png", capture.depth())
        save(frames / f"lowres_wide_intrinsics/41069021_{t + 0.001:.3f}.pincam", line(*lens[4:], *lens[:4]))
        trajectory += line(t, *Rotation.from_matrix(pose[:3, :3]).as_rotvec(), *pose[:3, 3])
    save(frames / "lowres_wide.traj", trajectory)
    save(root / "41069021_3dod_annotation.json", "{}")
    return root
