"""Clauses that set a question up: a standpoint, imagined moves, where north is, a moment told by an event."""

from collections.abc import Sequence
from typing import Any, get_args

from chronostream_memory.language.grammar.patterns import Layer, Match, Phrase
from chronostream_memory.language.grammar.things import place_of
from chronostream_memory.language.references import (
    ME,
    BeforeMove,
    Compass,
    CompassPoint,
    Move,
    Standpoint,
    WhenSeen,
)

COMPASS_POINTS: tuple[CompassPoint, ...] = get_args(CompassPoint)

SUPPOSITIONS = Layer()

_NEXT = "STANCE > [,|.] [and] [then] [IF]"
_IF = "[and|WHAT] IF"
_TURNS_DEG = {"right": 90.0, "clockwise": 90.0, "left": -90.0, "counterclockwise": -90.0, "back": 180.0}
_STEPS = {"front": (1, 0), "back": (-1, 0), "right": (0, 1), "left": (0, -1)}


def _stated(body: str) -> list[str]:
    """Said as a fact or supposed; "am I by the door" is a question, and is not matched."""
    return [f"{lead} [ME] [IS] [to] [NOW] {body}" for lead in (_IF, _NEXT)] + [
        f"(.|,) > [ME [IS] [NOW]] {body}"
    ]


def _imagined(body: str) -> list[str]:
    """Only supposed: "I turned left" tells of a move that the camera has made already."""
    return [f"{lead} [ME] [[IS] to] {body}" for lead in (_IF, _NEXT, "LATER")] + [f"(.) > {body}"]


def _stance(match: Match, **parts: Any) -> list[Phrase]:
    return match.to("STANCE", parts)


@SUPPOSITIONS.rule(*_stated("[STAND|LOCATED] CONDITION"))
def _standing(match: Match) -> list[Phrase] | None:
    where = match.value("CONDITION")
    plain = where.to != ME and not where.negated and where.within_m is None
    if match.has("ME", "STAND") and plain and where.test in ("near", "inside", "on", "front"):
        return _stance(match, position=where.to)
    return None


@SUPPOSITIONS.rule(*_stated("STAND HERE"))
def _standing_here(match: Match) -> list[Phrase]:
    return _stance(match)


@SUPPOSITIONS.rule("(from|SEEN_FROM) THING / [,] (FACE|BACK_TO)", "(.|,) > (from|SEEN_FROM) THING / ,")
def _seen_from(match: Match) -> list[Phrase]:
    return _stance(match, position=place_of(match[1]))


@SUPPOSITIONS.rule(
    *_stated("[STAND|TURN to|TURN and] FACE (THING|CONDITION)"), *_imagined("TURN toward THING")
)
def _facing(match: Match) -> list[Phrase] | None:
    if match[-1].kind == "THING":
        return _stance(match, facing=place_of(match[-1]))
    way = match[-1].value
    return _stance(match, facing=way.test) if way.test in COMPASS_POINTS and _is_own(way) else None


@SUPPOSITIONS.rule(*_stated("[STAND] BACK_TO THING"))
def _back_to(match: Match) -> list[Phrase]:
    return _stance(match, back_to=place_of(match[-1]))


def _is_own(way: Any) -> bool:
    return bool(way.to == ME and not way.negated)


@SUPPOSITIONS.rule(*_imagined("TURN [CONDITION|SENSE] [RELATION] [AMOUNT] [CONDITION|SENSE]"))
def _turning(match: Match) -> list[Phrase] | None:
    ways = [way.test if _is_own(way) else None for way in match.values("CONDITION")] + match.values("SENSE")
    size, unit = match.value("AMOUNT", default=(None, "degrees"))
    if size == 180 and not ways:
        ways = ["back"]
    if unit != "degrees" or len(ways) != 1 or ways[0] not in _TURNS_DEG or match[-1].kind == "RELATION":
        return None
    usual_deg = _TURNS_DEG[ways[0]]
    return _stance(match, move=Move(turn_deg=usual_deg if size is None else size if usual_deg > 0 else -size))


@SUPPOSITIONS.rule(*_imagined("(MOVE|MOVING|TAKE) [CONDITION] [RELATION|for] AMOUNT [CONDITION]"))
def _stepping(match: Match) -> list[Phrase] | None:
    ways = [way.test if _is_own(way) else None for way in match.values("CONDITION")] or ["front"]
    size_m, unit = match.value("AMOUNT")
    if unit != "m" or len(ways) != 1 or ways[0] not in _STEPS:
        return None
    forward, right = _STEPS[ways[0]]
    return _stance(match, move=Move(forward_m=forward * size_m, right_m=right * size_m))


@SUPPOSITIONS.rule(*_imagined("(MOVE|MOVING|GET_TO) to THING"))
def _walking(match: Match) -> list[Phrase]:
    return _stance(match, move=Move(to=place_of(match[-1])))


