"""`chronostream eval`: a published benchmark, taken by a running service."""

import json
import shlex
import time
import uuid
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import Console

from chronostream_cli.client_flags import Json, Url, errors_in_one_line
from chronostream_cli.console import fail, new_app, progress_bar
from chronostream_client.wire.sessions import Perception

if TYPE_CHECKING:
    from chronostream_lab.evaluation.benchmark import Benchmark, Protocol
    from chronostream_lab.evaluation.exam import Clip
    from chronostream_lab.evaluation.records import Records

app = new_app()

_RECORDS_FOLDER = Path(".chronostream/eval")


@app.command()
def evaluate(
    benchmark: Annotated[Literal["ovo-s", "ost", "ucs", "vistr", "vsi"], typer.Argument()],
    path: Annotated[Path, typer.Argument(help="The benchmark's folder, or its file of annotations.")],
    url: Url = None,
    videos: Annotated[
        Path | None, typer.Option(help="The folder of videos or pictures. Default: beside the annotations.")
    ] = None,
    records: Annotated[
        Path | None, typer.Option(help="Keeps each question's record. If it exists, the run is resumed.")
    ] = None,
    frames: Annotated[
        Literal["uniform", "adaptive", "recent", "log_decay", "all"] | None,
        typer.Option(help="Which frames the model sees. Default: the benchmark's own choice."),
    ] = None,
    max_frames: Annotated[
        int | None, typer.Option(min=1, max=1024, help="How many. Default: the benchmark's own number.")
    ] = None,
    context: Annotated[
        Literal["both", "frames", "graph"], typer.Option(help="What the model is shown.")
    ] = "both",
    engine: Annotated[
        Literal["auto", "geometry", "model"] | None,
        typer.Option(help="What answers. Default: auto, or the model under --context frames."),
    ] = None,
    perception: Annotated[
        Perception | None,
        typer.Option(help="What finds the objects. Default: auto, or none under --context frames."),
    ] = None,
    fps: Annotated[
        float | None, typer.Option(min=0.001, max=1000, help="Video frames to stream a second.")
    ] = None,
    scans: Annotated[
        Path | None, typer.Option(help="For ost: a folder of RGB-D scans, whose depth and poses are used.")
    ] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=COLUMN", help="Read a field from another column. Repeat it."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Take only the first videos, as a trial.")] = None,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Videos to take at once.")] = 4,
    as_json: Json = False,
) -> None:
    """Stream a benchmark's videos through a running service, ask its questions, and score by its own rule."""
    from chronostream_client import Session
    from chronostream_lab.evaluation.benchmarks import BENCHMARKS, load_clips
    from chronostream_lab.evaluation.dataset import Dataset
    from chronostream_lab.evaluation.records import Records
    from chronostream_lab.evaluation.report import as_tables, report

    if scans and benchmark != "ost":
        fail("--scans is for ost alone")
    chosen = BENCHMARKS[benchmark]
    protocol = chosen.protocol(frames, max_frames, context, engine, perception, fps, depth=scans is not None)
    # A run is never resumed unasked, since the server's model may have changed.
    records = (
        records
        or _RECORDS_FOLDER / f"{benchmark}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}.jsonl"
    )
    with errors_in_one_line():
        clips = load_clips(chosen, Dataset(path, videos, scans, _columns(field or [])))[:limit]
        if not records.exists():
            Session.all(url)  # A wrong URL or key should leave no file behind.
        kept = Records(records, {"benchmark": benchmark, **asdict(protocol)})
        _run(url, chosen, protocol, clips, kept, workers)
        result = report(chosen, protocol, clips, kept)
    if as_json:
        for note in result["notes"]:
            typer.echo(note, err=True)
        print(json.dumps(result))
    else:
        Console().print(as_tables(result))


def _columns(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            fail(f"--field takes NAME=COLUMN, such as video=video_path, and not {pair!r}")
    return {name.strip(): column.strip() for name, _, column in (pair.partition("=") for pair in pairs)}


def _run(
    url: str | None,
    benchmark: "Benchmark",
    protocol: "Protocol",
    clips: list["Clip"],
    records: "Records",
    workers: int,
) -> None:
    from chronostream_lab.evaluation.exam import Missing
    from chronostream_lab.evaluation.runner import Runner, unfinished

    if missing := [clip.media.name for clip in clips if isinstance(clip.media, Missing)]:
        typer.echo(
            f"warning: {len(missing)} of {len(clips)} clips lack their media, such as {missing[0]}", err=True
        )
    typer.echo(f"To resume this run if it stops, add: --records {shlex.quote(str(records.path))}", err=True)
    left = unfinished(clips, records)
    total, to_ask = (sum(len(clip.questions) for clip in some) for some in (clips, left))
    with progress_bar() as bar:
        task = bar.add_task(benchmark.title, total=total, completed=total - to_ask)
        Runner(url, benchmark, protocol, records, lambda _: bar.advance(task)).run(left, workers)
