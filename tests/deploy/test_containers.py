"""Every container's command, variables, ports and probes, held against the real programs."""

import importlib
import os
import re
import shlex
import sys
from contextlib import ExitStack
from importlib.metadata import version
from unittest import mock
from urllib.parse import urlsplit

import httpx
import pytest
import redis
import typer
import yaml
from typer.testing import CliRunner

from chronostream_cli import vllm
from chronostream_client import Box3D, Detection, Frame, Session
from chronostream_lab.bench.processes import Child, free_port
from chronostream_service.http.hosting import SHUTDOWN_TIMEOUT_S
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.reasoning.launch import VLLM_VERSION
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.settings import Settings
from tests.support.deployments import DEPLOYMENTS, SECRET, compose_services, containers
from tests.support.needs import ROOT, program

KINDS = (Settings, PerceptionSettings, ModelSettings)
VARIABLES = {f"CHRONOSTREAM_{field.upper()}" for kind in KINDS for field in kind.model_fields}

each_deployment = pytest.mark.parametrize("deployment", DEPLOYMENTS)


def ours(deployment):
    return [container for container in containers(deployment).values() if container.is_ours]


def settings_of(container):
    with mock.patch.dict(os.environ, container.env | {"HOME": "/data"}, clear=True):
        return [kind() for kind in KINDS]


def port_of(container):
    """Where it would listen, by the real parser and the real settings."""
    role, *arguments = container.arguments
    command = typer.main.get_command(importlib.import_module(f"chronostream_cli.{role}").app)
    settings, perception, _ = settings_of(container)
    defaults = {
        "gateway": settings.port,
        "mapper": settings.mapper_port,
        "perceiver": perception.perceiver_port,
    }
    return command.make_context(role, arguments).params["port"] or defaults[role]


@each_deployment
def test_every_variable_is_a_setting(deployment):
    for container in containers(deployment).values():
        assert {name for name in container.env if name.startswith("CHRONOSTREAM_")} <= VARIABLES, (
            container.name
        )


def test_the_page_and_the_env_file_name_real_variables():
    text = (ROOT / "docs/deployment.md").read_text() + (ROOT / "deploy/gpu.env").read_text()
    assert set(re.findall(r"CHRONOSTREAM_\w+", text)) <= VARIABLES | {"CHRONOSTREAM_API_KEY"}


@each_deployment
def test_each_role_is_probed_where_it_listens_and_has_time_to_drain(deployment):
    assert {container.arguments[0] for container in ours(deployment)} == {"gateway", "mapper", "perceiver"}
    for container in ours(deployment):
        settings, *_ = settings_of(container)
        assert settings.host == "0.0.0.0"
        assert not settings.allow_open
        assert {port for port, _ in container.probes} == {port_of(container)}
        assert container.grace_s > settings.drain_s + SHUTDOWN_TIMEOUT_S


@each_deployment
def test_the_roles_find_the_workers_and_share_their_keys(deployment):
    everyone = containers(deployment)
    perceiver_key = settings_of(everyone["perceiver"])[1].perceiver_key
    assert perceiver_key
    for container in ours(deployment):
        _, perception, model = settings_of(container)
        assert perception.perceiver_url == f"http://perceiver:{port_of(everyone['perceiver'])}"
        assert perception.perceiver_key == perceiver_key
        if container.arguments[0] == "gateway" and "model" in everyone:
            served = everyone["model"]
            assert {(urlsplit(model.model_url).port, "/health")} == served.probes
            assert (urlsplit(model.model_url).hostname, model.model) == ("model", served.arguments[0])
            assert model.model_api_key.get_secret_value() == served.env["VLLM_API_KEY"]


@pytest.mark.parametrize(("deployment", "flags"), [("compose", []), ("gpu", ["--gpu-share", "1"])])
def test_vllm_starts_as_the_vllm_command_would_start_it(deployment, flags):
    model = containers(deployment)["model"]
    printed = CliRunner().invoke(vllm.app, ["--print", "--host", "0.0.0.0", *flags]).stdout
    _, _, *wanted = shlex.split(printed)
    given = [word for argument in model.arguments for word in argument.split("=", 1)]
    assert given == wanted
    assert model.image == f"vllm/vllm-openai:v{VLLM_VERSION}"


