"""The programs in the first release's manual still print what it says, with its client and with this one."""

import io
import os
import re
import subprocess
import sys
import tarfile

import pytest

from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from tests.support import needs
from tests.support import recording_writers as writers

RELEASE = "71a5ac1"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    command = ["git", "archive", RELEASE, "clients/python", "docs/client.md"]
    found = subprocess.run(command, cwd=needs.ROOT, capture_output=True)
    if found.returncode:
        pytest.skip(f"needs commit {RELEASE}, which a shallow clone lacks")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(found.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("client", ["released", "present"])
def test_the_client_page_prints_what_it_said(client, release, start_server, tabletop_walk, tmp_path):
    writers.folder(tmp_path / "scan", tabletop_walk)
    page = (release / "docs/client.md").read_text(encoding="utf-8")
    programs, printed = zip(
        *re.findall(r"```python\n(.*?)```\n(?:```text\n(.*?)```)?", page, re.DOTALL), strict=True
    )
    # The released client cannot read `open` as a session's perception: see the changelog.
    perceivers = Perceivers(PerceptionSettings(embedding_model="none")) if client == "released" else None
    folder = (release if client == "released" else needs.ROOT) / "clients/python"
    environment = {"CHRONOSTREAM_URL": start_server(perceivers=perceivers), "PYTHONPATH": str(folder)}

    done = subprocess.run(
        [sys.executable, "-c", "\n".join(programs)],
        cwd=tmp_path,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )

    assert (done.stdout, done.returncode) == ("".join(printed), 0), done.stderr
