"""A real Chromium that talks to nothing but the address that it is given."""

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


def submit(page, field, text):
    """Types into the question box or the goal box, and gives the reply once it is in."""
    page.locator(field).fill(text)
    page.locator(field).press("Enter")
    reply = page.locator(f"form:has({field}) .reply")
    reply.locator("p:not(.quiet)").first.wait_for()
    return reply
