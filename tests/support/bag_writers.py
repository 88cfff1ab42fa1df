"""ROS messages and bags of a scene, as drivers and recorders write them."""

import dataclasses
import struct
from functools import cache

import cv2
import numpy as np

from tests.support.recording_writers import UNIX_TIME, quaternion

BODY_FROM_OPTICAL = np.array([[0, 0, 1, 0.1], [-1, 0, 0, 0], [0, -1, 0, 0.3], [0, 0, 0, 1.0]])
MAP_FROM_ODOM = np.array([[0, -1, 0, 2], [1, 0, 0, -1], [0, 0, 1, 0], [0, 0, 0, 1.0]])
OPTICAL = "camera_color_optical_frame"
_DTYPES = {"float64": np.float64, "float32": np.float32, "uint8": np.uint8, "int32": np.int32}


@cache
def types(ros1=False):
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    if "tf2_msgs/msg/TFMessage" not in store.types:
        store.register(
            get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
        )
    return store


def message(kind, fields=None, ros1=False):
    """A message of ROS's own definition, from nested fields. The rest are 0, and a wrong name raises."""
    fields = {name.lower(): value for name, value in (fields or {}).items()}
    definition = types(ros1).fielddefs[kind][1]
    made = {name: _field(form, fields.pop(name.lower(), None), ros1) for name, form in definition}
    assert not fields, f"{kind} has no {list(fields)}"
    return types(ros1).types[kind](**made)


def _field(form, value, ros1):
    node, detail = form
    if node.name == "NAME":
        return value if dataclasses.is_dataclass(value) else message(detail, value, ros1)
    if node.name == "BASE":
        default = "" if detail[0] == "string" else 0.0 if "float" in detail[0] else 0
        assert value is None or isinstance(value, type(default)), f"{value!r} is no {detail[0]}"
        return default if value is None else value
    element, length = detail
    if element[0].name == "NAME":
        return [_field(element, item, ros1) for item in value or []]
    dtype = _DTYPES[element[1][0]]
    if isinstance(value, bytes):
        return np.frombuffer(value, dtype)
    return np.zeros(length, dtype) if value is None else np.array(value, dtype).ravel()


def header(t, frame=OPTICAL):
    return {"stamp": {"sec": int(t), "nanosec": round(t % 1 * 1e9)}, "frame_id": frame}


def transform(pose):
    position, rotation = pose[:3, 3].tolist(), quaternion(pose)
    return {
        "translation": dict(zip("xyz", position, strict=True)),
        "rotation": dict(zip("xyzw", rotation, strict=True)),
    }


def tf(t, *links):
    listed = [
        {"header": header(t, parent), "child_frame_id": child, "transform": transform(pose)}
        for parent, child, pose in links
    ]
    return "tf2_msgs/msg/TFMessage", {"transforms": listed}


def image(t, pixels, encoding, padding=0):
    rows = np.pad(
        np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding))
    )
    size = {"height": pixels.shape[0], "width": pixels.shape[1], "step": rows.shape[1]}
    order = {"encoding": encoding, "is_bigendian": int(pixels.dtype.byteorder == ">")}
    return "sensor_msgs/msg/Image", {"header": header(t), **size, **order, "data": rows.tobytes()}


def compressed(t, format, data):
    return "sensor_msgs/msg/CompressedImage", {"header": header(t), "format": format, "data": data}


def compressed_depth(t, depth, codec):
    """As compressed_depth_image_transport does: metres become inverse depth, out to 10 m."""
    scale, offset, encoding = 0.0, 0.0, "16UC1"
    if depth.dtype.kind == "f":
        scale, encoding = 100.0 * 101.0, "32FC1"
        offset = 1 - scale / 10
        depth = np.where((depth > 0) & (depth < 10), scale / np.maximum(depth, 0.2) + offset, 0).astype(
            np.uint16
        )
    if codec == "rvl":
        payload = struct.pack("<II", *depth.shape[::-1]) + rvl(depth)
    else:
        payload = cv2.imencode(".png", depth)[1].tobytes()
    return compressed(
        t, f"{encoding}; compressedDepth {codec}".strip(), struct.pack("<iff", 0, scale, offset) + payload
    )


