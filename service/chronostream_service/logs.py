"""Logs on standard error: a JSON object a line, or plain text on a terminal."""

import json
import logging
import re
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from chronostream_client.text import printable
from chronostream_service.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_FIELDS = ("session", "route", "status", "took_ms")
_SECRETS = re.compile(r"(?<=ticket=)[^\s&\"']+|(?<=Bearer )[^\s\"']+|cst1\.[\w.-]+|(?<=://)[^/\s]*@")


def configure_logs(settings: Settings) -> None:
    as_text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_text))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # Only our own: below a warning, libraries log URLs and headers.
    logging.getLogger("chronostream_service").setLevel(settings.log_level.upper())
    logging.captureWarnings(True)


class _Formatter(logging.Formatter):
    def __init__(self, as_text: bool) -> None:
        super().__init__()
        self._as_text = as_text

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = _SECRETS.sub("[hidden]", super().format(record))
        fields = {name: getattr(record, name) for name in _FIELDS if hasattr(record, name)}
        if identity := request_id.get():
            fields["request_id"] = identity
        if self._as_text:
            pairs = "".join(f" {name}={value}" for name, value in fields.items())
            return f"{time[11:19]} {record.levelname.lower():<7} {printable(message)}{pairs}"
        level = record.levelname.lower()
        return json.dumps({"time": time, "level": level, "logger": record.name, "message": message, **fields})
