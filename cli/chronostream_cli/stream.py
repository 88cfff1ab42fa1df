"""`chronostream stream`: a recording into a session."""

import json
import secrets
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from chronostream_cli.client_flags import Json, Url, session_id
from chronostream_cli.console import fail, new_app, progress_bar
from chronostream_cli.recording_flags import RecordingPath, account, account_fields, with_recording_flags
from chronostream_client.wire.sessions import Perception

if TYPE_CHECKING:
    from chronostream_client import Frame, Session
    from chronostream_client.recordings import Options, Recording
    from chronostream_client.wire.sessions import SessionInfo

app = new_app()

_SEGMENTS_DEPTH = ("auto", "open", "geometric")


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
    into: Annotated[
        str | None, typer.Option("--session", help="Add it to this session's memory: an id, or `latest`.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Stream a recording into a session, and wait until all of it is applied."""
    from chronostream_client import Session
    from chronostream_client.recordings import in_real_time, open_recording
    from chronostream_client.recordings.appending import appended

    if into and (perception != "auto" or profile or look_for or name):
        fail("--session keeps its settings. Leave out --perception, --profile, --look-for and --name.")
    if perception not in ("auto", "client") and not options.masks:
        options = replace(options, masks="none")  # They would stand in for the perception that was asked for.
    with open_recording(path, options) as recording:
        if not (profile or into) and perception in _SEGMENTS_DEPTH and recording.is_near:
            profile = "tabletop"
            recording.assumed["--profile"] = "the scene is a tabletop, as it is so near"
        live = realtime or recording.count is None
        title, up = Path(path).absolute().name.encode(errors="replace").decode(), recording.up or (0, 0, 1)
        frames: Iterable[Frame] = in_real_time(recording) if realtime else recording
        if into:
            session = Session(session_id(into, url), url, live=live)
            origin = f"{title[:40]}-{secrets.token_hex(3)}"
            recording.assumed["--session"] = f"its world frame is a new origin, {origin}, to be aligned"
            frames = appended(frames, up, session.settle(), origin)
        else:
            session = Session.create(
                url,
                live=live,
                name=name or title[:200],
                up=up,
                profile=profile or "room",
                perception=perception,
                pace="live" if live else "every_frame",
                vocabulary=look_for or [],
            )
        with session:
            before = session.info()
            started = f"session  {session.id}, with {before.perception} perception"
            print(*account(recording), started, sep="\n", file=sys.stderr, flush=True)
            info = _play(recording, frames, session)
            own = {
                count: n - getattr(before.frames, count) for count, n in info.frames if count != "retained"
            }
            info = info.model_copy(update={"frames": info.frames.model_copy(update=own)})
            _report(recording, session, info, as_json or not sys.stdout.isatty())


def _play(recording: "Recording", frames: "Iterable[Frame]", session: "Session") -> "SessionInfo":
    with progress_bar() as progress:
        sending = progress.add_task("sending", total=recording.count)
        # Ctrl-C is the one way to end a camera, and so no failure.
        with suppress(*[KeyboardInterrupt] if recording.count is None else []):
            for sent, frame in enumerate(frames, start=1):
                session.send(frame)
                progress.update(sending, completed=sent + recording.skipped.total())
        session.flush(check=False)  # The report counts them.
        stored = session.stats.acknowledged
        applying = progress.add_task("applying", total=stored)
        info = session.settle(lambda info: progress.update(applying, completed=stored - info.pending))
        progress.update(applying, completed=stored)
    return info


def _report(recording: "Recording", session: "Session", info: "SessionInfo", as_json: bool) -> None:
    from chronostream_client.text import printable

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
        for warning in info.warnings:
            print(f"warning  {printable(warning.message)}", file=sys.stderr)
        print(f"{', '.join(counts)}; {objects} objects in memory. Now try:")
        print(f'  chronostream ask {session.id} "What have you seen?"')
    if not info.frames.applied:
        fail(f"no frame could be used: {', '.join(counts)}.{_cause(session)}")
    if session.stats.rejected or info.frames.failed:
        fail(f"frames were lost: {', '.join(counts)}.{_cause(session)}")


def _cause(session: "Session") -> str:
    first = next(iter(session.stats.rejections), None)
    return f" At t={first.t}: {first.detail}" if first else ""
