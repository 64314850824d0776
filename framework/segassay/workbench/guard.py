"""Who may talk to the server: this machine's browser, on a page that came from the printed URL."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """Middleware that refuses other hosts, other pages and requests without the token."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        self._cookie = f"segassay-{port}"  # Browsers share cookies between ports.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        invited = self._is_token(request.query_params.get("token"))
        refusal = self._refusal(request, invited)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if invited and not refusal:
                    headers.append("Set-Cookie", f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict")
            await send(message)

        await (PlainTextResponse(refusal, 403) if refusal else self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection, invited: bool) -> str | None:
        host = request.headers.get("host")
        if host not in self._hosts:
            return "The workbench answers only to 127.0.0.1 and localhost, on its own port."
        # A page on another local port gets the cookie sent for it, and its pictures are fetched without an Origin.
        elsewhere = request.headers.get("sec-fetch-site") in ("same-site", "cross-site") and not invited
        if elsewhere or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The workbench answers only to its own page."
        if not invited and not self._is_token(request.cookies.get(self._cookie)):
            return "Open the address that `segassay view` printed, with its token."
        return None

    def _is_token(self, text: str | None) -> bool:
        return secrets.compare_digest((text or "").encode(errors="replace"), self._token.encode())
