"""The loop of a real arm: look, ask for an action, follow it, and say how it went."""

import dataclasses

from arm import DOWN, FRANKA_HAND, OVERVIEW, WRIST
from scipy.spatial.transform import Rotation

from chronostream_client import Conflict

LOOKOUT_Z_M, LOOKOUT_REACH_M = 1.15, 0.66
"""From that height the wrist camera sees a bin whole, and the arm reaches that far from its base."""
WORKSPACE = {"min": (-0.35, -0.55, 0.8), "max": (0.35, 0.55, 1.3)}
STEPS_BETWEEN_LOOKS = 8
BASELINE_M = 0.12
MAX_CALLS = 16


def survey(session, arm, source, destination=None):
    """Shows the things at `source` from two sides, and the surfaces and the free space round both places."""
    if destination:
        move_over(arm, destination)
        show_space(session, arm, WRIST, OVERVIEW)
    x, y, z = source
    for side in (1, -1):
        look_down_on(session, arm, (x, y + side * BASELINE_M / 2, z))
        look(session, arm)  # The memory lists nothing on the word of one picture.
    show_space(session, arm, OVERVIEW)


def work(session, arm, goal, tell=print):
    """Until the goal is met or cannot be. Gives the last reply."""
    task = session.create_task(goal, robot={**FRANKA_HAND, "workspace": WORKSPACE})
    for _ in range(MAX_CALLS):
        step = session.next_action(task.id)
        tell(step.action.description if step.action else f"{step.status}: {step.reason}")
        if step.status in ("done", "blocked"):
            break
        if step.action:
            carry_out(session, arm, step.action)
        elif step.look_at and not arm.holding:
            look_down_on(session, arm, step.look_at)
        else:
            look(session, arm)
    return step


def carry_out(session, arm, action):
    try:
        session.start_action(action.id, t=arm.t)
    except Conflict:  # The scene changed first. The next call plans again.
        return
    fault = follow(session, arm, action.waypoints)
    session.finish_action(action.id, "failed" if fault else "succeeded", reason=fault, t=arm.t)


def follow(session, arm, waypoints):
    """What went wrong, if anything."""
    for waypoint, coming in zip(waypoints, [*waypoints[1:], None], strict=True):
        closed = waypoint.gripper == "closed"
        stops = closed != arm.closed or coming is None or (coming.gripper == "closed" and not closed)
        arrived = arm.move(waypoint.position, Rotation.from_quat(waypoint.quaternion_xyzw), exactly=stops)
        session.robot(**arm.state())
        if not arrived:
            return "the arm stalled"
        if closed != arm.closed:
            arm.set_fingers(closed)
            session.robot(**arm.state())
        if closed and not arm.holding:
            arm.set_fingers(closed=False)
            return "the gripper is empty"
    return None


def move_over(arm, place):
    for above in (arm.position, place):
        arm.move((*arm.within_reach(above[:2], LOOKOUT_REACH_M), LOOKOUT_Z_M), DOWN)


def show_space(session, arm, *cameras):
    """For the surface map alone. The far camera is too coarse to outline small things."""
    for camera in cameras:
        arm.wait(1)
        session.robot(**arm.state())
        session.send(dataclasses.replace(arm.capture(camera), detections=[]))


def look_down_on(session, arm, place):
    move_over(arm, place)
    look(session, arm)


def look(session, arm):
    arm.wait(STEPS_BETWEEN_LOOKS)
    session.robot(**arm.state())
    session.send(arm.capture(WRIST))
