import itertools
import re
import signal
import subprocess
import sys

import httpx
from PIL import Image
from typer.testing import CliRunner

from chronostream_cli.demo import app
from chronostream_lab.demo import acts
from chronostream_lab.demo.film import Film
from tests.support.service_api import Api

MAIN = """
import atexit, signal, sys
from chronostream_cli.main import main
atexit.register(lambda: print("torch" in sys.modules))
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
main()
"""


def test_the_demo_finds_the_block_restores_the_tower_and_stays_up_until_interrupted(tmp_path):
    command = [sys.executable, "-c", MAIN, "demo", "--stay"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        try:
            told = "".join(itertools.takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
            assert "Wrote demo.gif" in told
            addresses = re.findall(r"(http://127\.0\.0\.1:\d+)/viewer/\?session=(\w+)", told)
            graphs = [httpx.get(f"{url}/v1/sessions/{id}/graph").json() for url, id in addresses]
            demo.send_signal(signal.SIGINT)
            assert demo.wait(60) == 0
            assert demo.stdout.read() == "False\n"
        finally:
            demo.kill()

    assert [len(graph["objects"]) for graph in graphs] == [4, 4]
    assert re.search(r"under the (leftmost|middle|rightmost) blue cup", told)
    assert "carried" in told
    assert float(re.search(r"lies ([\d.]+) cm from where the memory said", told)[1]) < 3
    with Image.open(tmp_path / "demo.gif") as picture:
        assert picture.n_frames > 100


def test_with_a_url_it_fills_that_server_and_ends(start_server, monkeypatch):
    for act in ("shell_game", "hide_and_restore"):  # The test above plays them in full.
        monkeypatch.setattr(acts, act, lambda session, *_: session.mark("played", t=0.0))
    monkeypatch.setattr(Film, "save", lambda *_: None)
    url = start_server(api_keys="acme:acme-key")
    refused = CliRunner().invoke(app, ["--url", url])
    assert refused.exit_code == 1 and "CHRONOSTREAM_API_KEY" in refused.stderr

    result = CliRunner().invoke(app, ["--url", url, "--stay"], env={"CHRONOSTREAM_API_KEY": "acme-key"})
    sessions = Api(url, "acme-key")("GET", "/v1/sessions").json()["sessions"]
    assert result.exit_code == 0 and len(sessions) == 2
    for session in sessions:
        assert f"{url}/viewer/?session={session['id']}" in result.stdout and session["stored_bytes"]


def test_a_picture_that_cannot_be_written_is_refused_before_the_run(tmp_path):
    result = CliRunner().invoke(app, ["--picture", str(tmp_path / "absent" / "demo.gif")])
    assert result.exit_code == 1
    assert "there is no folder" in result.stderr
