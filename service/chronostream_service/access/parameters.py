"""Query parameters that many routes share, and the refusal of any that a route does not know."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Annotated

from fastapi import Depends, Query
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel, TypeAdapter, ValidationError
from starlette.requests import HTTPConnection

from chronostream_client.wire.base import DEFAULT_WAIT_S, MAX_WAIT_S, At, Name
from chronostream_memory.graph.origins import Asker
from chronostream_service.access.authorization import Readable
from chronostream_service.access.session import Read
from chronostream_service.problems import MAX_FIELD_CHARS, ProblemError

_AT: TypeAdapter[At] = TypeAdapter(At)

WaitSeconds = Annotated[
    float, Query(ge=0, le=MAX_WAIT_S, description="How long to wait for inputs that are acknowledged.")
]
OriginName = Annotated[Name | None, Query(description="Whose frame to use. By default, the first camera's.")]


def _reading(*, lasting: bool) -> Callable[..., Awaitable[Read]]:
    async def read(
        session: Readable,
        at: Annotated[str | None, Query(description="A t, or a mark's name. By default, now.")] = None,
        wait_s: WaitSeconds = DEFAULT_WAIT_S,
        origin: OriginName = None,
    ) -> Read:
        try:
            moment = _AT.validate_python(at) if at is not None else None
        except ValidationError:
            raise ProblemError(422, "invalid_request", "at: give a finite t, or a mark's name.") from None
        return await session.read(moment, wait_s, Asker(origin), lasting=lasting)

    return read


WaitedRead = Annotated[Read, Depends(_reading(lasting=False))]
"""For a GET: it takes `at`, `wait_s` and `origin`, and needs the scope `read`."""
LastingRead = Annotated[Read, Depends(_reading(lasting=True))]
"""Likewise, for a reply with a cursor: after a failover, its ids must not be given to something else."""


async def refuse_unknown_parameters(request: HTTPConnection) -> None:
    if request.scope["type"] != "http":
        return
    known = {"ticket", *_names(request.scope["route"].dependant)} if request.query_params else set()
    for name in request.query_params.keys() - known:
        detail = f"{name[:MAX_FIELD_CHARS]}: there is no such parameter. Use {', '.join(sorted(known))}."
        raise ProblemError(422, "invalid_request", detail)


def _names(dependant: Dependant) -> Iterator[str]:
    for parameter in dependant.query_params:
        kind = parameter.field_info.annotation
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
        yield from kind.model_fields if kind and is_model else [parameter.alias]
    for inner in dependant.dependencies:
        yield from _names(inner)
