"""`chronostream episodes`: sessions as training episodes."""

import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from chronostream_cli.client_flags import Json, Url, errors_in_one_line, session_id
from chronostream_cli.console import fail, new_app, progress_bar

if TYPE_CHECKING:
    from chronostream_lab.training.episode import Episode
    from chronostream_lab.training.harvest import Plan

app = new_app()


@app.command()
def episodes(
    sessions: Annotated[list[str], typer.Argument(help="Sessions' ids, `latest`, or `all`.")],
    out: Annotated[
        Path, typer.Option(help="A new folder, for train.jsonl, validation.jsonl and the frames.")
    ],
    holdout: Annotated[float, typer.Option(min=0, max=1, help="The share of scenes to validate on.")] = 0.1,
    span: Annotated[float, typer.Option(min=1, help="The longest stretch in one episode, in seconds.")] = 60,
    turns: Annotated[int, typer.Option(min=1, max=64, help="In an episode.")] = 8,
    turn_frames: Annotated[int, typer.Option(min=1, max=64, help="New frames in a turn.")] = 4,
    rows: Annotated[int, typer.Option(min=0, help="Single-turn questions of each family, a stretch.")] = 8,
    row_frames: Annotated[int, typer.Option(min=1, help="Frames for a single-turn question.")] = 16,
    seed: Annotated[int, typer.Option(help="For the choice of questions.")] = 0,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Write questions that the memory can answer at each prefix of a session, with the frames up to there."""
    from chronostream_lab.training.files import held_out, write_episodes
    from chronostream_lab.training.harvest import Plan

    try:
        if out.exists() and any(out.iterdir()):
            fail(f"{out} is not empty. Give a new folder")
        out.resolve().parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.resolve().parent, prefix=".episodes-") as scratch:
            draft = Path(scratch, "draft")
            found = _harvest(sessions, url, draft, Plan(span, turns, turn_frames, rows, row_frames, seed))
            unseen = held_out([episode.scene for episode in found], holdout)
            splits = {"train": [episode for episode in found if episode.scene not in unseen]}
            if unseen:
                splits["validation"] = [episode for episode in found if episode.scene in unseen]
            for name, members in splits.items():
                write_episodes(draft / f"{name}.jsonl", members)
            draft.replace(out.resolve())
    except OSError as error:
        fail(f"{out} cannot be written: {error.strerror}")
    counts = {name: _counts(members) for name, members in splits.items()}
    if as_json:
        print(json.dumps(counts))
        return
    for name, numbers in counts.items():
        print(f"{out / name}.jsonl: {', '.join(f'{what} {number}' for what, number in numbers.items())}")


def _harvest(names: list[str], url: str | None, folder: Path, plan: "Plan") -> list["Episode"]:
    from chronostream_client import Session
    from chronostream_lab.training.harvest import harvest

    found: list[Episode] = []
    with errors_in_one_line(), progress_bar() as progress:
        if "all" in names:
            names = [info.id for info in reversed(Session.all(url))]
        for id in progress.track(
            dict.fromkeys(session_id(name, url) for name in names), description="asking"
        ):
            with Session(id, url) as session:
                own = list(harvest(session, folder, plan))
            if not own:
                typer.echo(f"warning: the memory of {id} has nothing to ask about", err=True)
            found += own
    return found or fail("there are no episodes. A session needs retained frames, with poses and depth")


def _counts(members: list["Episode"]) -> dict[str, int]:
    kinds = Counter(target.kind for episode in members for target in episode.targets)
    scenes = {episode.scene for episode in members}
    return {"scenes": len(scenes), "episodes": len(members), **dict(sorted(kinds.items()))}
