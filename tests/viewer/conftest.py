"""One Chromium and one server with keys, for all of the page's tests."""

import pytest

from chronostream_service.embedded import embedded_server
from tests.support.browser import chromium, new_page
from tests.support.service_api import Api

KEYS = "acme:acme-key,rival:rival-key,newcomer:newcomer-key"


@pytest.fixture(scope="module")
def browser():
    """Not for longer: while Playwright runs, so does an event loop on this thread."""
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def acme():
    with embedded_server(api_keys=KEYS, max_upload_bytes=2**20) as url:
        yield Api(url, "acme-key")


@pytest.fixture
def errors():
    """What the console reported. A test takes out those that it provoked."""
    reported = []
    yield reported
    assert reported == []


@pytest.fixture
def visit(browser, errors):
    pages = []

    def visit(address, width=1100, height=720, script="", **options):
        pages.append(page := new_page(browser, errors, width, height, reduced_motion="reduce", **options))
        page.add_init_script(script)
        page.goto(address)
        return page

    yield visit
    for page in pages:
        page.close()
