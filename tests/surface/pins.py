"""The names that outside code relies on, and the files that pin them.

    python -m tests.surface.pins

adds every new name to its file. It drops none: a name leaves a file only by hand.
"""

import importlib
import inspect
import textwrap
from collections import defaultdict
from pathlib import Path

import httpx
from pydantic import TypeAdapter
from typer.main import get_command

from chronostream_cli.main import COMMANDS
from chronostream_client.presets import Preset
from chronostream_client.wire.stream import Close, ServerMessage
from chronostream_client.writer import Rejection, StreamStats
from chronostream_service.embedded import embedded_server
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.settings import Settings

RENEW = "python -m tests.surface.pins"
MODULES = ("chronostream_client", "chronostream_client.recordings", "chronostream_memory")
INTERNAL = {
    "Frame": {"in_opencv_axes"},
    "Intrinsics": {"has_shape_of", "look_up", "points"},
    "Preset": {"__init__", "bottom_up", "column_major", "integer_scale_m", "least_confidence", "left_handed"},
    "Recording": {"__init__", "adapt", "loaders", "posed", "resources", "sample"}
    | {"conventions", "is_near", "pose_unit", "rectified", "unread_poses", "usual_axes"},
    "Rejection": {"__init__"},
    "StreamStats": {"__init__"},
}
"""What only the client's own modules use. The manual leaves these out, so they may change."""

_HEADER = f"# Each entry is an owner and its names. To pin new names, run: {RENEW}\n"


def api_names(url):
    """Routes with their parameters, bodies and replies; and each type's fields and choices."""
    schema = httpx.get(f"{url}/openapi.json", timeout=120, trust_env=False).json()
    names = {("stream closes", str(code.value)) for code in Close}
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            names |= set(_route(f"{method.upper()} {path}", operation))
    said = TypeAdapter(ServerMessage).json_schema(mode="serialization")["$defs"]
    for owner, model in (said | schema["components"]["schemas"]).items():
        for field, kind in model.get("properties", {}).items():
            names.add((owner, field))
            # The typed operations share these, and a copy for each would bury the rest.
            shared = owner.endswith("Query") and field in ("op", "unit", "engine", "north")
            names |= {(f"{'*Query' if shared else owner}.{field}", choice) for choice in _choices(kind)}
    return names


def _route(route, operation):
    for parameter in operation.get("parameters", ()):
        if parameter["in"] != "path":
            yield route, parameter["name"]
            for choice in _choices(parameter["schema"]):
                yield f"{route}?{parameter['name']}", choice
    for part, body in {"body": operation.get("requestBody"), **operation["responses"]}.items():
        if body and part != "default":
            kinds = _leaves(body.get("content", {}).get("application/json", {}).get("schema", {}))
            types = [kind["$ref"].rpartition("/")[2] for kind in kinds if "$ref" in kind]
            yield from ((route, f"{part}={name}") for name in types or body.get("content") or ["empty"])


def _leaves(kind):
    yield kind
    for inner in (*kind.get("anyOf", ()), *kind.get("oneOf", ()), *filter(None, [kind.get("items")])):
        yield from _leaves(inner)


def _choices(kind):
    listed = (leaf.get("enum") or [leaf.get("const")] for leaf in _leaves(kind))
    return [str(choice) for choices in listed for choice in choices if choice is not None]


def command_names():
    """Commands with their flags and their arguments' places; and the settings' variables."""
    models = (Settings, ModelSettings, PerceptionSettings)
    names = {("CHRONOSTREAM_*", field.upper()) for model in models for field in model.model_fields}
    for name in COMMANDS:
        app = importlib.import_module(f"chronostream_cli.{name}").app
        names |= set(_command("chronostream", name, get_command(app)))
    return names


def _command(parent, name, command):
    yield parent, name
    path = f"{parent} {name}"
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    yield from ((path, f"{n}={argument.name.upper()}") for n, argument in enumerate(arguments, 1))
    for parameter in command.params:
        if parameter not in arguments:
            yield from ((path, flag) for flag in (*parameter.opts, *parameter.secondary_opts))
        for choice in parameter.type_descriptor.choices or ():
            yield f"{path} {parameter.opts[0]}", str(choice)
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from _command(path, inner_name, inner)


def python_names():
    """What each public module exports, with the members of its classes and the parameters of its calls."""
    # A caller meets these types without importing them.
    names = {name for kind in (Preset, Rejection, StreamStats) for name in _members(kind.__name__, kind)}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            names |= {(module.__name__, name), *_members(name, getattr(module, name))}
    return names


def _members(owner, value):
    value = getattr(value, "__func__", value)
    if inspect.isfunction(value):
        parameters = inspect.signature(value).parameters.values()
        named = (p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
        yield from ((f"{owner}()", name) for name in named if name not in ("self", "cls"))
    elif inspect.isclass(value):
        internal = INTERNAL.get(owner, set())
        for ours in (base for base in value.__mro__ if base.__module__.startswith("chronostream")):
            if "__init__" not in internal:
                yield from _members(owner, vars(ours).get("__init__"))
            for name in {*vars(ours), *inspect.get_annotations(ours)} - internal:
                if not name.startswith("_"):
                    yield owner, name
                    yield from _members(f"{owner}.{name}", vars(ours).get(name))


def read(path):
    entries = path.read_text(encoding="utf-8").removeprefix(_HEADER).replace("\n    ", " ").splitlines()
    split = (entry.partition(": ") for entry in entries)
    return {(owner, name) for owner, _, names in split for name in names.split()}


def written(names):
    by_owner = defaultdict(list)
    for owner, name in sorted(names):
        by_owner[owner].append(name)
    wrap = textwrap.TextWrapper(110, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)
    return "".join(f"{wrap.fill(' '.join([f'{owner}:', *own]))}\n" for owner, own in by_owner.items())


def renew(path, names):
    path.write_text(_HEADER + written(names | (read(path) if path.exists() else set())), encoding="utf-8")


def pin_file(name):
    return Path(__file__).with_name(f"{name}.txt")


if __name__ == "__main__":
    with embedded_server() as server_url:
        renew(pin_file("api"), api_names(server_url))
    renew(pin_file("commands"), command_names())
    renew(pin_file("python"), python_names())
