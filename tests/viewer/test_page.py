"""The page, in a real Chromium."""

import re
from dataclasses import replace

import numpy as np
import pytest

from chronostream_client import NotFound, Session
from tests.support import needs
from tests.support.browser import forgive, row, submit
from tests.support.buildings import block, client_frame, floor, look_around, walk, walls
from tests.support.service_api import Api, block_detection, block_mask, boxes, encoded, mark, rgbd, until

needs.module("playwright")
from playwright.sync_api import expect  # noqa: E402

EVIDENCE_RGB, RELATED_RGB, OBJECT_RGB = (200, 22, 140), (111, 100, 0), (8, 122, 102)
COUNT_PIXELS = """(canvas, [red, green, blue]) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let i = 0; i < data.length; i += 4) {
        count += data[i] == red && data[i + 1] == green && data[i + 2] == blue;
    }
    return count;
}"""
WATCH_TAGS = """
const pen = CanvasRenderingContext2D.prototype;
const { reset, roundRect, fillText, moveTo, lineTo } = pen;
pen.reset = function () { Object.assign(this.canvas, { lines: [], tags: {} }); reset.call(this); };
pen.moveTo = function (...from) { this.from = from; moveTo.apply(this, from); };
pen.lineTo = function (...to) { this.canvas.lines.push([this.from, to]); lineTo.apply(this, to); };
pen.roundRect = function (...place) { this.place = place; roundRect.apply(this, place); };
pen.fillText = function (text, ...at) {
    const [x, y, width, height] = this.place;
    const starts = ([from]) => from?.[0] > x && from[0] < x + width && from[1] > y && from[1] < y + height;
    this.canvas.tags[text] = this.canvas.lines.findLast(starts)?.[1];
    fillText.call(this, text, ...at);
};
"""
"""Notes on each canvas, by a tag's text, where the line from that tag ends."""


def lit_pixels(page, rgb=EVIDENCE_RGB):
    return page.locator("#overlay").evaluate(COUNT_PIXELS, rgb)


def line_ends(page, *names):
    def ends():
        tags = page.locator("#overlay").evaluate("canvas => canvas.tags ?? {}")
        return tags.keys() >= set(names) and [tags[name] for name in names]

    return until(ends)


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
        relations = session.graph().relations

    expect(row(page, "red block")).to_contain_text("hidden")
    expect(page.locator("#overlay")).to_have_accessible_name(re.compile(r"4 objects and [\d,]{6} points"))
    expect(page.locator("#picture")).to_have_accessible_name(re.compile("masks: cup, cup, cup$"))
    expect(submit(page, "#question", "Where is the red block?")).to_contain_text(
        re.compile(r"under the \w+ blue cup")
    )
    row(page, "red block").click()
    expect(page.locator("#history li").first).to_contain_text(re.compile("hidden.*Cause: "))
    expect(page.locator("#crop")).to_be_visible()
    (cup,) = (each.subject for each in relations if each.type == "covers")
    expect(page.locator("#detail-facts")).to_contain_text(f"Underblue cup {cup}")
    expect(page.locator("#object-list .related .id")).to_have_text([cup])
    until(lambda: lit_pixels(page, RELATED_RGB) > 100)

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

    expect(page).to_have_url(re.compile(r"&at=[\d.]+$"))
    page.reload()
    expect(row(page, "red block")).to_contain_text("visible")
    page.get_by_role("button", name="Live").click()
    expect(row(page, "red block")).to_contain_text("hidden")
    page.get_by_role("button", name="before hiding").click()
    expect(row(page, "red block")).to_contain_text("visible")


