"""Reading the memory: the graph, one object, and the events."""

import bisect
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response
from pydantic import BaseModel

from chronostream_client.wire import graph as wire
from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.mapping.storeys import storeys
from chronostream_memory.preemption import yielding
from chronostream_service.access.objects import find_object, named_object
from chronostream_service.access.parameters import LastingRead, WaitedRead
from chronostream_service.access.threads import FairRoute
from chronostream_service.gateway import replies
from chronostream_service.gateway.replies import WireConverter
from chronostream_service.problems import ProblemError

MAX_OBJECTS_FOR_ALL_EDGES = 500
MAX_PAGE = 10_000

router = APIRouter(tags=["memory"], route_class=FairRoute)


@router.get("/graph", response_model=wire.Graph)
def get_graph(
    read: WaitedRead,
    edges: Annotated[
        Literal["nearest", "all", "none"], Query(description="Which pairs of objects get an edge.")
    ] = "nearest",
) -> Response:
    """Everything that was believed at one moment."""
    now = read.past.now
    convert, floors = WireConverter(now), storeys(read.past)
    present = [thing for thing in now.objects.values() if thing.state != "missing" and edges != "none"]
    if edges == "all" and len(present) > MAX_OBJECTS_FOR_ALL_EDGES:
        detail = (
            f"edges: `all` is for up to {MAX_OBJECTS_FOR_ALL_EDGES} objects. Work them out from the centres."
        )
        raise ProblemError(413, "too_large", detail)
    graph = wire.Graph(
        **read.fields,
        origin=now.origin,
        origins=convert.origins(),
        observer=now.observer and convert.observer(now.observer),
        observers=list(map(convert.observer, now.observers.values())),
        objects=[],
        relations=[],
        edges=[],
        marks=dict(now.marks),
    )
    centers: dict[str, Vec3] = {}

    def objects() -> Iterator[wire.Object]:
        for thing in now.objects.values():
            yield (converted := convert.object(thing, floors))
            centers[thing.id] = converted.center

    def pairs() -> Iterator[wire.Edge]:
        yield from replies.edges({each.id: centers[each.id] for each in present}, every_pair=edges == "all")

    relations = (wire.Relation(type=r.type, subject=r.subject, object=r.object) for r in now.relations)
    return _in_pieces(graph, objects=objects(), relations=relations, edges=pairs())


@router.get("/objects/{object}")
def get_object(
    read: WaitedRead, name: Annotated[str, Path(alias="object", description="An id, an alias or a name.")]
) -> wire.ObjectDetail:
    """One object, with its latest sightings and the places where it has rested."""
    thing, convert = find_object(read.past.now, name), WireConverter(read.past.now)
    return wire.ObjectDetail(
        **read.fields,
        **dict(convert.object(thing, storeys(read.past))),
        tokens=[convert.token(token) for token in thing.tokens],
        rests=[
            wire.Rest(since=rest.since, until=rest.until, box=convert.box(rest.box)) for rest in thing.rests
        ],
    )


@router.get("/events", response_model=wire.EventPage)
def get_events(
    read: LastingRead,
    after: Annotated[int, Query(ge=0, le=2**53, description="The last call's `cursor`.")] = 0,
    name: Annotated[str | None, Query(alias="object", description="An id, an alias or a name.")] = None,
    kind: Annotated[list[wire.EventType] | None, Query(alias="type", description="May be repeated.")] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 1000,
) -> Response:
    """What happened and why, oldest first."""
    now, events = read.past.now, read.past.events()
    thing = named_object(now, name) if name else None
    ids = {thing.id, *thing.aliases} if thing else {name}
    unread = islice(events, bisect.bisect_right(events, after, key=lambda event: event.id), None)
    wanted = (e for e in yielding(unread) if (not name or e.object in ids) and (not kind or e.type in kind))
    found = list(islice(wanted, limit + 1))
    cursor = found[:limit][-1].id if found else after
    page = wire.EventPage(**read.fields, events=[], cursor=cursor, more=len(found) > limit)
    return _in_pieces(page, events=map(WireConverter(now).event, found[:limit]))


def _in_pieces(reply: BaseModel, **lists: Iterable[BaseModel]) -> Response:
    """The reply, with these lists in turn. Written whole, it would hold the interpreter for too long."""
    parts = [reply.model_dump_json(exclude=set(lists)).removesuffix("}")]
    for name, items in lists.items():
        parts += f',"{name}":[', ",".join(item.model_dump_json() for item in yielding(items)), "]"
    return Response("".join([*parts, "}"]), media_type="application/json")
