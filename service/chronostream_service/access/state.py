"""What a gateway's routes share."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from chronostream_service.access.quotas import Quotas
from chronostream_service.access.signals import Signals
from chronostream_service.history.past import Histories
from chronostream_service.http.credentials import Keys
from chronostream_service.perceiver import PerceiverRegistry
from chronostream_service.reasoning.reasoner import Reasoner
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.search.embedding_cache import EmbeddingCache
from chronostream_service.settings import Settings
from chronostream_service.shares import Shares
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Caps, Signal


class Gateway:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        shares: Shares,
        perceivers: PerceiverRegistry,
        model: ModelSettings | None,
    ) -> None:
        model = model or ModelSettings()
        self.reasoner = Reasoner(model) if model.model_url else None
        self.settings = settings
        self.store = store
        self.shares = shares
        self.perceivers = perceivers
        self.keys = Keys(settings.tenants_by_key)
        self.quotas = Quotas(settings)
        self.signals = Signals()
        self.histories = Histories(store, settings.cached_sessions)
        self.caps = Caps(
            settings.max_inbox_bytes,
            settings.max_all_inboxes_bytes,
            settings.max_session_bytes,
            tenant_inboxes_bytes=settings.max_all_inboxes_bytes // 2,
        )
        self.embeddings = EmbeddingCache()
        self.evictions: list[Callable[[str], None]] = [self.histories.evict, self.embeddings.evict]
        """Each empties one cache of a session's data. They are called on any thread."""
        if self.reasoner:
            self.evictions.append(self.reasoner.evict)
        store.watch(self._on_signal, ("applied", "news", "erased", "deleted"))

    async def aclose(self) -> None:
        """Called once, after the last request."""
        if self.reasoner:
            await self.reasoner.aclose()

    def _on_signal(self, signal: Signal, session: str) -> None:
        if signal in ("erased", "deleted"):
            for evict in self.evictions:
                evict(session)
        self.signals.on_signal(signal, session)


async def gateway_of(connection: HTTPConnection) -> Gateway:
    gateway: Gateway = connection.app.state.gateway
    return gateway


ThisGateway = Annotated[Gateway, Depends(gateway_of)]
