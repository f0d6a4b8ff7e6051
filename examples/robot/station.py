"""An unreliable server on this computer. It takes one line on each connection, and may answer with one."""

import asyncio
import random
import socket
from collections import Counter
from contextlib import closing, suppress

LOOPBACK = "127.0.0.1"


class Station:
    """Serves inside an `async with` block. `treated` counts how it has dealt with its callers."""

    def __init__(self, seed=0):
        self.treated = Counter()
        self._random = random.Random(seed)
        self._calls = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._answer, LOOPBACK, 0)
        # The system refuses connections to a port that is taken but not listened on.
        self._shut = socket.socket()
        self._shut.bind((LOOPBACK, 0))
        return self

    async def __aexit__(self, *_):
        self._shut.close()
        self._server.close()
        await asyncio.gather(*self._calls)

    def address(self):
        """Where to call next. Sometimes no one is there."""
        if self._random.random() < 0.15:
            self.treated["refused"] += 1
            return self._shut.getsockname()
        return self._server.sockets[0].getsockname()

    async def _answer(self, reader, writer):
        self._calls.add(call := asyncio.current_task())
        call.add_done_callback(self._calls.discard)
        (treatment,) = self._random.choices(["answered", "hung", "dropped"], [7, 1, 2])
        self.treated[treatment] += 1
        with closing(writer), suppress(ConnectionError):
            await reader.readline()
            if treatment == "hung":
                await reader.read()
            elif treatment == "answered":
                writer.write(b"%d\n" % self._random.randrange(10))
