"""`chronostream mcp`, through the official SDK's client."""

import asyncio
import base64
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from chronostream_client import Box3D, Detection, Frame, Session
from tests.support import needs

needs.module("mcp")

from jsonschema import Draft202012Validator  # noqa: E402
from mcp import Client  # noqa: E402

from chronostream_client.mcp import build_server  # noqa: E402

PROGRAMS = Path(sys.executable).parent


def kitchen(url, **settings):
    """A sink, then a mark, then a cup."""
    sink = Detection("sink", box3d=Box3D((2.0, 0.0, 0.8), (0.5, 0.5, 0.2)))
    cup = Detection("cup", box3d=Box3D((0.0, 0.0, 0.85), (0.1, 0.1, 0.1)))
    with Session.create(url, perception="client", **settings) as session:
        session.send(Frame(0.0, detections=[sink], color=np.zeros((24, 32, 3), np.uint8)))
        session.mark("early")
        session.send(Frame(1.0, detections=[sink, cup]))
        session.settle()
        return session.id, session.ticket().ticket


def talk(url, session, *calls, **options):
    """The tools by name, and then each call's result."""

    async def conversation():
        async with Client(await build_server(url, session, **options)) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            return tools, *[await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(conversation())


def test_every_operation_is_a_tool_that_runs(server_url):
    session, _ = kitchen(server_url)
    with Session(session, server_url) as attached:
        examples = {each.name: each.example for each in attached.operations()}

    tools, *results = talk(server_url, session, *examples.items())

    assert set(tools) == {*examples, "ask", "search", "objects", "events", "map", "obstacles", "picture"}
    for tool in tools.values():
        Draft202012Validator.check_schema(tool.input_schema)
        assert tool.description and tool.annotations.read_only_hint
    assert [result.content[0].text for result in results if result.is_error] == []


def test_an_agent_corrects_and_forgets_only_where_it_is_allowed(server_url):
    session, _ = kitchen(server_url)
    calls = [
        ("label", {"object": "o2", "label": "vase"}),
        ("delete_object", {"object": "o2"}),
        ("forget", {"label": "sink"}),
    ]
    assert all(result.is_error for result in talk(server_url, session, *calls)[1:])

    tools, labelled, _, forgotten, left = talk(
        server_url, session, *calls, ("objects", {}), allow_corrections=True
    )

    assert not tools["forget"].annotations.read_only_hint
    assert labelled.structured_content["label"] == "vase"
    assert forgotten.structured_content == {"done": True, "objects": 1, "events": 1, "frames": 1}
    assert left.structured_content["total"] == 0


def test_an_agent_may_name_a_room(server_url):
    session, _ = kitchen(server_url)
    _, named = talk(
        server_url, session, ("label", {"object": "here", "name": "pantry"}), allow_corrections=True
    )
    assert not named.is_error, named.content


def test_questions_events_and_pictures(server_url):
    session, _ = kitchen(server_url)
    with Session(session, server_url) as attached:
        frame = attached.frames()[0].number

    _, asked, early, objects, latest, first, floor, solid, picture = talk(
        server_url,
        session,
        ("ask", {"question": "How many cups are there?", "options": ["none", "one"], "at": None}),
        ("objects", {"at": "early"}),
        ("objects", {"limit": 1}),
        ("events", {"limit": 1}),
        ("events", {"limit": 1, "after": 0}),
        ("map", {}),
        ("obstacles", {"region": {"min": [-1, -1, 0], "max": [1, 1, 2]}, "limit": 1}),
        ("picture", {"frame": frame}),
    )

    assert json.loads(asked.content[0].text) == asked.structured_content
    assert (asked.structured_content["value"], asked.structured_content["choice"]) == (1, 1)
    assert [thing["center"] for thing in early.structured_content["objects"]] == [[2.0, 0.0, 0.8]]
    assert (objects.structured_content["total"], len(objects.structured_content["objects"])) == (2, 1)
    assert [page.structured_content["events"][0]["t"] for page in (latest, first)] == [1.0, 0.0]
    assert solid.structured_content["centers"] == [[-0.05, -0.05, 0.85]]
    assert solid.structured_content["total"] == 4
    assert base64.b64decode(floor.content[0].data).startswith(b"\x89PNG")
    assert base64.b64decode(picture.content[0].data).startswith(b"\xff\xd8")


@pytest.mark.parametrize(
    ("name", "arguments", "named"),
    [
        ("distance", {"object": "cup", "too": "sink"}, "too"),
        ("events", {"type": "exploded"}, "appeared"),
        ("ask", {}, "question"),
        ("map", {"at": "next week"}, "next week"),
        ("objects", {"session": "another"}, "alone"),
        ("sessions", {}, "no tool"),
    ],
)
def test_a_wrong_call_is_an_error_that_the_agent_can_read(server_url, name, arguments, named):
    _, result = talk(server_url, kitchen(server_url)[0], (name, arguments))

    assert result.is_error and named in result.content[0].text


def test_the_agent_chooses_a_session_or_a_ticket_holds_it_to_one(start_server, monkeypatch):
    url = start_server(api_keys="home:a-key-for-the-mcp-tests")
    monkeypatch.setenv("CHRONOSTREAM_API_KEY", "a-key-for-the-mcp-tests")
    _, before = talk(url, None, ("objects", {}))
    older, ticket = kitchen(url, name="kitchen")
    Session.create(url, name="hall", perception="none").close()

    _, listed, newest, chosen = talk(
        url, None, ("sessions", {}), ("objects", {}), ("objects", {"session": older})
    )
    monkeypatch.setenv("CHRONOSTREAM_API_KEY", ticket)
    _, held = talk(url, older, ("objects", {}))

    assert before.is_error and "no session yet" in before.content[0].text
    assert [each["name"] for each in listed.structured_content["sessions"]] == ["hall", "kitchen"]
    assert [result.structured_content["total"] for result in (newest, chosen, held)] == [0, 2, 2]


def test_the_pages_example_drives_the_command(server_url):
    page = (needs.ROOT / "docs/mcp.md").read_text(encoding="utf-8")
    code, printed = re.search(r"```python\n(.*?)```\n```text\n(.*?)```", page, re.DOTALL).groups()
    kitchen(server_url)
    environment = {"CHRONOSTREAM_URL": server_url, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}

    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )

    assert (done.stdout, done.returncode) == (printed, 0), done.stderr


def test_with_no_server_the_command_stops_in_one_line(link):
    link.down = True

    done = subprocess.run(
        [PROGRAMS / "chronostream", "mcp", "--url", link.url], capture_output=True, text=True
    )

    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "chronostream serve" in done.stderr
