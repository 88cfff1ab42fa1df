"""A real Redis, and real servers on free ports."""

from contextlib import ExitStack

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


@pytest.fixture(params=["sqlite", "redis"])
def store_settings(request, tmp_path):
    """The settings that choose each kind of store in turn."""
    if request.param == "redis":
        return {"store": request.getfixturevalue("redis_url")}
    return {"data": tmp_path / "data"}


@pytest.fixture
def store(store_settings):
    from chronostream_service.settings import Settings
    from chronostream_service.store import open_store

    store = open_store(Settings(**{"store": None} | store_settings))
    yield store
    store.close()
