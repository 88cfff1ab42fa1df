"""The process that `chronostream perceiver` runs."""

from fastapi import FastAPI
from starlette.middleware import Middleware

from chronostream_client.wire.sessions import Perception
from chronostream_service.http.hosting import listen, new_service_app, new_uvicorn, refuse_open_bind, url_of
from chronostream_service.perceiver import PerceptionError
from chronostream_service.perception import wire
from chronostream_service.perception.app import Admission, perception_router
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.settings import Settings


class PerceiverServer:
    """Once it is made, its port is bound. `run` then serves until it is stopped."""

    def __init__(
        self, settings: Settings, perception: PerceptionSettings, perceivers: Perceivers | None = None
    ) -> None:
        if perception.perceiver_key is None:
            refuse_open_bind(settings, "CHRONOSTREAM_PERCEIVER_KEY")
        # Roles often share one environment, and then the URL in it is this very process's.
        self.perceivers = perceivers or Perceivers(perception.model_copy(update={"perceiver_url": None}))
        self._failure: str | None = None
        self._socket = listen(settings.host, perception.perceiver_port)
        self.url = url_of(self._socket)
        self._uvicorn = new_uvicorn(self._app(settings, perception), settings)

    def load(self, name: Perception) -> None:
        """Runs one frame, so that missing weights show now and no session waits for a download."""
        self.perceivers.warm_up(name)
        self.perceivers.try_out(name)

    def run(self) -> None:
        """Raises PerceptionError if it stopped for a lost GPU, which only a new process can use again."""
        with self._socket:
            self._uvicorn.run([self._socket])
        if self._failure:
            raise PerceptionError(self._failure)

    def stop(self) -> None:
        """From any thread. The frames that it has taken are finished first."""
        self._uvicorn.should_exit = True

    def _give_up(self, error: PerceptionError) -> None:
        self._failure = str(error)
        self.stop()

    def _why_unready(self, _writes: bool) -> str | None:
        return self._failure or ("The perceiver is draining." if self._uvicorn.should_exit else None)

    def _app(self, settings: Settings, perception: PerceptionSettings) -> FastAPI:
        app = new_service_app(
            settings.model_copy(update={"max_body_bytes": wire.MAX_BYTES, "cors_origins": ()}),
            self._why_unready,
            local_only=perception.perceiver_key is None,
            openapi_url=None,
        )
        app.include_router(perception_router(self.perceivers, perception.perceiver_workers, self._give_up))
        # The innermost middleware reads the body, and this must come before that.
        app.user_middleware.insert(-1, Middleware(Admission, perception, lambda: self._failure))
        return app
