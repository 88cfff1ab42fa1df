"""The deployment under test, and the faults that it is put through."""

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from chronostream_lab.bench.processes import Child, RedisServer, Role, free_port

API_KEY = "chaos"
PAUSE_S = 6.0
"""Longer than a lease, so that a paused mapper wakes to find its sessions gone."""
REDIS_PAUSE_S = 2.0


@dataclass(frozen=True)
class Programs:
    redis_server: str
    haproxy: str
    haproxy_config: Path


@dataclass(frozen=True)
class Fault:
    kind: Literal["kill", "pause", "restart"]
    role: Literal["gateway", "mapper", "redis"]
    replica: int = 0

    def __str__(self) -> str:
        return f"{self.kind} {self.role}"


FAULTS = (
    Fault("kill", "mapper"),
    Fault("kill", "gateway"),
    Fault("pause", "mapper"),
    Fault("pause", "gateway"),
    Fault("restart", "redis"),
    Fault("kill", "mapper"),
    Fault("kill", "gateway"),
    Fault("restart", "mapper"),
    Fault("restart", "gateway"),
    Fault("pause", "redis"),
)


def draw_faults(count: int, rng: random.Random) -> list[Fault]:
    """In a random order and on random replicas, with every kind there once the count allows it."""
    kinds = [FAULTS[number % len(FAULTS)] for number in range(count)]
    rng.shuffle(kinds)
    return [Fault(fault.kind, fault.role, rng.randrange(2)) for fault in kinds]


@dataclass(frozen=True)
class Cluster:
    url: str
    children: dict[str, list[Child]]

    def inflict(self, fault: Fault) -> None:
        """Returns once the victim is back."""
        replicas = self.children[fault.role]
        victim = replicas[fault.replica % len(replicas)]
        if fault.kind == "pause":
            victim.pause()
            time.sleep(REDIS_PAUSE_S if fault.role == "redis" else PAUSE_S)
            victim.resume()
        else:
            victim.kill() if fault.kind == "kill" else victim.stop()
            victim.start()
        victim.wait_until_ready()


@contextmanager
def running_cluster(programs: Programs, folder: Path) -> Iterator[Cluster]:
    """Every setting but the store and a key is the default."""
    with ExitStack() as stack:
        store = stack.enter_context(RedisServer(programs.redis_server, folder))
        children: dict[str, list[Child]] = {
            role: [
                Role(role, folder, f"{role}-{n}", store=store.url, api_keys=f"chaos:{API_KEY}")
                for n in (1, 2)
            ]
            for role in ("gateway", "mapper")
        }
        port = free_port()
        env = {f"GATEWAY_{n}": f"127.0.0.1:{child.port}" for n, child in enumerate(children["gateway"], 1)}
        env["BALANCER_BIND"] = f"127.0.0.1:{port}"
        balancer = Child(
            "haproxy", (programs.haproxy, "-db", "-f", programs.haproxy_config), port, folder, env
        )
        roles = [*children["gateway"], *children["mapper"]]
        for child in roles:
            stack.callback(child.kill)
            child.start()
        for child in roles:
            child.wait_until_ready()
        yield Cluster(stack.enter_context(balancer).url, {**children, "redis": [store]})
