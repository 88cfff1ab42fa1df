"""A real Chromium that talks to nothing but the address that it is given."""

import re
from contextlib import contextmanager

from tests.support import needs

PATIENCE_MS = 120_000
FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
    "--use-angle=swiftshader",  # WebGL with no GPU.
    "--disable-accelerated-2d-canvas",
    "--disable-gpu-compositing",
)


@contextmanager
def chromium():
    needs.module("playwright")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    program = needs.program("chromium")
    with sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=FLAGS) as browser:
        yield browser


def new_page(browser, errors, width=1280, height=800, **options):
    """Whatever the page reports as an error is added to `errors`."""
    page = browser.new_page(viewport={"width": width, "height": height}, **options)
    page.set_default_timeout(PATIENCE_MS)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    return page


def forgive(errors, pattern):
    errors[:] = [error for error in errors if not re.search(pattern, error)]


def row(page, name):
    return page.get_by_role("listbox").get_by_role("option").filter(has_text=name)


def sign_in(page, credential):
    page.get_by_label("Key or ticket").fill(credential)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def submit(page, field, text):
    """Types into the box for a question, a search or a goal, and gives the reply once it is in."""
    page.locator(field).fill(text)
    page.locator(field).press("Enter")
    reply = page.locator(f"form:has({field}) .reply")
    reply.locator("p:not(.quiet)").first.wait_for()
    return reply
