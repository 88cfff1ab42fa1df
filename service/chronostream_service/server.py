"""One process of the service: a gateway, a mapper, or both."""

import asyncio
import functools
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Literal, TypeAlias

from fastapi import FastAPI

from chronostream_memory.mapping import spreading
from chronostream_memory.planning import voxel_kernels
from chronostream_service.access.reception import Reception
from chronostream_service.access.state import Gateway
from chronostream_service.access.threads import FairThreads
from chronostream_service.gateway.app import add_gateway
from chronostream_service.http.hosting import (
    StartupError,
    listen,
    new_service_app,
    new_uvicorn,
    refuse_open_bind,
    url_of,
)
from chronostream_service.mapper import warm_up
from chronostream_service.mapper.mapper import Mapper
from chronostream_service.perception.registry import Perceivers
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.settings import Settings
from chronostream_service.shares import Shares
from chronostream_service.store import open_store
from chronostream_service.store.values import StoreError, StoreFull
from chronostream_service.viewer.page import add_viewer

Roles: TypeAlias = Literal["all", "gateway", "mapper"]


class Server:
    """Once it is made, its port is bound and its store is open. `run` then serves until it is stopped."""

    def __init__(
        self,
        settings: Settings,
        roles: Roles = "all",
        *,
        perceivers: Perceivers | None = None,
        model: ModelSettings | None = None,
    ) -> None:
        if roles != "all" and not settings.store:
            raise StartupError(f"A {roles} shares a Redis with the other roles: give --store redis://HOST.")
        if local_only := roles != "mapper" and settings.api_keys is None:
            refuse_open_bind(settings, "CHRONOSTREAM_API_KEYS=tenant:key")
        self.perceivers = perceivers or Perceivers()
        shares = Shares()
        with ExitStack() as resources:
            port = settings.mapper_port if roles == "mapper" else settings.port
            self.listener = resources.enter_context(listen(settings.host, port))
            try:
                self.store = open_store(settings)
            except StoreError as error:
                raise StartupError(str(error)) from error
            resources.callback(self.store.close)
            self._mapper = (
                None if roles == "gateway" else Mapper(self.store, shares, self.perceivers, settings)
            )
            self._gateway = (
                None if roles == "mapper" else Gateway(settings, self.store, shares, self.perceivers, model)
            )
            self._resources = resources.pop_all()
        self.url = url_of(self.listener)
        reception = functools.partial(Reception, gateway=self._gateway) if self._gateway else None
        self.app = new_service_app(
            settings, self._why_unready, local_only=local_only, reception=reception, lifespan=self._lifespan
        )
        if self._gateway:
            self.app.state.gateway = self._gateway
            add_gateway(self.app)
            add_viewer(self.app)
        self._uvicorn = new_uvicorn(self.app, settings)

    def run(self) -> None:
        with self._resources:
            self._uvicorn.run([self.listener])

    def stop(self) -> None:
        """From any thread. Streams close with 1012, and the mapper hands its sessions over."""
        self._uvicorn.should_exit = True

    @asynccontextmanager
    async def _lifespan(self, _app: FastAPI) -> AsyncIterator[None]:
        if self._mapper:
            self._mapper.start()
        if self._gateway:
            threads = FairThreads(self._gateway.shares, self._gateway.settings.max_work_s)
            asyncio.get_running_loop().set_default_executor(threads)
            threading.Thread(target=self._warm_up_gateway, name="warm-up", daemon=True).start()
        yield
        if self._gateway:
            await self._gateway.aclose()
        if self._mapper:
            await asyncio.to_thread(self._mapper.stop)

    def _warm_up_gateway(self) -> None:
        if self._mapper:  # Kernels compile one at a time, and a frame comes before a route or a plan.
            warm_up.wait(self.perceivers.warm_up)
        spreading.warm_up()
        voxel_kernels.warm_up()

    def _why_unready(self, writes: bool) -> str | None:
        if self._uvicorn.should_exit:
            return "The server is draining."
        try:
            self.store.ping(write=writes)
        except StoreFull:
            return "The store is full."
        except StoreError:
            return "The store cannot be reached, or cannot take writes."
        return "The mapper cannot renew its leases." if self._mapper and not self._mapper.is_ready else None