def rvl(depth):
    from itertools import groupby

    numbers, previous = [], 0
    runs = [list(run) for _, run in groupby(depth.ravel().tolist(), key=bool)]
    runs = [[], *runs] if runs[0][0] else runs
    for zeros, readings in zip(runs[::2], [*runs[1::2], []], strict=False):
        numbers += [len(zeros), len(readings)]
        for reading in readings:
            step, previous = reading - previous, reading
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
    digits = []
    for number in numbers:
        octal = f"{number:o}"[::-1]
        digits += [f"{int(digit) + 8:x}" for digit in octal[:-1]] + [octal[-1]]
    text = "".join(digits) + "0" * (-len(digits) % 8)
    return np.frombuffer(bytes.fromhex(text), ">u4").astype("<u4").tobytes()


def camera_info(t, capture, distortion=(0, 0, 0, 0, 0), model="plumb_bob"):
    height, width = capture.depth_m.shape
    lens = {
        "k": capture.k,
        "p": np.pad(capture.k, ((0, 0), (0, 1))),
        "d": distortion,
        "distortion_model": model,
    }
    return "sensor_msgs/msg/CameraInfo", {"header": header(t), "height": height, "width": width, **lens}


def robot_messages(scene, pictures):
    """A mobile robot: map, odom, base_link, camera. Its tf comes a little after the pictures."""
    yield "/tf_static", UNIX_TIME, tf(0, ("base_link", OPTICAL, BODY_FROM_OPTICAL))
    for capture in scene:
        t = UNIX_TIME + capture.t
        for topic, picture in pictures(t, capture).items():
            yield topic, t + 0.03, picture
        odom_from_base = np.linalg.inv(MAP_FROM_ODOM) @ capture.pose @ np.linalg.inv(BODY_FROM_OPTICAL)
        yield "/tf", t + 0.1, tf(t, ("odom", "base_link", odom_from_base))
        yield "/tf", t + 0.2, tf(t, ("/map", "odom", MAP_FROM_ODOM))


def raw_pictures(t, capture):
    return {
        "/camera/color/image_raw": image(t, capture.rgb[..., ::-1], "bgr8", padding=4),
        "/camera/color/camera_info": camera_info(t, capture),
        "/camera/infra1/image_rect_raw": image(t, capture.rgb[:8, :8, 0], "mono8"),
        "/camera/aligned_depth_to_color/image_raw": image(t, capture.depth(), "16UC1"),
        "/camera/aligned_depth_to_color/camera_info": camera_info(t, capture),
    }


def compressed_pictures(t, capture):
    jpeg = cv2.imencode(".jpg", capture.rgb[..., ::-1])[1].tobytes()
    return {
        "/head/rgb/image_color/compressed": compressed(t, "rgb8; jpeg compressed bgr8", jpeg),
        "/head/rgb/camera_info": camera_info(t, capture),
        "/head/depth_registered/image/compressedDepth": compressed_depth(t, capture.depth_m, "png"),
    }


def write_bag(path, messages, plugin="SQLITE3", compression=None):
    from rosbags import rosbag1, rosbag2

    ros1 = path.suffix == ".bag"
    store = types(ros1)
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = (
        rosbag1.Writer(path)
        if ros1
        else rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[plugin])
    )
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, t, (kind, fields) in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = (store.serialize_ros1 if ros1 else store.serialize_cdr)(message(kind, fields, ros1), kind)
            writer.write(connections[topic], round(t * 1e9), data)
    return path


def ros1_bag(root, scene):
    return write_bag(root / "robot.bag", robot_messages(scene, raw_pictures))


def ros2_bag(root, scene):
    return write_bag(root, robot_messages(scene, compressed_pictures))


def mcap(root, scene):
    return next(write_bag(root, robot_messages(scene, raw_pictures), "MCAP").glob("*.mcap"))


def realsense_bag(root, scene):
    """A D405, whose depth is in tenths of a millimetre. The SDK records no poses."""

    def messages():
        yield "/device_0/sensor_0/option/Depth Units/value", 0, ("std_msgs/msg/Float32", {"data": 0.0001})
        for stream in ("sensor_0/Depth_0", "sensor_1/Color_0"):
            yield f"/device_0/{stream}/info/camera_info", 0, camera_info(0, scene[0], model="Brown Conrady")
            yield f"/device_0/{stream}/tf/0", 0, ("geometry_msgs/msg/Transform", transform(np.eye(4)))
        for capture in scene:
            depth = np.where(capture.depth_m < 6.5, capture.depth(10_000), 0)
            yield "/device_0/sensor_0/Depth_0/image/data", capture.t, image(360 + capture.t, depth, "mono16")
            yield (
                "/device_0/sensor_1/Color_0/image/data",
                capture.t,
                image(77 + capture.t, capture.rgb, "rgb8"),
            )

    return write_bag(root / "d405.bag", messages())
