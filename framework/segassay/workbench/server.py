"""The web application, and serving it on this machine alone."""

import errno
import mimetypes
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from segassay.workbench.allowed_paths import OTHER_OUTPUT, Forbidden
from segassay.workbench.clients import WatchClients
from segassay.workbench.guard import Guard
from segassay.workbench.routes import annotate, campaign, explore, findings, library
from segassay.workbench.saved_result import WouldDiscard
from segassay.workbench.state import AppState, answer
from segassay.workbench.store import MaskInTheWay
from segassay_api import InputError, SegassayError

_LOOPBACK = "127.0.0.1"
# StaticFiles takes these from the system's table. Where that calls a script text, the browser runs none.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def build_app(state: AppState, token: str, port: int) -> Guard:
    """The application, behind its guard."""
    app = FastAPI(openapi_url=None)
    app.state.workbench = state
    for screen in (library, explore, annotate, campaign, findings):
        app.include_router(screen.router, prefix="/api")
    for suffix, kind in _STATIC_TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    for error in (SegassayError, OSError, RequestValidationError):
        app.add_exception_handler(error, _explain)
    return Guard(WatchClients(app), token, port)


def serve(state: AppState, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the URL, once connections to it are taken."""
    with closing(state), _listen(port) as listener:
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        config = uvicorn.Config(build_app(state, token, port), log_level="warning", lifespan="off", ws="none")
        announce(f"http://{_LOOPBACK}:{port}/?token={token}")
        with suppress(KeyboardInterrupt):
            _Server(config, state).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, state: AppState) -> None:
        super().__init__(config)
        self._state = state

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._state.close()  # First, or the requests that wait for a worker would be waited for.
        await super().shutdown(sockets)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another (--port).") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else a small answer waits 40 ms for an ACK.
    return listener


def _without_draft(path: Path) -> Path:
    """The hidden name of a draft would tell the user nothing, but its folder does."""
    return path.parent if path.name.startswith(".") and not path.exists() else path


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return answer(400, error=f"{first['loc'][-1]}: {first['msg']}.")
    if isinstance(error, OSError) and error.filename:
        cure = f" Make it writable, or {OTHER_OUTPUT}." if error.errno in (errno.EACCES, errno.EROFS) else ""
        return answer(422, error=f"{error.strerror}: {_without_draft(Path(os.fsdecode(error.filename)))}.{cure}")
    statuses: dict[type, int] = {Forbidden: 403, MaskInTheWay: 409, WouldDiscard: 409, InputError: 400}
    return answer(statuses.get(type(error), 422), error=str(error))