def test_images_are_pinned_and_alike_in_every_deployment():
    images = {container.image for deployment in DEPLOYMENTS for container in containers(deployment).values()}
    tags = dict(image.split(":") for image in images)
    assert len(tags) == len(images)
    assert all(re.match(r"v?\d+\.\d+\.\d+", tag) for tag in tags.values())
    assert tags["chronostream"] == tags["chronostream-perceiver"] == version("chronostream")


def test_the_balancer_and_prometheus_aim_at_real_ports():
    everyone = containers("compose")
    balancer = dict(re.findall(r"presetenv (\w+) (\S+)", (ROOT / "deploy/haproxy.cfg").read_text()))
    (published,) = compose_services()["balancer"]["ports"]
    assert balancer.pop("BALANCER_BIND") == f":{published['target']}"
    addresses = {name: f"{name}:{min(each.probes)[0]}" for name, each in everyone.items() if each.probes}
    assert set(balancer.values()) == {addresses["gateway-1"], addresses["gateway-2"]}
    scraped = set()
    for job in yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]:
        scraped |= {target for group in job.get("static_configs", []) for target in group["targets"]}
        scraped |= {f"{name}:{dns['port']}" for dns in job.get("dns_sd_configs", []) for name in dns["names"]}
    assert scraped == set(addresses.values())


def test_compose_mounts_files_that_exist_and_publishes_on_loopback_alone():
    for service in compose_services().values():
        assert all((ROOT / v["source"]).exists() for v in service.get("volumes", []) if v["type"] == "bind")
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))


class ShippedRedis(Child):
    def __init__(self, container, folder):
        port = free_port()
        place = "--bind", "127.0.0.1", "--port", port, "--dir", folder
        # Its own folder comes first in a pod's arguments, and does not exist here.
        arguments = container.arguments[2:] if container.arguments[0] == "--dir" else container.arguments
        super().__init__("redis", (program("redis-server"), *arguments, *place), port, folder)
        self.client = redis.Redis("127.0.0.1", port, password=container.env["REDISCLI_AUTH"], retry=None)

    def is_ready(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


def on_loopback(container, folder, moved, *flags):
    """The container's own command and variables, with its addresses moved to those of this test."""
    port = free_port()
    env = {name: value for name, value in container.env.items() if name.startswith("CHRONOSTREAM_")}
    for address, child in moved.items():
        env = {name: value.replace(address, f"127.0.0.1:{child.port}") for name, value in env.items()}
    env = {name: value.replace("/data", str(folder)) for name, value in env.items()}
    env |= {"CHRONOSTREAM_HOST": "127.0.0.1", "CHRONOSTREAM_MODEL_URL": ""}
    main = sys.executable, "-c", "from chronostream_cli.main import main; main()"
    return Child(container.name, (*main, *container.arguments, *flags, "--port", port), port, folder, env)


@pytest.mark.parametrize(("deployment", "gateway_name"), [("compose", "gateway-1"), ("gpu", "gateway")])
def test_the_containers_commands_make_a_working_service(deployment, gateway_name, tmp_path):
    everyone = containers(deployment)
    with ExitStack() as running:
        store = running.enter_context(ShippedRedis(everyone["redis"], tmp_path))
        perceiver = on_loopback(everyone["perceiver"], tmp_path, {}, "--perception", "geometric")
        moved = {"redis:6379": store, "perceiver:8500": perceiver}
        gateway, mapper = (on_loopback(everyone[name], tmp_path, moved) for name in (gateway_name, "mapper"))
        for child in map(running.enter_context, (perceiver, gateway, mapper)):
            for path in {"/metrics"} | {path for _, path in everyone[child.name].probes}:
                # A kubelet and Prometheus send no key, and name a pod by its address.
                reply = httpx.get(child.url + path, headers={"Host": "pod.example"}, timeout=60)
                assert reply.status_code == 200, (child.name, path)
        assert httpx.get(f"{gateway.url}/v1/sessions", timeout=60).status_code == 401
        key = SECRET["api-keys"].partition(":")[2]
        with Session.create(gateway.url, api_key=key, perception="client") as session:
            session.send(Frame(0.0, detections=[Detection("cup", box3d=Box3D((0, 0, 0), (0.1, 0.1, 0.1)))]))
            session.settle()
            assert session.ask("how many cups are there?").value == 1
        info = store.client.info()
        assert (info["aof_enabled"], info["maxmemory_policy"]) == (1, "noeviction")
        settings, *_ = settings_of(everyone[gateway_name])
        assert info["maxmemory"] >= 2 * (settings.max_all_inboxes_bytes + settings.max_session_bytes)
