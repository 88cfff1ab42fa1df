"""A short, seeded `chronostream bench chaos`, through the shipped load balancer's configuration."""

from chronostream_lab.bench.chaos.cluster import Programs, running_deployment
from chronostream_lab.bench.chaos.durability import measure_durability
from chronostream_lab.bench.chaos.trial import run_trial
from tests.support import needs
from tests.support.service_api import Api


def test_kills_a_failover_and_a_move_lose_nothing(tmp_path):
    programs = Programs(
        *map(needs.program, ("redis-server", "weed", "haproxy")), needs.ROOT / "deploy/haproxy.cfg"
    )
    with running_deployment(programs, tmp_path) as deployment:
        verdict = run_trial(deployment, streams=2, faults=7, seed=1)
        assert Api(deployment.url)("GET", "/metrics?ticket=hunter2").status_code == 404
    assert verdict.lost_nothing, verdict
    assert {"primary killed while its replica lags", "slot moved", "mapper hung"} <= verdict.faults.keys()
    assert min(verdict.events, verdict.final_reads, verdict.blobs, verdict.reconnects) > 0
    assert "hunter2" not in (tmp_path / "haproxy.log").read_text()


def test_a_redis_that_syncs_each_write_loses_none_to_a_kill(tmp_path):
    durability = measure_durability(needs.program("redis-server"), tmp_path, "always", crashes=1, seed=1)
    assert (durability.acknowledged > 0, durability.lost_to_kill) == (True, 0)
