"""Dry-runs the service's image with no engine: `python -m tests.deploy.check_image`.

The Dockerfile's own Python steps run in a new virtual environment, on what .dockerignore lets in. Its entry
point then serves a walk and a tabletop, and must compile nothing.
"""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from chronostream_client import Session
from chronostream_lab.bench.processes import Child, free_port
from chronostream_lab.bench.questions.wordings import filming
from chronostream_lab.sim.episodes import build_episode
from chronostream_lab.sim.streaming import send
from tests.support.deployments import build_context, image_env, instructions, output
from tests.support.needs import ROOT


def rooted(text, root):
    return re.sub(r"(?<![\w/])/(app|build|source|data|tmp)\b", rf"{root}/\1", text)


def build(root):
    """Gives the variables of the image."""
    for path in build_context():
        (target := root / "source" / path).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / path).is_dir():
            shutil.copytree(ROOT / path, target, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / path, target)
    output(sys.executable, "-m", "venv", root / "python")
    env = {name: rooted(value, root) for name, value in image_env("service").items()}
    env["PATH"] = f"{root}/python/bin:{env['PATH']}"
    for keyword, rest in instructions("build"):
        if keyword == "COPY" and not rest.startswith(". "):
            *sources, target = rest.split()
            Path(rooted(target, root)).mkdir()
            for source in sources:
                shutil.copy(root / "source" / source, rooted(target, root))
        elif keyword == "RUN" and rest.startswith(("python", "pip")):
            output("env", *map("=".join, env.items()), "sh", "-c", rooted(rest, root))
    return env


def exercise(url):
    with Session.create(url, perception="client", pace="every_frame") as session:
        filming.stream(session)
        assert session.ask("how do I get to the bed?").status == "answered"
    episode = build_episode("shell_game", 0)
    with Session.create(url, profile="tabletop", pace="every_frame") as session:
        for _ in episode.stage.world.play(episode.script(), 10):
            send(session, episode.stage.head.capture())
        session.settle()
        assert session.graph().objects


def main():
    with tempfile.TemporaryDirectory() as folder:
        env = build(root := Path(folder)) | {"CHRONOSTREAM_HOST": "127.0.0.1", "NUMBA_DEBUG_CACHE": "1"}
        last, port = dict(instructions("service")), free_port()
        command = [rooted(word, root) for part in ("ENTRYPOINT", "CMD") for word in json.loads(last[part])]
        with Child("image", (*command, "--port", port), port, root, env) as server:
            exercise(server.url)
            assert server.stop() == 0
        loaded, saved = (
            re.findall(rf"data {verb} '(.*?)'", server.log.read_text())
            for verb in ("loaded from", "saved to")
        )
        assert loaded
        assert not saved, f"compiled while serving, so missing from compile_kernels.py: {saved}"
        print(
            f"The service ran on its own dependencies alone, loaded {len(loaded)} kernels and compiled none."
        )


if __name__ == "__main__":
    main()
