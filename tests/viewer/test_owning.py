"""What a key or a ticket lets one do in the page: sign in, share, correct, forget and upload."""

import re

import pytest

from tests.support import needs
from tests.support.browser import forgive, row, sign_in, submit
from tests.support.service_api import Api, block_detection, boxes, problem, rgbd, until
from tests.viewer.recordings import scan, zipped

needs.module("playwright")
from playwright.sync_api import expect  # noqa: E402

MARKUP = "<img src=x onerror=alert(1)>"
OWNERS_BUTTONS = "#share, #forget, #forget-picked"


def ticket_to(session, **asked):
    return session("POST", "/tickets", json=asked).json()["ticket"]


def test_every_wrong_way_in_leads_to_a_form_and_a_ticket_opens_its_session(acme, visit, errors):
    session, other = acme.create(name="kitchen"), acme.create()
    session.send(boxes(1, cup=[0, 0, 0]))
    page = visit(f"{acme.url}/?session={session.id}", 600, 500)
    for credential, told in (
        ("wrong", "That key or ticket is not known here. Check that you copied all of it."),
        (ticket_to(session, scopes=["stream"]), "That ticket does not allow looking. Ask for a share link."),
        ("rival-key", re.compile(r"It may belong to another key\.$")),
        (ticket_to(other), re.compile(r"This ticket is for another one\.$")),
    ):
        sign_in(page, credential)
        expect(page.locator("#gate-detail")).to_have_text(told)

    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("#gate-detail")).to_have_text("This server needs a key, or a ticket for one session.")
    sign_in(page, ticket_to(session, scopes=["read", "stream"]))
    expect(page).to_have_url(f"{acme.url}/viewer/?session={session.id}")
    row(page, "cup").click()
    expect(page.locator("#rename")).to_be_visible()
    expect(page.locator(OWNERS_BUTTONS).filter(visible=True)).to_have_count(0)
    forgive(errors, "40[134]")


