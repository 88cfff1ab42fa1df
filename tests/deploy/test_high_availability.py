"""The `ha` overlay: nothing in it stands alone, and its Redis and Sentinel scripts fail over on loopback."""

import os
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import redis

from chronostream_lab.bench.processes import Child, free_port, wait_until
from chronostream_service.store.redis.store import RedisStore
from chronostream_service.store.values import Head, StoreError
from tests.support.deployments import COMPONENT, SECRET, of_kind, pods
from tests.support.needs import ROOT, program

PASSWORD = SECRET["redis-password"]


def container(name):
    return pods("ha")[name]["spec"]["containers"][0]


def value_of(name, variable):
    return next(each["value"] for each in container(name)["env"] if each["name"] == variable)


def test_every_workload_has_a_second_pod_on_another_node_and_a_budget():
    scalers, budgets = of_kind("ha", "HorizontalPodAutoscaler"), of_kind("ha", "PodDisruptionBudget")
    for name, workload in of_kind("ha", "Deployment", "StatefulSet").items():
        pod = workload["spec"]["template"]["spec"]
        if name in scalers:
            (rule,) = pod["topologySpreadConstraints"]
            assert (scalers[name]["spec"]["minReplicas"], rule["whenUnsatisfiable"]) == (2, "DoNotSchedule")
        else:
            (rule,) = pod["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
            assert (workload["spec"]["replicas"], of_kind("ha", "Service")[name]["spec"]["clusterIP"]) == (
                3,
                "None",
            )
        assert (
            rule["labelSelector"] == budgets[name]["spec"]["selector"] == {"matchLabels": {COMPONENT: name}}
        )


class Pod(Child):
    def __init__(self, name, folder, port, arguments=(), **env):
        (folder := folder / str(port)).mkdir()
        script = ROOT / "k8s/components/ha" / Path(container(name)["command"][1]).name
        arguments = [{"/data": folder, "$(REDISCLI_AUTH)": PASSWORD}.get(word, word) for word in arguments]
        path = f"{Path(program('redis-server')).parent}{os.pathsep}{os.environ['PATH']}"
        env |= {
            "OWN_HOST": "127.0.0.1",
            "OWN_PORT": port,
            "DATA": folder,
            "REDISCLI_AUTH": PASSWORD,
            "PATH": path,
        }
        command = "sh", script, *arguments, "--bind", "127.0.0.1"
        super().__init__(name, command, port, folder, {key: str(value) for key, value in env.items()})

    def __call__(self, *command):
        with redis.Redis("127.0.0.1", self.port, password=PASSWORD, protocol=2, retry=None) as client:
            return client.execute_command(*command)

    def is_ready(self):
        with suppress(redis.RedisError):
            return self("PING")


def test_the_scripts_fail_over_and_a_former_primary_comes_back_as_a_replica(tmp_path):
    ports, sentinel_ports = ([free_port() for _ in range(3)] for _ in range(2))
    addresses = [f"127.0.0.1:{port}" for port in sentinel_ports]
    sentinels = [
        Pod("sentinel", tmp_path, port, FIRST_PRIMARY=f"127.0.0.1 {ports[0]}") for port in sentinel_ports
    ]
    arguments, env = container("redis")["args"], {"SENTINELS": " ".join(addresses), "TAKEOVER_S": 0}
    servers = [Pod("redis", tmp_path, port, arguments, **env) for port in ports]
    url = value_of("gateway", "CHRONOSTREAM_STORE").replace("$(REDIS_PASSWORD)", PASSWORD)
    for named, address in zip(value_of("redis", "SENTINELS").split(), addresses, strict=True):
        url = url.replace(named.removesuffix(":26379"), address)
    assert url.count("127.0.0.1") == 3

    def creates(store, session):
        with suppress(StoreError):
            return store.create(Head(session, "acme", 1.0, b""), 9)

    def knows_all(sentinel):
        state = sentinel("SENTINEL MASTER", "chronostream")
        return (state["num-slaves"], state["num-other-sentinels"]) == (2, 2) and not state["is_sdown"]

    with ExitStack() as running:
        for pod in *sentinels, *servers:
            running.enter_context(pod)
        wait_until(lambda: all(map(knows_all, sentinels)), "the Sentinels' meeting")
        store = running.enter_context(closing(RedisStore(url)))
        wait_until(lambda: creates(store, "before"), "a write")
        for pod in servers[0], sentinels[0]:
            pod.kill()
        wait_until(lambda: creates(store, "after"), "the failover")
        sentinels[0].restart()
        wait_until(lambda: sentinels[0]("SENTINEL MASTER", "chronostream")["port"] != ports[0], "the news")
        servers[0].restart()
        assert servers[0]("ROLE")[0] == b"slave"
        assert {head.id for head in store.heads("acme", None, 9)} == {"before", "after"}
