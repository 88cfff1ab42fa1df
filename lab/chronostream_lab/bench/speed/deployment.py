"""The service as child processes on loopback, with what they have spent."""

import asyncio
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import httpx
from prometheus_client.parser import text_string_to_metric_families

from chronostream_lab.bench.processes import ProcessError, RedisServer, Role

_IDLE_FOR_S, _IDLE_SHARE, _MOST_WAITS = 1.0, 0.05, 300
_HTTP = httpx.Client(trust_env=False, timeout=60)


class Installation(NamedTuple):
    python: Path
    kernels: Path | None = None
    """Where it keeps its compiled kernels, if not beside their source."""

    @property
    def env(self) -> dict[str, str]:
        return {"NUMBA_CACHE_DIR": str(self.kernels)} if self.kernels else {}


THIS = Installation(Path(sys.executable))


def metric(role: Role, name: str, **labels: str) -> float:
    """0 for what has not been counted yet."""
    lines = [line for line in _HTTP.get(f"{role.url}/metrics").text.splitlines() if line.startswith(name)]
    samples = (each for family in text_string_to_metric_families("\n".join(lines)) for each in family.samples)
    return sum(each.value for each in samples if labels.items() <= each.labels.items())


def cpu_s(role: Role) -> float:
    if not (spent_s := metric(role, "process_cpu_seconds_total")):
        raise ProcessError(f"{role.name} does not report its CPU time. Run this row on Linux.")
    return spent_s


async def wait_until_idle(*roles: Role) -> None:
    """So that loading kernels and models, or naming in the background, is not counted as something else."""
    for _ in range(_MOST_WAITS):
        before_s = sum(map(cpu_s, roles))
        await asyncio.sleep(_IDLE_FOR_S)
        if sum(map(cpu_s, roles)) - before_s < _IDLE_SHARE * _IDLE_FOR_S:
            return
    raise ProcessError(f"{roles[0].name} stays busy with nothing to do")


@contextmanager
def served(installation: Installation = THIS) -> Iterator[Role]:
    """`chronostream serve`, with its defaults."""
    with (
        tempfile.TemporaryDirectory(prefix="chronostream-speed-") as folder,
        Role("serve", Path(folder), None, installation.env, installation.python, data=folder) as server,
    ):
        yield server


@dataclass(frozen=True)
class Deployment:
    store: RedisServer
    gateway: Role
    mappers: list[Role]

    @property
    def url(self) -> str:
        return self.gateway.url

    def cpu_s(self) -> dict[str, float]:
        used = self.store("INFO", "cpu")
        return {
            "gateway": cpu_s(self.gateway),
            "Redis": sum(used[f"used_cpu_{k}"] for k in ("sys", "user", "sys_children", "user_children")),
            "mappers": sum(map(cpu_s, self.mappers)),
        }

    async def wait_until_idle(self) -> None:
        await wait_until_idle(self.gateway, *self.mappers)


@contextmanager
def deployed(
    redis_server: str,
    mappers: int = 1,
    installation: Installation = THIS,
    env: Mapping[str, str] | None = None,
    **settings: object,
) -> Iterator[Deployment]:
    env = {**installation.env, **(env or {})}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="chronostream-speed-")))
        store = stack.enter_context(RedisServer(redis_server, folder))
        roles = [
            Role(role, folder, f"{role}-{number}", env, installation.python, store=store.url, **settings)
            for number, role in enumerate(["gateway", *["mapper"] * mappers])
        ]
        for role in roles:
            stack.callback(role.kill)
            role.start()
        for role in roles:
            role.wait_until_ready()
        yield Deployment(store, roles[0], roles[1:])
