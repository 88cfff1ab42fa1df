"""`chronostream export`: a recording or a session as a file for other tools."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from chronostream_cli.client_flags import At, Url, session_id
from chronostream_cli.console import fail, new_app, progress_bar
from chronostream_cli.recording_flags import with_recording_flags

if TYPE_CHECKING:
    from chronostream_client import Frame, Session
    from chronostream_client.recordings import Options, Recording

app = new_app()

_VOXELS_IN_MEDIAN_RANGE = 120


@app.command()
@with_recording_flags
def export(
    source: Annotated[str, typer.Argument(help="A recording's path, a session's id, or `latest`.")],
    output: Annotated[
        Path, typer.Argument(help="Its ending decides: .ply .obj .glb .off .pcd .xyzrgb, .json, or .rrd.")
    ],
    options: "Options",
    cloud: Annotated[bool, typer.Option("--cloud", help="Write a .ply of points, and not a mesh.")] = False,
    voxel: Annotated[float | None, typer.Option(min=0.001, help="In metres. Default: by the range.")] = None,
    max_range: Annotated[float, typer.Option(min=0.01, help="Leave out depth beyond this, in metres.")] = 5.0,
    session: Annotated[
        str | None, typer.Option(help="Adds this session's memory to a recording's .rrd.")
    ] = None,
    url: Url = None,
    at: At = None,
) -> None:
    """Write a recording as a mesh or a cloud, a session's graph as JSON, or either or both for Rerun."""
    from chronostream_client import Session
    from chronostream_client.export.fusion import CLOUD_ENDINGS, MESH_ENDINGS
    from chronostream_client.recordings import open_recording

    ending = output.suffix.lower()
    surfaces = CLOUD_ENDINGS if cloud else (*MESH_ENDINGS, *CLOUD_ENDINGS)
    if ending not in (*surfaces, ".json", ".rrd"):
        fail(f"{output} must end in one of {', '.join(sorted({*surfaces, '.json', '.rrd'}))}")
    is_recording = ending in surfaces or os.sep in source or Path(source).exists()
    if ending in surfaces and not Path(source).exists():
        fail(f"there is no recording at {source}. A surface needs one, since a session keeps no depth")
    name = session if is_recording else source
    if ending == ".json" and not name:
        fail("a graph comes from a session. Stream the recording, and export the session's id")

    with ExitStack() as stack:
        draft = stack.enter_context(_replacing(output))
        attached = stack.enter_context(Session(session_id(name, url), url)) if name else None
        recording = stack.enter_context(open_recording(source, options)) if is_recording else None
        if ending == ".rrd":
            what = _write_rerun(draft, recording, attached, at)
        elif ending == ".json" and attached:
            what = _write_graph(draft, attached, at)
        elif recording:
            what = _write_surface(draft, recording, cloud or ending not in MESH_ENDINGS, voxel, max_range)
    print(f"wrote {output}: {what}")


@contextmanager
def _replacing(output: Path) -> Iterator[Path]:
    """A failure leaves an earlier file of that name as it was."""
    try:
        with TemporaryDirectory(dir=output.parent, prefix=".export-") as folder:
            draft = Path(folder, output.stem + output.suffix.lower())
            yield draft
            draft.replace(output)
    except OSError as error:
        fail(f"{output} cannot be written: {error.strerror}")


def _frames(recording: "Recording") -> Iterator["Frame"]:
    with progress_bar() as progress:
        yield from progress.track(recording, recording.count, description="reading")


def _write_surface(
    path: Path, recording: "Recording", cloud: bool, voxel_m: float | None, range_m: float
) -> str:
    from chronostream_client.export.fusion import Surface

    voxel_m = voxel_m or max(round((recording.depth_m or 1) / _VOXELS_IN_MEDIAN_RANGE, 3), 0.002)
    surface = Surface(voxel_m, range_m)
    surface.fuse(_frames(recording))
    size = f"{surface.write_cloud(path):,} points" if cloud else f"{surface.write_mesh(path):,} triangles"
    return f"{size}, from voxels of {voxel_m:g} m"


def _write_graph(path: Path, session: "Session", at: str | None) -> str:
    graph = session.graph(at=at)
    events = [event.model_dump() for event in session.events(at=at or graph.as_of)]
    document = {"format": 1, "session": session.id, "up": session.info().up, **graph.model_dump()}
    path.write_text(json.dumps(document | {"events": events}, indent=1, ensure_ascii=False), encoding="utf-8")
    return f"{len(graph.objects)} objects and {len(events)} events"


def _write_rerun(path: Path, recording: "Recording | None", session: "Session | None", at: str | None) -> str:
    from chronostream_client.export.rerun_file import RerunFile

    up = session.info().up if session else recording and recording.up
    with RerunFile(path, up or (0, 0, 1)) as file:
        if recording:
            file.add_frames(_frames(recording))
        if session:
            file.add_memory(session, at)
    return "open it with `rerun`"
