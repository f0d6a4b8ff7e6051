"""The SQLite file that holds a flight recording, and the thread that writes it.

A chunk is a run of ticks that can be read by itself: one zlib stream of MessagePack records, added to in
pieces, each of which counts the records so far. A rollback journal leaves the file whole by itself
after each commit, where a write-ahead log would hold the latest hours in another file.
"""

from __future__ import annotations

import hashlib
import os
import sqlite3
import warnings
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread, current_thread

from msgspec import DecodeError

from bt_critters.base.errors import Error, FileError, Source
from bt_critters.base.files import PathLike
from bt_critters.base.stored import Format

FORMAT = Format("bt-critters/flight-recording", 1, "flight recording")
MIN_RECORDING_BYTES = 500_000
# A write may wait as long again for the disk and for the global lock, and must end within the second.
WRITE_INTERVAL = 0.25
# Among a chunk's `answered`, these say that a tick raised an exception, or ran a tree in a variable.
RAISED, HAS_GUESTS = -1, -2
# The extension types of MessagePack: text that stands for an object, and such a tree's part of a tick.
WORDS, GUEST = 0, 1

_APPLICATION_ID = int.from_bytes(b"btlg")
_MOST_CHUNKS_WAITING = 16
_LOCK_WAIT_SECONDS = 60
# Room for the partly filled pages that one piece may add to the tables.
_SPARE_BYTES = 8 * 4096
_TABLES = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT.version};
CREATE TABLE IF NOT EXISTS editions (digest BLOB PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, started INTEGER, edition BLOB, tick INTEGER, clock INTEGER,
    answered BLOB
);
CREATE TABLE IF NOT EXISTS pieces (chunk INTEGER, records INTEGER, data BLOB, PRIMARY KEY (chunk, records))
    WITHOUT ROWID;
