"""Questions and their answers. The arguments of typed operations are listed by `GET /v1/operations`."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, Strict, StringConstraints, model_validator
from typing_extensions import Self

from chronostream_client.wire.base import (
    DEFAULT_WAIT_S,
    At,
    Blob,
    Name,
    Reading,
    Reply,
    Request,
    Vec3,
    Wait,
)
from chronostream_client.wire.sessions import SessionWarning

MAX_QUESTION_CHARS = 8000
MAX_OPTIONS = 64
MAX_OPTION_CHARS = 2000
MAX_FRAMES = 1024

OptionText: TypeAlias = Annotated[str, Strict(), Field(max_length=MAX_OPTION_CHARS)]
Value: TypeAlias = bool | int | float | str | list[float] | list[str] | None


class Option(Request):
    text: OptionText | None = None
    image: Blob | None = None
    """A JPEG or PNG. Only the model can choose among pictures."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.text is None and self.image is None:
            raise ValueError("give text, image or both")
        return self


Options: TypeAlias = Annotated[list[OptionText | Option], Field(max_length=MAX_OPTIONS)]


class ObserverPose(Request):
    position: Vec3
    forward: Vec3
    """Only its part along the floor counts."""


class FrameChoice(Request):
    """Which of the retained frames the model is shown."""

    policy: Literal["adaptive", "uniform", "recent", "log_decay", "all"] = "adaptive"
    max: int | None = Field(None, ge=0, le=MAX_FRAMES)


class Question(Request):
    """A question in English."""

    question: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_QUESTION_CHARS)
    ]
    options: Options | None = None
    """For multiple choice, with or without letters."""
    at: At | None = None
    """A `t` or a mark's name; by default the latest moment."""
    observer: Name | ObserverPose | None = None
    """Who "I" is: a camera's name or a pose; by default the session's first camera."""
    origin: Name | None = None
    """Whose frame positions are in; by default the one that the observer's camera last used."""
    north: Vec3 | None = None
    """For compass directions."""
    engine: Literal["auto", "geometry", "model"] = "auto"
    """`auto` asks the model, if one is set, only what geometry cannot answer."""
    wait_s: Wait = DEFAULT_WAIT_S
    conversation: Name | None = None
    """An id of your choosing. "It" then means what the last answer was about. A model sees its replies."""
    frames: FrameChoice = Field(default_factory=FrameChoice)
    context: Literal["both", "frames", "graph"] = "both"
    """For the model: what it is shown."""
    system: str | None = Field(None, max_length=4 * MAX_QUESTION_CHARS)
    """For the model: a system prompt."""
    max_tokens: int | None = Field(None, ge=1, le=65536)
    force: bool = False
    """For the model: it must choose an option."""


class Evidence(Reply):
    objects: list[str] = Field(default_factory=list)
    events: list[int] = Field(default_factory=list)
    frames: list[int] = Field(default_factory=list)


class Answer(Reading):
    status: Literal["answered", "unknown", "ambiguous", "unsupported"]
    """`unknown`: understood, but the memory cannot tell. `unsupported`: not understood."""
    text: str
    value: Value = None
    """Only when answered: a number, yes or no, a position, a `t`, an id, a word, or a list for an order."""
    unit: str | None = None
    choice: int | None = None
    """The chosen option, from 0."""
    engine: Literal["geometry", "model"]
    evidence: Evidence = Field(default_factory=Evidence)
    details: dict[str, Any] = Field(default_factory=dict)
    """What one value cannot hold: every match of a search, a route's waypoints, the rooms."""
    warnings: list[SessionWarning] = Field(default_factory=list)
    """Those of the session that bear on the answer, such as that it is full."""
    raw: str | None = None
    """The model's own words."""
    model: str | None = None


class OperationInfo(Reply):
    name: str
    description: str
    level: str
    parameters: dict[str, Any]
    """A JSON schema."""
    example: dict[str, Any]


class OperationList(Reply):
    operations: list[OperationInfo]
