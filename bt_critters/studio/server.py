"""The web server, on a thread of its own."""

from __future__ import annotations

import secrets
import socket
import threading
from collections.abc import Sequence
from contextvars import copy_context

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.websockets import WebSocket

from bt_critters.base.errors import Error
from bt_critters.base.files import shipped
from bt_critters.studio.channel import Channel, command_table
from bt_critters.studio.guard import RequestGuard
from bt_critters.studio.workspace import Workspace

LOOPBACK = "127.0.0.1"
# visualizer/connection.js has the same number, and explains it before the server has to hang up.
MAX_MESSAGE_BYTES = 32 * 2**20
_PING_SECONDS = 10
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class Server:
    """It listens from the moment that it is made. With `port` 0, any free port is taken."""

    def __init__(self, routes: Sequence[BaseRoute], host: str = LOOPBACK, port: int = 0) -> None:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        except (OSError, OverflowError, TypeError) as error:
            reason = getattr(error, "strerror", None) or error
            raise Error(f"cannot listen on {host}, port {port}: {reason}; choose another") from None
        # Small frames must not wait for each other.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_urlsafe(24)
        name = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}/?token={token}"
        config = uvicorn.Config(
            RequestGuard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token, host),
            loop="asyncio",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            ws_ping_interval=_PING_SECONDS,
            ws_ping_timeout=_PING_SECONDS,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=copy_context().run, args=(self._server.run, [listener]), name="studio", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()


def app_routes(workspace: Workspace) -> list[BaseRoute]:
    """The app is served from memory. Reading a file takes a thread, which a busy host would keep waiting."""
    commands, app = command_table(workspace), shipped("visualizer")
    files = {
        path.relative_to(app).as_posix(): (path.read_bytes(), _MEDIA_TYPES[path.suffix])
        for path in (*app.glob("*"), *app.glob("*/*"))
        if path.suffix in _MEDIA_TYPES
    }

    async def connect(page: WebSocket) -> None:
        await Channel(page, workspace, commands).serve()

    async def send_file(request: Request) -> Response:
        if (file := files.get(request.path_params["name"] or "index.html")) is None:
            return PlainTextResponse("The studio has no such page.", 404)
        # Each run has addresses of its own, so nothing cached is ever stale.
        return Response(file[0], media_type=file[1], headers={"Cache-Control": "private, max-age=86400"})

    return [WebSocketRoute("/socket", connect), Route("/{name:path}", send_file)]


def replay_routes(page: str) -> list[BaseRoute]:
    """The page has a stricter policy of its own, which can say everything but this."""
    headers = {"Content-Security-Policy": "frame-ancestors 'none'"}
    return [Route("/", lambda _: HTMLResponse(page, headers=headers))]
