"""From a path to a recording: find its format, then settle what the format leaves open."""

from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from chronostream_client.recordings.conventions import settle
from chronostream_client.recordings.files import Files
from chronostream_client.recordings.formats import folder, tum
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.up import describe_direction, estimate_up
from chronostream_client.recordings.views import sample_frames, views_of


class Reader(Protocol):
    def recognises(self, files: Files) -> bool: ...

    def read(self, files: Files, options: Options) -> Recording: ...


READERS: dict[str, Reader] = {"tum": tum, "folder": folder}


def open_recording(path: str | Path, options: Options | None = None) -> Recording:
    options = options or Options()
    with ExitStack() as resources:
        files = Files(Path(path).expanduser(), resources)
        recording = next(r for r in READERS.values() if r.recognises(files)).read(files, options)
        frames = sample_frames(recording)
        reading = settle(recording, frames, options, guessed_poses=recording.format in ("tum", "folder"))
        recording.adapt(reading)
        views = views_of([reading(frame) for frame in frames])
        recording.up, basis = estimate_up(views)
        recording.assumed["--up"] = f"up is {describe_direction(recording.up)}, judging by {basis}"
        recording.resources = resources.pop_all()
    return recording
