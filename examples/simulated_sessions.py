"""Streams simulated walks into a running server, one session each, for `chronostream episodes`.

python examples/simulated_sessions.py FIRST_SEED COUNT
"""

import sys

from chronostream_client import Session
from chronostream_lab.sim import streaming
from chronostream_lab.sim.episodes import build_episode

FPS = 3


def stream_walk(seed: int, url: str | None = None) -> str:
    episode = build_episode("room_still", seed)
    with Session.create(url, name=f"home {seed}", perception="client", pace="every_frame") as session:
        for _ in episode.stage.world.play(episode.script(), FPS):
            streaming.send(session, episode.stage.head.capture(), detections=True)
        session.settle()
        return session.id


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        print(stream_walk(seed))
