"""The TypeScript client, packed and installed as a user would, against a real server."""

import base64
import functools
import json
import os
import re
import runpy
import shutil
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from chronostream_client import Session
from chronostream_service.embedded import embedded_server
from tests.support import needs
from tests.support.browser import chromium

CLIENT = needs.ROOT / "clients/typescript"
KEY = "a-key-for-the-typescript-tests"
PAGE = (needs.ROOT / "docs/typescript.md").read_text(encoding="utf-8")
*NODE_EXAMPLES, (XR_EXAMPLE, _) = re.findall(r"```ts\n(.*?)```\n(?:```text\n(.*?)```)?", PAGE, re.DOTALL)
IMPORTS = {
    "chronostream-client": "/node_modules/chronostream-client/dist/index.js",
    "chronostream-client/webxr": "/node_modules/chronostream-client/dist/webxr.js",
    "@msgpack/msgpack": "/node_modules/@msgpack/msgpack/dist.esm/index.mjs",
}


def run(program, *arguments, cwd, **environment):
    done = subprocess.run(
        [needs.program(program), *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"NO_COLOR": "1"} | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A user's project, with the client installed and the page's examples compiled."""
    source, project = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("project")
    shutil.copytree(CLIENT, source, ignore=shutil.ignore_patterns("node_modules", "dist"), dirs_exist_ok=True)
    flags = "--prefer-offline", "--no-audit", "--no-fund"
    run("npm", "ci", *flags, cwd=source)
    run("npm", "pack", cwd=source)
    (project / "package.json").write_text('{"type": "module"}')
    run("npm", "install", *flags, *source.glob("*.tgz"), cwd=project)
    (project / "node.ts").write_text("".join(code for code, _ in NODE_EXAMPLES), encoding="utf-8")
    (project / "scan.ts").write_text(XR_EXAMPLE, encoding="utf-8")
    options = {"strict": True, "module": "nodenext", "target": "es2022", "types": ["webxr"]}
    options |= {"typeRoots": [str(source / "node_modules/@types")], "skipLibCheck": True}
    (project / "tsconfig.json").write_text(json.dumps({"compilerOptions": options}))
    run("node", source / "node_modules/typescript/bin/tsc", cwd=project)
    shutil.copytree(CLIENT / "test", project / "test")
    return project


@pytest.fixture(scope="module")
def origin(project):
    (project / "index.html").write_text(
        f'<script type="importmap">{json.dumps({"imports": IMPORTS})}</script>'
    )
    handler = functools.partial(SimpleHTTPRequestHandler, directory=project)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as pages:
        threading.Thread(target=pages.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{pages.server_port}"
        pages.shutdown()


@pytest.fixture(scope="module")
def url(origin):
    with embedded_server(api_keys=f"tests:{KEY}", cors_origins=origin) as url:
        yield url


@pytest.fixture(scope="module")
def cramped_url():
    with embedded_server(max_session_bytes=5000) as url:
        yield url


@pytest.mark.parametrize("suite", sorted(path.name for path in CLIENT.glob("test/*.test.mjs")))
def test_in_node(project, url, cramped_url, suite):
    arguments = "--test", "--test-timeout=240000", "--test-reporter=tap", f"test/{suite}"
    servers = {"CHRONOSTREAM_URL": url, "CHRONOSTREAM_API_KEY": KEY, "CRAMPED_URL": cramped_url}
    report = run("node", *arguments, cwd=project, **servers)

    assert int(re.search(r"^# pass (\d+)", report, re.MULTILINE)[1]) > 1


def test_the_examples_print_what_the_page_says(project, url):
    printed = run("node", "node.js", cwd=project, CHRONOSTREAM_URL=url, CHRONOSTREAM_API_KEY=KEY)

    assert printed == "".join(text for _, text in NODE_EXAMPLES)


def test_the_webxr_example_maps_a_table_from_chromium_across_a_reset(origin, url, tabletop_walk):
    y_up_from_z_up = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
    new_from_old = np.array([[0, 0, 1, 0.4], [0, 1, 0, 0.1], [-1, 0, 0, -0.3], [0, 0, 0, 1]])
    captures = [
        {
            "pose": (y_up_from_z_up @ capture.pose @ np.diag([1, -1, -1, 1])).T.ravel().tolist(),
            "depth": base64.b64encode(np.rot90(capture.depth(per_metre=2000)).tobytes()).decode(),
        }
        for capture in tabletop_walk
    ]
    (fx, _, cx), (_, fy, cy), _ = tabletop_walk[0].k.tolist()
    lens = {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "width": 320, "height": 240}
    settings = {"up": (0, 1, 0), "profile": "tabletop", "perception": "geometric", "pace": "every_frame"}

    with Session.create(url, api_key=KEY, **settings) as session, chromium() as browser:
        page = browser.new_page()
        page.goto(origin, timeout=120_000)
        page.add_script_tag(path=Path(__file__).parent / "device.js")
        page.evaluate("given => playXr(...given)", [captures, lens, 6, new_from_old.T.ravel().tolist()])
        labels, abandoned = page.evaluate(
            """async ([url, id, ticket]) => {
                await (await import("/scan.js")).scan(url, id, ticket, { makeXRCompatible() {} });
                const session = new (await import("chronostream-client")).Session(id, { url, ticket });
                await session.settle();
                const labels = (await session.graph()).objects.map((object) => object.label);
                session.mark("as the page is left", { t: 0 });
                dispatchEvent(new PageTransitionEvent("pagehide"));
                return [labels, session.stats.abandoned];
            }""",
            [url, session.id, session.ticket(["read", "stream"]).ticket],
        )
        centres = np.array([thing.box.center for thing in session.graph().objects])
        moves = session.events(type="moved")

    blocks = np.array([[0.0, 0.12, 0.775, 1], [0.08, -0.02, 0.775, 1], [-0.06, -0.13, 0.775, 1]])
    assert (labels, abandoned) == (["block"] * 3, 1)
    for block in blocks @ (new_from_old @ y_up_from_z_up)[:3].T:
        assert np.linalg.norm(centres - block, axis=1).min() < 0.01
    assert moves == []


def test_the_typescript_types_are_the_python_ones():
    generator = runpy.run_path(str(CLIENT / "generate_wire.py"))

    assert generator["TARGET"].read_text(encoding="utf-8") == generator["wire_ts"](), (
        "run: python clients/typescript/generate_wire.py"
    )
