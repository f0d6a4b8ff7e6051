"""An event loop for the commands and the studio, which tick from plain code whatever the leaves are."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import asyncio

SPARE_LOOP: ContextVar[SpareLoop | None] = ContextVar("spare loop", default=None)


class SpareLoop:
    """In its `with` block, async leaves start tasks here. It costs nothing until the first one does."""

    def __init__(self) -> None:
        self._runner: asyncio.Runner | None = None

    def __enter__(self) -> Self:
        self._token = SPARE_LOOP.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        SPARE_LOOP.reset(self._token)
        if self._runner:
            self._runner.close()

    @property
    def is_used(self) -> bool:
        return self._runner is not None

    def borrow(self) -> asyncio.AbstractEventLoop:
        import asyncio

        self._runner = self._runner or asyncio.Runner()
        return self._runner.get_loop()

    def run_for(self, seconds: float) -> None:
        """Let the tasks work."""
        if self._runner:
            import asyncio

            self._runner.run(asyncio.sleep(seconds))
