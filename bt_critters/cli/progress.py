"""Progress on standard error, for runs that turn out to be long."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# The exit status after Ctrl-C.
INTERRUPTED = 130
_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 5.0


@contextmanager
def progress(total: int, unit: str = "steps") -> Iterator[Callable[..., None]]:
    """Gives `advance(done, note="")`. A terminal gets a bar after a second; a log gets rare lines."""
    due = time.monotonic() + _QUIET_SECONDS
    show: Callable[[int, str], None] | None = None

    def advance(done: int, note: str = "") -> None:
        nonlocal due, show
        if time.monotonic() < due:
            return
        if sys.stderr.isatty():
            show = show or _start_bar(stack, total, unit)
            show(done, note)
            due = time.monotonic() + 0.1
        else:
            print(f"{done:,} of {total:,} {unit} {note}".rstrip(), file=sys.stderr)
            due = time.monotonic() + _SECONDS_BETWEEN_LINES

    with ExitStack() as stack:
        yield advance


def _start_bar(stack: ExitStack, total: int, unit: str) -> Callable[[int, str], None]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        unit,
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    )
    task = stack.enter_context(bar).add_task("", total=total)
    return lambda done, note: bar.update(task, completed=done, description=note)
