"""What the wire types are made of. Metres and seconds, in the client's own world frame."""

import base64
import math
from typing import Annotated, Any, ClassVar, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    Strict,
    WithJsonSchema,
    model_validator,
)
from typing_extensions import Self

RIGID_TOLERANCE = 0.01
MAX_COORDINATE_M = 1e8
MAX_TIME_S = 1e15
MAX_WAIT_S = 300.0
DEFAULT_WAIT_S = 10.0


class Request(BaseModel):
    """What a client sends. A misspelt field is refused, never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
    cleared_by_null: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: object) -> object:
        """Many languages write an optional field that is unset as null."""
        if not isinstance(fields, dict) or all(value is not None for value in fields.values()):
            return fields
        known = cls.model_fields.keys() - cls.cleared_by_null
        return {name: value for name, value in fields.items() if value is not None or name not in known}


class Reply(BaseModel):
    """What the server sends. Fields that a newer server adds are ignored.

    Where it may add values, such as a kind of event, the field has `SkipValidation`.
    """

    model_config = ConfigDict(
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


def as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _from_base64(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        return base64.b64decode("".join(value.split()), validate=True)
    except ValueError:
        raise ValueError("give bytes: binary in MessagePack, or base64 in JSON") from None


def _t_or_mark(value: object) -> object:
    number = as_number(value) if isinstance(value, str) else None
    return value if number is None else number


def _unit_quaternion(xyzw: tuple[float, ...]) -> tuple[float, ...]:
    length = math.hypot(*xyzw)
    if abs(length - 1) > RIGID_TOLERANCE:
        raise ValueError(f"its length is {length:.3g}; normalise it to 1")
    return xyzw


Number: TypeAlias = Annotated[float, Strict(), Field(allow_inf_nan=False)]
Metres: TypeAlias = Annotated[Number, Field(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M)]
Length: TypeAlias = Annotated[Number, Field(ge=0, le=MAX_COORDINATE_M)]
Time: TypeAlias = Annotated[Number, Field(ge=-MAX_TIME_S, le=MAX_TIME_S)]
Wait: TypeAlias = Annotated[float, Field(ge=0, le=MAX_WAIT_S)]
Name: TypeAlias = Annotated[str, Strict(), Field(min_length=1, max_length=200)]
Vec3: TypeAlias = tuple[Metres, Metres, Metres]
Quaternion: TypeAlias = Annotated[tuple[Number, Number, Number, Number], AfterValidator(_unit_quaternion)]
At: TypeAlias = Annotated[Time | Name, BeforeValidator(_t_or_mark)]
"""A `t`, or a mark's name."""
Blob: TypeAlias = Annotated[
    bytes,
    BeforeValidator(_from_base64),
    PlainSerializer(lambda data: base64.b64encode(data).decode(), return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]
_Row: TypeAlias = tuple[Metres, Metres, Metres, Metres]


class Pose(Request):
    """World from camera: either `matrix`, or `position` with `quaternion_xyzw`."""

    matrix: tuple[_Row, _Row, _Row, _Row] | None = None
    """Four rows of four, with the position in the last column."""
    position: Vec3 | None = None
    quaternion_xyzw: Quaternion | None = None

    @model_validator(mode="after")
    def _one_rigid_form(self) -> Self:
        given = [part is not None for part in (self.matrix, self.position, self.quaternion_xyzw)]
        if given not in ([True, False, False], [False, True, True]):
            raise ValueError("give either matrix, or position with quaternion_xyzw")
        if self.matrix:
            _check_rigid(self.matrix)
        return self


def _check_rigid(matrix: Any) -> None:
    (a, b, c, _), (d, e, f, _), (g, h, i, _), last = matrix
    if math.dist(last, (0, 0, 0, 1)) > RIGID_TOLERANCE:
        raise ValueError("the last row of matrix is not 0, 0, 0, 1; if it is column-major, transpose it")
    lengths = math.hypot(a, d, g), math.hypot(b, e, h), math.hypot(c, f, i)
    skews = a * b + d * e + g * h, a * c + d * f + g * i, b * c + e * f + h * i
    if max(*(abs(length - 1) for length in lengths), *map(abs, skews)) > RIGID_TOLERANCE:
        raise ValueError("matrix is not rigid; remove its scale or shear")
    if a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g) < 0:
        raise ValueError("matrix is a reflection; convert a left-handed pose to a right-handed one")


class Box(Request):
    """`size` is the full length along each of the box's own axes."""

    center: Vec3
    size: tuple[Length, Length, Length]
    quaternion_xyzw: Quaternion = (0.0, 0.0, 0.0, 1.0)


class Region(Request):
    """A box along the world's axes."""

    min: Vec3
    max: Vec3

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if any(low >= high for low, high in zip(self.min, self.max, strict=True)):
            raise ValueError("each coordinate of min must be less than that of max")
        return self


class Reading(Reply):
    """What every read of the memory reports about itself."""

    as_of: float | None
    """The clock of the state shown; null before the first input."""
    final: bool
    """Whether this read will repeat for ever."""
    pending: int
    """Inputs acknowledged before the request that are still not applied."""


class Problem(Reply):
    """An error, as `application/problem+json`."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    """Stable: branch on this."""
    detail: str
    """The field at fault, and the fix."""
