"""The websockets. They only send; what a client says is ignored."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any
from urllib.parse import parse_qsl

from channels.generic.websocket import AsyncWebsocketConsumer
from django.urls import path, re_path
from pydantic import NonNegativeInt

from loops.live.feed import event_frames
from loops.live.log import log_frames
from projects.api.root import current_root
from projects.errors import Code, RaufError, explain_failure
from projects.layout import Layout
from projects.lookup import layout_by_id
from projects.schema import Record

# Close codes from here on are the application's: 4404 is an HTTP 404.
_CLOSE_CODES = 4000


class _Query(Record):
    backlog: str | None = None
    since: NonNegativeInt = 0
    run: str | None = None


class _Stream(AsyncWebsocketConsumer):  # type: ignore[misc]
    _sending: "asyncio.Task[None] | None" = None

    def frames(self) -> AsyncGenerator[str, None]:
        raise RaufError(Code.NOT_FOUND, "There is no such socket.", "See /api/docs.")

    def target(self) -> tuple[Layout, _Query]:
        pairs = parse_qsl(self.scope["query_string"].decode())
        query = _Query.checked(dict(pairs), "The query")
        project_id = self.scope["url_route"]["kwargs"]["project_id"]
        return layout_by_id(current_root(), project_id, query.backlog), query

    async def connect(self) -> None:
        # Accepted even if it is wrong, because a refused handshake cannot say why.
        await self.accept()
        self._sending = asyncio.create_task(self._send_all())

    async def disconnect(self, code: int) -> None:
        if self._sending:
            self._sending.cancel()

    async def _send_all(self) -> None:
        try:
            async with aclosing(self.frames()) as frames:
                async for frame in frames:
                    await self.send(text_data=frame)
        except Exception as failure:  # noqa: BLE001 - the boundary
            error = explain_failure(failure)
            await self.send(text_data=json.dumps({"error": error.to_json()}))
            await self.close(_CLOSE_CODES + error.code.http_status)


class Events(_Stream):
    def frames(self) -> AsyncGenerator[str, None]:
        layout, query = self.target()
        return event_frames(layout, query.since, query.run)


class Log(_Stream):
    def frames(self) -> AsyncGenerator[str, None]:
        return log_frames(self.target()[0])


socket_routes: list[Any] = [
    path("ws/projects/<project_id>/events", Events.as_asgi()),
    path("ws/projects/<project_id>/log", Log.as_asgi()),
    re_path("", _Stream.as_asgi()),
]
