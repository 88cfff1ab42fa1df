"""A robot hides a block under a box, then puts everything back. Its program crashes on the way, and restarts.

Start `chronostream serve`, then run this. For a real robot, replace the lines that use `arm` and `camera`.
"""

from chronostream_client import Conflict, Session
from chronostream_lab.sim import Gripper, Sensor, Waypoint, World, wait
from chronostream_lab.sim import tabletop as top
from chronostream_lab.sim.streaming import send

tower = top.tower(top.cube("blue").at(0, 0.1, top.TABLE_Z_M, 0.4), top.cube("green"), top.cube("red"))
world = World([*top.table(), *tower, top.cover_box("orange").at(0, -0.15, top.TABLE_Z_M)], Gripper.rig)
arm, camera = Gripper(world), Sensor(world, top.front_camera())


def look(session):
    world.run(wait(0.3))
    send(session, camera.capture(), arm, keyframe=True)


def take_up(session):
    """The task that an earlier run left, or else a new one."""
    if tasks := session.tasks():
        task = tasks[0]
        # Nobody knows how far a started action got, so its waypoints are never followed again.
        if task.action and task.action.started_t is not None:
            session.finish_action(task.action.id, "aborted", reason="the program restarted", t=world.t)
        return task
    goal = "hide the bottom block under the box, then put everything back"
    return session.create_task(goal, robot={"max_width_m": 0.085, "finger_length_m": 0.055})


def work(session, crash=False):
    task = take_up(session)
    look(session)
    while (step := session.next_action(task.id)).status in ("action", "observe"):
        if action := step.action:
            try:
                session.start_action(action.id, t=world.t)
            except Conflict:  # The scene changed first. The next call plans again.
                continue
            print(action.description)
            for way in action.waypoints:
                world.run(arm.follow([Waypoint(way.position, way.quaternion_xyzw, way.gripper)]))
                report = arm.report()
                session.robot(report.t, report.world_from_gripper, report.width_m, holding=report.holding)
            world.run(arm.home())
            if crash:
                return "(the program crashes before it reports the outcome)"
            session.finish_action(action.id, "succeeded", t=world.t)
        look(session)  # Whatever the outcome said, only a frame taken after it decides what happened.
    return f"{step.status}: {step.reason}"


with Session.create(profile="tabletop") as first:
    print(work(first, crash=True))
# All that a program need keep across a restart is the session's id.
with Session(first.id) as second:
    print(work(second))
