"""The shipped deployments, as their own tools render them."""

import json
import os
import re
import shlex
import subprocess
from functools import cache
from string import Template
from typing import NamedTuple

import yaml

from tests.support.needs import ROOT, program

OVERLAYS = ("cpu", "gpu")
DEPLOYMENTS = ("compose", *OVERLAYS)
COMPONENT = "app.kubernetes.io/component"

SECRET = {
    "api-keys": "acme:tenantkey",
    "redis-password": "storekey",
    "perceiver-key": "perceiverkey",
    "model-key": "modelkey",
    "hf-token": "hubtoken",
}
_DOT_ENV = {
    "CHRONOSTREAM_API_KEYS": SECRET["api-keys"],
    "REDIS_PASSWORD": SECRET["redis-password"],
    "CHRONOSTREAM_PERCEIVER_KEY": SECRET["perceiver-key"],
    "CHRONOSTREAM_MODEL_API_KEY": SECRET["model-key"],
}


class Container(NamedTuple):
    name: str
    image: str
    arguments: list[str]
    env: dict[str, str]
    probes: set[tuple[int, str]]
    """The port and path of each HTTP probe."""
    grace_s: int

    @property
    def is_ours(self):
        return self.image.startswith("chronostream")


def output(*command, **options):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@cache
def compose_services():
    """With every profile on, and whatever the developer's own .env holds left out."""
    command = program("docker-compose"), "--env-file", "deploy/gpu.env", "--profile", "*"
    rendered = output(
        *command, "config", "--format", "json", "--no-env-resolution", env={"PATH": os.defpath, **_DOT_ENV}
    )
    return json.loads(rendered)["services"]


@cache
def manifests(overlay):
    return list(yaml.safe_load_all(output(program("kubectl"), "kustomize", f"k8s/overlays/{overlay}")))


def of_kind(overlay, *kinds):
    return {each["metadata"]["name"]: each for each in manifests(overlay) if each["kind"] in kinds}


def pods(overlay):
    workloads = of_kind(overlay, "Deployment", "StatefulSet")
    return {name: workload["spec"]["template"] for name, workload in workloads.items()}


def containers(deployment):
    if deployment == "compose":
        return {name: _from_compose(name, service) for name, service in compose_services().items()}
    maps = {name: config["data"] for name, config in of_kind(deployment, "ConfigMap").items()}
    return {name: _from_pod(name, pod["spec"], maps) for name, pod in pods(deployment).items()}


@cache
def instructions(stage):
    """The Dockerfile's (keyword, rest) for one stage, after those of the stage that it extends."""
    text = re.sub(r"^#.*\n|\\\n", "", (ROOT / "deploy/Dockerfile").read_text(), flags=re.M)
    parent, body = re.search(rf"^FROM (\S+) AS {stage}\n(.*?)(?=^FROM|\Z)", text, re.M | re.S).groups()
    own = [tuple(line.split(" ", 1)) for line in body.splitlines() if line]
    return [("FROM", parent), *own] if ":" in parent else [*instructions(parent), *own]


def image_env(stage):
    known = {"PATH": os.defpath}
    for keyword, rest in instructions(stage):
        if keyword in ("ARG", "ENV"):
            expanded = Template(rest).substitute(known)
            known |= dict(pair.split("=", 1) for pair in shlex.split(expanded))
    return known


def build_context():
    """The paths that .dockerignore lets in."""
    return [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]


def _inherited_env(image):
    stage = {"chronostream": "service", "chronostream-perceiver": "perceiver"}.get(image.partition(":")[0])
    return image_env(stage) if stage else {}


def _from_compose(name, service):
    check = " ".join(service.get("healthcheck", {}).get("test", []))
    return Container(
        name,
        service["image"],
        service["command"] or [],
        _inherited_env(service["image"]) | service.get("environment", {}),
        {(int(port), path) for port, path in re.findall(r"http://127\.0\.0\.1:(\d+)(/\w*)", check)},
        _seconds(service.get("stop_grace_period", "10s")),
    )


def _seconds(duration):
    return sum(int(count) * {"m": 60, "s": 1}[unit] for count, unit in re.findall(r"(\d+)([ms])", duration))


def _from_pod(name, pod, maps):
    (container,) = pod["containers"]
    env = _inherited_env(container["image"])
    for source in container.get("envFrom", []):
        env |= maps[source["configMapRef"]["name"]]

    def expanded(text):
        return re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], text)

    for variable in container["env"]:
        match variable:
            case {"value": text}:
                env[variable["name"]] = expanded(text)
            case {"valueFrom": {"secretKeyRef": {"key": key}}}:
                env[variable["name"]] = SECRET[key]
            case {"valueFrom": {"configMapKeyRef": {"name": config, "key": key}}}:
                env[variable["name"]] = maps[config][key]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    gets = [
        probe["httpGet"] for key, probe in container.items() if key.endswith("Probe") and "httpGet" in probe
    ]
    return Container(
        name,
        container["image"],
        [expanded(argument) for argument in container["args"]],
        env,
        {(ports[get["port"]], get["path"]) for get in gets},
        pod.get("terminationGracePeriodSeconds", 30),
    )
