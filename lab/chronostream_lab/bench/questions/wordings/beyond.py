"""Questions about other standpoints, the map, and motion."""

import math

from chronostream_lab.bench.questions.wordings import flat
from chronostream_lab.bench.questions.wordings import truth as t
from chronostream_lab.bench.questions.wordings.labels import Near, Saying, choose
from chronostream_lab.bench.questions.wordings.labels import Wording as Ask

_DOORWAY_M = flat.DOORWAY_Y_M[1] - flat.DOORWAY_Y_M[0]
_BALL_TO_PLANT_S = t.gap("ball", "plant").value / t.speed("ball").value

WHAT_IF = [
    Ask(
        "If I'm standing by the couch and facing the table, is the fridge on my left or right?",
        t.side(t.bearing("refrigerator", "couch", "table")),
    ),
    Ask(
        "Standing at the desk, facing the bed, which way is the basket?",
        t.way(t.bearing("basket", "desk", "bed")),
    ),
    Ask(
        "Imagine you're at the fridge looking at the TV. Is the plant to your right?",
        t.bearing("plant", "refrigerator", "tv") > 0,
    ),
    Ask(
        "Suppose I sit on the sofa and look towards the television; which side is the lamp on?",
        t.side(t.bearing("lamp", "couch", "tv")),
    ),
    Ask(
        "from the bed, facing the desk, is the suitcase left or right",
        t.side(t.bearing("suitcase", "bed", "desk")),
    ),
    Ask(
        "With my back to the plant, would the couch be on my left?",
        t.bearing("couch", facing="plant", turn=180) < 0,
    ),
    Ask(
        "If I faced the fridge, what o'clock would the bed be at?",
        t.clock(t.bearing("bed", facing="refrigerator")),
    ),
    choose(
        "You are next to the table, facing the couch. Where is the cabinet?",
        "front-left | front-right | back-left | back-right",
        t.quadrant(t.bearing("cabinet", "table", "couch")),
    ),
    choose(
        "Were I to stand at the plant and face the lamp, where would the TV be?",
        "A. left | B. right | C. back",
        t.three_way(t.bearing("tv", "plant", "lamp")),
    ),
    Ask("If I turn around, will the couch be on my left?", t.bearing("couch", turn=180) < 0),
    Ask("After turning 90 degrees to the left, which way is the table?", t.way(t.bearing("table", turn=-90))),
    Ask("say i turn right, is the fridge in front of me or behind me", "front"),
    Ask("Once I've done a 180, which side will the desk be on?", t.side(t.bearing("desk", turn=180))),
    Ask("If I rotate 45° clockwise, what's the bearing of the lamp?", t.degrees(t.bearing("lamp", turn=45))),
    Ask("If I step 3 metres forward, will the table be behind me?", bool(t.point("table")[0] > 4.5 - 3)),
    Ask(
        "If I walked two metres ahead, how far would I be from the plant?",
        t.metres(math.hypot(1.95, 0.35, 0.5)),
    ),
    Ask("If I back up one metre, is the cabinet in front of me?", bool(t.point("cabinet")[0] < 4.5 + 1)),
    Ask("Would I see the bed if I turned around?", True),
    Ask("Will the suitcase fit through the doorway?", t.narrowest("suitcase").value < _DOORWAY_M),
    Ask("can we get the bed through the door", t.narrowest("bed").value < _DOORWAY_M),
    Ask("Would a wheelchair 70 cm wide get through the doorway?", _DOORWAY_M > 0.7),
    Ask("Would the laptop fit on the cabinet?", True),
    Ask("Is there room on the desk for the couch?", False),
    Ask("Does the ball fit in the basket?", True),
    Ask("could the fridge go under the table", False),
    Ask(
        "Can the table fit between the couch and the lamp?",
        t.narrowest("table").value < t.gap("couch", "lamp").value,
    ),
    Ask("Is the basket big enough to hold the suitcase?", False),
    Ask("What do I have to move to get the book?", Saying(("phone",))),
    Ask("What needs to come off before I can lift the cabinet?", Saying(("tv", "red mug"))),
    Ask("Is anything blocking the book?", bool(t.on("book").keys)),
    Ask("what must be removed to free the couch", Saying(("pillow",))),
]

