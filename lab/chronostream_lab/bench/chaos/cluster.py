"""The deployment under test, and the faults that it is put through."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from chronostream_lab.bench.processes import Child, ProcessError, RedisServer, Role, free_port, wait_until
from chronostream_lab.bench.stores import FAILURE_MS, RedisCluster, S3Server
from chronostream_service.store.redis.keys import session_key

API_KEY = "chaos"
PAUSE_S = 6.0
"""Longer than a lease, so that a paused mapper wakes to find its sessions gone."""
STARTS = 20
LAG_S = 0.7
"""For which a replica hears nothing before its primary is killed."""

Part: TypeAlias = Literal["gateway", "mapper", "redis", "blobs"]


@dataclass(frozen=True)
class Programs:
    redis_server: str
    weed: str
    haproxy: str
    haproxy_config: Path


@dataclass(frozen=True)
class Deployment:
    url: str
    gateways: Sequence[Child]
    mappers: Sequence[Child]
    redis: RedisCluster
    s3: S3Server


@dataclass(frozen=True)
class Scene:
    """What a fault may choose its victim by."""

    deployment: Deployment
    session: str
    rng: random.Random

    @property
    def primary(self) -> RedisServer:
        return self.deployment.redis.primary_of(session_key(self.session, "head"))


@dataclass(frozen=True)
class Fault:
    """Each part has one fault at a time, and the parts have theirs side by side."""

    name: str
    part: Part
    share: int
    """Of every twenty."""
    inflict: Callable[[Scene], None]
    """Returns once the victim is back."""


def _kill(victim: Child) -> None:
    """A role exits if it starts while Redis is failing over, and is started again, as a supervisor would."""
    for _ in range(STARTS - 1):
        victim.kill()
        with suppress(ProcessError):
            return victim.restart()
    victim.kill()
    return victim.restart()


def _pause(victim: Child) -> None:
    victim.pause()
    time.sleep(PAUSE_S)
    victim.resume()
    victim.wait_until_ready()


def _fail_over(scene: Scene, *, lagging: bool = False, paused: bool = False) -> None:
    replica = scene.deployment.redis.replica_of(primary := scene.primary)
    if lagging:
        replica("CONFIG", "SET", "masterauth", "wrong")
        replica("CLIENT", "KILL", "TYPE", "master")
        time.sleep(LAG_S)
    primary.pause() if paused else primary.kill()
    replica("CONFIG", "SET", "masterauth", "")
    wait_until(lambda: replica("ROLE")[0] == "master", "a failover")
    primary.resume() if paused else primary.restart()


def _kill_replica(scene: Scene) -> None:
    (replica := scene.deployment.redis.replica_of(scene.primary)).kill()
    time.sleep(2 * FAILURE_MS / 1000)
    replica.restart()


def _move_slot(scene: Scene) -> None:
    cluster = scene.deployment.redis
    target = scene.rng.choice([each for each in cluster.primaries() if each is not scene.primary])
    for _ in cluster.move_slot(session_key(scene.session, "head"), target):
        time.sleep(0.01)


FAULTS = (
    Fault("primary killed while its replica lags", "redis", 2, lambda scene: _fail_over(scene, lagging=True)),
    Fault("mapper killed", "mapper", 2, lambda scene: _kill(scene.rng.choice(scene.deployment.mappers))),
    Fault("gateway killed", "gateway", 2, lambda scene: _kill(scene.rng.choice(scene.deployment.gateways))),
    Fault("slot moved", "redis", 7, _move_slot),
    Fault("blob store hung", "blobs", 1, lambda scene: _pause(scene.deployment.s3)),
    Fault("mapper hung", "mapper", 1, lambda scene: _pause(scene.rng.choice(scene.deployment.mappers))),
    Fault("gateway hung", "gateway", 1, lambda scene: _pause(scene.rng.choice(scene.deployment.gateways))),
    Fault("primary killed", "redis", 1, _fail_over),
    Fault("primary hung", "redis", 1, lambda scene: _fail_over(scene, paused=True)),
    Fault("replica killed", "redis", 1, _kill_replica),
    Fault("blob store killed", "blobs", 1, lambda scene: _kill(scene.deployment.s3)),
)


def draw_faults(count: int, rng: random.Random) -> list[Fault]:
    """In a random order. A count below twenty takes one of each kind first, as they are listed."""
    twenty = [*FAULTS, *(fault for fault in FAULTS for _ in range(fault.share - 1))]
    faults = [twenty[number % len(twenty)] for number in range(count)]
    rng.shuffle(faults)
    return faults


@contextmanager
def running_deployment(programs: Programs, folder: Path) -> Iterator[Deployment]:
    """Every setting but the stores and a key is the default."""
    with ExitStack() as stack:
        s3 = stack.enter_context(S3Server(programs.weed, folder))
        redis = stack.enter_context(RedisCluster(programs.redis_server, folder))
        settings = {"store": redis.url, "blobs": s3.bucket, "api_keys": f"chaos:{API_KEY}"}
        gateways, mappers = (
            [Role(role, folder, f"{role}-{n}", s3.environment, **settings) for n in (1, 2)]
            for role in ("gateway", "mapper")
        )
        port = free_port()
        env = {f"GATEWAY_{n}": f"127.0.0.1:{child.port}" for n, child in enumerate(gateways, 1)}
        env["BALANCER_BIND"] = f"127.0.0.1:{port}"
        balancer = Child(
            "haproxy", (programs.haproxy, "-db", "-f", programs.haproxy_config), port, folder, env
        )
        for child in *gateways, *mappers:
            stack.callback(child.kill)
            child.start()
        for child in *gateways, *mappers:
            child.wait_until_ready()
        yield Deployment(stack.enter_context(balancer).url, gateways, mappers, redis, s3)
