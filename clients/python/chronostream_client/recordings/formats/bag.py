"""A bag of a ROS system's topics, or one that the RealSense SDK recorded."""

import re
from collections.abc import Iterator
from copy import deepcopy

from chronostream_client.errors import RecordingError
from chronostream_client.frames import Loader
from chronostream_client.poses import inverse
from chronostream_client.recordings.bags import BAG_FILE, Bag
from chronostream_client.recordings.calibration import Lens, told_lens
from chronostream_client.recordings.files import Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.recording import Z_UP, Recording
from chronostream_client.ros.assembler import FrameAssembler
from chronostream_client.ros.images import Message, depth_of, stamp_s
from chronostream_client.ros.topics import ODOMETRY, TRANSFORMS, CameraTopics, choose_topics
from chronostream_client.ros.transforms import TransformTree, frame_name, pose_of

_SURVEY_S = 20.0
_POSE_TYPES = r"/(Pose(WithCovariance)?Stamped|TransformStamped|Odometry|Path)$"
_REALSENSE_IMAGE = re.compile(r"/device_\d+/sensor_\d+/(Depth|Color)_\d+/image/data")
_REALSENSE_PAIRED_WITHIN_S = 0.12
"""Its two sensors start apart and run free, at rates down to 6 Hz."""


def recognises(files: Files) -> bool:
    return files.first(BAG_FILE) is not None and files.first(r".*depth.*\.png") is None


def read(files: Files, options: Options) -> Recording:
    bag = Bag.of(files)
    from_realsense = any(map(_REALSENSE_IMAGE.fullmatch, bag.types))
    return (
        _read_realsense(bag, options)
        if from_realsense
        else _read_ros(bag, told_lens(files, options), options)
    )


def _read_ros(bag: Bag, told: Lens | None, options: Options) -> Recording:
    topics = choose_topics(bag.types, options.color_topic, options.depth_topic)
    lead = topics.depth or topics.color or ""
    links = [topic for topic, kind in bag.types.items() if kind in TRANSFORMS]
    surveyed, picture = _survey(bag, topics, links, options)
    camera = frame_name(picture.header.frame_id)
    if surveyed.tree.likely_world(camera) in (None, "base_link", "base_footprint"):
        links += [topic for topic, kind in bag.types.items() if kind == ODOMETRY][:1]
        surveyed, picture = _survey(bag, topics, links, options)
    surveyed.world = None if options.poses else _world(surveyed.tree, camera, options)
    _calibrate(surveyed, picture, told)

    def loaders() -> Iterator[Loader]:
        assembler = deepcopy(surveyed)
        for topic, recorded_s, message in bag.messages({*_camera_topics(topics, told), *links}):
            _feed(assembler, bag, topic, recorded_s, message)
            yield from assembler.ready()
        yield from assembler.ready(finished=True)

    posed = surveyed.world is not None
    upright = posed and not re.search("optical|camera", surveyed.world or "")
    recording = Recording("ros", loaders, bag.counts[lead], posed, Z_UP if upright else None)
    _note_topics(recording, topics)
    if posed:
        recording.found.append(f"poses from {' and '.join(links)}")
    else:
        recording.unread_poses = next(
            (topic for topic, kind in bag.types.items() if re.search(_POSE_TYPES, kind)), None
        )
    if posed and not options.world_frame:
        recording.assumed["--world-frame"] = f"the world is the tf frame {surveyed.world}"
    if topics.depth and not options.depth_scale_m and depth_of(picture).dtype.kind == "u":
        recording.assumed["--depth-scale"] = "depth is in millimetres"
    return recording


