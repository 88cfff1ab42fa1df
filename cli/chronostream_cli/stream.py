"""`chronostream stream`: a recording into a new session."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from chronostream_cli.client_flags import Json, Url
from chronostream_cli.console import fail, new_app, progress_bar
from chronostream_cli.recording_flags import RecordingPath, account, account_fields, with_recording_flags
from chronostream_client.wire.sessions import Perception

if TYPE_CHECKING:
    from chronostream_client import Session
    from chronostream_client.recordings import Options, Recording
    from chronostream_client.wire.sessions import SessionInfo

app = new_app()

_SEGMENTS_DEPTH = ("auto", "open", "geometric")
_TABLETOP_WITHIN_M = 1.5


@app.command()
@with_recording_flags
def stream(
    path: RecordingPath,
    options: "Options",
    url: Url = None,
    perception: Annotated[Perception, typer.Option(help="What finds the objects.")] = "auto",
    profile: Annotated[
        Literal["room", "tabletop"] | None, typer.Option(help="The scale of the scene.")
    ] = None,
    look_for: Annotated[
        list[str] | None, typer.Option(help="A phrase for the vocabulary. Repeat it.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The session's name. Default: the recording's.")] = None,
    realtime: Annotated[
        bool, typer.Option("--realtime", help="Play at capture speed, as a live camera.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Stream a recording into a new session, and wait until all of it is applied."""
    from chronostream_client import Session
    from chronostream_client.recordings import open_recording

    with open_recording(path, options) as recording:
        if not profile and perception in _SEGMENTS_DEPTH and (recording.depth_m or 99) < _TABLETOP_WITHIN_M:
            profile = "tabletop"
            recording.assumed["--profile"] = "the scene is a tabletop, as it is so near"
        live = realtime or recording.count is None
        with Session.create(
            url,
            live=live,
            name=name or Path(path).absolute().name.encode(errors="replace").decode()[:200],
            up=recording.up or (0, 0, 1),
            profile=profile or "room",
            perception=perception,
            pace="live" if live else "every_frame",
            vocabulary=look_for or [],
        ) as session:
            started = f"session  {session.id}, with {session.info().perception} perception"
            print(*account(recording), started, sep="\n", file=sys.stderr, flush=True)
            info = _play(recording, session, realtime)
            _report(recording, session, info, as_json or not sys.stdout.isatty())


def _play(recording: "Recording", session: "Session", realtime: bool) -> "SessionInfo":
    from chronostream_client.recordings import in_real_time

    with progress_bar() as progress:
        sending = progress.add_task("sending", total=recording.count)
        # Ctrl-C is the one way to end a camera, and so no failure.
        with suppress(*[KeyboardInterrupt] if recording.count is None else []):
            for sent, frame in enumerate(in_real_time(recording) if realtime else recording, start=1):
                session.send(frame)
                progress.update(sending, completed=sent + recording.skipped.total())
        session.flush()
        stored = session.stats.acknowledged
        applying = progress.add_task("applying", total=stored)
        info = session.settle(lambda info: progress.update(applying, completed=stored - info.pending))
        progress.update(applying, completed=stored)
    return info


def _report(recording: "Recording", session: "Session", info: "SessionInfo", as_json: bool) -> None:
    objects = sum(thing.state != "missing" for thing in session.graph().objects)
    lost = {f"skipped ({reason})": count for reason, count in recording.skipped.items()}
    lost |= {f"rejected ({code})": count for code, count in session.stats.rejected.items()}
    lost |= {"dropped (stale)": session.stats.dropped, "failed": info.frames.failed}
    counts = [f"{info.frames.applied} frames applied", *(f"{n} {what}" for what, n in lost.items() if n)]
    recording.warnings += [warning.message for warning in info.warnings]
    if as_json:
        settings = {"profile": info.profile, "perception": info.perception, "as_of": info.as_of}
        frames = info.frames.model_dump() | {"dropped": session.stats.dropped}
        result = {"session": session.id, **settings, "frames": frames, "objects": objects}
        print(json.dumps(result | account_fields(recording)))
    else:
        print(
            *(f"warning  {warning.message}\n" for warning in info.warnings), sep="", end="", file=sys.stderr
        )
        print(f"{', '.join(counts)}; {objects} objects in memory. Now try:")
        print(f'  chronostream ask {session.id} "What have you seen?"')
    if not info.frames.applied:
        fail(f"no frame could be used: {', '.join(counts)}")
