"""The page, in a real Chromium."""

import re
from dataclasses import replace

import numpy as np
import pytest

from chronostream_client import NotFound, Session
from tests.support import needs
from tests.support.browser import chromium, new_page, submit
from tests.support.buildings import block, client_frame, floor, look_around, walk, walls
from tests.support.service_api import Api, block_mask, boxes, encoded, mark, until

needs.module("playwright")
from playwright.sync_api import expect  # noqa: E402

EVIDENCE_RGB = (200, 22, 140)
COUNT_PIXELS = """(canvas, [red, green, blue]) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let i = 0; i < data.length; i += 4) {
        count += data[i] == red && data[i + 1] == green && data[i + 2] == blue;
    }
    return count;
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def errors():
    """What the console reported. A test takes out those that it provoked."""
    reported = []
    yield reported
    assert reported == []


@pytest.fixture
def visit(browser, errors):
    pages = []

    def visit(address, width=1100, height=720, **options):
        pages.append(page := new_page(browser, errors, width, height, reduced_motion="reduce", **options))
        page.goto(address)
        return page

    yield visit
    for page in pages:
        page.close()


def forgive(errors, pattern):
    errors[:] = [error for error in errors if not re.search(pattern, error)]


def row(page, name):
    return page.get_by_role("option").filter(has_text=name)


def lit_pixels(page):
    return page.locator("#overlay").evaluate(COUNT_PIXELS, EVIDENCE_RGB)


def drawing(page):
    return page.locator("#overlay").evaluate("canvas => canvas.toDataURL()")


def drag_timeline(page, share):
    track = page.locator("#scrubber").bounding_box()
    y = track["y"] + track["height"] / 2
    page.mouse.move(track["x"] + track["width"] - 7, y)
    page.mouse.down()
    page.mouse.move(track["x"] + 7 + share * (track["width"] - 14), y, steps=5)
    page.mouse.up()


def test_watch_a_block_being_hidden_then_scrub_back_and_ask(server_url, visit):
    needs.module("mujoco")
    from chronostream_lab.sim import PERFECT, streaming, wait
    from chronostream_lab.sim.episodes.stage import Director
    from chronostream_lab.sim.episodes.table import ShellGame
    from chronostream_lab.sim.motion import in_turn

    game = ShellGame(Director(np.random.default_rng(0), PERFECT), "red", "blue")
    with Session.create(server_url, profile="tabletop", perception="client", pace="every_frame") as session:

        def play(motion):
            for _ in game.stage.world.play(motion, 4):
                streaming.send(session, game.stage.head.capture(), detections=True)
            session.settle()

        page = visit(f"{server_url}/viewer/?session={session.id}")
        expect(page.locator("#stage-note")).to_have_text("Waiting for the first frame.")
        play(wait(2))
        session.mark("before hiding")
        expect(row(page, "red block")).to_contain_text("visible")
        play(in_turn(game.hide(), wait(2)))

    expect(row(page, "red block")).to_contain_text("hidden")
    expect(page.locator("#overlay")).to_have_accessible_name(re.compile(r"4 objects and [\d,]{6} points"))
    expect(page.locator("#picture")).to_have_accessible_name(re.compile("masks: cup, cup, cup$"))
    expect(submit(page, "#question", "Where is the red block?")).to_contain_text(
        re.compile(r"under the \w+ blue cup")
    )
    row(page, "red block").click()
    expect(page.locator("#history li").first).to_contain_text(re.compile("hidden.*Cause: "))
    expect(page.locator("#crop")).to_be_visible()

    drag_timeline(page, 0.15)
    expect(row(page, "red block")).to_contain_text("visible")
    expect(page.locator("#live")).to_have_attribute("aria-pressed", "false")
    expect(page.locator("#history")).not_to_contain_text("hidden")
    expect(page.locator("#picture")).to_have_accessible_name(re.compile("masks: .*block"))
    page.keyboard.press("Escape")
    until(lambda: lit_pixels(page) == 0)
    answer = submit(page, "#question", "Where is the red block?")
    expect(answer).to_contain_text(re.compile(r"The red block is .*as of 0:0[01]"))
    expect(answer).not_to_contain_text("under")
    expect(row(page, "red block")).to_have_class("evidence")
    until(lambda: lit_pixels(page) > 100)

    expect(page).to_have_url(re.compile("&at="))
    page.reload()
    expect(row(page, "red block")).to_contain_text("visible")
    page.get_by_role("button", name="Live").click()
    expect(row(page, "red block")).to_contain_text("hidden")
    page.get_by_role("button", name="before hiding").click()
    expect(row(page, "red block")).to_contain_text("visible")


def test_a_distance_and_a_grasp_are_drawn_and_nothing_is_issued(api, visit):
    def block(label, x):
        return {"label": label, "box3d": {"center": [x, 0, 0.02], "size": [0.04, 0.04, 0.04]}}

    session = api.create(profile="tabletop")
    session.send(boxes(1) | {"detections": [block("red block", 0), block("blue block", 0.3)]})
    stored_bytes = session.get()["stored_bytes"]
    page = visit(f"{api.url}/viewer/?session={session.id}")
    expect(page.get_by_role("option")).to_have_count(2)
    page.locator("#top-down").click()

    def is_lit_between_them():
        """From above the view is centred on the gap, where there is no box."""
        return page.locator("#overlay").evaluate(
            "c => [...c.getContext('2d').getImageData(c.width / 2 - 60, c.height / 2, 1, 1).data]"
        ) == [*EVIDENCE_RGB, 255]

    assert not is_lit_between_them()
    expect(submit(page, "#question", "How far is the red block from the blue block?")).to_contain_text(
        "0.26 m"
    )
    until(is_lit_between_them)

    preview = submit(page, "#goal", "put the red block on the blue block")
    expect(preview).to_contain_text(re.compile("Put the red block on the blue block.+4 cm grip · not issued"))
    expect(page.locator("#answer")).to_be_empty()
    until(lambda: lit_pixels(page) > 100)
    assert session.get()["stored_bytes"] == stored_bytes


def test_no_state_is_told_by_colour_alone(api, visit):
    page = visit(f"{api.url}/viewer/?session={api.create().id}")
    expect(page.locator("#legend")).to_contain_text(re.compile("hidden.*inferred.*missing"))
    shapes = page.locator("#legend path").evaluate_all(
        "paths => paths.map(p => [p.getAttribute('d'), p.style.strokeDasharray, p.style.strokeWidth].join())"
    )
    assert len(set(shapes)) == len(shapes) == 6


def test_an_empty_server_shows_how_to_start_and_then_lists_sessions_as_text(start_server, visit):
    api, markup = Api(start_server()), "<img src=x onerror=alert(1)>"
    page = visit(api.url)
    expect(page.locator("#no-sessions")).to_contain_text(f"chronostream stream RECORDING --url {api.url}")

    session = api.create(name=markup)
    broken = {"type": "frame", "seq": 3, "t": 3, "detections": [], "color": {"data": unreadable_png()}}
    first, *later = (boxes(seq, **{markup: [min(seq - 1, 1), 0, 0]}) for seq in (1, 4, 5, 6))
    for frame in (first, *later):
        frame["detections"][0]["track"] = "same"
    session.send(first, mark(2, name=markup), broken, *later)
    (warning,) = session.get()["warnings"]
    expect(page.locator("#session-list")).to_contain_text(warning["message"])
    page.get_by_role("link", name=markup).click()
    row(page, markup).click()
    for part in ("#title", "#marks", "#detail-name", "#history"):
        expect(page.locator(part)).to_contain_text(markup)
    expect(page.locator("#warnings")).to_contain_text(warning["message"])
    expect(page.locator("main img")).to_have_count(0)


def unreadable_png():
    whole = encoded(block_mask())
    return whole[:45] + bytes(len(whole) - 57) + whole[-12:]


def test_a_ticket_opens_its_session_on_a_phone_and_a_key_signs_in(start_server, visit, errors):
    session = Api(url := start_server(api_keys="acme:acme-key"), "acme-key").create(name="a long name " * 12)
    session.send(boxes(1, cup=[0, 0, 0], sink=[2, 0, 0]))
    ticket = session("POST", "/tickets", json={}).json()["ticket"]
    page = visit(
        f"{url}/?session={session.id}&ticket={ticket}", 360, 700, has_touch=True, color_scheme="dark"
    )
    row(page, "cup").tap()
    expect(page.locator("#detail-name")).to_have_text("cup")
    expect(submit(page, "#question", "How far is the cup from the sink?")).to_contain_text("1.8 m")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 16, 22)")
    page.locator("#theme").tap()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 248)")
    assert errors == []

    page.goto(url)
    for key, shown in (("wrong", "The key is not known"), ("acme-key", "a long name")):
        page.get_by_label("Key or ticket").fill(key)
        page.keyboard.press("Enter")
        expect(page.locator("main:visible")).to_contain_text(shown)
    forgive(errors, "401")


def test_it_outlasts_a_restart_and_says_when_the_session_is_gone(tmp_path, visit, errors):
    from chronostream_service.embedded import embedded_server

    with embedded_server(data=tmp_path) as url:
        session = Api(url).create()
        session.send(boxes(1, cup=[0, 0, 0]))
        page = visit(f"{url}/viewer/?session={session.id}")
        expect(row(page, "cup")).to_be_visible()
    expect(page.locator("#connection")).to_have_text("Reconnecting")
    with embedded_server(data=tmp_path, port=int(url.rpartition(":")[2])):
        session.send(boxes(2, sink=[2, 0, 0]))
        expect(row(page, "sink")).to_be_visible()
        expect(page.locator("#connection")).not_to_have_text("Reconnecting")
        session("DELETE", "")
        expect(page.locator("#gate-title")).to_have_text("There is no such session")
    forgive(errors, "ERR_CONNECTION|ERR_EMPTY_RESPONSE|404")


def test_500_objects_by_keyboard(api, visit):
    session = api.create()
    for seq in range(1, 6):
        session.send(
            boxes(seq, **{f"crate {n}": [n % 25, n // 25, 0] for n in range(100 * seq - 100, 100 * seq)})
        )
    page = visit(f"{api.url}/viewer/?session={session.id}")
    rows = page.locator("#object-list li")
    expect(rows).to_have_count(500)
    expect(page.locator("#overlay")).to_have_accessible_name(re.compile("500 objects"))

    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect(page.locator("#overlay")).to_be_focused()
    for key in ("ArrowLeft", "+", "Shift+ArrowUp", "t"):
        before = drawing(page)
        page.keyboard.press(key)
        until(lambda before=before: drawing(page) != before)

    page.locator("#object-list").press("End")
    expect(page.locator("#detail-name")).to_have_text("crate 499")
    first_row = rows.first.element_handle()
    page.locator("#scrubber").press("Home")
    expect(rows).to_have_count(100)
    page.locator("#later").press("Enter")
    expect(rows).to_have_count(200)
    assert first_row.evaluate("row => row.isConnected"), "a row that has not changed is not built again"
    page.locator("#play").press("Enter")
    expect(page.locator("#live")).to_have_attribute("aria-pressed", "true")
    page.locator("#filter").fill("crate 499")
    expect(page.locator("#object-count")).to_have_text(re.compile(r"^[12] of 500$"))


def test_floors_and_a_device_that_is_not_aligned(server_url, visit):
    upper = [*walls((0, 5), (0, 5), (0, 5.5)), floor((0, 5), (0, 5)), floor((0, 5), (0, 5), 3)]
    shed = [*walls((0, 9), (0, 2)), floor((0, 9), (0, 2))]
    downstairs = [("couch", block((0.2, 1), (1, 3), (0, 0.8))), ("lamp", block((4, 4.3), (4, 4.3), (0, 1.2)))]
    upstairs = [("bed", block((0.2, 2), (0.2, 1.6), (3, 3.5)))]
    rise = list(walk((3, 3, 0), (3.01, 3, 3)))
    views = [
        (upper, downstairs, [*look_around(3, 3), *rise], {"camera": "glasses"}),
        (upper, upstairs, look_around(3, 3, 3), {"camera": "glasses"}),
        (
            shed,
            [("mower", block((6, 7), (0.2, 0.8), (0, 0.6)))],
            look_around(4, 1),
            {"camera": "robot", "origin": "odom"},
        ),
    ]
    with Session.create(server_url, perception="client", pace="every_frame") as session:
        frames = (
            client_frame(solids, things, pose, **who)
            for solids, things, poses, who in views
            for pose in poses
        )
        for t, frame in enumerate(frames):
            session.send(replace(frame, t=float(t)))
        session.settle()
        assert {thing.label: thing.floor for thing in session.graph().objects} == {
            "couch": 0,
            "lamp": 0,
            "bed": 1,
        }
        assert session.map_png(floor=0) != session.map_png()
        with pytest.raises(NotFound, match="0 to 1"):
            session.map_png(floor=2)

    page = visit(f"{server_url}/viewer/?session={session.id}")
    scene, floors = page.locator("#overlay"), page.get_by_label("Floor", exact=True)
    expect(floors).to_have_value("1")
    expect(scene).to_have_accessible_name(re.compile("of 1 object "))
    expect(row(page, "couch")).to_contain_text("floor 0")
    floors.select_option("all")
    expect(scene).to_have_accessible_name(re.compile("of 3 objects"))
    floors.select_option("1")
    expect(submit(page, "#question", "Where is the couch?")).to_contain_text("downstairs")
    expect(floors).to_have_value("0")
    expect(scene).to_have_accessible_name(re.compile("of 2 objects"))

    glasses, robot = (page.locator("#device-list button", has_text=name) for name in ("glasses", "robot"))
    expect(glasses).not_to_contain_text("Not aligned")
    expect(robot).to_contain_text("Not aligned yet")
    expect(row(page, "mower")).to_have_count(0)
    robot.click()
    expect(page.locator("#apart")).to_contain_text("Only what robot has seen")
    expect(page.locator("#object-list li")).to_have_text([re.compile("mower")])
    expect(floors).to_be_hidden()
    expect(submit(page, "#question", "How far is the mower?")).to_contain_text("The mower is 2")
    glasses.click()
    expect(row(page, "bed")).to_be_visible()
