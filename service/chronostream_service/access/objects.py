"""Finding the one object that a path or a parameter names."""

from chronostream_memory.graph.model import Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_service.problems import MAX_FIELD_CHARS, ProblemError


def named_object(now: Snapshot, name: str) -> Object | None:
    if thing := now.get(name):
        return thing
    namesakes = [thing for thing in now.objects.values() if thing.name == name]
    return namesakes[0] if len(namesakes) == 1 else None


def find_object(now: Snapshot, name: str) -> Object:
    if thing := named_object(now, name):
        return thing
    detail = f"No one object is {name[:MAX_FIELD_CHARS]!r} at that moment. Take an id from the graph."
    raise ProblemError(404, "object_not_found", detail)
