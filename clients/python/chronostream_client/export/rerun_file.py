"""A Rerun recording: the camera and what it saw, and the memory's boxes and events, on one timeline."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from typing_extensions import Self

from chronostream_client import pictures
from chronostream_client.frames import Frame
from chronostream_client.poses import Vec3
from chronostream_client.recordings.extras import require
from chronostream_client.recordings.views import PosedDepth
from chronostream_client.session import Session
from chronostream_client.wire.graph import Graph

_MAX_MOMENTS = 500
_UNSEEN_RGB = (150, 150, 150)


class RerunFile:
    def __init__(self, path: Path, up: Vec3) -> None:
        self._rerun = require("rerun", "rerun")
        self._stream = self._rerun.RecordingStream("chronostream")
        self._stream.save(path)
        axis = int(np.argmax(np.abs(up)))
        world = f"RIGHT_HAND_{'XYZ'[axis]}_{'UP' if up[axis] > 0 else 'DOWN'}"
        self._stream.log("world", getattr(self._rerun.ViewCoordinates, world), static=True)

    def add_frames(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            self._stream.set_time("capture", duration=frame.t)
            if view := PosedDepth.of(frame):
                self._add_view(view, f"world/{self._rerun.escape_entity_path_part(frame.camera)}")
            if frame.color is not None:
                data = frame.color if isinstance(frame.color, bytes) else pictures.jpeg(frame.color)
                media_type = "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"
                self._stream.log(
                    ["color", frame.camera], self._rerun.EncodedImage(contents=data, media_type=media_type)
                )

    def add_memory(self, session: Session, at: float | str | None = None) -> None:
        """The boxes as they were believed to be at each event, or at 500 of them evenly spread."""
        last, events = session.graph(at=at), session.events(at=at)
        for event in events:
            self._stream.set_time("capture", duration=event.t)
            self._stream.log("events", self._rerun.TextLog(event.text))
        moments = sorted({event.t for event in events})
        for t in moments[:: len(moments) // _MAX_MOMENTS + 1]:
            self._add_graph(t, session.graph(at=t))
        self._add_graph(last.as_of or 0.0, last)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.flush()
        self._stream.disconnect()

    def _add_view(self, view: PosedDepth, entity: str) -> None:
        k, rerun = view.intrinsics, self._rerun
        self._stream.log(entity, rerun.Transform3D(translation=view.pose[:3, 3], mat3x3=view.pose[:3, :3]))
        depth_mm = np.clip(np.rint(view.depth_m * 1000), 0, 65535).astype(np.uint16)
        pinhole = rerun.Pinhole(image_from_camera=k.matrix, width=k.width, height=k.height)
        self._stream.log(entity + "/depth", pinhole, rerun.DepthImage(depth_mm, meter=1000))

    def _add_graph(self, t: float, graph: Graph) -> None:
        things = [thing for thing in graph.objects if thing.state != "missing"]
        self._stream.set_time("capture", duration=t)
        if not things:
            self._stream.log("world/objects", self._rerun.Clear(recursive=False))
            return
        boxes = self._rerun.Boxes3D(
            centers=[thing.box.center for thing in things],
            sizes=[thing.box.size for thing in things],
            quaternions=[thing.box.quaternion_xyzw for thing in things],
            labels=[thing.name for thing in things],
            colors=[thing.rgb or _UNSEEN_RGB for thing in things],
        )
        self._stream.log("world/objects", boxes)
