"""What an API server does not check: that the objects refer to one another, and who may reach whom."""

import re

import httpx
import pytest

from tests.support.deployments import COMPONENT, SECRET, containers, manifests, of_kind, pods
from tests.support.needs import ROOT

pytestmark = pytest.mark.parametrize("overlay", ["cpu", "gpu"])


def selects(selector, name):
    (expression,) = selector.get("matchExpressions") or [
        {"key": COMPONENT, "operator": "In", "values": [name]}
    ]
    assert (expression["key"], expression["operator"]) == (COMPONENT, "In")
    return name in expression["values"] and selector.get("matchLabels", {COMPONENT: name}) == {
        COMPONENT: name
    }


def only_port(pod):
    ((port,),) = (container["ports"] for container in pod["spec"]["containers"])
    return port


def admits(overlay, pod, way, peer, port):
    """Whether a policy of `pod` has a rule for `peer`, which is a pod's name or a namespace's."""

    def covers(each):
        if "namespaceSelector" in each:
            return each["namespaceSelector"]["matchLabels"] == {"kubernetes.io/metadata.name": peer}
        return selects(each["podSelector"], peer)

    return any(
        any(map(covers, rule.get("from") or rule.get("to") or [{"podSelector": {}}]))
        and any(listed["port"] in (port["name"], port["containerPort"]) for listed in rule["ports"])
        for policy in of_kind(overlay, "NetworkPolicy").values()
        if selects(policy["spec"]["podSelector"], pod)
        for rule in policy["spec"].get(way, [])
    )


def test_network_policies_allow_just_what_the_roles_need(overlay):
    closed = of_kind(overlay, "NetworkPolicy")["nothing-but-dns"]["spec"]
    assert (closed["podSelector"], closed["policyTypes"]) == ({}, ["Ingress", "Egress"])
    ports = {name: only_port(pod) for name, pod in pods(overlay).items()}
    allowed = {
        (source, target)
        for source in (*ports, "monitoring", "elsewhere")
        for target, port in ports.items()
        if admits(overlay, target, "ingress", source, port)
        and (source not in ports or admits(overlay, source, "egress", target, port))
    }
    needed = {(role, target) for role in ("gateway", "mapper") for target in ("redis", "perceiver")}
    needed |= {("monitoring", target) for target in ports if target != "redis"} | {("elsewhere", "gateway")}
    assert allowed == needed | ({("gateway", "model")} if "model" in ports else set())


def test_services_scalers_and_budgets_each_have_their_pods(overlay):
    everyone = pods(overlay)
    for name, service in of_kind(overlay, "Service").items():
        (exposed,), port = service["spec"]["ports"], only_port(everyone[name])
        assert service["spec"]["selector"] == everyone[name]["metadata"]["labels"]
        assert (exposed["targetPort"], exposed["port"]) == (port["name"], port["containerPort"])
    for name, deployment in of_kind(overlay, "Deployment").items():
        assert of_kind(overlay, "HorizontalPodAutoscaler")[name]["spec"]["scaleTargetRef"]["name"] == name
        assert (
            of_kind(overlay, "PodDisruptionBudget")[name]["spec"]["selector"]
            == deployment["spec"]["selector"]
        )
        assert "replicas" not in deployment["spec"], "each apply would undo the autoscaler's work"


def test_every_pod_has_resources_and_is_scraped_where_it_listens(overlay):
    for name, pod in pods(overlay).items():
        resources = pod["spec"]["containers"][0]["resources"]
        assert {"cpu", "memory"} <= resources["requests"].keys()
        assert "memory" in resources["limits"]
        if name != "redis":
            scraped = int(pod["metadata"]["annotations"]["prometheus.io/port"])
            assert {scraped} == {port for port, _ in containers(overlay)[name].probes}


def test_the_route_carries_the_whole_api_but_the_metrics(overlay, server_url):
    (rule,) = of_kind(overlay, "HTTPRoute")["chronostream"]["spec"]["rules"]
    (backend,) = rule["backendRefs"]
    (port,) = of_kind(overlay, "Service")[backend["name"]]["spec"]["ports"]
    assert (port["port"], port["appProtocol"]) == (backend["port"], "kubernetes.io/ws")
    assert rule["timeouts"] == {"request": "0s"}
    tails = {"Exact": "", "PathPrefix": "(/.*)?"}
    routed = "|".join(re.escape(m["path"]["value"]) + tails[m["path"]["type"]] for m in rule["matches"])
    paths = httpx.get(f"{server_url}/openapi.json", timeout=60).json()["paths"]
    assert [path for path in (*paths, "/viewer/") if not re.fullmatch(routed, path)] == ["/metrics"]


def test_secrets_are_referred_to_by_the_keys_that_the_page_gives(overlay):
    assert not of_kind(overlay, "Secret")
    assert (
        len({each["metadata"].get("namespace", each["metadata"]["name"]) for each in manifests(overlay)}) == 1
    )
    page = (ROOT / "docs/deployment.md").read_text()
    assert set(re.findall(r"--from-literal=([\w-]+)=", page)) == SECRET.keys()
