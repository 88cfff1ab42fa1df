"""Makes the README's picture of the viewer: `python -m tests.viewer.readme_picture docs/viewer.png`."""

import io
import re
import sys

from PIL import Image
from playwright.sync_api import expect

from chronostream_lab.demo.acts import open_session, shell_game
from chronostream_lab.demo.film import Film
from chronostream_service.embedded import embedded_server
from tests.support.browser import chromium, new_page, submit


def screenshot(address):
    errors = []
    with chromium() as browser:
        page = new_page(browser, errors, 1360, 880, reduced_motion="reduce")
        page.goto(address)
        expect(page.locator("#overlay")).to_have_accessible_name(re.compile(r"and [1-9][\d,]* points"))
        submit(page, "#question", "Where is the red block?").get_by_role("button", name="red block").click()
        expect(page.locator("#history")).to_contain_text("carried")
        expect(page.locator("#picture")).to_have_accessible_name(re.compile("masks"))
        page.mouse.move(0, 0)
        picture = page.screenshot(animations="disabled")
    if errors:
        sys.exit(f"The page reported errors: {errors}")
    return Image.open(io.BytesIO(picture)).convert("RGB")


def main(path):
    with embedded_server() as url, open_session(url, "shell game") as session:
        shell_game(session, Film(), lambda _: None, seed=0)
        picture = screenshot(f"{url}/viewer/?session={session.id}&at=shuffled")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE).save(
        path, optimize=True
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
