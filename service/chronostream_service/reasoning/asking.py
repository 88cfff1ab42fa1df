"""A client's question, made ready for a prompt."""

from collections.abc import Mapping
from dataclasses import dataclass

from cv2.typing import MatLike

from chronostream_client.wire import questions as wire
from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.language.errors import Unanswerable
from chronostream_memory.language.resolution.resolver import Resolver
from chronostream_memory.questions import registry
from chronostream_service.decoding.headers import read_header
from chronostream_service.decoding.inputs import decode_as_shown
from chronostream_service.reasoning.errors import BadPicture
from chronostream_service.reasoning.layout import Option
from chronostream_service.reasoning.pictures import Painter, Picture
from chronostream_service.reasoning.prefix import CausalPrefix

MAX_OPTION_PIXELS = 2**24


@dataclass(frozen=True)
class Asking:
    request: wire.Question
    options: tuple[Option[Picture], ...]
    standpoint: Mapping[str, object]
    """The request's `observer` and `north`, as an operation takes them."""
    standing: tuple[Vec3, float] | None
    """That observer's position and heading in degrees, in the map."""


def asking_of(request: wire.Question, session: CausalPrefix, painter: Painter) -> Asking:
    """It blocks."""
    options = tuple(_option(given, index, painter) for index, given in enumerate(request.options or ()))
    standpoint = request.model_dump(include={"observer", "north"}, exclude_none=True)
    return Asking(request, options, standpoint, _standing(session, standpoint))


def _standing(session: CausalPrefix, standpoint: Mapping[str, object]) -> tuple[Vec3, float] | None:
    operation = registry.parse({"op": "direction", **standpoint})
    try:
        client_from_map = session.past.now.client_from_map.matrix
        me = Resolver(session.past, client_from_map, observer=operation.observer, north=operation.north).me
        return me.position, me.heading_deg
    except Unanswerable:
        return None


def _option(given: str | wire.Option, index: int, painter: Painter) -> Option[Picture]:
    if isinstance(given, str):
        return Option(given)
    if given.image is None:
        return Option(given.text or "")
    return Option(given.text or "", painter.inline(_as_shown(given.image, f"options.{index}.image")))


def _as_shown(data: bytes, field: str) -> MatLike:
    try:
        header = read_header(data)
    except ValueError as fault:
        raise BadPicture(f"{field}: {fault}. Send a whole JPEG or PNG, in base64.") from None
    if header.width * header.height > MAX_OPTION_PIXELS:
        raise BadPicture(f"{field}: it has more than {MAX_OPTION_PIXELS} pixels. Send a smaller picture.")
    return decode_as_shown(data, field)
