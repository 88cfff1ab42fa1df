"""A real Redis, and real servers on free ports."""

import os
import secrets
from contextlib import ExitStack, closing

import pytest


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    from chronostream_lab.bench.processes import RedisServer
    from tests.support.needs import program

    with RedisServer(program("redis-server"), tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    """An empty Redis."""
    import redis

    with redis.Redis.from_url(redis_server.url) as client:
        client.flushall()
    return redis_server.url


@pytest.fixture(scope="session")
def redis_cluster(tmp_path_factory):
    from chronostream_lab.bench.stores import RedisCluster
    from tests.support.needs import program

    with RedisCluster(program("redis-server"), tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def redis_sentinels(tmp_path_factory):
    from chronostream_lab.bench.stores import Sentinels
    from tests.support.needs import program

    with Sentinels(program("redis-server"), tmp_path_factory.mktemp("sentinels")) as sentinels:
        yield sentinels


@pytest.fixture
def cluster(redis_cluster):
    """Three empty shards, each with a replica."""
    redis_cluster.empty()
    return redis_cluster


@pytest.fixture
def sentinels(redis_sentinels):
    """An empty primary with a replica, and a Sentinel."""
    redis_sentinels.empty()
    return redis_sentinels


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    from chronostream_lab.bench.stores import S3Server
    from tests.support.needs import program

    with S3Server(program("weed"), tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def s3_link(s3_server):
    """It can be cut. The server itself takes 20 s to come back from a kill."""
    from tests.support.client_fixtures import Link

    with closing(Link(s3_server.url)) as link:
        yield link


@pytest.fixture
def s3_url(s3_server, s3_link, monkeypatch):
    """An empty prefix. The server's own key and address are the only ones that a client can find."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in (s3_server.environment | {"AWS_ENDPOINT": s3_link.url}).items():
        monkeypatch.setenv(name, value)
    return f"{s3_server.bucket}/{secrets.token_hex(4)}"


@pytest.fixture(scope="session")
def server_url():
    """One server with no keys, shared by all tests: make a session of your own on it."""
    from chronostream_service.embedded import embedded_server

    with embedded_server() as url:
        yield url


@pytest.fixture
def start_server():
    """Takes the arguments of `embedded_server`, and gives a URL that lasts for the test."""
    from chronostream_service.embedded import embedded_server

    with ExitStack() as servers:
        yield lambda **settings: servers.enter_context(embedded_server(**settings))


@pytest.fixture
def api(server_url):
    from tests.support.service_api import Api

    return Api(server_url)


@pytest.fixture
def settings_of(request, tmp_path):
    """Gives the settings that choose an empty store of a kind."""

    def settings(kind):
        if kind == "sqlite":
            return {"data": tmp_path / "data"}
        return {
            "store": request.getfixturevalue("redis_url")
            if kind == "redis"
            else request.getfixturevalue(kind).url
        }

    return settings


@pytest.fixture(params=["sqlite", "redis"])
def store_settings(request, settings_of):
    return settings_of(request.param)


@pytest.fixture
def store(store_settings):
    from chronostream_service.settings import Settings
    from chronostream_service.store import open_store

    store = open_store(Settings(**{"store": None} | store_settings))
    yield store
    store.close()
