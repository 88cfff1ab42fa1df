"""Stores of several processes on loopback: a Redis Cluster, a primary under Sentinel, and an S3 server."""

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from obstore.exceptions import BaseError
from obstore.store import S3Store
from redis.crc import REDIS_CLUSTER_HASH_SLOTS

from chronostream_lab.bench.processes import Child, RedisServer, free_port, wait_until

SHARDS = 3
FAILURE_MS = 2000
"""How long a Redis may be silent before it is taken for dead. Redis's defaults are 15 and 30 s."""
GOSSIP_MS = 250
"""With its own periods, a Sentinel takes 20 s to make a replica of a former primary."""
MIGRATE_TIMEOUT_MS = 60_000


class _Replicated(ABC):
    """As a context manager, it is started and then killed."""

    url: str

    def __init__(self, nodes: list[RedisServer]) -> None:
        self.nodes = nodes
        self._running = ExitStack()

    @abstractmethod
    def _join(self) -> None: ...

    @abstractmethod
    def is_whole(self) -> bool:
        """Whether each primary has a replica in step, which would be promoted."""

    def __enter__(self) -> Self:
        with self._running:
            for node in self.nodes:
                self._running.enter_context(node)
            self._join()
            self.wait_until_whole()
            self._running = self._running.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def wait_until_whole(self) -> None:
        wait_until(self.is_whole, "replication")

    def primaries(self) -> list[RedisServer]:
        return [node for node in self.nodes if node.is_ready() and node("ROLE")[0] == "master"]

    def replica_of(self, primary: RedisServer) -> RedisServer:
        ((_, port, _),) = primary("ROLE")[2]
        return next(node for node in self.nodes if node.port == int(port))

    def _are_in_step(self) -> bool:
        roles = [node("ROLE") for node in self.nodes]
        followers = [len(role[2]) for role in roles if role[0] == "master"]
        links = [role[3] for role in roles if role[0] == "slave"]
        return followers == [1] * len(links) and set(links) == {"connected"}

    def empty(self) -> None:
        self.wait_until_whole()
        for primary in self.primaries():
            primary("FLUSHALL")


