"""The process that reads one upload, and streams it to the gateway as any client would.

Decoders of video and bags are large, and written in C. Apart from the gateway, one that crashes, hangs or
swells costs only its own upload.
"""

import os
import sys
import time
import zipfile
from pathlib import Path, PureWindowsPath

from chronostream_client import ChronostreamError, RecordingError, Session
from chronostream_client.recordings import Recording, open_recording
from chronostream_service.settings import GIB
from chronostream_service.viewer.uploads.job import Job, Limits, Report, in_words

MAX_MEMORY_BYTES = 2 * GIB
NICENESS = 4
REPORT_EVERY_S = 0.25
MAX_NAME_CHARS = 200


def _confine(limits: Limits) -> None:
    if sys.platform != "win32":
        import resource

        os.nice(NICENESS)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limits.unpacked_bytes, limits.unpacked_bytes))
        if sys.platform == "linux":  # On macOS, a process starts with more than this mapped.
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


def check_zip(file: str, limits: Limits) -> None:
    """By its index, which is enough: `zipfile` never reads a member past its stated size."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile:
        return  # It is another kind of file, or the recording's reader will say what is wrong with it.
    if len(members) > limits.files:
        raise RecordingError(f"{file} holds {len(members):,} files, and an upload may hold {limits.files:,}")
    if (size_bytes := sum(member.file_size for member in members)) > limits.unpacked_bytes:
        most = in_words(limits.unpacked_bytes)
        raise RecordingError(f"{file} unpacks to {in_words(size_bytes)}, and an upload may unpack to {most}")
    for member in members:
        path = PureWindowsPath(member.filename)  # It knows both kinds of slash, and drives.
        if path.anchor or ".." in path.parts:
            raise RecordingError(
                f"{file} holds a path that leaves its folder. Zip the recording's own folder"
            )


def _notes(recording: Recording, session: Session) -> list[str]:
    return [
        *(f"assumed: {fact}" for fact in recording.assumed.values()),
        *recording.warnings,
        *(f"frames skipped ({reason}): {count}" for reason, count in recording.skipped.items()),
        *(f"frames rejected ({code}): {count}" for code, count in session.stats.rejected.items()),
    ]


def _stream(job: Job, report: Report) -> None:
    check_zip(job.file, job.limits)
    with (
        open_recording(job.file) as recording,
        Session.create(
            job.url,
            api_key=job.key,
            name=Path(job.name).stem[:MAX_NAME_CHARS],
            up=recording.up or (0, 0, 1),
            profile="tabletop" if recording.is_near else "room",
            pace="every_frame",
        ) as session,
    ):
        report.session, report.count = session.id, recording.count
        due = time.monotonic()
        for frame in recording:
            if time.monotonic() >= due:
                report.notes, due = _notes(recording, session), time.monotonic() + REPORT_EVERY_S
                print(report.model_dump_json(), flush=True)
            session.send(frame)
            report.sent += 1
        session.flush(check=False)  # The notes tell what was rejected.
        report.notes = _notes(recording, session)
        if not session.stats.acknowledged:
            session.delete()
            report.session = None
            raise RecordingError(f"no frame could be used: {'; '.join(report.notes)}")
    report.done = True


def main() -> None:
    job, report = Job.model_validate_json(sys.stdin.buffer.read()), Report()
    _confine(job.limits)
    try:
        _stream(job, report)
    except ChronostreamError as error:
        report.error = str(error).replace(f"{Path.cwd()}{os.sep}", "").replace(job.file, job.name)
    print(report.model_dump_json(), flush=True)


if __name__ == "__main__":
    main()
