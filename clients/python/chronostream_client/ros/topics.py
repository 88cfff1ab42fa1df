"""Which of a system's topics are a camera's colour, depth and calibration."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from chronostream_client.errors import RecordingError

IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
TRANSFORMS = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
ODOMETRY = "nav_msgs/msg/Odometry"

_TRANSPORT = re.compile(r"/(compressed|compressedDepth|zstd|theora|ffmpeg|h26[45])$")
_COLOR_TRANSPORTS = ("", "/compressed")
_DEPTH_TRANSPORTS = ("", "/compressedDepth", "/compressed")
"""Those that can be read, best first. image_transport offers each one for every image, fit or not."""
_NOT_A_VIEW = re.compile(
    r"infra|(?<![a-z])ir(?![a-z])|conf|dispar|mask|segm|semantic|debug|colou?rized|to_depth|passthrough"
)
_SECOND_CHOICE = re.compile(r"right|mono|gray|preview|stereo.*colou?r|unaligned|/depth_to_color/")
"""A ZED's stereo picture is two side by side, and an Orbbec's `depth_to_color` is an overlay to look at."""
_REGISTERED = re.compile(r"(?<!un)aligned|registered|depth_to_")
_SENSOR = re.compile(
    r"/(\w*depth(?!_?cam)\w*|(stereo|left|right)(_raw)?|color\w*|rgb\w*|image\w*)(/.*)?$", re.IGNORECASE
)


@dataclass(frozen=True)
class CameraTopics:
    color: str | None
    depth: str | None
    color_info: str | None
    depth_info: str | None


def choose_topics(
    types: Mapping[str, str], color: str | None = None, depth: str | None = None
) -> CameraTopics:
    """`types` is by topic. A topic that the user named stands, and tells which camera is meant."""
    images = sorted(topic for topic, kind in types.items() if kind in IMAGES)
    color, depth = _existing(color, images, "--color-topic"), _existing(depth, images, "--depth-topic")
    views = {_stream(topic) for topic in images if not _NOT_A_VIEW.search(topic.lower())}
    depths = {view for view in views if _is_depth(view)}
    # A bag may hold nothing else of a stream whose name does not tell.
    depths = depths or {view for view in views if not _carriers([view], _COLOR_TRANSPORTS, images)}
    depth = depth or _likeliest(_carriers(depths, _DEPTH_TRANSPORTS, images), color, "--depth-topic")
    colors = views - depths - {_stream(depth or "")}
    color = color or _likeliest(_carriers(colors, _COLOR_TRANSPORTS, images), depth, "--color-topic")
    if not color and not depth:
        raise RecordingError(f"there is no image topic among: {', '.join(sorted(types)) or 'no topics'}")
    infos = [topic for topic, kind in types.items() if kind == CAMERA_INFO]
    color_info, depth_info = _info_of(color, infos), _info_of(depth, infos)
    if depth and not depth_info and (_REGISTERED.search(depth) or len(infos) == 1):
        depth_info = color_info or next(iter(infos), None)
    return CameraTopics(color, depth, color_info, depth_info)


def is_rectified(topic: str | None) -> bool:
    return bool(topic and re.search(r"(?<![a-z])rect", topic))


def _stream(topic: str) -> str:
    return _TRANSPORT.sub("", topic)


def _carriers(streams: Iterable[str], transports: Sequence[str], images: list[str]) -> list[str]:
    """The best topic of each stream that has one."""
    offers = ([stream + each for each in transports if stream + each in images] for stream in sorted(streams))
    return [topics[0] for topics in offers if topics]


def _is_depth(topic: str) -> bool:
    """The last word that tells is the one that counts. A camera's own name tells nothing."""
    plain = re.sub(r"depth_to_\w+|stereo(?=/image)", "depth", re.sub(r"depth_?cam", "", topic.lower()))
    return re.findall(r"depth|colou?r|rgb", plain)[-1:] == ["depth"]


def _existing(topic: str | None, images: list[str], flag: str) -> str | None:
    found = next((image for image in images if topic and image.strip("/") == topic.strip("/")), None)
    if topic and not found:
        raise RecordingError(
            f"{flag} {topic} is not an image topic. These are: {', '.join(images) or 'none'}"
        )
    return found


def _likeliest(topics: list[str], partner: str | None, flag: str) -> str | None:
    if partner:
        nearest = max((_kinship(topic, partner) for topic in topics), default=0)
        topics = [topic for topic in topics if _kinship(topic, partner) == nearest]
    if len({_SENSOR.sub("", topic) for topic in topics}) > 1:
        raise RecordingError(f"there are several cameras: {', '.join(topics)}. Choose one with {flag}")

    def preference(topic: str) -> tuple[bool, ...]:
        plain, registered = not _SECOND_CHOICE.search(topic), bool(_REGISTERED.search(topic))
        # An OAK's left camera is grey.
        in_color = bool(re.search(r"colou?r|rgb", topic))
        return plain, registered, in_color, is_rectified(topic), topic == _stream(topic)

    return max(topics, key=preference, default=None)


def _kinship(first: str, second: str) -> int:
    return _shared_start(first.split("/"), second.split("/"))


def _shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    return len(list(takewhile(bool, map(str.__eq__, first, second))))


def _info_of(image: str | None, infos: list[str]) -> str | None:
    """By custom it lies beside the image, as /camera/color/camera_info does."""
    if image is None:
        return None
    beside = [info for info in infos if f"{image}/".startswith(info.rpartition("/")[0] + "/")]
    return max(beside, key=lambda info: (info.count("/"), _shared_start(info, image)), default=None)
