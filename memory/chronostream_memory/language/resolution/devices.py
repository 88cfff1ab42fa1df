"""The session's other cameras as places: "the robot", asked about from the glasses."""

import re

from chronostream_memory.graph.model import Observer
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.errors import unknown
from chronostream_memory.language.resolution.spot import Spot, point
from chronostream_memory.language.resolution.surroundings import Surroundings


def named(around: Surroundings, noun: str) -> list[Spot]:
    now = around.now
    cameras = [*now.observers.values(), *now.elsewhere.values()]
    if len(cameras) < 2:
        return []
    own = around.me.observer
    found = [each for each in cameras if noun.removesuffix(" camera") == _words(each.camera)]
    if not found and noun == "robot":
        found = _of_the_robot(now, cameras, own)
    if not found:
        return []
    if own and any(each.camera == own.camera for each in found):
        return [Spot("you", point(around.me.position), is_me=True)]
    latest = max(found, key=lambda each: each.t)
    if latest.camera in now.elsewhere:
        raise unknown(f"I can't tell: the {noun} is not aligned with the map that you are in yet.")
    return [Spot(f"the {noun}", point(latest.position))]


def _of_the_robot(now: Snapshot, cameras: list[Observer], own: Observer | None) -> list[Observer]:
    """Those with the word in their names, or in the gripper's origin, or else of the one other device."""
    others = [each for each in cameras if own and each.origin != own.origin]
    return (
        [each for each in cameras if "robot" in _words(f"{each.camera} {each.origin}").split()]
        or [each for each in cameras if now.gripper and each.origin == now.gripper.origin]
        or (others if len({each.origin for each in others}) == 1 else [own] if own else [])
    )


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))
