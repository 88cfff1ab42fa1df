"""Packages that only some recordings need."""

import importlib
from types import ModuleType

from chronostream_client.errors import RecordingError


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RecordingError(
            f"this needs {module} ({error}). In a checkout of Chronostream, run: pip install '.[{extra}]'"
        ) from error
