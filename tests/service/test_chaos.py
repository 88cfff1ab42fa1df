"""A short, seeded `chronostream bench chaos`, through the shipped load balancer's configuration."""

from tests.support import needs
from tests.support.service_api import Api

needs.module("mujoco")

from chronostream_lab.bench.chaos.cluster import Programs, running_cluster  # noqa: E402
from chronostream_lab.bench.chaos.durability import measure_durability  # noqa: E402
from chronostream_lab.bench.chaos.trial import run_trial  # noqa: E402


def test_kills_and_pauses_lose_nothing(tmp_path):
    config = needs.ROOT / "deploy" / "haproxy.cfg"
    with running_cluster(
        Programs(needs.program("redis-server"), needs.program("haproxy"), config), tmp_path
    ) as cluster:
        verdict = run_trial(cluster, streams=2, faults=4, seed=1)
        assert Api(cluster.url)("GET", "/metrics?ticket=hunter2").status_code == 404
    assert verdict.lost_nothing, verdict
    assert verdict.resume_s.keys() == {"kill gateway", "kill mapper", "pause gateway", "pause mapper"}
    assert min(verdict.objects, verdict.events, verdict.reconnects) > 0
    assert "hunter2" not in (tmp_path / "haproxy.log").read_text()


def test_a_redis_that_syncs_each_write_loses_none_to_a_kill(tmp_path):
    durability = measure_durability(needs.program("redis-server"), tmp_path, "always", crashes=1, seed=1)
    assert (durability.acknowledged > 0, durability.lost_to_kill) == (True, 0)
