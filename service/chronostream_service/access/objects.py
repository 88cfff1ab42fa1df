"""Finding the one object that a path or a parameter names."""

from chronostream_memory.graph.model import Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.names import named
from chronostream_service.problems import MAX_FIELD_CHARS, ProblemError


def named_object(now: Snapshot, name: str) -> Object | None:
    """By the words that a question would take. Of several, one with that very name will do."""
    things = named(now, name)
    things = [thing for thing in things if thing.name == name] or things
    return things[0] if len(things) == 1 else None


def find_object(now: Snapshot, name: str) -> Object:
    if thing := named_object(now, name):
        return thing
    detail = f"No one object is {name[:MAX_FIELD_CHARS]!r} at that moment. Take an id from the graph."
    raise ProblemError(404, "object_not_found", detail)
