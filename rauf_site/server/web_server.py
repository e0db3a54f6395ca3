"""daphne, with bounds on what one client can make it hold."""

import asyncio
from typing import Any

from daphne.http_protocol import WebRequest
from daphne.server import Server
from django.conf import settings


class _Valve:
    """Twisted shuts it while a socket's buffer is full."""

    def __init__(self) -> None:
        self.is_open = asyncio.Event()
        self.is_open.set()

    def pauseProducing(self) -> None:  # noqa: N802
        self.is_open.clear()

    def resumeProducing(self) -> None:  # noqa: N802
        self.is_open.set()

    def stopProducing(self) -> None:  # noqa: N802
        self.is_open.set()


class WebServer(Server):  # type: ignore[misc]
    def protocol_connected(self, protocol: Any) -> None:
        super().protocol_connected(protocol)
        if isinstance(protocol, WebRequest):
            _bound_body(protocol)
            return
        valve = self.connections[protocol]["valve"] = _Valve()
        # The connection's HTTP channel is still registered, and has no more use for it.
        protocol.transport.unregisterProducer()
        protocol.transport.registerProducer(valve, True)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        """daphne's own `send` never waits, and would buffer without end for a stalled client."""
        if message["type"] == "websocket.send" and protocol in self.connections:
            await self.connections[protocol]["valve"].is_open.wait()
        await super().handle_reply(protocol, message)

    def kill_all_applications(self) -> None:
        """The process is about to end. daphne's own version trips over finished requests."""


def _bound_body(request: Any) -> None:
    """Twisted stores a whole body before anyone sees it. Drop the excess, and tell the guard."""
    store, size = request.handleContentChunk, 0

    def store_within_limit(chunk: bytes) -> None:
        nonlocal size
        size += len(chunk)
        if size <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            store(chunk)
        else:
            request.requestHeaders.setRawHeaders("Content-Length", [str(size)])

    request.handleContentChunk = store_within_limit