COMMIT;
"""


@dataclass
class Chunk:
    """`started` names its run, in nanoseconds since 1970. `tick` and `clock` are those of its first tick.

    The agent's thread adds to `records`, and sets `answered` once it has added the last.
    """

    started: int
    edition: bytes
    tick: int
    clock: int
    records: list[bytes] = field(default_factory=list)
    answered: bytes | None = None


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110
        raise sqlite3.OperationalError("it is not an ordinary file")
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={mode}",
        timeout=_LOCK_WAIT_SECONDS,
        check_same_thread=False,
        uri=True,
    )


def _is_ours(database: sqlite3.Connection, source: Source) -> bool:
    """A version that this release does not read is an error."""
    try:
        if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
            return False
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            return False
        raise
    FORMAT.opened(FORMAT.stamped({"version": database.execute("PRAGMA user_version").fetchone()[0]}), source)
    return True


def is_flight_log(path: PathLike) -> bool:
    """Whether the file is a flight recording, or is named as one."""
    with suppress(Error), reading(path):
        return True
    return Path(path).suffix.lower() == ".btlog"


@contextmanager
def reading(path: PathLike) -> Iterator[sqlite3.Connection]:
    """A writer waits while a query is open, so fetch all of each. Data of the wrong shape is damage."""
    source = Source(os.fspath(path), "")
    try:
        # A write that was killed half way must be rolled back, which a read-only connection cannot do.
        with FORMAT.reading(source), closing(_connect(Path(path), "rw")) as database:
            database.execute("PRAGMA query_only = ON").execute("PRAGMA trusted_schema = OFF")
            if not _is_ours(database, source):
                raise Error("this is not a flight recording", "make one with agent.record(path)")
            yield database
    except (sqlite3.Error, zlib.error, DecodeError) as error:
        is_there = os.path.isfile(path)  # noqa: PTH113
        reason, fix = (error, "use another copy") if is_there else ("there is no such file", "check the path")
        raise FileError(source.at(), f"cannot read this flight recording: {reason}", fix) from None


class LogWriter:
    """Writes the chunks that it is given as they grow. Once that fails, `failure` says why."""

    def __init__(self, path: PathLike, max_bytes: int | None) -> None:
        if max_bytes is not None and not (
            isinstance(max_bytes, int | float) and max_bytes >= MIN_RECORDING_BYTES
        ):
            raise Error(f"`max_bytes` must be at least {MIN_RECORDING_BYTES:,}, not {max_bytes!r}")
        self.failure: str | None = None
        self._name, self._max_bytes = os.fspath(path), max_bytes
        self._chunks: deque[Chunk] = deque()
        self._requests: SimpleQueue[Event | None] = SimpleQueue()
        # Of the first of `_chunks`: its row, its stream, and how many of its records are in the file.
        self._row, self._stream, self._written = 0, zlib.compressobj(), 0
        self._edition = self._digest = b""
        self._finished = 0
        self._thread = Thread(target=self._serve, args=[self._open(Path(path))], name="recorder", daemon=True)
        self._thread.start()

    def add(self, chunk: Chunk) -> None:
        """An agent that outruns the disk waits for it here, which keeps memory flat."""
        self._chunks.append(chunk)
        if len(self._chunks) > _MOST_CHUNKS_WAITING:
            self.flush()

    def flush(self) -> None:
        self._requests.put(done := Event())
        while self._thread.is_alive() and not done.wait(WRITE_INTERVAL):
            pass

    def close(self) -> None:
        self._requests.put(None)
        if current_thread() is not self._thread:
            self._thread.join()

    def _open(self, path: Path) -> sqlite3.Connection:
        source, database = Source(self._name, ""), None
        try:
            database = _connect(path, "rwc")
            is_ours, size = _is_ours(database, source), path.stat().st_size
            if size and not is_ours:
                raise FileError(source.at(), "this file is not a flight recording", "record to another path")
            if self._max_bytes and size > self._max_bytes:
                fix = "raise `max_bytes`, or record to another path"
                raise FileError(source.at(), f"this recording already has {size:,} bytes", fix)
            database.executescript(_TABLES)
        except (Error, sqlite3.Error) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if database and code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                self.failure = str(error)
                return database
            if database:
                database.close()
            if isinstance(error, Error):
                raise
            raise FileError(source.at(), f"cannot record to this file: {error}", "check the path") from None
        return database

    def _serve(self, database: sqlite3.Connection) -> None:
        """The warning comes from this thread, so that it cannot be raised in a tick."""
        request: Event | None = Event()
        with closing(database):
            while request and not self.failure:
                with suppress(Empty):
                    request = self._requests.get(timeout=WRITE_INTERVAL)
                try:
                    self._write(database)
                except sqlite3.Error as error:
                    self.failure = str(error)
                if request and not self.failure:
                    request.set()
        self._chunks.clear()
        if self.failure:
            message = f"the recording to {self._name} has stopped, and the agent goes on: {self.failure}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def _write(self, database: sqlite3.Connection) -> None:
        """Commits are slow, so a backlog has one, except while a full disk would lose much of the whole."""
        with database:
            for chunk in self._chunks.copy():
                answered, records = chunk.answered, chunk.records[self._written :]
                if records:
                    self._write_piece(database, chunk, records)
                if answered is None:
                    return
                if self._written:
                    database.execute("UPDATE chunks SET answered = ? WHERE id = ?", (answered, self._row))
                self._chunks.popleft()
                self._written, self._finished = 0, self._finished + 1
                if self._finished < _MOST_CHUNKS_WAITING:
                    database.commit()

    def _write_piece(self, database: sqlite3.Connection, chunk: Chunk, records: list[bytes]) -> None:
        if not self._written:
            self._row, self._stream = 0, zlib.compressobj(1, memLevel=9)
        data = self._stream.compress(b"".join(records)) + self._stream.flush(zlib.Z_SYNC_FLUSH)
        if self._max_bytes:
            self._make_room(database, self._max_bytes - len(data) - len(chunk.edition) - _SPARE_BYTES)
        if not self._written:
            if chunk.edition is not self._edition:
                self._edition, self._digest = chunk.edition, hashlib.sha256(chunk.edition).digest()[:12]
            database.execute("INSERT OR IGNORE INTO editions VALUES (?, ?)", (self._digest, chunk.edition))
            row = chunk.started, self._digest, chunk.tick, chunk.clock
            self._row = (
                database.execute("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, NULL)", row).lastrowid or 0
            )
        self._written += len(records)
        database.execute("INSERT INTO pieces VALUES (?, ?, ?)", (self._row, self._written, data))

    def _make_room(self, database: sqlite3.Connection, limit: float) -> None:
        """Drop the oldest chunks until no more than `limit` bytes are in use. SQLite reuses their pages."""
        in_use = (
            "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count"
        )
        while database.execute(f"{in_use}, pragma_page_size").fetchone()[0] > limit:
            oldest = database.execute("SELECT min(id) FROM chunks").fetchone()[0]
            if oldest in (None, self._row):
                raise sqlite3.DataError("the tree or one tick of it is too large for `max_bytes`")
            database.execute("DELETE FROM chunks WHERE id = ?", (oldest,))
            database.execute("DELETE FROM pieces WHERE chunk <= ?", (oldest,))
            database.execute(
                "DELETE FROM editions WHERE NOT EXISTS (SELECT 1 FROM chunks WHERE edition = digest)"
            )
