"""`chronostream train`: ChronoReplay's recipe. For several GPUs, `accelerate launch` runs this module."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chronostream_cli.client_flags import Json
from chronostream_cli.console import fail, new_app, progress_bar, require_extra

if TYPE_CHECKING:
    from chronostream_lab.training.record import Record
    from chronostream_lab.training.run import Progress

app = new_app()


def _setting(help: str, *names: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="In place of the recipe's")


def _control(help: str, *names: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="The paper's controls")


@app.command()
def train(
    episodes: Annotated[
        list[Path], typer.Argument(help="Files of our episodes, the paper's or OST-Bench's.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder for the run.")],
    recipe: Annotated[
        str, typer.Option(help="chronoreplay-8b, chronoreplay-8b-lora, smolvlm-cpu, or a TOML file.")
    ] = "chronoreplay-8b",
    validation: Annotated[list[Path] | None, typer.Option(help="Episodes of other scenes.")] = None,
    images: Annotated[
        Path | None, typer.Option(help="Where images' paths start. Default: by each file.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the folder's checkpoint.")] = False,
    merge: Annotated[bool, typer.Option("--merge", help="Also write an adapter into a whole model.")] = False,
    model: Annotated[str | None, _setting("A folder, or a name on Hugging Face.")] = None,
    lora_rank: Annotated[int | None, _setting("0 tunes the whole language model.")] = None,
    epochs: Annotated[int | None, _setting("Passes over the episodes.")] = None,
    batch: Annotated[int | None, _setting("Episodes in a step, over all ranks.")] = None,
    micro_batch: Annotated[int | None, _setting("Episodes in one pass, on one rank.")] = None,
    learning_rate: Annotated[float | None, _setting("At its peak.")] = None,
    alpha: Annotated[float | None, _setting("The trajectories' weight against the single turns'.")] = None,
    seed: Annotated[int | None, _setting("For the order, the adapter and the controls.")] = None,
    objective: Annotated[
        str | None, _control("balanced; turns, each alike; or tokens, as plain SFT.")
    ] = None,
    only: Annotated[str | None, _control("preservation, categorical, numeric or trajectory.")] = None,
    origin_shift: Annotated[bool, _control("Start each episode at a later turn.", "--origin-shift")] = False,
    canonical_answers: Annotated[
        bool, _control("Make every answer a letter.", "--canonical-answers")
    ] = False,
    as_json: Json = False,
) -> None:
    """Train a vision-language model on episodes, and write weights that vLLM loads."""
    require_extra("train", "torch", "torchvision", "transformers", "peft", "accelerate")
    from chronostream_lab.training.files import read_examples
    from chronostream_lab.training.recipe import load_recipe

    changes = {
        "model": model,
        "lora_rank": lora_rank,
        "epochs": epochs,
        "batch": batch,
        "micro_batch": micro_batch,
        "learning_rate": learning_rate,
        "alpha": alpha,
        "seed": seed,
        "objective": objective,
        "only": only,
        "origin_shift": origin_shift or None,
        "canonical_answers": canonical_answers or None,
    }
    with _errors_in_one_line():
        settings = load_recipe(recipe, changes)
        splits = read_examples(episodes, images), read_examples(validation or [], images)
        # Torch takes seconds to import, and a mistake above should not wait for it.
        from chronostream_lab.training import run

        accelerator = run.new_accelerator(settings)
        with _bars(accelerator.is_main_process) as progress:
            record = run.train(
                accelerator, settings, *splits, out, resume=resume, merge=merge, progress=progress
            )
    if accelerator.is_main_process:
        print((out / "run.json").read_text(encoding="utf-8") if as_json else _summary(record, out))
    accelerator.end_training()


@contextmanager
def _errors_in_one_line() -> Iterator[None]:
    from chronostream_lab.training.errors import TrainingError

    try:
        yield
    except (TrainingError, OSError) as error:
        fail(str(error))


@contextmanager
def _bars(shown: bool) -> Iterator["Progress"]:
    from transformers.utils import logging

    logging.disable_progress_bar()
    bars, tasks = progress_bar(), {}
    bars.disable = not shown

    def show(stage: str, done: float, total: int, remark: str) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=total)
        bars.update(tasks[stage], completed=done, description=f"{stage} {remark}")

    with bars:
        yield show


def _summary(record: "Record", out: Path) -> str:
    lines = [f"wrote {out / name}" for name in ("adapter", "model") if (out / name).exists()]
    if record.before and record.after:
        lines.append(f"{'loss on unseen scenes':<24}{'before':>8}{'after':>8}")
        for noun, before, after in (
            ("family", record.before.families, record.after.families),
            ("answers", record.before.kinds, record.after.kinds),
        ):
            lines += [f"{f'{name} {noun}':<24}{before[name]:8.3f}{after[name]:8.3f}" for name in before]
    return "\n".join(lines)


if __name__ == "__main__":
    app()
