"""An upload's limits, and that it leaves nothing behind. The page's part is in test_owning.py."""

import json
import tempfile
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection

import numpy as np
import pytest

from chronostream_client import RecordingError
from chronostream_service.viewer.uploads import route
from chronostream_service.viewer.uploads.job import Limits
from chronostream_service.viewer.uploads.reader import check_zip
from tests.support.recording_writers import save_video
from tests.support.service_api import Api, problem, until
from tests.viewer.recordings import scan, zipped

PATH = "/v1/viewer/uploads"


@pytest.fixture
def held(tmp_path, monkeypatch):
    """Gives the folders of uploads that are on disk. None may be left."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def folders():
        return list(tmp_path.glob("chronostream-upload-*"))

    yield folders
    until(lambda: not folders())


def upload(api, name, content):
    return api("POST", PATH, params={"name": name}, content=content)


def last_report(response):
    assert response.status_code == 200, response.text
    return json.loads(response.text.splitlines()[-1])


@contextmanager
def half_sent(api, name="a.zip", content=b"PK"):
    """Only the first byte has gone."""
    connection = HTTPConnection(api.url.removeprefix("http://"))
    connection.request(
        "POST", f"{PATH}?name={name}", content[:1], api.headers | {"Content-Length": len(content)}
    )
    yield connection
    connection.close()


def test_it_needs_a_key_a_known_kind_and_a_size_within_the_limit(acme, held):
    ticket = acme.create()("POST", "/tickets", json={"scopes": ["read", "stream", "act"]}).json()["ticket"]
    assert problem(upload(Api(acme.url), "a.zip", b"")) == (401, "unauthorized")
    assert problem(upload(Api(acme.url, ticket), "a.zip", b"")) == (403, "forbidden")
    for name, content, refusal in (
        ("webcam", b"", (422, "invalid_request")),
        ("a.zip", bytes(2**20 + 1), (413, "too_large")),
        ("a.zip", iter([bytes(2**20), b"with no length given"]), (413, "too_large")),
    ):
        assert problem(upload(acme, name, content)) == refusal
        until(lambda: not held())


def test_a_tenant_has_one_at_a_time_and_a_gateway_two(acme, held):
    rival, newcomer = Api(acme.url, "rival-key"), Api(acme.url, "newcomer-key")
    with ExitStack() as open_uploads:
        for api in (acme, rival):
            open_uploads.enter_context(half_sent(api))
        until(lambda: len(held()) == 2)
        assert problem(upload(acme, "a.zip", b"")) == (429, "rate_limited")
        assert problem(upload(newcomer, "a.zip", b"")) == (503, "overloaded")
    until(lambda: not held())
    assert problem(upload(acme, "a.txt", b"")) == (422, "invalid_request")


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"a": bytes(2000)}, "may unpack to"),
        (dict.fromkeys("abcd", b""), "holds 4 files"),
        *(({name: b""}, "leaves its folder") for name in ("../a", "a/../../b", "/a", "..\\a", "C:a")),
    ],
)
def test_a_zip_is_judged_by_its_index(tmp_path, files, fault):
    (file := tmp_path / "a.zip").write_bytes(zipped(files))
    with pytest.raises(RecordingError, match=fault):
        check_zip(str(file), Limits(size_bytes=1000, unpacked_bytes=1000, files=3, time_s=1))


def test_a_video_is_read_and_a_playlist_in_its_guise_opens_no_other_file(acme, held, tmp_path):
    save_video(video := tmp_path / "walk.mp4", [np.full((48, 64, 3), 9 * n, np.uint8) for n in range(3)])
    report = last_report(upload(acme, "../../walk.mp4", video.read_bytes()))
    assert report["done"] and acme.session(report["session"]).get()["frames"]["applied"] == 3
    until(lambda: not held())

    playlist = b"ffconcat version 1.0\nfile other.mp4\n"
    with half_sent(acme, "list.mp4", playlist) as connection:
        (folder,) = until(held)
        (folder / "other.mp4").write_bytes(video.read_bytes())
        connection.send(playlist[1:])
        assert "list.mp4 cannot be played" in connection.getresponse().read().decode()


def test_the_tenants_quota_of_sessions_holds(start_server, held):
    api = Api(start_server(max_sessions=1))
    api.create()
    assert "may have 1 sessions" in last_report(upload(api, "a.zip", zipped(scan())))["error"]


def test_time_runs_out_for_a_file_that_stalls_and_a_reader_that_hangs(
    start_server, held, monkeypatch, tmp_path
):
    (tmp_path / "hanging.py").write_text("import time; time.sleep(1000)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(route, "READER", "hanging")
    api = Api(start_server(max_upload_s=1))
    with half_sent(api) as connection:
        assert connection.getresponse().status == 408
    until(lambda: not held())
    assert "An upload may take" in upload(api, "a.zip", b"PK").text
