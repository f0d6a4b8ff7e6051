"""Lets in only requests that have this run's token, and that come from the studio's own page."""

from __future__ import annotations

import ipaddress
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class RequestGuard:
    """The app lives under `/TOKEN/`. A cookie would not do: browsers send it to every port."""

    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app, self._token, self._host = app, token, host.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request, answer = HTTPConnection(scope), self._app
        is_entrance = scope["path"] == "/" and scope["type"] == "http"
        token = request.query_params.get("token", "") if is_entrance else scope["path"][1:].partition("/")[0]
        if refusal := self._refusal(request, token):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": 1008})
            answer = PlainTextResponse(refusal, 403)
        elif is_entrance:
            answer = RedirectResponse(f"/{self._token}/", 303)
        return await answer(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection, token: str) -> str:
        host = request.headers.get("host", "")
        if not self._is_ours(host):
            return "The studio does not answer to this host name."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The studio answers only its own page."
        if not secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return "Open the full address that the studio printed when it started."
        return ""

    def _is_ours(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, so other names are refused."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            if name in ("localhost", self._host):
                return True
            return ipaddress.ip_address(name).is_loopback or ipaddress.ip_address(self._host).is_unspecified
        return False