def test_an_owner_corrects_shares_and_forgets_and_a_guest_only_looks(acme, visit, errors):
    session = acme.create(profile="tabletop")
    things = boxes(0, table=[1, 0, 0], ghost=[2, 0, 0])["detections"]
    session.send(*(rgbd(seq, seq, detections=[block_detection(), *things]) for seq in (1, 2)))
    page = visit(f"{acme.url}/?session={session.id}", 900, 600)
    sign_in(page, "acme-key")
    dialog = page.get_by_role("dialog")

    def correct(name, button, text):
        row(page, name).click()
        page.get_by_role("button", name=button).click()
        dialog.get_by_role("textbox").fill(text)
        page.keyboard.press("Enter")
        expect(row(page, text)).to_be_visible()

    def labels():
        return {thing["name"]: thing["label"] for thing in session.get("/graph")["objects"]}

    correct("table", "Reclassify", "stool")
    correct("block", "This is my", MARKUP)
    row(page, "ghost").click()
    page.get_by_role("button", name="Delete").click()
    page.keyboard.press("Enter")  # The focus is on Cancel.
    expect(dialog).to_be_hidden()
    assert labels() == {"stool": "stool", MARKUP: "block", "ghost": "ghost"}
    page.get_by_role("button", name="Delete").click()
    dialog.get_by_role("button", name="Delete").click()
    expect(row(page, "ghost")).to_have_count(0)

    match = submit(page, "#sought", "block").get_by_role("button")
    expect(match).to_contain_text(MARKUP)
    middle = "canvas => [...canvas.getContext('2d').getImageData(120, 90, 1, 1).data]"
    until(lambda: match.locator("canvas").evaluate(middle)[:2] == pytest.approx([220, 0], abs=25))
    match.click()
    page.get_by_role("button", name="Share").click()

    def make_link():
        dialog.get_by_role("button", name="Make a link").click()
        expect(page.get_by_text("on this machine alone")).to_be_visible()
        link = page.locator("#share-link").input_value()
        return link, Api(session.url, link.partition("ticket=")[2])

    _, holder = make_link()
    dialog.get_by_role("button", name="Take it back").click()
    expect(page.locator("#share-link")).to_be_hidden()
    assert problem(holder("GET", "")) == (401, "unauthorized")
    link, holder = make_link()
    page.keyboard.press("Escape")
    assert "acme-key" not in link
    assert problem(holder("DELETE", "/objects/stool")) == (403, "forbidden")

    guest = visit(link, 900, 600)
    expect(guest.locator("#detail-name")).to_have_text(MARKUP)
    expect(guest.locator("#picture")).to_have_accessible_name(re.compile("masks: block"))
    expect(guest.locator(f"{OWNERS_BUTTONS}, #corrections").filter(visible=True)).to_have_count(0)

    page.locator("#forget-picked").click()
    expect(dialog).to_contain_text(MARKUP)
    expect(page.locator("main img, dialog img")).to_have_count(0)
    dialog.get_by_role("button", name="Erase").click()
    assert MARKUP in labels(), "the box is not ticked"
    dialog.get_by_role("checkbox").check()
    dialog.get_by_role("button", name="Erase").click()
    expect(page.locator("#notice")).to_contain_text(re.compile("Erased 1 object, .* and 2 pictures"))
    expect(page.locator("#matches")).to_be_empty()
    for each in (page, guest):  # Nothing that was read before stays on either page.
        expect(each.locator("#overlay")).to_have_accessible_name("3D view of 1 object and 0 points")
        expect(each.locator("#camera")).to_be_hidden()
    cached = "url => fetch(url, {cache: 'force-cache'}).then(reply => reply.ok)"
    assert not any(page.evaluate(cached, f"{session.url}/viewer/frames/{number}.jpg") for number in (0, 1))

    page.locator("#forget").click()
    dialog.get_by_role("checkbox").check()
    dialog.get_by_label("From", exact=True).fill("noon")
    dialog.get_by_role("button", name="Erase").click()
    expect(dialog).to_contain_text("Give two times")
    dialog.get_by_label("This whole session").check()
    dialog.get_by_role("button", name="Erase").click()
    expect(page.locator("#sessions")).to_be_visible()
    expect(guest.locator("#gate-title")).to_have_text("There is no such session")
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("#gate-title")).to_have_text("Sign in")
    assert "acme-key" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    forgive(errors, "40[14]")


def test_the_empty_page_says_what_it_takes_and_takes_it(acme, visit, errors):
    page = visit(acme.url, 700, 600)
    sign_in(page, "newcomer-key")
    expect(page.locator("#no-sessions")).to_be_visible()
    for told in ("Record3D", "Up to 1 MiB, or 3 MiB and 100,000 files", f"demo --url {acme.url}"):
        expect(page.locator("#adding")).to_contain_text(told)

    def choose(name, content):
        page.locator("#recording").set_input_files({"name": name, "mimeType": "", "buffer": content})

    for name, content, told in (
        ("notes.txt", b"", "Zip its folder"),
        ("long.bag", bytes(2**21), "It has 2 MiB, and an upload may have 1 MiB"),
        (f"{MARKUP}.zip", zipped(scan())[:-30], f"{MARKUP}.zip is not a whole zip file"),
    ):
        choose(name, content)
        expect(page.locator("#upload-fault")).to_contain_text(told)

    choose("Büro.ZIP", zipped(scan()))
    expect(page.locator("#upload-step")).to_have_text("Done: 3 frames.")
    expect(page.locator("#upload-notes")).to_contain_text("depth is in millimetres")
    page.get_by_role("link", name="Open the session").click()
    expect(page.locator("#title")).to_have_text("Büro")
    expect(page.locator("#facts")).to_have_text("tabletop · geometric perception · 3 frames")
    expect(row(page, "")).to_have_count(1)
    forgive(errors, "401")
