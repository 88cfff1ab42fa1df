"""`chronostream vllm`: starts vLLM with the flags that the service needs."""

import os
import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from chronostream_cli.console import fail, new_app
from chronostream_cli.settings_errors import settings_in_one_line

app = new_app()


@app.command(context_settings={"allow_extra_args": True})
def vllm(
    context: typer.Context,
    model: Annotated[
        str | None, typer.Option(help="A hub name or a folder.", show_default="PLANNER_MODEL, or else MODEL")
    ] = None,
    adapter: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FOLDER", help="A LoRA adapter to serve too. Repeat it.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    tool_parser: Annotated[str, typer.Option(help="vLLM's parser of the model's tool calls.")] = "hermes",
    gpu_share: Annotated[
        float,
        typer.Option(min=0.01, max=1, help="Of the GPU's memory. The rest is for perception. 1 takes all."),
    ] = 0.7,
    program: Annotated[str, typer.Option(help="The vllm of its own virtual environment.")] = "vllm",
    print_only: Annotated[
        bool, typer.Option("--print", help="Print the command, and start nothing.")
    ] = False,
) -> None:
    """Start vLLM with the flags that the service needs. Arguments after `--` go to `vllm serve`."""
    from chronostream_service.reasoning.launch import VLLM_VERSION, AdapterError, serve_arguments
    from chronostream_service.reasoning.settings import DEFAULT_MODEL, ModelSettings

    with settings_in_one_line():
        settings = ModelSettings()
    adapters = dict(map(_named_folder, adapter or ()))
    base = model or (DEFAULT_MODEL if settings.planner in adapters else settings.planner)
    try:
        arguments = serve_arguments(base, host, port, settings, tool_parser, gpu_share, adapters)
    except AdapterError as error:
        fail(str(error))
    command = [program, "serve", *arguments, *context.args]
    if print_only:
        print(shlex.join(command))
        return
    if (found := shutil.which(program)) is None:
        fail(
            f"there is no program {program!r}. Install it apart from Chronostream, with `python3 -m venv "
            f".venv-vllm && .venv-vllm/bin/pip install vllm=={VLLM_VERSION}`, and add `--program "
            ".venv-vllm/bin/vllm`."
        )
    # A key in the environment stays out of the list of processes.
    key = {"VLLM_API_KEY": settings.model_api_key.get_secret_value()} if settings.model_api_key else {}
    os.execve(found, command, os.environ | key)


def _named_folder(given: str) -> tuple[str, Path]:
    name, _, folder = given.partition("=")
    if not name or not folder:
        fail(f"--adapter {given}: write NAME=FOLDER, such as chronoreplay=runs/adapter.")
    return name, Path(folder).expanduser()