def _survey(
    bag: Bag, topics: CameraTopics, links: list[str], options: Options
) -> tuple[FrameAssembler, Message]:
    """The calibration, the shape of the tf tree and the first picture, from the bag's first seconds."""
    lead = topics.depth or topics.color or ""
    assembler = FrameAssembler(topics, TransformTree(), None, depth_scale_m=options.depth_scale_m)
    _, started_s, picture = next(bag.messages([lead]))
    for topic, recorded_s, message in bag.messages(
        [*filter(None, (topics.color_info, topics.depth_info)), *links]
    ):
        if recorded_s > started_s + _SURVEY_S:
            break
        _feed(assembler, bag, topic, recorded_s, message)
    return assembler, picture


def _feed(assembler: FrameAssembler, bag: Bag, topic: str, recorded_s: float, message: Message) -> None:
    if bag.types[topic] in TRANSFORMS:
        assembler.tree.add_tf(message, static=topic.endswith("_static"))
    elif bag.types[topic] == ODOMETRY:
        assembler.tree.add_odometry(message)
    else:
        assembler.add(topic, message, t=stamp_s(message) or recorded_s)


def _world(tree: TransformTree, camera: str, options: Options) -> str | None:
    world = frame_name(options.world_frame) if options.world_frame else tree.likely_world(camera)
    if world and tree.lineage(world)[-1] != tree.lineage(camera)[-1]:
        frames = ", ".join(tree.lineage(camera))
        raise RecordingError(
            f"tf does not join {camera} to --world-frame {world}. It leads through: {frames}"
        )
    return world


def _calibrate(assembler: FrameAssembler, picture: Message, told: Lens | None) -> None:
    if assembler.topics.depth and told:
        assembler.depth_lens = told.fitted(depth_of(picture))
    if assembler.topics.depth and assembler.depth_lens is None:
        raise RecordingError(
            f"{assembler.topics.depth} has no calibrated CameraInfo beside it. Give --intrinsics fx,fy,cx,cy"
        )


def _camera_topics(topics: CameraTopics, told: Lens | None) -> list[str]:
    depth_info = None if told else topics.depth_info
    return [topic for topic in (topics.color, topics.depth, topics.color_info, depth_info) if topic]


def _note_topics(recording: Recording, topics: CameraTopics) -> None:
    for what, topic in (("colour", topics.color), ("depth", topics.depth), ("intrinsics", topics.depth_info)):
        if topic:
            recording.found.append(f"{what} from {topic}")


def _read_realsense(bag: Bag, options: Options) -> Recording:
    """The SDK has no tf: each stream has a topic with its place, as stream-from-reference."""
    streams = {match[1]: match[0] for match in map(_REALSENSE_IMAGE.fullmatch, sorted(bag.types)) if match}
    color, depth = streams.get("Color"), streams.get("Depth")
    infos = (image and image.replace("image/data", "info/camera_info") for image in (color, depth))
    topics = CameraTopics(color, depth, *infos)
    tree, scale_m = TransformTree(), options.depth_scale_m
    settings = [topic for topic in bag.types if re.search(r"/tf/\d+$|/option/Depth.Units/value$", topic)]
    for _, (topic, _, message) in zip(settings, bag.messages(settings), strict=False):
        stream, _, reference = topic.partition("/tf/")
        if reference:
            tree.add(
                reference, f"{stream}/image/data", inverse(pose_of(message.translation, message.rotation))
            )
        else:
            scale_m = scale_m or float(f"{message.data:.6g}")

    def loaders() -> Iterator[Loader]:
        assembler = FrameAssembler(
            topics, tree, None, depth_scale_m=scale_m, paired_within_s=_REALSENSE_PAIRED_WITHIN_S
        )
        # The sensors' own stamps may be on different clocks, so the time of recording serves.
        for topic, recorded_s, message in bag.messages(_camera_topics(topics, None)):
            assembler.add(topic, message, t=recorded_s, frame=topic)
            yield from assembler.ready()
        yield from assembler.ready(finished=True)

    recording = Recording("realsense", loaders, bag.counts[depth or color or ""], posed=False)
    _note_topics(recording, topics)
    if depth and not scale_m:
        recording.assumed["--depth-scale"] = "depth is in millimetres"
    return recording