@SUPPOSITIONS.rule(
    *(f"{lead} THING IS [LOCATED] CONDITION" for lead in (_IF, _NEXT, "(.|,) >")),
    "(.|,) > with THING CONDITION / ,",
    *(f"{lead} CONDITION IS [toward|to|WHERE] THING [IS]" for lead in (_IF, _NEXT, "(.|,) >")),
)
def _landmark(match: Match) -> list[Phrase] | None:
    way = match.value("CONDITION")
    if way.test not in COMPASS_POINTS or way.negated:
        return None
    return _stance(match, north=Compass(point=way.test, object=match.value("THING").description, of=way.to))


@SUPPOSITIONS.rule("STANCE > [,|.] [and] (WHAT|that) IS CONDITION / (.|,)", "STANCE > , CONDITION / (.|,)")
def _that_is_north(match: Match) -> list[Phrase] | None:
    way = match.value("CONDITION")
    is_question = match[0].kind == "." and match.has("WHAT")
    if way.test not in COMPASS_POINTS or not _is_own(way) or is_question or "what" in match.text.split():
        return None
    return _stance(match, north=Compass(point=way.test))


@SUPPOSITIONS.rule(*(f"{lead} CONDITION IS CONDITION" for lead in (_IF, _NEXT, "(.|,) >")))
def _north_is_ahead(match: Match) -> list[Phrase] | None:
    ways = match.values("CONDITION")
    point, side = sorted((way.test for way in ways), key=lambda test: test not in COMPASS_POINTS)
    if point not in COMPASS_POINTS or side not in _STEPS or not all(map(_is_own, ways)):
        return None
    eighths = round(_TURNS_DEG.get(side, 0.0) / 45)
    return _stance(match, north=Compass(point=COMPASS_POINTS[(COMPASS_POINTS.index(point) - eighths) % 8]))


@SUPPOSITIONS.rule(
    "(WHEN|since|LATER) ME (FIRST|LAST) SEE THING", "(WHEN|since|LATER) THING IS (FIRST|LAST) SEE"
)
@SUPPOSITIONS.rule("(WHEN|since|LATER) ME SEE THING [FIRST|LAST]", "(WHEN|since|LATER) THING [FIRST] SEE")
def _at_sighting(match: Match) -> list[Phrase] | None:
    if match[0].text not in ("when", "since", "after"):
        return None
    is_last = match.has("LAST") or (
        match.has("ME") and not match.has("FIRST") and match.value("SEE") != "first"
    )
    moment = WhenSeen(sighting="last" if is_last else "first", of=match.value("THING").description)
    return match.to({"WHEN": "AT", "since": "SINCE", "LATER": "AFTER"}[match[0].kind], moment)


@SUPPOSITIONS.rule("EARLIER (THING [IS]|ME) MOVE [THING]")
def _before_move(match: Match) -> list[Phrase] | None:
    things = match.values("THING")
    return match.to("AT", BeforeMove(before_move_of=things[0].description)) if len(things) == 1 else None


def settle(
    stances: Sequence[dict[str, Any]], observer: str | Standpoint | None, knows_north: bool
) -> tuple[Standpoint, Compass | None]:
    """The standpoint that the clauses lead to from the request's own. A ValueError if they clash."""
    given = observer if isinstance(observer, Standpoint) else Standpoint(camera=observer)
    norths = [stance["north"] for stance in stances if "north" in stance]
    parts: dict[str, Any] = {}
    moves: list[Move] = []
    for part, value in (entry for stance in stances for entry in stance.items() if entry[0] != "north"):
        if part == "move":
            moves.append(value)
        elif part == "facing" and len(moves) == 1 and moves[0].to and not parts:
            parts = {"position": moves.pop().to, "facing": value}
        elif moves or part in parts:
            raise ValueError("the standpoint is set twice")
        elif value in COMPASS_POINTS and not knows_north and not norths:
            norths.append(Compass(point=value))
        else:
            parts[part] = value
    if len(norths) > 1 or (norths and norths[0].object is None and any(move.to for move in moves)):
        raise ValueError("north is set twice")
    if "facing" in parts or "back_to" in parts:
        parts = {"forward": None, "facing": None, "back_to": None} | parts
    standpoint = Standpoint(**{**dict(given), **parts, "moves": (*given.moves, *moves)})
    return standpoint, _after_turns(norths[0], moves) if norths else None


def _after_turns(north: Compass, moves: Sequence[Move]) -> Compass:
    """A compass with no landmark names the way faced in the end, so the turns since then count."""
    eighths = sum(move.turn_deg for move in moves) / 45
    if north.object is not None:
        return north
    if eighths % 1:
        raise ValueError("the turn ends between two points of the compass")
    return Compass(point=COMPASS_POINTS[(COMPASS_POINTS.index(north.point) + int(eighths)) % 8])
