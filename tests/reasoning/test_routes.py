"""The model through the whole service."""

import json
import random
import socket
from contextlib import closing

import httpx
import numpy as np
import pytest

from chronostream_client import Box3D, Detection, Frame, Session
from chronostream_service.perception.registry import Perceivers
from chronostream_service.reasoning.settings import ModelSettings
from tests.support import needs
from tests.support.model_server import HANG, Refusal, calling
from tests.support.scripted_planner import HIDE_AND_RESTORE, UNCOMPILED_GOAL, HalfWrong


@pytest.fixture
def model(start_model):
    return start_model("A kitchen.")


@pytest.fixture
def url(start_server, model):
    return start_server(model=ModelSettings(model_url=model.url))


def film(session, times):
    for t in times:
        session.send(Frame(float(t), color=np.full((48, 64, 3), 20 * t, np.uint8)))
    session.flush()


def test_a_colour_only_stream_is_answered_from_its_past_alone(url, model):
    with Session.create(url, perception="none") as session:
        film(session, range(8))
        answer = session.ask("What is the mood here?", at=4.5, conversation="c")
        session.ask("And the smell?", conversation="c")
    assert (answer.engine, answer.value, answer.raw, answer.final) == (
        "model",
        "A kitchen.",
        "A kitchen.",
        True,
    )
    first, second = model.requests
    assert [round(image.mean() / 20) for image in first.images] == [0, 1, 2, 3, 4]
    assert second.prompt[:2] == first.prompt and second.times == list(range(8))


def test_geometry_answers_while_the_model_is_down_and_measures_for_it_when_up(url, model):
    things = [Detection(name, box3d=Box3D((x, 0, 0), (1, 1, 1))) for name, x in (("couch", 0), ("sink", 5))]
    with Session.create(url, perception="client") as session:
        session.send(Frame(0.0, detections=things))
        session.flush()
        model.script = Refusal(500, "the engine is dead")
        assert session.ask("How far is the couch from the sink?").engine == "geometry"
        reply = httpx.post(f"{url}/v1/sessions/{session.id}/query", json={"question": "Is it cosy?"})
        assert (reply.status_code, reply.json()["code"]) == (503, "model_unavailable")
        model.script = [calling("distance", {"object": "couch", "to": "sink"}), "4 m"]
        answer = session.ask("How far is where I nap from where I wash?")
    assert (answer.engine, answer.value, answer.unit, answer.details) == ("model", 4.0, "m", {})


def test_ingest_goes_on_while_the_model_hangs_and_a_caller_who_leaves_frees_it(url, model):
    model.script = HANG
    with Session.create(url, perception="none") as session:
        film(session, [0])
        body, where = json.dumps({"question": "Is it cosy?"}), httpx.URL(url)
        with closing(socket.create_connection((where.host, where.port))) as caller:
            head = f"POST /v1/sessions/{session.id}/query HTTP/1.1\r\nHost: {where.host}\r\n"
            caller.sendall(
                f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            assert model.hanging.acquire(timeout=60)
            film(session, [1, 2])
            assert session.graph().as_of == 2 and not model.abandoned.is_set()
        assert model.abandoned.wait(30)


class Listening(Perceivers):
    """Stands where SAM 3 would, and notes what it is asked for."""

    phrases = ()

    def why_unavailable(self, name):
        return None

    def get(self, name):
        return self

    def labels(self, phrases):
        return frozenset(phrases)

    def perceive(self, frame, up, phrases):
        self.phrases = phrases
        return []


def test_perception_looks_for_the_nouns_of_questions_and_what_the_model_names(start_server, model):
    perceivers = Listening()
    url = start_server(model=ModelSettings(model_url=model.url), perceivers=perceivers)
    with Session.create(url, perception="sam3", vocabulary=["door"], pace="every_frame") as session:
        film(session, [0])
        session.ask("Where is my soldering iron?", engine="geometry")
        model.script = '{"objects": ["blue sponge"]}'
        session.create_task("Get the frying pan ready to be scrubbed")
        session.send(Frame(5.0, color=np.zeros((48, 64, 3), np.uint8), keyframe=True))
        session.flush()
        session.graph()
    assert list(perceivers.phrases) == ["door", "soldering iron", "frying pan", "blue sponge"]


def test_a_robot_hides_and_restores_though_half_of_the_proposals_are_illegal(url, model):
    needs.module("mujoco")
    from chronostream_lab.sim import PERFECT, Gripper, Sensor, Waypoint, World, wait
    from chronostream_lab.sim import tabletop as top
    from chronostream_lab.sim.streaming import client_frame

    tower = top.tower(top.cube("green").at(0, 0, top.TABLE_Z_M, 0.3), top.cube("red"))
    others = top.cover_box("black").at(0, -0.17, top.TABLE_Z_M), top.pad("white").at(0, 0.17, top.TABLE_Z_M)
    world = World([*top.table(), *tower, *others], Gripper.rig)
    arm, camera = Gripper(world), Sensor(world, top.front_camera(), faults=PERFECT)
    model.script, moves, was_hidden = HalfWrong(random.Random(1)), [], False
    with Session.create(url, profile="tabletop", perception="client") as session:
        task = session.create_task(UNCOMPILED_GOAL, robot={"max_width_m": 0.085, "finger_length_m": 0.055})
        for _ in range(100):
            world.run(wait(0.3))
            shot = camera.capture()
            session.send(client_frame(shot, detections=True))
            was_hidden |= not shot.truth.mask("red block").any()
            if (step := session.next_action(task.id)).status in ("done", "blocked"):
                break
            if action := step.action:
                moves.append((session.object(action.object).name, action.relation))
                session.start_action(action.id, t=world.t)
                world.run(
                    arm.follow(Waypoint(w.position, w.quaternion_xyzw, w.gripper) for w in action.waypoints)
                )
                world.run(arm.home())
                session.finish_action(action.id, "succeeded", t=world.t)
    assert step.status == "done", step.reason
    assert [name for name, _ in moves] == [name for name, *_ in HIDE_AND_RESTORE]
    assert was_hidden and model.script.wrong >= 3
    red, green = world.box("red block"), world.box("green block")
    assert red.center == pytest.approx((*green.center[:2], green.top_m + red.height_m / 2), abs=0.01)
