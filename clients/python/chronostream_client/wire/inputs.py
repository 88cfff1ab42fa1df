"""What a client streams: one MessagePack map a message."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, Strict, StrictBool, field_validator, model_validator
from typing_extensions import Self

from chronostream_client.wire.base import (
    Blob,
    Box,
    Length,
    Metres,
    Name,
    Number,
    Pose,
    Request,
    Time,
    as_number,
)

MAX_SEQ = 2**53 - 1

Axes: TypeAlias = Literal["opencv", "opengl"]
DepthEncoding: TypeAlias = Literal["png16", "u16", "f32", "u16+zstd", "f32+zstd"]
_Pixels: TypeAlias = Annotated[Number, Field(ge=-1e6, le=1e6)]


class Intrinsics(Request):
    """A camera, for a picture of `width` by `height`. The server straightens what is no plain pinhole."""

    fx: _Pixels
    """Negative where the picture's columns run to the left."""
    fy: _Pixels
    """Negative where its rows run upwards."""
    cx: _Pixels
    cy: _Pixels
    width: int = Field(ge=1, le=65535)
    height: int = Field(ge=1, le=65535)
    distortion: list[_Pixels] | None = Field(None, max_length=14)
    """In OpenCV's order: k1, k2, p1, p2, k3 and so on, or k1 to k4 for a fisheye. Those left out are 0."""
    fisheye: StrictBool = False
    """OpenCV's fisheye model, which ROS calls equidistant."""

    @model_validator(mode="after")
    def _is_a_lens(self) -> Self:
        if min(abs(self.fx), abs(self.fy)) < 1e-3:
            raise ValueError("a focal length is 0; give fx and fy in pixels")
        if self.fisheye and any((self.distortion or [])[4:]):
            raise ValueError("a fisheye's distortion is k1, k2, k3 and k4")
        return self


class Color(Request):
    data: Blob = Field(repr=False)
    """JPEG or PNG."""
    intrinsics: Intrinsics | None = None
    """Without them, the picture is registered to the depth."""


class Depth(Request):
    data: Blob = Field(repr=False)
    """Raw depth is little-endian and row-major. 0, 65535, NaN and infinity mean no reading."""
    encoding: DepthEncoding
    scale_m: Number = Field(gt=0, le=1e4)
    """Metres for each unit of `data`: 0.001 for millimetres."""
    along: Literal["axis", "ray"] = "axis"
    """axis: the distance ahead of the camera's plane. ray: the distance from the lens."""
    intrinsics: Intrinsics
    pose: Pose | None = None
    """Only where it is not the colour camera's."""
    confidence: Blob | None = Field(None, repr=False)
    """A PNG of the depth's size, 0 where it is not to be trusted."""


class Detection(Request):
    """`box` and `mask` are in colour pixels, or depth pixels where the frame has no colour."""

    label: Name
    score: Annotated[Number, Field(ge=0, le=1)] | None = None
    track: Name | Annotated[int, Strict(), Field(ge=-(2**63), lt=2**63)] | None = None
    box: tuple[_Pixels, _Pixels, _Pixels, _Pixels] | None = None
    """x0, y0, x1, y1."""
    mask: Blob | None = Field(None, repr=False)
    """A PNG, not 0 on the object."""
    box3d: Box | None = None
    """A world box that the client is sure of. It is an object at once."""

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if self.box is None and self.mask is None and self.box3d is None:
            raise ValueError("give a box, a mask or a box3d")
        if self.box and (self.box[2] < self.box[0] or self.box[3] < self.box[1]):
            raise ValueError("box ends before it starts; give x0, y0, x1, y1, not a width and height")
        return self


class FrameFields(Request):
    """What a camera saw. A goal image has these fields too."""

    pose: Pose | None = None
    axes: Axes | None = None
    """Required with a pose. opencv: x right, y down, z ahead. opengl: x right, y up, z behind."""
    color: Color | None = None
    depth: Depth | None = None
    detections: list[Detection] | None = None
    """With these, even none, the frame is a keyframe and skips the server's perception."""
    ignore: Blob | None = Field(None, repr=False)
    """A PNG mask of the robot or the wearer's hands."""

    @model_validator(mode="after")
    def _pose_has_axes(self) -> Self:
        if self.axes is None and (self.pose or (self.depth and self.depth.pose)):
            raise ValueError('axes is required with a pose: give "opencv" or "opengl"')
        return self


class Message(Request):
    seq: Annotated[int, Strict()] = Field(ge=0, le=MAX_SEQ)
    """Rises within the writer's run. Gaps are allowed."""
    t: Time
    """Capture time, on the clock that all of the session's writers share."""


class Frame(FrameFields, Message):
    type: Literal["frame"] = "frame"
    camera: Name = "main"
    origin: Name = "main"
    """Names the tracker's world frame. Give a new name whenever the tracker starts afresh."""
    keyframe: StrictBool = False
    tracking: Literal["ok", "lost"] = "ok"


class Mark(Message):
    """Names a moment, for use as `at`."""

    type: Literal["mark"] = "mark"
    name: Name

    @field_validator("name")
    @classmethod
    def _is_no_number(cls, name: str) -> str:
        if as_number(name) is not None:
            raise ValueError('it would read as a time; use words, such as "turn 2"')
        return name


class Robot(Message):
    type: Literal["robot"] = "robot"
    gripper: Pose
    """Its origin is between the fingertips, +z is the approach, and the fingers close along y."""
    width_m: Length
    holding: StrictBool | Name | None = None
    """Whether it holds anything, or the id or name of what it holds."""
    spheres: list[tuple[Metres, Metres, Metres, Length]] | None = Field(None, max_length=1024)
    """The arm, as x, y, z and radius."""
    origin: Name = "main"


class Label(Message):
    """Gives an object a name of the client's own, or corrects its class, or both. Or names a room."""

    type: Literal["label"] = "label"
    object: Name
    """An object's id; a room's, such as "room 2"; or "here", for the place where the camera stands."""
    name: Name | None = None
    label: Name | None = None
    """Its class, which perception no longer changes."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.name is None and self.label is None:
            raise ValueError("give name, label or both")
        return self


class Correction(Message):
    """One origin's world frame jumped."""

    type: Literal["correction"] = "correction"
    new_from_old: Pose
    origin: Name = "main"


ClientMessage: TypeAlias = Annotated[Frame | Mark | Robot | Label | Correction, Field(discriminator="type")]