def test_a_grasp_is_drawn_and_not_issued_and_a_distance_lasts_until_its_object_moves(api, visit, errors):
    def block(label, x):
        return {"label": label, "track": label, "box3d": {"center": [x, 0, 0.02], "size": [0.04, 0.04, 0.04]}}

    session = api.create(profile="tabletop")
    session.send(boxes(1) | {"detections": [block("red block", 0), block("blue block", 0.3)]})
    stored_bytes = session.get()["stored_bytes"]
    page = visit(f"{api.url}/viewer/?session={session.id}")
    expect(row(page, "block")).to_have_count(2)
    page.locator("#top-down").click()

    def is_lit_between_them():
        """From above the view is centred on the gap, where there is no box."""
        return page.locator("#overlay").evaluate(
            "c => [...c.getContext('2d').getImageData(c.width / 2 - 60, c.height / 2, 1, 1).data]"
        ) == [*EVIDENCE_RGB, 255]

    assert not is_lit_between_them()
    refusal = submit(page, "#goal", "juggle the blocks")
    expect(refusal).to_contain_text(re.compile(r'^"juggle the blocks" is not understood[^`_]*$'))
    forgive(errors, "422")
    preview = submit(page, "#goal", "put the red block on the blue block")
    expect(preview).to_contain_text(re.compile("Put the red block on the blue block.+4 cm grip · not issued"))
    until(lambda: lit_pixels(page) > 100)
    assert session.get()["stored_bytes"] == stored_bytes

    answer = submit(page, "#question", "How far is the red block from the blue block?")
    expect(answer).to_contain_text("0.26 m")
    expect(preview).to_be_empty()
    until(is_lit_between_them)
    session.send(boxes(2) | {"detections": [block("red block", 0), block("blue block", 0.25)]})
    expect(answer).to_contain_text("Out of date: blue block has moved since.")
    until(lambda: not is_lit_between_them())


def test_no_state_is_told_by_colour_alone(api, visit):
    page = visit(f"{api.url}/viewer/?session={api.create().id}")
    expect(page.locator("#legend")).to_contain_text(re.compile("hidden.*inferred.*missing"))
    shapes = page.locator("#legend path").evaluate_all(
        "paths => paths.map(p => [p.getAttribute('d'), p.style.strokeDasharray, p.style.strokeWidth].join())"
    )
    assert len(set(shapes)) == len(shapes) == 6


def test_names_stay_text_in_the_list_and_in_a_session(api, visit):
    markup = "<img src=x onerror=alert(1)>"
    page = visit(api.url)
    session = api.create(name=markup)
    broken = {"type": "frame", "seq": 3, "t": 3, "detections": [], "color": {"data": unreadable_png()}}
    first, *later = (boxes(seq, **{markup: [min(seq - 1, 1), 0, 0]}) for seq in (1, 4, 5, 6))
    for frame in (first, *later):
        frame["detections"][0]["track"] = "same"
    session.send(first, mark(2, name=markup), broken, *later)
    (warning,) = session.get()["warnings"]
    expect(page.locator("#session-list")).to_contain_text(warning["message"])
    page.locator(f"a[href$='{session.id}']").filter(has_text=markup).click()
    row(page, markup).click()
    for part in ("#title", "#marks", "#detail-name", "#history"):
        expect(page.locator(part)).to_contain_text(markup)
    expect(page.locator("#warnings")).to_contain_text(warning["message"])
    expect(page.locator("main img")).to_have_count(0)


def unreadable_png():
    whole = encoded(block_mask())
    return whole[:45] + bytes(len(whole) - 57) + whole[-12:]


def test_on_a_phone_labels_lead_to_their_objects_and_the_card_is_in_sight(api, visit):
    session, names = api.create(name="a long name " * 12, profile="tabletop"), ("mug", "jar", "tin")
    session.send(boxes(1, **{name: [0.22 * n, 0, 0] for n, name in enumerate(names)}), mark(2))
    address = f"{api.url}/?session={session.id}"
    page = visit(address, 390, 720, WATCH_TAGS, has_touch=True, color_scheme="dark")
    for name in names:
        ((x, y),) = line_ends(page, name)
        page.locator("#overlay").tap(position={"x": x, "y": y})
        expect(page.locator("#detail-name")).to_have_text(name)
        page.locator("#unpick").tap()

    row(page, "mug").tap()
    for part in ("#detail", "#overlay"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.locator("#detail").bounding_box()["y"] >= 52 + page.locator("#stage").bounding_box()["height"]
    heights = page.locator("button:visible").evaluate_all("all => all.map(each => each.offsetHeight)")
    assert len(heights) > 15 and min(heights) >= 44
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 16, 22)")
    page.locator("#theme").tap()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 248)")


