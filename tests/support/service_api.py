"""The API as an outside client sees it: plain HTTP, plain WebSockets, and none of our own client."""

import time
from contextlib import contextmanager

import cv2
import httpx
import msgpack
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

PATIENCE_S = 120
WIDTH, HEIGHT = 160, 120
INTRINSICS = {"fx": 160.0, "fy": 160.0, "cx": 79.5, "cy": 59.5, "width": WIDTH, "height": HEIGHT}
LOOKING_DOWN = {"matrix": [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0.6], [0, 0, 0, 1]]}


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.05)
    return result


def encoded(pixels, kind=".png"):
    return cv2.imencode(kind, pixels)[1].tobytes()


def block_mask():
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[53:67, 73:87] = 255
    return mask


def block_depth_mm():
    return np.where(block_mask(), 550, 600).astype("<u2")


def picture():
    return encoded(np.where(block_mask()[..., None], (0, 0, 220), (200, 200, 200)).astype(np.uint8), ".jpg")


def depth(**changes):
    raw = block_depth_mm().tobytes()
    return {"data": raw, "encoding": "u16", "scale_m": 0.001, "intrinsics": INTRINSICS} | changes


def rgbd(seq, t=None, **changes):
    """A red 5 cm block at the origin, on a table at z = 0, from 0.6 m above."""
    view = {"pose": LOOKING_DOWN, "axes": "opencv", "color": {"data": picture()}, "depth": depth()}
    return {"type": "frame", "seq": seq, "t": seq / 10 if t is None else t} | view | changes


def block_detection():
    return {"label": "block", "mask": encoded(block_mask())}


def boxes(seq, t=None, **centers):
    found = [
        {"label": name, "box3d": {"center": at, "size": [0.2, 0.2, 0.2]}} for name, at in centers.items()
    ]
    return {"type": "frame", "seq": seq, "t": seq if t is None else t, "detections": found}


def mark(seq, t=None, name=None):
    return {"type": "mark", "seq": seq, "t": seq if t is None else t, "name": name or f"mark {seq}"}


def problem(response):
    """Its status and code, once it is seen to be a proper problem."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    body = response.json()
    assert body["status"] == response.status_code
    assert body["detail"]
    return response.status_code, body["code"]


class Api:
    def __init__(self, url, key=None):
        self.url = url
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    def __call__(self, method, path, headers=None, **options):
        # With no TLS to set up, a client costs nothing.
        with httpx.Client(timeout=PATIENCE_S, verify=False, trust_env=False) as http:
            return http.request(method, self.url + path, headers=self.headers | (headers or {}), **options)

    def create(self, **settings):
        response = self(
            "POST", "/v1/sessions", json={"perception": "client", "pace": "every_frame"} | settings
        )
        assert response.status_code == 201, response.text
        return self.session(response.json()["id"])

    def session(self, id):
        session = SessionApi(f"{self.url}/v1/sessions/{id}")
        session.id, session.headers = id, self.headers
        return session


class SessionApi(Api):
    def get(self, path="", **params):
        response = self("GET", path, params={"wait_s": PATIENCE_S} | params)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, message, run="a"):
        headers = {"Content-Type": "application/msgpack"}
        return self("POST", "/inputs", headers, params={"run": run}, content=msgpack.packb(message))

    def send(self, *messages, run="a"):
        with self.stream(run=run) as stream:
            for message in messages:
                stream.send(message)
            replies = [stream.reply() for _ in messages]
        assert [reply["type"] for reply in replies] == ["ack"] * len(messages), replies

    def warnings(self, **params):
        return {warning["code"] for warning in self.get(**params)["warnings"]}

    @contextmanager
    def stream(self, origin=None, **params):
        address = httpx.URL(self.url.replace("http", "ws", 1) + "/stream", params=params)
        options = {"open_timeout": PATIENCE_S, "close_timeout": 1, "max_queue": None, "proxy": None}
        with connect(str(address), additional_headers=self.headers, origin=origin, **options) as socket:
            yield Stream(socket)


class Stream:
    def __init__(self, socket):
        self.socket = socket

    def send(self, message):
        self.socket.send(message if isinstance(message, bytes | str) else msgpack.packb(message))

    def next(self, *types, timeout=PATIENCE_S):
        while (message := msgpack.unpackb(self.socket.recv(timeout)))["type"] not in types:
            pass
        return message

    def reply(self, timeout=PATIENCE_S):
        return self.next("ack", "rejected", timeout=timeout)

    def ask(self, message):
        self.send(message)
        return self.reply()

    def close_code(self):
        with pytest.raises(ConnectionClosed) as closed:
            self.next()
        return closed.value.rcvd.code
