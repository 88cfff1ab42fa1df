"""The node against a real server. `rclpy` is a stand-in, and the messages have ROS's own definitions."""

import json
import queue
import sys
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from chronostream_client import Session, ros2
from tests.support import bag_writers as ros
from tests.support import needs

needs.module("rosbags")

COLLISION_OBJECT = "moveit_msgs/msg/CollisionObject"
FIELDS_IN_USE = """
std_msgs/Header header
string id
shape_msgs/SolidPrimitive[] primitives
geometry_msgs/Pose[] primitive_poses
byte operation
"""


class Node:
    def __init__(self, parameters, messages):
        self.parameters, self.messages = parameters, messages
        self.callbacks, self.log, self.timers = {}, [], []
        self.unpublished = set()
        self.published = defaultdict(queue.Queue)

    def declare_parameter(self, name, default, descriptor):
        self.parameters.setdefault(name, default)
        return self.get_parameter(name)

    def get_parameter(self, name):
        return SimpleNamespace(value=self.parameters[name])

    def get_logger(self):
        return SimpleNamespace(
            info=self.log.append, warning=lambda text, throttle_duration_sec=0: self.log.append(text)
        )

    def get_topic_names_and_types(self):
        return [(topic, [kind]) for topic, _, (kind, _) in self.messages]

    def count_publishers(self, topic):
        return int(topic not in self.unpublished)

    def create_subscription(self, kind, topic, callback, qos):
        self.callbacks[topic] = callback

    def create_publisher(self, kind, topic, depth):
        return SimpleNamespace(
            msg_type=kind,
            publish=lambda message: self.published[topic].put(message.made),
            get_subscription_count=lambda: 1,
        )

    def create_timer(self, period_s, callback):
        self.timers.append(callback)
        return SimpleNamespace(cancel=lambda: self.timers.remove(callback))

    def tick(self):
        for timer in list(self.timers):
            timer()

    def play(self):
        self.tick()
        self.tick()
        for topic, _, message in self.messages:
            if topic in self.callbacks:
                self.callbacks[topic](ros.message(*message))

    def destroy_node(self):
        pass