MAP = [
    Ask("How big is this place in square metres?", t.floor_area()),
    Ask("What's the total floor area?", t.floor_area()),
    Ask("square footage of the apartment?", t.floor_area().per(t.FOOT**2)),
    Ask("How large is the bedroom?", t.floor_area(from_x_m=flat.PARTITION_X_M)),
    Ask("What is the area of the room I'm in?", t.floor_area(to_x_m=flat.PARTITION_X_M)),
    choose(
        "Estimate the floor space mapped so far.",
        "A. 12 m² | B. 25 m² | C. 50 m² | D. 110 m²",
        t.floor_area(),
    ),
    Ask("How many rooms are there?", 2),
    Ask("how many rooms have we been through", 2),
    Ask("Which room is the suitcase in?", Saying(("bedroom",))),
    Ask("what room did I leave my keys in", Saying(("bedroom",))),
    Ask("Am I in the bedroom?", flat.in_bedroom(t.point(t.ME))),
    Ask("Are the desk and the bed in the same room?", True),
    Ask("Is the TV in the same room as the basket?", False),
    Ask("Does this room connect to the bedroom?", True),
    Ask("Which room is next to this one?", Saying(("bedroom",))),
    Ask(
        "How many chairs are in the bedroom?",
        sum(flat.in_bedroom(t.point(key)) for key in t.labelled("chair")),
    ),
    Ask("How wide is the doorway?", Near(_DOORWAY_M, 0.15)),
    Ask("How do I get to the bed?", Saying(("turn", "bed"))),
    Ask("take me to my keys", Saying(("turn", "keys"))),
    Ask("Directions to the basket, please.", Saying(("turn", "basket"))),
    Ask("What's the best way from the couch to the desk?", Saying(("desk",))),
    Ask("How far do I have to walk to reach the desk?", t.route_through_doorway(t.ME, "desk")),
    Ask("What's the walking distance from the plant to the bed?", t.route_through_doorway("plant", "bed")),
    Ask("How long is the route from the sofa to the desk?", t.route_through_doorway("couch", "desk")),
    Ask("Is there a path from here to the suitcase?", True),
    Ask("Which way am I facing, north, south, east or west?", "west"),
    Ask("Is the couch north of the table?", "north" in t.compass("couch", "table")),
    Ask("What compass direction is the bed from me?", t.compass("bed")),
    Ask("is the desk east or west of the basket", "east"),
    Ask("What's to the west of the couch?", t.the("lamp", "plant", "west chair", "pillow", "vacuum", "ball")),
    choose("The fridge lies in which direction from the TV?", "north | south | east | west", "north"),
    choose(
        "If the bed is south of the desk, where is the basket from the desk?",
        "north | south | east | west",
        "east",
    ),
]

MOTION = [
    Ask("Is the ball moving?", True),
    Ask("is the vacuum stationary", False),
    Ask("Is the couch moving at all?", False),
    Ask("Has the ball stopped?", False),
    Ask("Is anything moving right now?", True),
    Ask("what's moving", t.the(*flat.VELOCITIES_MPS)),
    Ask("How many objects are in motion?", len(flat.VELOCITIES_MPS)),
    choose("Is the plant moving or still?", "moving | still", "still"),
    Ask("How fast is the ball going?", t.speed("ball")),
    Ask("Speed of the vacuum in cm/s?", t.speed("vacuum").per(t.CM)),
    Ask("What's the ball's speed in km/h?", t.speed("ball").per(1 / 3.6)),
    Ask("how quickly is the hoover travelling", t.speed("vacuum")),
    Ask("Which is faster, the ball or the vacuum?", t.the("ball")),
    Ask("Is the vacuum going faster than the ball?", t.speed("vacuum").value > t.speed("ball").value),
    choose("Which one is moving more slowly?", "A. the ball | B. the vacuum", "vacuum"),
    Ask("Is the vacuum coming towards me?", t.trend("vacuum", flat.END_S - 1) == "closer"),
    Ask("Is the ball rolling away from me?", t.trend("ball", flat.END_S - 1) == "farther"),
    Ask("Is the ball heading for the plant?", True),
    choose("Is the ball approaching or receding?", "approaching | receding", "receding"),
    Ask("Which way is the ball going?", frozenset({"front", "forward", "away", "west"})),
    Ask("How long until the ball hits the plant?", Near(_BALL_TO_PLANT_S, 0.4)),
    Ask("time to contact between ball and plant", Near(_BALL_TO_PLANT_S, 0.4)),
    Ask("In how many seconds will the ball reach the plant?", Near(_BALL_TO_PLANT_S, 0.4)),
    Ask("Am I moving?", t.speed(t.ME).value > 0),
    Ask("am i standing still", t.speed(t.ME).value == 0),
    Ask("How fast was I walking at 0:16?", t.speed(t.ME, 16)),
    Ask("Was I moving at lunch?", t.speed(t.ME, t.LUNCH).value > 0),
    choose("At 0:07, was the camera turning left or right?", "left | right", "left"),
]
