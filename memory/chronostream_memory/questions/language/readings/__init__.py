"""The kinds of question. Each reading takes the phrases it understands from a clause and gives an operation.

The first that leaves nothing over wins, so a narrow reading stands before a wide one.
"""

from collections.abc import Callable
from typing import TypeAlias

from chronostream_memory.questions.language.clause import Clause
from chronostream_memory.questions.language.readings import (
    checking,
    comparing,
    measuring,
    moving,
    navigating,
    pointing,
    remembering,
    selecting,
)
from chronostream_memory.questions.operations import Operation

Reading: TypeAlias = Callable[[Clause], Operation]

READINGS: tuple[Reading, ...] = (
    navigating.floors,
    measuring.distance,
    pointing.heading,
    pointing.direction,
    selecting.where,
    selecting.where_i_was,
    selecting.count,
    navigating.area,
    measuring.passage,
    measuring.size,
    measuring.fits,
    measuring.big_enough,
    pointing.same_side,
    selecting.describe,
    selecting.surroundings,
    remembering.when,
    remembering.how_long_seen,
    remembering.origin,
    remembering.cause,
    remembering.changes,
    remembering.how_often_moved,
    remembering.last_moved,
    remembering.visits,
    moving.back_there,
    comparing.trend,
    comparing.than,
    comparing.nearer_to_which,
    comparing.most,
    comparing.order,
    moving.travel,
    moving.turn,
    moving.turning,
    moving.speed,
    moving.motion,
    moving.contact,
    navigating.rooms,
    navigating.connected,
    navigating.adjoining,
    navigating.route,
    navigating.whether_way_is_clear,
    navigating.fill_in_turns,
    navigating.blockers,
    selecting.first_or_last_seen,
    selecting.find,
    selecting.which_place,
    checking.whether_empty,
    checking.whether_mutual,
    checking.whether_most,
    checking.whether_room_has,
    remembering.whether_together,
    remembering.whether_ever,
    checking.whether,
    checking.whether_left,
    checking.whether_any,
    checking.whether_all,
    checking.whether_i,
    comparing.the_most,
)
