"""One page's WebSocket: commands come in, and frames go out.

A frame is sent only once the page has drawn the one before, so a slow page skips frames and nothing piles up.
"""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

import pydantic
from starlette.websockets import WebSocket, WebSocketDisconnect

from bt_critters.base.errors import Error
from bt_critters.studio.commands import Chore, MindCommands, RunCommands
from bt_critters.studio.design_commands import DesignCommands
from bt_critters.studio.editor_commands import DiagramCommands, FolderCommands, TextCommands
from bt_critters.studio.flights import FlightCommands
from bt_critters.studio.testing import ScenarioCommands
from bt_critters.studio.workspace import Workspace, in_full
from bt_critters.studio.world_commands import WorldCommands

HOST_PATIENCE_SECONDS = 2.0
_CHORE_SECONDS = 0.2
_GROUPS = (
    *(RunCommands, MindCommands, TextCommands, DiagramCommands, FolderCommands),
    *(WorldCommands, DesignCommands, ScenarioCommands, FlightCommands),
)

Table = Mapping[str, Callable[..., Any]]


class _Request(pydantic.BaseModel):
    id: int = 0
    command: str
    arguments: dict[str, Any] = {}


def command_table(workspace: Workspace) -> Table:
    groups = [group(workspace) for group in _GROUPS]
    return {
        name: pydantic.validate_call(getattr(group, name))
        for group in groups
        for name in vars(type(group))
        if not name.startswith("_")
    }


class Channel:
    def __init__(self, socket: WebSocket, workspace: Workspace, commands: Table) -> None:
        self._socket, self._workspace, self._commands = socket, workspace, commands
        self._session = workspace.session
        self._is_ready = asyncio.Event()

    async def serve(self) -> None:
        await self._socket.accept()
        self._session.count_viewer(+1)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._send_frames())
                while (message := await self._socket.receive())["type"] == "websocket.receive":
                    await self._take(message.get("text") or "", tasks)
                raise WebSocketDisconnect
        except* (WebSocketDisconnect, RuntimeError):
            # Starlette raises RuntimeError for a message that was on its way out as the page closed.
            pass
        finally:
            self._session.count_viewer(-1)

    async def _take(self, text: str, tasks: asyncio.TaskGroup) -> None:
        number = 0
        try:
            request = _Request.model_validate_json(text)
            number = request.id
            if request.command == "ready":
                return self._is_ready.set()
            if request.command not in self._commands:
                raise Error(f"the studio has no command `{request.command:.40}`")
            result = self._commands[request.command](**request.arguments)
        except pydantic.ValidationError as invalid:
            fault = invalid.errors()[0]
            where = ".".join(map(str, fault["loc"])) or "the message"
            await self._send({"id": number, "error": f"{where}: {fault['msg']}"})
        except Exception as error:
            await self._send({"id": number, "error": in_full(error)})
        else:
            if isinstance(result, Future):
                tasks.create_task(self._answer_when_done(number, result))
            else:
                await self._send({"id": number, "result": result})
        return None

    async def _answer_when_done(self, number: int, job: Future[Any]) -> None:
        waiting = asyncio.wrap_future(job)
        # The outcome is read from `job`. Unread here, asyncio would log it.
        waiting.add_done_callback(lambda done: done.exception())
        needs_host = self._session.pace.is_hosted and not isinstance(job, Chore)
        await asyncio.wait([waiting], timeout=HOST_PATIENCE_SECONDS if needs_host else None)
        if not job.done():
            job.add_done_callback(self._workspace.report)
            await self._send(
                {"id": number, "error": "The host is not ticking. This will happen at its next tick."}
            )
        elif error := job.exception():
            await self._send({"id": number, "error": in_full(error)})
        else:
            await self._send({"id": number, "result": job.result()})

    async def _send_frames(self) -> None:
        workspace, session = self._workspace, self._session
        sent: dict[str, Any] = {}
        chores_at = 0.0
        while True:
            await self._is_ready.wait()
            started = time.monotonic()
            if started >= chores_at:
                chores_at = started + _CHORE_SECONDS
                workspace.look_at_disk()
                session.wake()
            state = workspace.state()
            changes = {name: part for name, part in state.items() if name not in sent or sent[name] != part}
            if changes:
                sent |= changes
                self._is_ready.clear()
                if hexes := changes.pop("hexes", None):
                    await self._socket.send_bytes(hexes)
                await self._send({"state": changes})
            await asyncio.sleep(session.survey.frame_seconds - (time.monotonic() - started))

    async def _send(self, message: dict[str, Any]) -> None:
        await self._socket.send_text(json.dumps(message, separators=(",", ":"), default=repr))
