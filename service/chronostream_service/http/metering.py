"""Counting a WebSocket's bytes as they come. ASGI shows a message only once it is whole."""

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

METER = "chronostream.meter"
"""A route may put a function under this key of its scope. It is given each size, and may refuse the bytes."""


class MeteredWebSocket(WebSocketsSansIOProtocol):
    def data_received(self, data: bytes) -> None:
        meter = getattr(self, "scope", {}).get(METER)
        if meter is None or meter(len(data)):
            super().data_received(data)
