"""Reading the memory: the graph, one object, and the events."""

import bisect
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query

from chronostream_client.wire import graph as wire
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


@router.get("/graph")
def get_graph(
    read: WaitedRead,
    edges: Annotated[
        Literal["nearest", "all", "none"], Query(description="Which pairs of objects get an edge.")
    ] = "nearest",
) -> wire.Graph:
    """Everything that was believed at one moment."""
    now = read.past.now
    convert, floors = WireConverter(now), storeys(read.past)
    objects = [convert.object(thing, floors) for thing in yielding(now.objects.values())]
    present = [thing for thing in objects if thing.state != "missing" and edges != "none"]
    if edges == "all" and len(present) > MAX_OBJECTS_FOR_ALL_EDGES:
        detail = (
            f"edges: `all` is for up to {MAX_OBJECTS_FOR_ALL_EDGES} objects. Work them out from the centres."
        )
        raise ProblemError(413, "too_large", detail)
    return wire.Graph(
        **read.fields,
        origin=now.origin,
        origins=convert.origins(),
        observer=now.observer and convert.observer(now.observer),
        observers=list(map(convert.observer, now.observers.values())),
        objects=objects,
        relations=[
            wire.Relation(type=r.type, subject=r.subject, object=r.object) for r in yielding(now.relations)
        ],
        edges=replies.edges(present, every_pair=edges == "all"),
        marks=dict(now.marks),
    )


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


@router.get("/events")
def get_events(
    read: LastingRead,
    after: Annotated[int, Query(ge=0, le=2**53, description="The last call's `cursor`.")] = 0,
    name: Annotated[str | None, Query(alias="object", description="An id, an alias or a name.")] = None,
    kind: Annotated[list[wire.EventType] | None, Query(alias="type", description="May be repeated.")] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 1000,
) -> wire.EventPage:
    """What happened and why, oldest first."""
    now, events = read.past.now, read.past.events()
    thing = named_object(now, name) if name else None
    ids = {thing.id, *thing.aliases} if thing else {name}
    unread = islice(events, bisect.bisect_right(events, after, key=lambda event: event.id), None)
    wanted = (e for e in yielding(unread) if (not name or e.object in ids) and (not kind or e.type in kind))
    found = list(islice(wanted, limit + 1))
    page = list(map(WireConverter(now).event, yielding(found[:limit])))
    cursor = page[-1].id if page else after
    return wire.EventPage(**read.fields, events=page, cursor=cursor, more=len(found) > limit)
