"""The alerts and the dashboard, held against Prometheus's own tool and the service's real metrics."""

import importlib
import json
import re

import httpx
import pytest
import yaml

from tests.support.deployments import of_kind, output
from tests.support.needs import ROOT, program

RULES = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((ROOT / "deploy/grafana/dashboards/chronostream.json").read_text())["panels"]
CHARTED = [
    target["expr"].replace("$__rate_interval", "1m") for panel in PANELS for target in panel["targets"]
]
QUERIES = [rule["expr"] for rule in RULES] + CHARTED

GATEWAY, MAPPER = 'job="chronostream-gateway"', 'job="chronostream-mapper"'
RISING, STEADY, DOWN = "0+60x30", "1x30", "0x30"
HEALTHY = {
    f'up{{{GATEWAY}, instance="a"}}': STEADY,
    f'up{{{MAPPER}, instance="b"}}': STEADY,
    "chronostream_store_errors_total": STEADY,
    f'chronostream_request_seconds_count{{{GATEWAY}, route="query", status="200"}}': RISING,
    f'chronostream_request_seconds_count{{{GATEWAY}, route="readyz", status="503"}}': RISING,
    'chronostream_lag_seconds_bucket{le="1"}': RISING,
    'chronostream_lag_seconds_bucket{le="30"}': RISING,
    'chronostream_lag_seconds_bucket{le="+Inf"}': RISING,
    'chronostream_frames_total{outcome="failed"}': STEADY,
    'chronostream_lease_changes_total{change="claimed"}': RISING,
    'chronostream_keyframes_total{outcome="skipped"}': RISING,
    'chronostream_model_requests_total{outcome="ok"}': RISING,
    'chronostream_model_requests_total{outcome="cancelled"}': RISING,
}
FAULTS = {
    "": {},
    "NoGateway ReplicaDown": {f'up{{{GATEWAY}, instance="a"}}': DOWN},
    "NoMapper": {f'up{{{MAPPER}, instance="b"}}': "1 stale"},
    "ReplicaDown": {f'up{{{GATEWAY}, instance="c"}}': DOWN},
    "StoreFailing": {"chronostream_store_errors_total": RISING},
    "RequestsFailing": {
        f'chronostream_request_seconds_count{{{GATEWAY}, route="query", status="503"}}': RISING
    },
    "Lagging": {'chronostream_lag_seconds_bucket{le="1"}': DOWN},
    "FramesFailing": {'chronostream_frames_total{outcome="failed"}': "_x25 1x5"},
    "LeasesLost": {'chronostream_lease_changes_total{change="lost"}': RISING},
    "PerceptionUnavailable": {'chronostream_keyframes_total{outcome="unavailable"}': RISING},
    "ModelFailing": {'chronostream_model_requests_total{outcome="model_timeout"}': RISING},
}
"""The alerts that should fire, and the series that differ from a healthy service's for half an hour."""


def promtool(*arguments):
    return output(program("promtool"), *map(str, arguments))


def test_prometheus_accepts_its_configuration_and_the_dashboards_queries(tmp_path):
    assert f"{len(RULES)} rules found" in promtool("check", "config", "deploy/prometheus/prometheus.yml")
    rules = [{"record": f"panel_{number}", "expr": query} for number, query in enumerate(CHARTED)]
    (tmp_path / "panels.yml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    assert f"{len(CHARTED)} rules found" in promtool("check", "rules", tmp_path / "panels.yml")


def test_every_alert_has_a_fault_below():
    assert {f"Chronostream{name}" for names in FAULTS for name in names.split()} == {
        r["alert"] for r in RULES
    }


@pytest.mark.parametrize(("alerts", "changed"), FAULTS.items(), ids=[name or "healthy" for name in FAULTS])
def test_a_fault_fires_its_alerts_and_no_others(alerts, changed, tmp_path):
    firing = [{"labels": f'{{alertname="Chronostream{name}"}}', "value": 1} for name in alerts.split()]
    query = 'group by (alertname) (ALERTS{alertstate="firing"})'
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in (HEALTHY | changed).items()],
        "promql_expr_test": [{"expr": query, "eval_time": "30m", "exp_samples": firing}],
    }
    suite = {"rule_files": [str(ROOT / "deploy/prometheus/alerts.yml")], "tests": [case]}
    (tmp_path / "case.yml").write_text(yaml.safe_dump(suite))
    assert "SUCCESS" in promtool("test", "rules", tmp_path / "case.yml")


@pytest.fixture
def labels_by_series(server_url):
    """Every series that a role can export, with the labels that it declares."""
    modules = ("metrics", "reasoning.metrics", "perception.app")
    declared = {
        metric._name: set(metric._labelnames)
        for module in modules
        for metric in vars(importlib.import_module(f"chronostream_service.{module}")).values()
        if hasattr(metric, "_labelnames")
    }
    series = {"up": set()}
    for name, kind in re.findall(r"# TYPE (\w+) (\w+)", httpx.get(f"{server_url}/metrics", timeout=60).text):
        own = declared.get(name.removesuffix("_total"), set())
        series |= (
            {f"{name}_bucket": own | {"le"}, f"{name}_count": own} if kind == "histogram" else {name: own}
        )
    return series


def test_queries_name_real_metrics_and_their_labels(labels_by_series):
    scaled_on = of_kind("gpu", "HorizontalPodAutoscaler")["perceiver"]["spec"]["metrics"][0]["pods"]["metric"]
    for query in (*QUERIES, scaled_on["name"]):
        names = set(re.findall(r"\b(?:up|(?:chronostream|process)_\w+)\b", query))
        assert names, query
        used = {
            *re.findall(r"(\w+)(?:=~?|![=~])\"", query),
            *re.findall(r"\w+", " ".join(re.findall(r"by (\(.*?\))", query))),
        }
        for name in names:
            assert used <= labels_by_series[name] | {"job", "instance"}, query


def test_queries_name_label_values_that_exist():
    source = "".join(path.read_text() for path in (ROOT / "service/chronostream_service").rglob("*.py"))
    config = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())
    jobs = [job["job_name"] for job in config["scrape_configs"]]
    for label, pattern in re.findall(r'(\w+)(?:=~?|![=~])"(.*?)"', " ".join(QUERIES)):
        if label == "job":
            assert any(re.fullmatch(pattern, job) for job in jobs), pattern
        elif label != "status":
            form = "def {}(" if label == "route" else '"{}"'
            assert all(form.format(value) in source for value in pattern.split("|")), pattern
