"""The ROS 2 node. In a sourced workspace: `python -m chronostream_client.ros2 --ros-args -p url:=…`."""

import importlib
import sys
import threading
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from chronostream_client.errors import ChronostreamError, RecordingError
from chronostream_client.ros.bridge import Bridge, Parameters
from chronostream_client.ros.topics import CameraTopics, choose_topics

_DISCOVERY_S = 1.0
_SILENCE_S = 5.0
_PUBLISH_S = 0.5


class MemoryNode:
    """Images, camera info and tf in. `~/markers`, `~/events` and `~/obstacles` out."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._closing = threading.Event()
        self._utilities = importlib.import_module("rosidl_runtime_py.utilities")
        self._set_fields = importlib.import_module("rosidl_runtime_py").set_message_fields
        self._qos = qos = importlib.import_module("rclpy.qos")
        self._parameters = Parameters(**self._declared_parameters())
        self.bridge = Bridge(self._parameters, self._warn)
        node.get_logger().info(f"streaming into session {self.bridge.session.id}")

        latched = qos.QoSProfile(depth=100, durability=qos.DurabilityPolicy.TRANSIENT_LOCAL)
        self._subscribe("tf2_msgs/msg/TFMessage", "/tf", partial(self.bridge.tree.add_tf, static=False), 100)
        self._subscribe(
            "tf2_msgs/msg/TFMessage", "/tf_static", partial(self.bridge.tree.add_tf, static=True), latched
        )
        self._markers = self._publisher("visualization_msgs/msg/MarkerArray", "~/markers", 1)
        self._events = self._publisher("std_msgs/msg/String", "~/events", 1000)
        self._obstacles = None
        try:
            self._obstacles = self._publisher("moveit_msgs/msg/CollisionObject", "~/obstacles", 1)
        except ImportError:
            node.get_logger().info("obstacles are not published, since moveit_msgs is not installed")
        self._found: CameraTopics | None = None
        self._discovery = node.create_timer(_DISCOVERY_S, self._discover)
        threading.Thread(target=self._publish, daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        self.bridge.session.close(flush=False)

    def _declared_parameters(self) -> dict[str, Any]:
        """Loosely typed, or ROS would refuse `max_fps:=5`, and a session id of digits alone."""
        loose = self._utilities.get_message("rcl_interfaces/msg/ParameterDescriptor")(dynamic_typing=True)
        defaults = asdict(Parameters())
        return {
            name: type(default)(self._node.declare_parameter(name, default, loose).value)
            for name, default in defaults.items()
        }

    def _discover(self) -> None:
        # The list also has topics that someone, such as RViz, only listens for.
        listed = self._node.get_topic_names_and_types()
        types = {topic: kinds[0] for topic, kinds in listed if self._node.count_publishers(topic)}
        try:
            topics = choose_topics(
                types, self._parameters.color_topic or None, self._parameters.depth_topic or None
            )
        except RecordingError as problem:
            self._warn(str(problem).replace("--", "").replace("-topic", "_topic"))
            return
        if not topics.depth or not topics.depth_info:
            self._warn("waiting for a depth image and its camera_info. If they are there, set depth_topic")
            return
        if topics != self._found:  # A driver's topics appear one by one, so the choice must hold twice.
            self._found = topics
            return
        self._discovery.cancel()
        self._node.create_timer(_SILENCE_S, self._warn_of_silence)
        self.bridge.listen_to(topics)
        for topic in filter(None, set(asdict(topics).values())):
            self._subscribe(
                types[topic], topic, partial(self.bridge.receive, topic), self._qos.qos_profile_sensor_data
            )
        self._node.get_logger().info(f"colour from {topics.color}, depth from {topics.depth}")

    def _warn_of_silence(self) -> None:
        if silent := self.bridge.silent_topics():
            self._node.get_logger().warning(
                f"nothing has come on {', '.join(silent)} for {_SILENCE_S:g} s. See that the driver "
                "publishes there, or choose with color_topic and depth_topic"
            )

    def _publish(self) -> None:
        with suppress(CancelledError):
            while not self._closing.wait(_PUBLISH_S):
                for publish in (self._publish_events, self._publish_markers, self._publish_obstacles):
                    try:
                        publish()
                    except ChronostreamError as problem:
                        self._warn(str(problem))

    def _publish_events(self) -> None:
        for event in self.bridge.new_events():
            self._send(self._events, {"data": event})

    def _publish_markers(self) -> None:
        if markers := self.bridge.markers():
            self._send(self._markers, markers)

    def _publish_obstacles(self) -> None:
        listeners = self._obstacles.get_subscription_count() if self._obstacles else 0
        without = str(self._node.get_parameter("obstacles_without").value)
        if obstacles := self.bridge.new_obstacles(listeners, without):
            self._send(self._obstacles, obstacles)

    def _subscribe(self, kind: str, topic: str, receive: Any, qos: Any) -> None:
        # rclpy counts a callback's parameters, and would take a partial's keyword for a second one.
        self._node.create_subscription(
            self._utilities.get_message(kind), topic, lambda message: receive(message), qos
        )

    def _publisher(self, kind: str, topic: str, depth: int) -> Any:
        return self._node.create_publisher(self._utilities.get_message(kind), topic, depth)

    def _send(self, publisher: Any, fields: dict[str, Any]) -> None:
        message = publisher.msg_type()
        self._set_fields(message, fields)
        publisher.publish(message)

    def _warn(self, text: str) -> None:
        if not self._closing.is_set():
            self._node.get_logger().warning(text, throttle_duration_sec=5.0)


def main() -> None:
    try:
        rclpy, executors = importlib.import_module("rclpy"), importlib.import_module("rclpy.executors")
    except ImportError:
        sys.exit(
            "chronostream: this needs ROS 2. Source its setup.bash, and use the Python that it is built for"
        )
    rclpy.init()
    node = rclpy.create_node("chronostream")
    try:
        with closing(MemoryNode(node)), suppress(KeyboardInterrupt, executors.ExternalShutdownException):
            rclpy.spin(node)
    except ChronostreamError as error:
        sys.exit(f"chronostream: {error}")
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