class RedisCluster(_Replicated):
    def __init__(self, program: str, folder: Path) -> None:
        self._bus_ports = [free_port() for _ in range(2 * SHARDS)]
        options = "--cluster-enabled", "yes", "--cluster-node-timeout", FAILURE_MS, "--cluster-port"
        # By default a replica is not elected until it has had a write, or one of its primary's rare pings.
        pings = "--repl-ping-replica-period", 1
        super().__init__(
            [
                RedisServer(program, folder / f"redis-{port}", "everysec", *options, port, *pings)
                for port in self._bus_ports
            ]
        )
        self.url = self.nodes[0].url

    def _join(self) -> None:
        primaries, replicas = self.nodes[:SHARDS], self.nodes[SHARDS:]
        for shard, primary in enumerate(primaries):
            first, after = (REDIS_CLUSTER_HASH_SLOTS * each // SHARDS for each in (shard, shard + 1))
            primary("CLUSTER", "ADDSLOTSRANGE", first, after - 1)
        for place, node in enumerate(self.nodes):
            node("CLUSTER", "SET-CONFIG-EPOCH", place + 1)
            for other, bus_port in zip(self.nodes[:place], self._bus_ports, strict=False):
                node("CLUSTER", "MEET", "127.0.0.1", other.port, bus_port)
        for primary, replica in zip(primaries, replicas, strict=True):
            command = "CLUSTER", "REPLICATE", primary("CLUSTER", "MYID")
            wait_until(lambda: replica(*command), "joining the cluster")  # noqa: B023

    def is_whole(self) -> bool:
        def view(node: RedisServer) -> str:
            return str(
                sorted(
                    (first, last, [n[1] for n in nodes]) for first, last, *nodes in node("CLUSTER", "SLOTS")
                )
            )

        return (
            self._are_in_step()
            and all("cluster_state:ok" in node("CLUSTER", "INFO") for node in self.nodes)
            and not any("fail" in node("CLUSTER", "NODES") for node in self.nodes)
            and len(set(map(view, self.nodes))) == 1
            and all(len(shard) == 4 for shard in self.nodes[0]("CLUSTER", "SLOTS"))
        )

    def primary_of(self, key: str) -> RedisServer:
        asked = self.primaries()[0]
        slot, shards = asked("CLUSTER", "KEYSLOT", key), asked("CLUSTER", "SLOTS")
        port = next(primary[1] for first, last, primary, *_ in shards if first <= slot <= last)
        return next(node for node in self.nodes if node.port == port)

    def move_slot(self, key: str, target: RedisServer) -> Iterator[None]:
        """As `redis-cli --cluster reshard` does it. It yields after each key, with the slot split."""
        source = self.primary_of(key)
        slot, target_id = source("CLUSTER", "KEYSLOT", key), target("CLUSTER", "MYID")
        target("CLUSTER", "SETSLOT", slot, "IMPORTING", source("CLUSTER", "MYID"))
        source("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
        while keys := source("CLUSTER", "GETKEYSINSLOT", slot, 1):
            source("MIGRATE", "127.0.0.1", target.port, keys[0], 0, MIGRATE_TIMEOUT_MS)
            yield
        for primary in dict.fromkeys((target, source, *self.primaries())):
            primary("CLUSTER", "SETSLOT", slot, "NODE", target_id)


class Sentinels(_Replicated):
    """One Sentinel, whose word is enough. The URL first names one that is down."""

    NAME = "memory"

    def __init__(self, program: str, folder: Path) -> None:
        super().__init__([RedisServer(program, folder / f"redis-{number}") for number in range(2)])
        (config := folder / "sentinel.conf").write_text(
            f"sentinel monitor {self.NAME} 127.0.0.1 {self.nodes[0].port} 1\n"
            f"sentinel down-after-milliseconds {self.NAME} {FAILURE_MS}\n"
            f"sentinel failover-timeout {self.NAME} {2 * FAILURE_MS}\n"
        )
        self.sentinel = RedisServer(program, folder / "sentinel", "everysec", config, "--sentinel")
        self.url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{self.sentinel.port}/{self.NAME}"

    def _join(self) -> None:
        self.nodes[1]("REPLICAOF", "127.0.0.1", self.nodes[0].port)
        wait_until(self._are_in_step, "replication")  # Sentinel looks for new replicas only every 10 s.
        self._running.enter_context(self.sentinel)
        self.sentinel("SENTINEL", "DEBUG", "INFO-PERIOD", GOSSIP_MS, "PUBLISH-PERIOD", GOSSIP_MS)

    def is_whole(self) -> bool:
        known = [
            dict(zip(each[::2], each[1::2], strict=True))
            for each in self.sentinel("SENTINEL", "REPLICAS", self.NAME)
        ]
        return self._are_in_step() and [(each["flags"], each["master-link-status"]) for each in known] == [
            ("slave", "ok")
        ]


class S3Server(Child):
    """SeaweedFS, with a key of its own."""

    def __init__(self, program: str, folder: Path) -> None:
        (folder := folder / "seaweedfs").mkdir()
        port, key, secret = free_port(), "chronostream", secrets.token_hex(16)
        identity = {
            "name": key,
            "credentials": [{"accessKey": key, "secretKey": secret}],
            "actions": ["Admin"],
        }
        (config := folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        parts = "master", "volume", "filer", "s3"
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        # No option moves these.
        self._sockets = [
            Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock") for part in parts
        ]
        options = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.peers": "none",  # Or it first waits for an election.
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 64,
            "volume.preStopSeconds": 0,
            "filer.localSocket": folder / "filer.sock",
            "s3": "true",
            "s3.config": config,
            "s3.port": port,
            "s3.port.iceberg": 0,
            "s3.localSocket": folder / "s3.sock",
        }
        command = program, "-logtostderr", "server", *(f"-{name}={value}" for name, value in options.items())
        super().__init__("seaweedfs", command, port, folder)
        self.bucket = "s3://chronostream"
        self.environment = {
            "AWS_ENDPOINT": self.url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
        }

    def kill(self) -> None:
        super().kill()
        for socket in self._sockets:
            socket.unlink(missing_ok=True)

    def client(self) -> S3Store:
        config: Any = {name.lower(): value for name, value in self.environment.items()}
        return S3Store.from_url(
            self.bucket,
            config=config,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

    def is_ready(self) -> bool:
        """SeaweedFS makes the bucket at its first write."""
        with suppress(BaseError, OSError):
            self.client().put("ready", bytes(2**17))  # A small one would not wait for a volume.
            self.client().delete("ready")
            return True
        return False
