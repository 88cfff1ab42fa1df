"""Forgetting."""

from pydantic import Field, model_validator
from typing_extensions import Self

from chronostream_client.wire.base import MAX_WAIT_S, At, Name, Region, Reply, Request, Wait

MAX_FORGOTTEN_OBJECTS = 5000


class Forget(Request):
    """`objects` and `label` name things, which `region` and `between` narrow. Alone, those two take all."""

    objects: list[Name] | None = Field(None, min_length=1, max_length=MAX_FORGOTTEN_OBJECTS)
    """Ids, aliases or names."""
    label: Name | None = None
    """A class, such as "person"."""
    region: Region | None = None
    between: tuple[At, At] | None = None
    """Each is a `t` or a mark's name. Both ends are included."""
    origin: Name | None = None
    """The one that `region` and names are given for; by default the first camera's."""
    wait_s: Wait = MAX_WAIT_S

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.objects or self.label or self.region or self.between):
            raise ValueError("give objects, label, region or between; to erase it all, delete the session")
        return self


class Forgotten(Reply):
    done: bool
    """False if the wait ran out. The request is stored, and is carried out in its turn."""
    objects: int
    """How many were erased, as for the next two."""
    events: int
    frames: int
