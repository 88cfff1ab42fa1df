"""What is occupied, for a motion planner."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query
from pydantic import ValidationError

from chronostream_client.wire import tasks as wire
from chronostream_client.wire.base import Region
from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.planning.obstacles import MAX_VOXELS, TooManyVoxelsError, obstacles
from chronostream_service.access.objects import find_object
from chronostream_service.access.parameters import WaitedRead
from chronostream_service.access.threads import FairRoute
from chronostream_service.problems import ProblemError

_DIGITS = 6

router = APIRouter(tags=["actions"], route_class=FairRoute)


@router.get("/obstacles")
def get_obstacles(
    read: WaitedRead,
    voxel_m: Annotated[float | None, Query(ge=0.002, le=10, description="By default, the map's own.")] = None,
    region: Annotated[
        str | None, Query(max_length=400, description="x0,y0,z0,x1,y1,z1: two corners.")
    ] = None,
    without: Annotated[str | None, Query(max_length=4000, description="Ids, with commas between.")] = None,
) -> wire.Obstacles:
    """The occupied voxels, named or not, less the robot and its load."""
    left_out = [find_object(read.past.now, name).id for name in without.split(",")] if without else []
    try:
        side_m, centers = obstacles(read.past, voxel_m, _corners(region) if region else None, left_out)
    except TooManyVoxelsError:
        detail = f"A reply holds at most {MAX_VOXELS} voxels. Give a `region`, or a larger `voxel_m`."
        raise ProblemError(413, "too_large", detail) from None
    return wire.Obstacles(**read.fields, voxel_m=side_m, centers=centers.round(_DIGITS).tolist())


def _corners(text: str) -> tuple[Floats, Floats]:
    try:
        numbers = [float(each) for each in text.split(",")]
        region = Region.model_validate({"min": numbers[:3], "max": numbers[3:]})
    except (ValueError, ValidationError):
        detail = "region: give the least x, y and z and then the greatest, as in 0,0,0,1,1,0.5."
        raise ProblemError(422, "invalid_request", detail) from None
    return np.array(region.min), np.array(region.max)
