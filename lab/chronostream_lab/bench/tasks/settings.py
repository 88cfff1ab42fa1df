"""The conditions under which the tasks are run."""

import dataclasses
from dataclasses import dataclass
from typing import Literal

import numpy as np

from chronostream_client.frames import Box3D, Detection, Frame
from chronostream_client.wire.sessions import Perception
from chronostream_lab.sim import PERFECT, REALISTIC
from chronostream_lab.sim.faults import Faults
from chronostream_lab.sim.sensor import Shot
from chronostream_lab.sim.streaming import client_frame
from chronostream_memory.geometry.colors import color_name
from chronostream_memory.geometry.poses import transform

SIDE_SHARE = 0.75
"""A cube at any yaw is about this much of its rectangle in the picture."""


@dataclass(frozen=True)
class Setting:
    faults: Faults
    seeing: Literal["masks", "pixels", "rectangles"]
    target_percent: float | None = None
    slip_rate: float = 0.0
    shove: bool = False
    goal_depth: bool = True
    history: bool = True
    perception: Perception = "geometric"
    """Where it sees pixels."""

    def frame(self, shot: Shot) -> Frame:
        if self.seeing == "rectangles":
            return dataclasses.replace(client_frame(shot), detections=_boxes_from_rectangles(shot))
        return client_frame(shot, detections=self.seeing == "masks")

    def goal_image(self, shot: Shot) -> Frame:
        return self.frame(shot) if self.goal_depth else Frame(0.0, color=shot.rgb)


SETTINGS = {
    "true_masks": Setting(PERFECT, "masks", 99),
    "pixels": Setting(REALISTIC, "pixels", 95),
    "named": Setting(REALISTIC, "pixels", 95, perception="auto"),
    "disturbed": Setting(REALISTIC, "pixels", 90, slip_rate=0.2, shove=True),
    "color_goal": Setting(REALISTIC, "pixels", goal_depth=False),
    "no_history": Setting(PERFECT, "masks", history=False),
    "no_geometry": Setting(PERFECT, "rectangles"),
}


def _boxes_from_rectangles(shot: Shot) -> list[Detection]:
    """What is left without the token's geometry: a rectangle in the picture, and one depth in it."""
    boxes = []
    for found in shot.detections:
        assert found.box is not None and found.mask is not None
        x0, y0, x1, y1 = found.box
        rows, columns = np.nonzero(found.mask)
        middle = np.argmin(np.hypot(columns - (x0 + x1) / 2, rows - (y0 + y1) / 2))
        depth_m = float(shot.depth_m[rows[middle], columns[middle]])
        width_m, height_m = SIDE_SHARE * np.array([x1 - x0, y1 - y0]) * depth_m / shot.intrinsics.fx
        center = shot.intrinsics.unproject((x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2, depth_m + height_m / 2)
        box = Box3D(transform(shot.world_from_camera, center), (width_m, width_m, height_m))
        boxes.append(Detection(f"{color_name(shot.rgb[found.mask])} {found.label}", box3d=box))
    return boxes
