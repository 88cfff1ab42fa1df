"""The entry point. A command's module is imported only when that command runs."""

import importlib
import os
import sys
from importlib.metadata import version

COMMANDS = {
    "serve": "Run every role in one process.",
    "gateway": "Run a gateway: the REST and WebSocket front.",
    "mapper": "Run a mapper, which folds frames into memory.",
    "perceiver": "Serve a perception model over HTTP.",
    "vllm": "Start vLLM with the flags that the service needs.",
    "doctor": "Check the store, the model and the perceiver.",
    "stream": "Stream a recording into a new session.",
    "inspect": "Show what a recording holds, and whether its depth and poses agree.",
    "ask": "Ask a session a question.",
    "export": "Write a mesh, a cloud, the graph or a Rerun recording.",
    "mcp": "Offer a server's memory to agents, as MCP tools.",
    "demo": "Play a shell game and a robot task in the simulator.",
    "bench": "Measure the memory, questions, tasks, speed or faults.",
    "episodes": "Turn sessions into training episodes.",
    "train": "Train a model with ChronoReplay's recipe.",
    "eval": "Score a running service on a published benchmark.",
}


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("--help", "-h"):
        print(_usage())
    elif name == "--version":
        print(version("chronostream"))
    elif name not in COMMANDS:
        print(f"chronostream: there is no command {name!r}.\n\n{_usage()}", file=sys.stderr)
        sys.exit(2)
    else:
        if name in ("serve", "gateway", "mapper"):
            # Their arrays are small, and the pool's threads would only spin. numpy reads this as it loads.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        importlib.import_module(f"chronostream_cli.{name}").app(arguments, prog_name=f"chronostream {name}")


def _usage() -> str:
    commands = "\n".join(f"  {name:<11}{summary}" for name, summary in COMMANDS.items())
    return (
        "Usage: chronostream COMMAND [OPTIONS]\n\nSpatial memory as a service.\n\n"
        f"Commands:\n{commands}\n\nRun `chronostream COMMAND --help` for a command's options."
    )
