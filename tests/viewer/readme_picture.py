"""Draws the README's picture: a real room in the viewer, with a question and its answer.

The room is `hololens-office`, the sample scene of DeepVideoMVS (Düzçeker et al. 2021; MIT licence).
"""

import io
import re
import subprocess
import sys
from pathlib import Path

import typer
from PIL import Image
from playwright.sync_api import expect

from chronostream_client import Session
from chronostream_service.embedded import embedded_server
from tests.support.browser import chromium, new_page, submit


def screenshot(address, question):
    errors = []
    with chromium() as browser:
        page = new_page(browser, errors, 1360, 820, reduced_motion="reduce", device_scale_factor=1.5)
        page.goto(address)
        expect(page.locator("#overlay")).to_have_accessible_name(re.compile(r"and [1-9][\d,]* points"))
        expect(page.locator("#picture")).to_have_accessible_name(re.compile("masks"))
        answer = submit(page, "#question", question)
        print(f"> {question}\n{answer.inner_text()}")
        if "Answered" not in answer.inner_text():
            sys.exit("That is no answer to show. Give another --question.")
        answer.get_by_role("button").first.click()
        expect(page.locator("#history")).to_contain_text("First seen")
        page.mouse.move(0, 0)
        picture = page.screenshot(animations="disabled")
    if errors:
        sys.exit(f"The page reported errors: {errors}")
    return Image.open(io.BytesIO(picture)).convert("RGB")


def main(
    recording: str,
    picture: Path,
    question: str = "Where is my backpack?",
    at: str = "",
    data: Path | None = None,
):
    """`--at` is a moment to show. `--data` keeps the store, so that a second run need not stream."""
    with embedded_server(**{"data": data} if data else {}) as url:
        if not Session.all(url):
            if not recording:
                sys.exit("Give the office's folder: make viewer-picture RECORDING=PATH")
            command = [Path(sys.executable).with_name("chronostream"), "stream", recording, "--url", url]
            subprocess.run(command, check=True)
        address = f"{url}/viewer/?session={Session.all(url)[0].id}&at={at}"
        screenshot(address, question).save(picture, quality=80, method=6)


if __name__ == "__main__":
    typer.run(main)
