"""Everything that the client raises descends from `ChronostreamError`."""


class ChronostreamError(Exception):
    """Its text names the cause and the fix."""


class InputError(ChronostreamError, ValueError):
    """An argument cannot be sent as it is. Nothing reached the server."""


class RecordingError(ChronostreamError):
    """A recording cannot be read, or can be read in more than one way."""


class ServerUnreachable(ChronostreamError):
    """No server answered within the session's patience."""


class ApiError(ChronostreamError):
    """The server refused. `code` is stable, and `detail` is for people."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status, self.code, self.detail = status, code, detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class Unauthorized(ApiError):
    """The key or ticket is missing, wrong, expired, or lacks the scope."""


class NotFound(ApiError):
    """There is no such session, object, mark, task, action or frame, or there is no longer."""


class Conflict(ApiError):
    """The request does not fit the state of things, as with a `stale_action`."""


class Rejected(ApiError):
    """Inputs that were sent are not stored. `session.stats.rejections` lists them, and the stream goes on."""


class Unavailable(ApiError):
    """The server is overloaded, or something behind it is down. The same request may work later."""


def api_error(status: int, code: str, detail: str) -> ApiError:
    kinds = {401: Unauthorized, 403: Unauthorized, 404: NotFound, 409: Conflict, 410: NotFound}
    kind = Unavailable if status == 429 or status >= 500 else kinds.get(status, ApiError)
    return kind(status, code, detail)


class Skip(RecordingError):
    """This frame cannot be used. The rest can."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(detail or reason)
        self.reason = reason
