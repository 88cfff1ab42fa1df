"""ROS 1 bags, ROS 2 bags and MCAP files behind one face. Only ROS's standard messages are decoded."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from chronostream_client.errors import RecordingError
from chronostream_client.recordings.extras import require
from chronostream_client.recordings.files import File, Files
from chronostream_client.ros.images import Message

BAG_FILE = r".*\.(bag|mcap|db3)(\.zstd)?"

_Raw = tuple[str, int, bytes]
"""A topic, the time of recording in nanoseconds, and the message."""


@dataclass
class Bag:
    types: dict[str, str] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    _ros1_topics: set[str] = field(default_factory=set)
    _parts: list[tuple[File, Callable[[Collection[str]], Iterator[_Raw]]]] = field(default_factory=list)

    @classmethod
    def of(cls, files: Files) -> "Bag":
        """The files of a split bag are read one after another."""
        bag, parts = cls(), _parts(files)
        # Only its metadata says that a ROS 2 bag is compressed, and then its folder is read as one.
        metadata = _metadata_if_compressed(files, parts[0])
        for file in parts[:1] if metadata else parts:
            with _translated(file):
                path = files.folder_on_disk(metadata, *parts) if metadata else files.on_disk(file)
                read = bag._open_mcap if file.suffix == ".mcap" and not metadata else bag._open_rosbag
                bag._parts.append((file, read(files, path)))
        return bag

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, float, Message]]:
        """With the time at which each was recorded."""
        for file, read in self._parts:
            with _translated(file):
                for topic, recorded_ns, data in read(topics):
                    yield topic, recorded_ns * 1e-9, self._decode(topic, data)

    def _decode(self, topic: str, data: bytes) -> Message:
        if topic not in self._ros1_topics:
            return _types("ROS2_HUMBLE").deserialize_cdr(data, self.types[topic])
        try:
            return _types("ROS1_NOETIC").deserialize_ros1(data, self.types[topic])
        except (AssertionError, require("rosbags.serde", "ros").SerdeError):
            # Newer RealSense SDKs append the depth unit to every Image, and do not declare it.
            return _types("ROS1_NOETIC").deserialize_ros1(data[:-4], self.types[topic])

    def _note(self, topic: str, kind: str, count: int, *, ros1: bool) -> None:
        if count:
            self.types[topic] = kind if "/msg/" in kind else kind.replace("/", "/msg/")
            self.counts[topic] = self.counts.get(topic, 0) + count
        if ros1:
            self._ros1_topics.add(topic)

    def _open_rosbag(self, files: Files, path: Path) -> Callable[[Collection[str]], Iterator[_Raw]]:
        ros1 = path.suffix.lower() == ".bag" and path.is_file()
        library = require("rosbags.rosbag1" if ros1 else "rosbags.rosbag2", "ros")
        reader = files.resources.enter_context(library.Reader(path))
        for connection in reader.connections:
            self._note(connection.topic, connection.msgtype, connection.msgcount, ros1=ros1)

        def read(topics: Collection[str]) -> Iterator[_Raw]:
            if wanted := [connection for connection in reader.connections if connection.topic in topics]:
                yield from ((connection.topic, ns, data) for connection, ns, data in reader.messages(wanted))

        return read

    def _open_mcap(self, files: Files, path: Path) -> Callable[[Collection[str]], Iterator[_Raw]]:
        reader = require("mcap.reader", "ros").make_reader(files.resources.enter_context(path.open("rb")))
        summary = reader.get_summary()
        if summary is None:
            raise RecordingError(f"{path} has no index. `mcap recover` writes one")
        counts = summary.statistics.channel_message_counts if summary.statistics else {}
        for channel in summary.channels.values():
            if channel.message_encoding in ("cdr", "ros1"):
                kind, count = (
                    summary.schemas[channel.schema_id].name,
                    counts.get(channel.id, 0 if counts else 1),
                )
                self._note(channel.topic, kind, count, ros1=channel.message_encoding == "ros1")
        return lambda topics: (
            (channel.topic, message.log_time, message.data)
            for _, channel, message in reader.iter_messages(topics)
        )


def _parts(files: Files) -> list[File]:
    series: dict[str, list[tuple[int, File]]] = {}
    for match, file in files.matching(BAG_FILE):
        stem, number = re.split(r"(?:_(\d+))?\.(?:bag|mcap|db3)", match[0], maxsplit=1)[:2]
        series.setdefault(stem, []).append((int(number or 0), file))
    if len(series) != 1:
        raise RecordingError(f"{files.path} holds {len(series)} bags ({', '.join(series)}). Name one file")
    return [file for _, file in sorted(series.popitem()[1], key=lambda part: part[0])]


def _metadata_if_compressed(files: Files, part: File) -> File | None:
    if part.path:  # It may have been named alone, without its folder.
        beside = part.path.with_name("metadata.yaml")
        metadata = File.at(beside) if beside.is_file() else None
    else:
        metadata = files.first(r"(.*/)?metadata\.yaml")
    is_compressed = metadata and re.search(r"compression_format:\s*['\"]?\w", metadata.text())
    return metadata if is_compressed and part.suffix != ".bag" else None


@cache
def _types(distribution: str) -> Any:
    typesys = require("rosbags.typesys", "ros")
    store = typesys.get_typestore(typesys.Stores[distribution])
    for name in {"tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"} - store.types.keys():
        store.register(typesys.get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store


@contextmanager
def _translated(file: File) -> Iterator[None]:
    """The bag libraries raise errors of many unrelated kinds for a damaged file."""
    try:
        yield
    except RecordingError:
        raise
    except Exception as error:
        raise RecordingError(
            f"{file.name} cannot be read as a bag ({str(error) or type(error).__name__}). "
            "If its recorder was interrupted, try `rosbag reindex`, `ros2 bag reindex` or `mcap recover`"
        ) from error