def test_on_a_tablet_the_picked_object_stands_clear_of_the_card_and_the_edge(api, visit):
    session = api.create()
    session.send(boxes(1, lamp=[-4, 0, 0], sink=[4, 0, 0]))
    page = visit(f"{api.url}/?session={session.id}", 1024, 768, WATCH_TAGS)
    for name in ("lamp", "sink"):
        row(page, name).click()
        card, stage = (page.locator(part).bounding_box() for part in ("#detail", "#stage"))
        page.evaluate("new Promise(requestAnimationFrame)")
        ((x, _),) = line_ends(page, name)
        assert card["x"] + card["width"] + 100 < x < stage["width"] - 100


def test_a_glimpse_is_told_from_an_object_which_is_first_seen_once(api, visit):
    session, doubtful = api.create(profile="tabletop"), block_detection() | {"score": 0.5}
    session.send(*(rgbd(seq, 2 * seq, detections=[doubtful]) for seq in range(1, 6)))
    (appeared,) = session.get("/events", type="appeared")["events"]
    assert appeared["t"] > 2, "it is confirmed after it is first seen"
    page = visit(f"{api.url}/?session={session.id}&at=2", 900, 600)
    picture = page.locator("#picture")
    expect(picture).to_have_accessible_name("The camera's picture, unconfirmed: block")
    expect(page.locator("#unconfirmed")).to_be_visible()
    assert picture.evaluate(COUNT_PIXELS, OBJECT_RGB) == 0
    page.locator("#live").click()
    expect(picture).to_have_accessible_name("The camera's picture, with masks: block")
    assert picture.evaluate(COUNT_PIXELS, OBJECT_RGB) > 0
    row(page, "block").click()
    expect(page.locator("#history li")).to_have_text(["0:00First seen."])
    expect(page.locator("#detail-facts")).to_contain_text("Last seen0:08")


def test_the_address_and_the_clock_say_what_is_shown(api, visit, errors):
    session = api.create()
    session.send(
        boxes(1, 100, cup=[0, 0, 0]), mark(2, 108, "tidy"), boxes(3, 110, sink=[2, 0, 0]), mark(4, 900)
    )
    session.send(boxes(5, 900))
    address = f"{api.url}/viewer/?session={session.id}"
    page = visit(f"{address}&at=nosuchmark", 900, 600)
    clock, lag = page.locator("#clock"), page.locator("#lag")
    expect(page.locator("#notice")).to_contain_text("no mark named “nosuchmark”, so it is shown live")
    page.goto(f"{address}&at=0:05&object=o1")
    expect(clock).to_contain_text("0:05.0 /")
    expect(page.locator("#detail-name")).to_have_text("cup")
    expect(page.locator("#rename")).to_be_disabled()

    page.locator("#play").click()
    expect(page).to_have_url(re.compile(r"at=1(0[6-9]|[1-9]\d)[\d.]*&object=o1$"))
    page.get_by_role("button", name="tidy").click()
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "false")
    expect(page).to_have_url(f"{address}&at=108&object=o1")
    expect(page.locator("#object-count")).to_have_text("1")
    expect(lag).to_be_empty()

    page.context.set_offline(True)
    page.locator("#later").click()
    expect(lag).to_contain_text(
        "0:10.0 cannot be loaded. The server cannot be reached. This is still 0:08.0."
    )
    expect(page.locator("#overlay")).to_have_css("filter", re.compile("grayscale"))
    page.context.set_offline(False)
    expect(row(page, "sink")).to_be_visible()
    expect(lag).to_be_empty()
    forgive(errors, "ERR_INTERNET_DISCONNECTED")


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

    page.locator("#theme").press("Tab")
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
