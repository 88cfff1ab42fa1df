"""A simulated scene to record, and a network that can be cut."""

import socket
import threading
from collections import deque
from contextlib import suppress
from urllib.parse import urlsplit

import pytest


@pytest.fixture(scope="session")
def tabletop_walk():
    return simulated_walk()


def simulated_walk():
    """Ten captures of three blocks, from a camera that swings round the table."""
    from tests.support import needs

    needs.module("mujoco")
    import numpy as np

    from chronostream_lab.sim import PERFECT, Sensor, World, pinhole, tabletop
    from tests.support.recording_writers import FPS, Capture

    places = {"red": (0.0, 0.12), "green": (0.08, -0.02), "blue": (-0.06, -0.13)}
    blocks = [
        tabletop.cube(color, 0.05).at(x, y, tabletop.TABLE_Z_M, 0.3) for color, (x, y) in places.items()
    ]
    world = World([*tabletop.table(), *blocks])
    world.settle()
    k = pinhole(320, 240)
    sensor = Sensor(world, tabletop.front_camera(), faults=PERFECT, intrinsics=k)
    matrix = np.array([[k.fx, 0, k.cx], [0, k.fy, k.cy], [0, 0, 1]])
    captures = []
    for index in range(10):
        sensor.world_from_camera = tabletop.front_camera(-40 + 9 * index, height_m=0.45 + 0.01 * index)
        shot = sensor.capture()
        captures.append(Capture(index / FPS, shot.world_from_camera, shot.rgb, shot.depth_m, matrix))
    return captures


class Link:
    """A TCP relay to one of the tests' own servers."""

    def __init__(self, server_url):
        self.servers = deque([server_url])
        """Each new connection goes to the next, as through a Kubernetes Service."""
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.down = False
        """New connections are closed at once."""
        self.deaf = False
        """What the server says is lost."""
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        while self._sockets:
            _close(self._sockets.pop())

    def close(self):
        _close(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.down:
                    client.close()
                    continue
                self.servers.rotate()
                target = urlsplit(self.servers[0])
                server = socket.create_connection((target.hostname, target.port))
                self._sockets += [client, server]
                for route in ((client, server, False), (server, client, True)):
                    threading.Thread(target=self._carry, args=route, daemon=True).start()

    def _carry(self, source, target, from_server):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if not (from_server and self.deaf):
                    target.sendall(data)
            target.shutdown(socket.SHUT_WR)


def _close(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


@pytest.fixture
def link(server_url):
    link = Link(server_url)
    yield link
    link.close()
