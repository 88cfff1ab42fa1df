"""Tasks and actions over HTTP, for a client that gives 3D boxes in a world whose up is +y."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from chronostream_client import Session
from chronostream_memory.geometry.poses import rotation_matrix

RED_ON_GREEN = {"relations": [{"type": "on", "subject": "red block", "object": "green block"}]}


class Cell:
    """Cubes of 5 cm on a table 0.7 m high."""

    def __init__(self, http):
        self.http, self.t, self.seq = http, 0.0, itertools.count(1)
        self.places = {"red block": (1.0, 0.725, 2.0), "green block": (1.2, 0.725, 2.1)}
        self.sizes = {}
        created = http.post(
            "/v1/sessions", json={"up": [0, 1, 0], "profile": "tabletop", "perception": "client"}
        )
        self.path = f"/v1/sessions/{created.json()['id']}"

    def post(self, path, body=None, status=200, **options):
        reply = self.http.post(self.path + path, json=body, **options)
        assert reply.status_code == status, reply.text
        return reply.json()

    def get(self, path):
        return self.http.get(self.path + path).json()

    def stream(self, **message):
        self.t += 0.5
        self.post("/inputs?run=test", {"seq": next(self.seq), "t": self.t, **message})

    def look(self):
        boxes = [
            {"label": name, "track": name, "box3d": {"center": at, "size": [self.sizes.get(name, 0.05)] * 3}}
            for name, at in self.places.items()
        ]
        self.stream(type="frame", detections=boxes)

    def task(self, goal=RED_ON_GREEN, **fields):
        return self.post("/tasks", {"goal": goal, **fields}, 201)["id"]

    def next(self, task):
        return self.post(f"/tasks/{task}/next")

    def start(self, action, status=200):
        return self.post(f"/actions/{action['id']}/start", {"t": self.t}, status)

    def finish(self, action, outcome="succeeded", status=200):
        return self.post(f"/actions/{action['id']}/outcome", {"t": self.t + 0.25, "status": outcome}, status)

    def carry_out(self, action):
        self.start(action)
        name = self.get(f"/objects/{action['object']}")["label"]
        self.places[name] = action["position"]
        self.finish(action)
        self.look()

    def events(self, kind):
        return self.get(f"/events?type={kind}")["events"]


@pytest.fixture
def cell(server_url):
    with httpx.Client(base_url=server_url, timeout=60) as http:
        cell = Cell(http)
        cell.look()
        yield cell


def test_an_action_is_in_the_clients_frame(cell):
    reply = cell.next(cell.task())
    action = reply["action"]
    assert (reply["status"], action["relation"], action["planner"]) == ("action", "on", "search")
    assert cell.get(f"/objects/{action['target']}")["label"] == "green block"
    assert action["grasp"]["position"] == pytest.approx((1.0, 0.725, 2.0))
    assert action["grasp"]["width_m"] == pytest.approx(0.05)
    assert action["release"]["position"] == pytest.approx((1.2, 0.777, 2.1))
    for pose in (action["grasp"], action["release"], *action["waypoints"]):
        assert rotation_matrix(pose["quaternion_xyzw"])[:, 2] == pytest.approx((0, -1, 0), abs=1e-9)
    assert [key for key, _ in itertools.groupby(w["gripper"] for w in action["waypoints"])] == [
        "open",
        "closed",
        "open",
    ]


def test_a_task_runs_to_done_and_leaves_its_events(cell):
    task = cell.task()
    action = cell.next(task)["action"]
    cell.carry_out(action)
    assert [cell.next(task)["status"] for _ in range(2)] == ["done", "done"]
    assert [len(cell.events(kind)) for kind in ("action_started", "action_finished", "subtask_done")] == [
        1,
        1,
        1,
    ]
    cell.look()
    assert cell.events("moved")[0]["cause"]["action"] == action["id"]
    info = cell.get(f"/tasks/{task}")
    assert (info["status"], info["steps"][0]["done"], info["attempts"][0]["achieved"]) == ("done", True, True)


def test_steps_may_end_where_they_began(cell):
    cell.stream(type="mark", name="start")
    began, task = dict(cell.places), cell.task({"steps": [RED_ON_GREEN, {"restore": "start"}]})
    for _ in range(2):
        cell.carry_out(cell.next(task)["action"])
    assert cell.next(task)["status"] == "done"
    assert cell.places["red block"] == pytest.approx(began["red block"])


@pytest.mark.parametrize("cover", ["box", "cup"])
def test_a_client_of_bare_boxes_hides_a_block_and_puts_it_back(cell, cover):
    cell.places |= {"blue block": (1.0, 0.775, 2.0), cover: (0.8, 0.735, 2.2)}
    cell.sizes[cover], began = 0.07, dict(cell.places)
    cell.look()
    task = cell.task({"instruction": f"hide the bottom block under the {cover}, then put everything back"})
    for _ in range(4):
        cell.carry_out(cell.next(task)["action"])
    assert cell.next(task)["status"] == "done"
    assert all(np.allclose(cell.places[name], place) for name, place in began.items())


def test_a_task_may_come_before_the_first_frame(cell):
    fresh = Cell(cell.http)
    goal = {"relations": [{"type": "at", "subject": "red block", "position": [0.9, 0.725, 2.2]}]}
    task = fresh.task(goal, robot={"workspace": {"min": [0.5, 0.7, 1.5], "max": [1.5, 1.2, 2.5]}})
    assert fresh.next(task)["status"] == "observe"
    fresh.look()
    assert fresh.next(task)["action"]["position"] == pytest.approx((0.9, 0.725, 2.2))


def test_after_an_outcome_it_asks_for_a_frame(cell):
    task = cell.task()
    action = cell.next(task)["action"]
    cell.start(action)
    assert cell.next(task)["action"] == action | {"expires_in_s": None, "started_t": cell.t}
    cell.finish(action)
    reply = cell.next(task)
    assert reply["status"] == "observe" and reply["look_at"] == pytest.approx(action["position"])


def test_an_action_whose_object_moved_is_stale(cell):
    task = cell.task()
    action = cell.next(task)["action"]
    cell.places["red block"] = (0.9, 0.725, 2.0)
    cell.look()
    assert cell.start(action, 409)["code"] == "stale_action"
    assert cell.next(task)["action"]["grasp"]["position"] == pytest.approx((0.9, 0.725, 2.0))
    assert cell.start(action, 409)["code"] == "stale_action"


def test_an_action_expires_on_the_wall_clock(cell):
    action = cell.next(cell.task(action_ttl_s=0.01))["action"]
    time.sleep(0.02)
    assert "expired" in cell.start(action, 409)["detail"]


@pytest.mark.parametrize("started", [False, True])
def test_a_correction_voids_the_open_action(cell, started):
    task = cell.task(robot={"workspace": {"min": [0.5, 0.7, 1.5], "max": [1.5, 1.2, 2.5]}})
    action = cell.next(task)["action"]
    if started:
        cell.start(action)
    cell.stream(type="correction", new_from_old={"position": [5, 0, 0], "quaternion_xyzw": [0, 0, 0, 1]})
    assert cell.start(action, 409)["code"] == "stale_action"
    cell.next(task)
    cell.places = {name: (x + 5, y, z) for name, (x, y, z) in cell.places.items()}
    cell.look()
    assert cell.next(task)["action"]["grasp"]["position"] == pytest.approx((6.0, 0.725, 2.0))


@pytest.mark.parametrize("declared", [False, True])
def test_a_repeated_outcome_changes_nothing_and_another_conflicts(cell, declared):
    own = {"t": cell.t, "object": "red block", "description": "nudge it"}
    action = cell.post("/actions", own, 201) if declared else cell.next(cell.task())["action"]
    cell.start(action)
    cell.start(action)
    cell.finish(action, "failed")
    cell.finish(action, "failed")
    assert cell.finish(action, "succeeded", 409)["code"] == "outcome_conflict"
    cell.look()
    assert [len(cell.events(kind)) for kind in ("action_started", "action_finished")] == [1, 1]


def test_max_attempts_blocks(cell):
    task = cell.task(max_attempts=2)
    for _ in range(2):
        action = cell.next(task)["action"]
        cell.start(action)
        cell.finish(action, "failed")
        cell.look()
    assert cell.next(task)["status"] == "blocked"


def test_a_preview_issues_nothing(cell):
    action = cell.post("/tasks/preview", {"goal": {"instruction": "put red on green"}})["action"]
    assert action["waypoints"] == cell.next(cell.task())["action"]["waypoints"]
    assert cell.start(action, 404)["code"] == "action_not_found"


def test_an_idempotency_key_makes_one_task(cell):
    first, second = (
        cell.post("/tasks", {"goal": RED_ON_GREEN}, 201, headers={"Idempotency-Key": "k"}) for _ in range(2)
    )
    assert first["id"] == second["id"]


def test_deleting_a_task_ends_its_started_action(cell):
    task = cell.task()
    cell.start(cell.next(task)["action"])
    assert cell.http.delete(f"{cell.path}/tasks/{task}").status_code == 204
    assert cell.post(f"/tasks/{task}/next", status=404)["code"] == "task_not_found"
    assert len(cell.events("action_finished")) == 1


def test_a_read_ticket_may_preview_but_not_act(cell):
    ticket = cell.post("/tickets", {"scopes": ["read"], "ttl_s": 600}, 201)["ticket"]
    cell.post(f"/tasks/preview?ticket={ticket}", {"goal": RED_ON_GREEN})
    cell.post(f"/tasks?ticket={ticket}", {"goal": RED_ON_GREEN}, 403)


@pytest.mark.parametrize(
    ("body", "status", "code", "why"),
    [
        ({"goal": {}}, 422, "invalid_request", "exactly one"),
        ({"goal": {"instruction": "do a dance"}}, 422, "invalid_goal", "not understood"),
        ({"goal": {"restore": "never"}}, 404, "mark_not_found", "never"),
        (
            {"goal": {"relations": [{"type": "at", "subject": "a", "object": "b"}]}},
            422,
            "invalid_request",
            "position",
        ),
        ({"goal": {"image": {"color": {"data": "AAAA"}}}}, 422, "bad_image", "color.data"),
        ({"goal": RED_ON_GREEN, "planner": "model"}, 422, "no_model", "MODEL_URL"),
        ({"goal": {"steps": [{"steps": [RED_ON_GREEN] * 60}] * 2}}, 413, "too_large", "100 steps"),
    ],
)
def test_a_bad_task_is_refused_with_the_reason(cell, body, status, code, why):
    problem = cell.post("/tasks", body, status)
    assert problem["code"] == code and why in problem["detail"]


def test_an_outcome_on_another_clock_is_refused(cell):
    action = cell.next(cell.task())["action"]
    cell.start(action)
    path = f"/actions/{action['id']}/outcome"
    assert cell.post(path, {"t": 1.7e9, "status": "succeeded"}, 422)["code"] == "clock_jump"
    assert "before the action's start" in cell.post(path, {"t": -9.0, "status": "succeeded"}, 422)["detail"]


def test_gateways_that_race_issue_one_action(start_server, redis_url):
    urls = [start_server(store=redis_url) for _ in range(2)]
    with httpx.Client(base_url=urls[0], timeout=60) as http:
        cell = Cell(http)
        cell.look()
        path = f"{cell.path}/tasks/{cell.task()}/next"
        with ThreadPoolExecutor(8) as pool:
            actions = list(pool.map(lambda url: http.post(url + path).json()["action"], urls * 4))
        assert len({action["id"] for action in actions}) == 1
        http.base_url = urls[1]
        cell.carry_out(actions[0])
        assert http.post(urls[0] + path).json()["status"] == "done"
        assert np.allclose(cell.places["red block"], (1.2, 0.775, 2.1))


def test_after_a_crash_the_open_action_is_found_and_its_waypoints_are_withheld(cell):
    older, task = cell.task(), cell.task()
    action = cell.next(task)["action"]
    cell.start(action)
    cell.places["blue block"], cell.places["red block"] = cell.places["red block"], (1.1, 0.725, 1.8)
    cell.look()
    reply = cell.next(task)
    assert (reply["status"], reply["action"]) == ("blocked", None) and action["id"] in reply["reason"]
    first = cell.get("/tasks?limit=1")
    assert first["more"] and first["tasks"][0]["action"]["started_t"] is not None
    assert [each["id"] for each in cell.get(f"/tasks?after={first['cursor']}")["tasks"]] == [older]
    cell.finish(first["tasks"][0]["action"], "aborted")
    cell.look()
    assert cell.next(task)["action"]["grasp"]["position"][2] == pytest.approx(1.8, abs=0.01)


def test_an_action_left_open_is_not_blamed_for_what_moves_much_later(cell):
    cell.start(cell.next(cell.task())["action"])
    cell.t += 3000
    cell.look()
    cell.look()
    cell.places["red block"] = (1.1, 0.725, 1.8)
    cell.look()
    cell.look()
    (moved,) = cell.events("moved")
    assert moved["cause"]["action"] is None


def test_an_unreachable_action_is_no_attempt_and_a_started_one_is_not_unreachable(cell):
    task = cell.task()
    first = cell.next(task)["action"]
    for _ in range(2):
        assert cell.finish(first, "unreachable")["status"] == "unreachable"
    second = cell.next(task)["action"]
    assert second["id"] != first["id"] and cell.get(f"/tasks/{task}")["attempts"] == []
    cell.start(second)
    assert cell.finish(second, "unreachable", 409)["code"] == "outcome_conflict"


@pytest.mark.parametrize(
    "relation",
    [
        {"type": "upright", "object": "green block"},
        {"type": "facing", "part": "handle"},
        {"type": "facing", "direction": [0, 0, 0]},
        {"type": "facing", "direction": [0, 1, 0]},
        {"type": "held", "position": [1, 1, 2], "quaternion_xyzw": [0, 0, 0, 0]},
        {"type": "on", "object": "green block", "part": "handle"},
    ],
)
def test_a_relation_with_the_wrong_parts_is_refused(cell, relation):
    cell.post("/tasks", {"goal": {"relations": [{"subject": "red block", **relation}]}}, 422)


def test_keep_out_and_approaches_are_in_the_clients_frame(cell):
    lid = {"center": (1.0, 0.85, 2.0), "size": (0.3, 0.02, 0.3)}
    asked = {"goal": {"relations": [{"type": "held", "subject": "red block"}]}}
    action = cell.post("/tasks/preview", asked | {"robot": {"keep_out": [lid], "sets_width": True}})["action"]
    assert abs(rotation_matrix(action["grasp"]["quaternion_xyzw"])[1, 2]) < 0.01
    assert action["grasp"]["opening_m"] == pytest.approx(0.074)
    refused = cell.post("/tasks/preview", asked | {"robot": {"keep_out": [lid], "approaches": ["top"]}})
    assert refused["status"] == "blocked" and "keep out of" in refused["reason"]


def test_obstacles_are_voxels_along_the_clients_axes(cell, server_url):
    with Session(cell.path.rpartition("/")[2], server_url) as session:
        red = next(thing.id for thing in session.graph().objects if thing.name == "red block")
        both = np.array(session.obstacles(voxel_m=0.025).centers)
        green = np.array(session.obstacles(voxel_m=0.025, without=[red]).centers)
        within = session.obstacles(voxel_m=0.025, region={"min": (1.1, 0, 0), "max": (2, 2, 3)})
    assert (len(both), len(green)) == (16, 8) and np.array(within.centers) == pytest.approx(green)
    assert green.mean(axis=0) == pytest.approx(cell.places["green block"])
    for bad in ("region=1,2,3", "region=0,0,0,nan,1,1", "region=1,1,1,0,0,0", "voxel_m=0"):
        assert cell.http.get(f"{cell.path}/obstacles?{bad}").status_code == 422
