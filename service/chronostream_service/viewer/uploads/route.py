"""Taking an upload: its file waits in a folder of its own, while a reader streams it."""

import asyncio
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import StreamingResponse

from chronostream_service.access.authorization import Tenant
from chronostream_service.access.state import ThisGateway
from chronostream_service.http.middleware import spool
from chronostream_service.problems import ProblemError
from chronostream_service.viewer.uploads.job import Job, Limits, Report, in_words

MAX_THREADS = 256
"""An upload has one that waits for its reader, and at the end one that clears up."""
HEARTBEAT_S = 10.0
"""The last report is repeated this often, so that no proxy takes the reply for dead."""
READER = "chronostream_service.viewer.uploads.reader"
INHERITED = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "HOME")
"""No other variable reaches a reader: the gateway's hold keys and the store's password."""
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf"
"""FFmpeg goes by what a file holds, whatever its name, and a playlist would have it open other files."""

log = logging.getLogger(__name__)
router = APIRouter()

# Not the gateway's own threads, which may refuse or drop a job: a reader must be ended in any case.
_waiting = ThreadPoolExecutor(MAX_THREADS, "uploads")


@dataclass(frozen=True)
class Turn:
    """One upload's place on this gateway. All that it holds ends with the request."""

    folder: Path
    resources: ExitStack
    deadline: float
    """By `time.monotonic`."""


async def _turn(request: Request, gateway: ThisGateway, tenant: Tenant) -> AsyncIterator[Turn]:
    uploading: set[str] = request.app.state.uploading
    if not gateway.settings.max_uploads:
        raise ProblemError(403, "forbidden", "This server takes no uploads. Use `chronostream stream`.")
    if tenant in uploading:
        raise ProblemError(429, "rate_limited", "Another of your uploads is under way. Wait until it ends.")
    if len(uploading) >= gateway.settings.max_uploads:
        detail = "The server is busy with other uploads. Try again in a few minutes."
        raise ProblemError(503, "overloaded", detail, {"Retry-After": "60"})
    uploading.add(tenant)
    resources = ExitStack()
    try:
        folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="chronostream-upload-"))
        yield Turn(Path(folder), resources, time.monotonic() + gateway.settings.max_upload_s)
    finally:
        uploading.remove(tenant)
        await asyncio.shield(asyncio.wrap_future(_waiting.submit(resources.close)))


@router.post("/uploads")
async def upload_recording(
    request: Request,
    gateway: ThisGateway,
    name: Annotated[str, Query(max_length=255)],
    turn: Annotated[Turn, Depends(_turn)],
) -> StreamingResponse:
    """The body is the file. Once it is in, the reply is a `Report` a line."""
    limits = Limits.of(gateway.settings)
    if (suffix := PurePath(name).suffix.lower()) not in limits.suffixes:
        detail = (
            f"That is no kind of recording. Zip its folder, or choose one of {', '.join(limits.suffixes)}."
        )
        raise ProblemError(422, "invalid_request", detail)
    host, port = request.scope["server"]  # This very socket, whatever the Host header says.
    job = Job(
        file=f"upload{suffix}",
        name=name,
        url=f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}",
        key=request.headers.get("authorization", "").partition(" ")[2] or None,
        limits=limits,
    )
    await _receive(request, turn, job)
    reports = _start_reader(turn, job)
    lines = (f"{report.model_dump_json()}\n" async for report in _follow(reports, turn, limits))
    return StreamingResponse(lines, media_type="application/jsonl", headers={"X-Accel-Buffering": "no"})


async def _receive(request: Request, turn: Turn, job: Job) -> None:
    too_large = f"An upload may have {in_words(job.limits.size_bytes)}. Use `chronostream stream` for this."
    try:
        async with asyncio.timeout(turn.deadline - time.monotonic()):
            with (turn.folder / job.file).open("wb") as file:
                await spool(request, file, job.limits.size_bytes, too_large)
    except TimeoutError:
        raise ProblemError(408, "too_slow", _out_of_time(job.limits)) from None
    except OSError as error:
        log.warning("An upload could not be written. %s", error)
        detail = "The server has no room for this file. Use `chronostream stream`, which needs none."
        raise ProblemError(503, "overloaded", detail) from error


def _start_reader(turn: Turn, job: Job) -> IO[bytes]:
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
        "TMPDIR": str(turn.folder),  # So that what a killed reader has unpacked goes too.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "OPENCV_FFMPEG_CAPTURE_OPTIONS": f"protocol_whitelist;file|format_whitelist;{CONTAINERS}",
    }
    pipe, command = subprocess.PIPE, [sys.executable, "-P", "-m", READER]
    reader = turn.resources.enter_context(
        subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=turn.folder, env=environment)
    )
    turn.resources.callback(reader.kill)
    assert reader.stdin and reader.stdout
    with reader.stdin:  # It holds the key, which a command line would show to every user of the machine.
        reader.stdin.write(job.model_dump_json().encode())
    return reader.stdout


async def _follow(reports: IO[bytes], turn: Turn, limits: Limits) -> AsyncIterator[Report]:
    report, line = Report(), None
    while not (report.done or report.error):
        yield report
        line = line or asyncio.wrap_future(_waiting.submit(reports.readline))
        await asyncio.wait([line], timeout=min(HEARTBEAT_S, turn.deadline - time.monotonic()))
        if time.monotonic() >= turn.deadline:
            report.error = _out_of_time(limits)
        elif line.done() and not line.result():
            report.error = "The reader failed on this file. `chronostream inspect` may tell why."
        elif line.done():
            # Libraries print too.
            report = Report.model_validate_json(said) if (said := line.result()).startswith(b"{") else report
            line = None
    yield report


def _out_of_time(limits: Limits) -> str:
    return f"An upload may take {limits.time_s / 60:.3g} minutes. Use `chronostream stream` for this."
