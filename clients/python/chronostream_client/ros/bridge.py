"""All of the ROS 2 node that needs no ROS: messages in, a live session, markers and events out."""

import math
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from typing import Any

from chronostream_client.cuboids import Cuboid, cuboids
from chronostream_client.errors import InputError, Skip
from chronostream_client.ros.assembler import FrameAssembler
from chronostream_client.ros.collision import collision_object
from chronostream_client.ros.images import Message, stamp_s
from chronostream_client.ros.markers import marker_array
from chronostream_client.ros.topics import CameraTopics
from chronostream_client.ros.transforms import TransformTree, frame_name
from chronostream_client.session import Session

_TF_SETTLES_S = 2.0


@dataclass(frozen=True)
class Parameters:
    """The node's ROS parameters. Empty or 0 leaves a thing to be found."""

    url: str = ""
    session: str = ""
    profile: str = "room"
    perception: str = "auto"
    vocabulary: str = ""
    """Phrases, with commas between them."""
    camera: str = "main"
    color_topic: str = ""
    depth_topic: str = ""
    world_frame: str = ""
    depth_scale_m: float = 0.0
    max_fps: float = 10.0
    obstacle_voxel_m: float = 0.0
    obstacle_region: str = ""
    """Two corners, as x0,y0,z0,x1,y1,z1."""
    obstacles_without: str = ""
    """Ids of objects, with commas between them. It may be changed while the node runs."""


class Bridge:
    def __init__(self, parameters: Parameters, warn: Callable[[str], Any]) -> None:
        self._region = _region(parameters.obstacle_region)
        self.session = _open_session(parameters)
        self.tree = TransformTree()
        self._parameters, self._warn = parameters, warn
        self._assembler: FrameAssembler | None = None
        self._first_t: float | None = None
        self._taken_t = -math.inf
        self._last_event = 0
        self._heard: set[str] = set()
        self._told: tuple[list[Cuboid], int] | None = None

    def listen_to(self, topics: CameraTopics) -> None:
        parameters = self._parameters
        world, scale_m = frame_name(parameters.world_frame) or None, parameters.depth_scale_m or None
        self._assembler = FrameAssembler(
            topics, self.tree, world, depth_scale_m=scale_m, camera=parameters.camera
        )

    def receive(self, topic: str, message: Message) -> None:
        """A picture or a CameraInfo. It never waits for the server."""
        self._heard.add(topic)
        assembler = self._assembler
        leads = assembler and topic == (assembler.topics.depth or assembler.topics.color)
        if assembler is None or (leads and not (self._has_world(assembler, message) and self._due(message))):
            return
        assembler.add(topic, message)
        for load in assembler.ready():
            try:
                self.session.send(load())
            except (Skip, InputError) as problem:
                self._warn(f"skipped a frame: {problem}")

    def silent_topics(self) -> list[str]:
        """Those with no message since this was last asked. A CameraInfo need come only once."""
        topics = self._assembler.topics if self._assembler else CameraTopics(None, None, None, None)
        silent = {topic for topic in astuple(topics) if topic} - self._heard
        self._heard -= {topics.color, topics.depth}
        return sorted(silent)

    def markers(self) -> dict[str, Any] | None:
        """This and the next two wait for the server, so call them from another thread than `receive`."""
        return marker_array(self.session.graph(wait_s=0), self._world) if self._world else None

    def new_obstacles(self, listeners: int, without: str) -> dict[str, Any] | None:
        """None unless they or their listeners have changed, since MoveIt builds its scene anew for each."""
        if not self._world or not listeners:
            self._told = None
            return None
        voxel_m = self._parameters.obstacle_voxel_m or None
        found = self.session.obstacles(
            voxel_m=voxel_m, region=self._region, without=_listed(without), wait_s=0
        )
        before, self._told = self._told, (cuboids(found), listeners)
        return None if self._told == before else collision_object(self._told[0], self._world)

    def new_events(self) -> Iterator[str]:
        for event in self.session.events(after=self._last_event, wait_s=0):
            self._last_event = event.id
            yield event.model_dump_json()

    @property
    def _world(self) -> str | None:
        return self._assembler.world if self._assembler else None

    def _has_world(self, assembler: FrameAssembler, picture: Message) -> bool:
        """The tree's links arrive one by one, so its root is not chosen at once."""
        self._first_t = stamp_s(picture) if self._first_t is None else self._first_t
        if assembler.world is None and abs(stamp_s(picture) - self._first_t) >= _TF_SETTLES_S:
            assembler.world = self.tree.likely_world(picture.header.frame_id)
            if assembler.world is None:
                self._warn(
                    f"tf does not place {picture.header.frame_id} in a world. Publish its pose, if only a "
                    "static one, or set world_frame to a frame that stands still with z up"
                )
        return assembler.world is not None

    def _due(self, picture: Message) -> bool:
        due = abs(stamp_s(picture) - self._taken_t) * (self._parameters.max_fps or math.inf) >= 0.95
        if due:
            self._taken_t = stamp_s(picture)
        return due


def _open_session(parameters: Parameters) -> Session:
    if parameters.session:
        return Session(parameters.session, parameters.url, live=True)
    settings: dict[str, Any] = {"profile": parameters.profile, "perception": parameters.perception}
    return Session.create(parameters.url, live=True, vocabulary=_listed(parameters.vocabulary), **settings)


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _region(text: str) -> dict[str, list[float]] | None:
    """ROS reads `[0.2, -0.5, …]` as an array, which is here with its brackets."""
    if not text:
        return None
    try:
        x0, y0, z0, x1, y1, z1 = map(float, _listed(text.strip("[]")))
    except ValueError:
        raise InputError(f"obstacle_region is {text!r}: give two corners, as x0,y0,z0,x1,y1,z1") from None
    return {"min": [x0, y0, z0], "max": [x1, y1, z1]}
