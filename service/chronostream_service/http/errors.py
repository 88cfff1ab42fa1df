"""Every failure as `application/problem+json`."""

import logging
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from chronostream_client.wire.base import Problem
from chronostream_memory.graph.codec import FormatError
from chronostream_service import metrics
from chronostream_service.problems import ProblemError, describe_faults
from chronostream_service.store.values import SessionGone, StoreError, StoreFull

MEDIA_TYPE = "application/problem+json"

_TITLES = {status.value: status.phrase for status in HTTPStatus}
_ROUTING = {
    400: ("invalid_request", "The body cannot be parsed. Send JSON in UTF-8."),
    404: ("not_found", "There is no such path. The API is described at /openapi.json."),
    405: ("method_not_allowed", "This path does not take that method. See /openapi.json."),
}

log = logging.getLogger(__name__)


def as_problem(error: Exception) -> ProblemError:
    match error:
        case ProblemError():
            return error
        case SessionGone():
            detail = "There is no such session: it may have been deleted, or have expired. Check its id."
            return ProblemError(404, "session_not_found", detail)
        case StoreError():
            metrics.STORE_ERRORS.inc()
            log.warning("%s", error)
            if isinstance(error, StoreFull):
                return ProblemError(503, "store_full", str(error), {"Retry-After": "10"})
            detail = "The store cannot be reached. Try again; the server's log has the cause."
            return ProblemError(503, "store_unavailable", detail, {"Retry-After": "1"})
        case RequestValidationError():
            faults = [{**fault, "loc": _place(fault["type"], fault["loc"])} for fault in error.errors()]
            return ProblemError(422, "invalid_request", describe_faults(faults))
        case HTTPException():
            code, detail = _ROUTING.get(error.status_code, ("invalid_request", error.detail))
            return ProblemError(error.status_code, code, detail, error.headers)
        case FormatError():
            log.error("%s", error)
            return ProblemError(500, "unreadable_session", str(error))
    log.error("A request failed.", exc_info=error)
    return ProblemError(500, "internal", "The server failed. Its log has the cause, under this X-Request-ID.")


def _place(kind: str, location: tuple[str | int, ...]) -> tuple[str | int, ...]:
    """FastAPI starts a location with `body` or `query`, which is worth saying only where nothing follows."""
    return location[:1] if kind == "json_invalid" else location[1:] or location


def problem_response(error: Exception) -> Response:
    problem = as_problem(error)
    title, detail = _TITLES.get(problem.status, "Error"), problem.detail.encode(errors="replace").decode()
    body = Problem(title=title, status=problem.status, code=problem.code, detail=detail)
    return Response(body.model_dump_json(), problem.status, problem.headers, MEDIA_TYPE)


def handle_errors(app: FastAPI) -> None:
    """FastAPI's own. The rest reach `middleware.Recovery`."""

    async def handle(_request: Request, error: Exception) -> Response:
        return problem_response(error)

    app.add_exception_handler(RequestValidationError, handle)
    app.add_exception_handler(HTTPException, handle)
