"""Questions, typed or in English; the list of operations; and the map."""

import asyncio
import dataclasses
import functools
import operator
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel, BeforeValidator, Discriminator, Field, Tag, create_model

from chronostream_client.wire import questions as wire
from chronostream_client.wire.base import DEFAULT_WAIT_S, Name, Wait, as_number
from chronostream_client.wire.sessions import SessionWarning
from chronostream_memory.graph.origins import Asker
from chronostream_memory.language.references import Reference, Standpoint
from chronostream_memory.questions import language, registry
from chronostream_memory.questions.answer import Answer
from chronostream_memory.questions.map_picture import NoSuchFloor, map_png
from chronostream_memory.questions.operations import Operation
from chronostream_service.access.authorization import Readable
from chronostream_service.access.parameters import WaitedRead
from chronostream_service.access.session import Read, SessionAccess
from chronostream_service.access.threads import FairRoute
from chronostream_service.gateway import follow_ups
from chronostream_service.gateway.model import look_for_nouns, model_answer
from chronostream_service.gateway.search import with_glimpses
from chronostream_service.problems import ProblemError

_EXAMPLES: dict[str, Any] = {
    "English": {"value": {"question": "How far is the couch from the sink?"}},
    "multiple choice": {
        "value": {"question": "Is the sink to my left or right?", "options": ["left", "right"]}
    },
    "typed": {"value": {"op": "distance", "object": "couch", "to": "sink", "unit": "cm"}},
}
_OF_ONE_INPUT = ("unknown_object",)
"""The warnings that cast no doubt on an answer."""

router = APIRouter(tags=["questions"], route_class=FairRoute)
catalog_router = APIRouter(tags=["questions"], route_class=FairRoute)


class _Envelope(BaseModel):
    """What a request adds to an operation."""

    options: wire.Options | None = Field(None, description="For multiple choice.")
    engine: Literal["auto", "geometry"] = Field("auto", description="An operation never needs the model.")
    wait_s: Wait = DEFAULT_WAIT_S
    origin: Name | None = Field(None, description="Whose frame positions are in; by default the observer's.")


def _as_request(arguments: type[Operation]) -> type[BaseModel]:
    name = f"{arguments.__name__}Query"
    # The fields have their descriptions already, and a search for this class's source would slow the start.
    config = {"use_attribute_docstrings": False}
    return create_model(
        name, __base__=(_Envelope, arguments), __doc__=arguments.__doc__, __cls_kwargs__=config
    )


def _field_names(model: type[BaseModel]) -> set[str]:
    return set(model.model_fields).union(*map(_field_names, model.__subclasses__()))


_FIELDS = _field_names(Reference) | _field_names(wire.Question)


def _without_nulls(value: object) -> object:
    """As in `wire.base.Request`, which operations are not: null means left out, unless it is misspelt."""
    if isinstance(value, dict):
        given = ((name, inner) for name, inner in value.items() if inner is not None or name not in _FIELDS)
        return {name: _without_nulls(inner) for name, inner in given}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _kind(body: object) -> str | None:
    # In brackets, a tag is left out of the field names in error messages.
    return f"[{body.get('op', 'question')}]" if isinstance(body, dict) else None


if TYPE_CHECKING:
    AnyQuery: TypeAlias = Any
else:
    _KINDS = {"question": wire.Question} | {
        name: _as_request(entry.arguments) for name, entry in registry.OPERATIONS.items()
    }
    AnyQuery = Annotated[
        functools.reduce(operator.or_, (Annotated[kind, Tag(f"[{name}]")] for name, kind in _KINDS.items())),
        Discriminator(
            _kind,
            custom_error_type="unknown_operation",
            custom_error_message=f"give `question`, or an `op` from {', '.join(registry.OPERATIONS)}",
        ),
        BeforeValidator(_without_nulls),
    ]


@router.post("/query")
async def query(
    session: Readable, body: Annotated[AnyQuery, Body(openapi_examples=_EXAMPLES)]
) -> wire.Answer:
    """Answers a question in English, or a typed operation, about now or an earlier moment."""
    if isinstance(body, wire.Question):
        return await _answer_question(session, body)
    # A `t` or a mark picks the state to read. Other ways of saying when are resolved within that state.
    at = body.at if isinstance(body.at, float | str) else None
    operation = body if at is None else body.model_copy(update={"at": None})
    if isinstance(at, str) and (t := as_number(at)) is not None and abs(t) < float("inf"):
        at = t

    def run(read: Read) -> Answer:
        answer = registry.run(
            operation, read.past, options=_texts(body.options), setting=session.setting(read)
        )
        return with_glimpses(answer, session, read)

    camera = body.observer.camera if isinstance(body.observer, Standpoint) else body.observer
    return _reply(*await session.read_with(run, at, body.wait_s, Asker(body.origin, camera)))


async def _answer_question(session: SessionAccess, asked: wire.Question) -> wire.Answer:
    def by_geometry(read: Read) -> Answer | None:
        return None if asked.engine == "model" else _by_geometry(session, read, asked)

    camera = asked.observer if isinstance(asked.observer, str) else None
    answer, read = await session.read_with(by_geometry, asked.at, asked.wait_s, Asker(asked.origin, camera))
    await look_for_nouns(session, asked.question, read)
    if asked.conversation:
        about = answer.about if answer else ()
        await asyncio.to_thread(follow_ups.remember, session.documents, asked.conversation, about)
    if answer:
        model_may_help = answer.status in ("unknown", "unsupported") and session.gateway.reasoner is not None
        if asked.engine == "geometry" or not model_may_help:
            return _reply(answer, read)
    said = await model_answer(session, read, asked)
    return _reply(said.answer, read, engine="model", raw=said.raw, model=said.model)


def _by_geometry(session: SessionAccess, read: Read, asked: wire.Question) -> Answer:
    observer, referents = asked.observer, follow_ups.referents(session.documents, asked.conversation)
    answer = language.answer(
        asked.question,
        read.past,
        options=_texts(asked.options),
        observer=Standpoint(**dict(observer)) if isinstance(observer, wire.ObserverPose) else observer,
        north=asked.north,
        setting=dataclasses.replace(session.setting(read), referents=referents),
    )
    return with_glimpses(answer, session, read)


def _texts(options: list[str | wire.Option] | None) -> list[str]:
    return [option if isinstance(option, str) else option.text or "" for option in options or ()]


def _reply(answer: Answer, read: Read, **source: Any) -> wire.Answer:
    fields = dataclasses.asdict(answer)
    del fields["about"]
    bearing = (notice for notice in read.warnings if notice.code not in _OF_ONE_INPUT)
    warnings = [SessionWarning(code=notice.code, message=notice.message) for notice in bearing]
    return wire.Answer(**fields, **read.fields, warnings=warnings, **{"engine": "geometry", **source})


@router.get("/map.png", response_class=Response, responses={200: {"content": {"image/png": {}}}})
def get_map(
    read: WaitedRead,
    floor: Annotated[
        int | None, Query(ge=0, description="From 0, the lowest; by default the camera's.")
    ] = None,
) -> Response:
    """One floor's map from above, with its rooms, the objects and each camera's path."""
    try:
        return Response(map_png(read.past, floor), media_type="image/png")
    except NoSuchFloor as error:
        raise ProblemError(404, "floor_not_found", f"floor: {error}") from None


@catalog_router.get("/operations")
def get_operations(
    plain: Annotated[bool, Query(description="Flat, short schemas that suit a model's tools.")] = False,
) -> wire.OperationList:
    """The typed operations that a session's `/query` takes."""
    return wire.OperationList.model_validate({"operations": registry.catalog(plain=plain)})
