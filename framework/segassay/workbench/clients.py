"""Noticing that a page has stopped waiting for an answer, so that the work for it can be cancelled."""

import asyncio
import threading
from contextvars import ContextVar

from starlette.types import ASGIApp, Message, Receive, Scope, Send

client_left: ContextVar[threading.Event] = ContextVar("client_left")
"""Within a request, an event that is set once its connection has closed."""


class WatchClients:
    """Middleware that provides `client_left`. A page closes the connection when it aborts a request or is closed."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        left = threading.Event()
        messages: asyncio.Queue[Message] = asyncio.Queue()

        async def listen() -> None:
            while not left.is_set():
                message = await receive()
                messages.put_nowait(message)
                if message["type"] == "http.disconnect":
                    left.set()

        client_left.set(left)
        listener = asyncio.create_task(listen())
        try:
            await self._app(scope, messages.get, send)
        finally:
            listener.cancel()
