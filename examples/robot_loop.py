"""A robot hides a block under a box, then puts everything back.

Start `chronostream serve`, then run this. For a real robot, replace the lines that use `arm` and `camera`.
"""

from chronostream_client import Conflict, Session
from chronostream_lab.sim import Gripper, Sensor, Waypoint, World, wait
from chronostream_lab.sim import tabletop as top
from chronostream_lab.sim.streaming import client_frame

tower = top.tower(top.cube("blue").at(0, 0.1, top.TABLE_Z_M, 0.4), top.cube("green"), top.cube("red"))
world = World([*top.table(), *tower, top.cover_box("orange").at(0, -0.15, top.TABLE_Z_M)], Gripper.rig)
arm, camera = Gripper(world), Sensor(world, top.front_camera())

with Session.create(profile="tabletop") as session:
    task = session.create_task(
        "hide the bottom block under the box, then put everything back",
        robot={"max_width_m": 0.085, "finger_length_m": 0.055},
    )
    while (step := session.next_action(task.id)).status in ("action", "observe"):
        if action := step.action:
            try:
                session.start_action(action.id, t=world.t)
            except Conflict:  # The scene changed first. The next call plans again.
                continue
            print(action.description)
            world.run(
                arm.follow(Waypoint(w.position, w.quaternion_xyzw, w.gripper) for w in action.waypoints)
            )
            world.run(arm.home())
            session.finish_action(action.id, "succeeded", t=world.t)
        # Whatever the outcome said, only a frame taken after it decides what happened.
        world.run(wait(0.3))
        session.send(client_frame(camera.capture(), keyframe=True))
    print(f"{step.status}: {step.reason}")