def run_node(monkeypatch, node, spin, *, moveit=False):
    from rosbags.typesys import get_types_from_msg

    ros.types(False).register(get_types_from_msg(FIELDS_IN_USE, COLLISION_OBJECT))

    def get_message(kind):
        if kind == COLLISION_OBJECT and not moveit:
            raise ModuleNotFoundError("moveit_msgs")
        return lambda **fields: SimpleNamespace(kind=kind)

    def set_message_fields(message, fields):
        if "operation" in fields:
            (fields["operation"],) = fields["operation"]  # rclpy takes a byte as `bytes`.
        message.made = ros.message(message.kind, fields)
        ros.types(False).serialize_cdr(message.made, message.kind)

    modules = {
        "rclpy": SimpleNamespace(init=list, try_shutdown=list, create_node=lambda name: node, spin=spin),
        "rclpy.executors": SimpleNamespace(ExternalShutdownException=EOFError),
        "rclpy.qos": SimpleNamespace(
            QoSProfile=dict, DurabilityPolicy=SimpleNamespace(TRANSIENT_LOCAL=1), qos_profile_sensor_data=5
        ),
        "rosidl_runtime_py": SimpleNamespace(set_message_fields=set_message_fields),
        "rosidl_runtime_py.utilities": SimpleNamespace(get_message=get_message),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    ros2.main()


def next_scene(node, wanted):
    return next(filter(wanted, iter(lambda: node.published["~/obstacles"].get(timeout=120), None)))


def blocks(scene, point):
    centers = [(pose.position.x, pose.position.y, pose.position.z) for pose in scene.primitive_poses]
    boxes = zip(centers, scene.primitives, strict=True)
    return any(
        (2 * np.abs(np.subtract(point, center)) <= box.dimensions + 1e-9).all() for center, box in boxes
    )


def test_pictures_and_tf_in_markers_events_and_obstacles_out(tabletop_walk, server_url, monkeypatch):
    # It waits for a moment before it chooses its world, so the walk is played twice.
    twice = [
        *tabletop_walk,
        *(type(shot)(**vars(shot) | {"t": 9.5 - shot.t}) for shot in tabletop_walk[::-1]),
    ]
    messages = list(ros.robot_messages(twice, ros.raw_pictures))

    def spin(node):
        node.play()
        names = {}
        while "red block" not in names:
            markers = node.published["~/markers"].get(timeout=120).markers
            boxes = {marker.id: marker for marker in markers if marker.ns == "boxes"}
            names = {marker.text: boxes[marker.id] for marker in markers if marker.text}
        red = names["red block"]
        assert all(0 < marker.scale.x < marker.scale.z for marker in markers if marker.text)
        assert (markers[0].action, red.type, red.header.frame_id) == (red.DELETEALL, red.CUBE, "map")
        assert (red.pose.position.x, red.pose.position.y) == pytest.approx((0.0, 0.12), abs=0.01)
        assert json.loads(node.published["~/events"].get(timeout=120).data)["type"] == "appeared"

        block, table, air = (0.0, 0.12, red.pose.position.z + 0.02), (0.1, 0.1, 0.749), (0.0, 0.12, 0.9)
        scene = next_scene(node, lambda scene: blocks(scene, block) and blocks(scene, table))
        assert (scene.header.frame_id, scene.operation) == ("map", 0)
        assert not blocks(scene, air) and not blocks(scene, (0.25, 0.1, 0.749))
        (red_id,) = (thing.id for thing in session.graph().objects if thing.name == "red block")
        node.parameters["obstacles_without"] = red_id
        assert blocks(next_scene(node, lambda scene: not blocks(scene, block)), table)

    with Session.create(server_url, profile="tabletop") as session:
        parameters = {"session": session.id, "max_fps": 5, "obstacle_region": [-0.2, -0.2, 0.7, 0.2, 0.2, 1]}
        run_node(monkeypatch, Node({"url": server_url, **parameters}, messages), spin, moveit=True)


def test_a_region_that_is_not_two_corners_is_refused(monkeypatch):
    with pytest.raises(SystemExit, match="two corners"):
        run_node(monkeypatch, Node({"obstacle_region": "0,0,1"}, []), Node.play)


def test_it_says_what_it_waits_for(tabletop_walk, server_url, monkeypatch):
    without_tf = [
        entry for entry in ros.robot_messages(tabletop_walk, ros.raw_pictures) if "tf" not in entry[0]
    ]
    colour_alone = [entry for entry in without_tf if "depth" not in entry[0]]

    for messages, advice in (
        ([], "no image topic"),
        (colour_alone, "depth_topic"),
        (without_tf, "world_frame"),
    ):
        node = Node({"url": server_url, "perception": "none"}, messages)
        run_node(monkeypatch, node, Node.play)

        assert advice in node.log[-1]


def test_it_takes_only_published_topics_once_they_have_settled_and_names_any_that_is_silent(
    tabletop_walk, server_url, monkeypatch
):
    messages = list(ros.robot_messages(tabletop_walk[:1], ros.raw_pictures))
    color, depth = "/camera/color/image_raw", "/camera/aligned_depth_to_color/image_raw"

    def spin(node):
        node.unpublished = {color}
        node.tick()
        node.unpublished = set()
        node.tick()
        node.tick()
        assert node.log[-1] == f"colour from {color}, depth from {depth}"

        for topic, _, message in messages:
            if topic in node.callbacks and topic != depth:
                node.callbacks[topic](ros.message(*message))
        node.tick()
        assert node.log[-1].startswith(f"nothing has come on {depth} for")
        node.tick()
        assert node.log[-1].startswith(f"nothing has come on {depth}, {color} for")

    run_node(monkeypatch, Node({"url": server_url, "perception": "none"}, messages), spin)


def test_without_ros_it_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)

    with pytest.raises(SystemExit, match="needs ROS 2"):
        ros2.main()
