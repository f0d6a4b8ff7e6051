"""`bt-critters verify`."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bt_critters.base.errors import Error, printable
from bt_critters.base.files import write_atomically
from bt_critters.base.numbers import counted
from bt_critters.cli.options import Kinds
from bt_critters.cli.outputs import Destination, Outputs
from bt_critters.cli.progress import progress

if TYPE_CHECKING:
    from bt_critters.authoring.verification.verifier import VerifierProgress

SCENARIO_FILES = (".yaml", ".yml")
TimeLimit = Annotated[float, typer.Option(metavar="SECONDS", help="Stop the solver after this long.")]


def command(
    file: Annotated[Path, typer.Argument(help="A scenario file with promises, or a tree.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write a failing scenario for each broken promise here."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    time_limit: TimeLimit = 60,
    findings: Annotated[bool, typer.Option(help="Also look for mistakes that need no promise.")] = True,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 for findings too.")] = False,
    leaves: Annotated[
        Path | None, typer.Option(help="Run this Python file or folder, to learn what its leaves may write.")
    ] = None,
    kinds: Kinds = None,
) -> None:
    """Prove a tree's promises or show the ticks that break them, and find mistakes that need no promise."""
    from bt_critters.authoring.verification.verifier import verify
    from bt_critters.cli.user_code import kinds_in, load_code

    with Outputs({"--output": Destination(output, SCENARIO_FILES)}) as outputs:
        code = load_code(leaves)
        own_kinds = kinds_in(load_code(kinds)) + kinds_in(code)
        with _showing_progress(outputs) as show:
            report = verify(file, code, kinds=own_kinds, seconds=time_limit, findings=findings, progress=show)
        verdicts = Counter(promise.verdict for promise in report.promises)
        tally = [f"{verdicts['proved']:,} of {counted(len(report.promises), 'promise')} proved"] * bool(
            verdicts
        )
        tally += [f"{verdicts[word]:,} {word}" for word in ("broken", "unknown") if verdicts[word]]
        tally += [counted(len(report.findings), "finding")] * findings
        print(
            json.dumps(report.as_json(), indent=1) if as_json else f"{report}\n{', '.join(tally)}.",
            flush=True,
        )
        if output and (found := report.found_scenarios(output)):
            outputs.write("--output", lambda path: write_atomically(path, found), announce=True)
        elif output:
            print(printable(f"There is no failing run to write to {output}."), file=sys.stderr)
    if not report.is_proved or (strict and report.findings):
        raise typer.Exit(1)


def write_coverage(file: Path, output: Path, kinds: Path | None, time_limit: float) -> None:
    """The first half of `test --generate`."""
    from bt_critters.authoring.verification.coverage import cover
    from bt_critters.cli.user_code import kinds_in, load_code

    with Outputs({"--generate": Destination(output, SCENARIO_FILES)}) as outputs:
        with _showing_progress(outputs) as show:
            coverage = cover(file, kinds=kinds_in(load_code(kinds)), seconds=time_limit, progress=show)
        if not coverage.scenarios:
            raise Error("no run was found that does not raise; try `bt-critters verify`")
        outputs.write("--generate", lambda path: write_atomically(path, coverage.text(path)), announce=True)
    for places, verdict in (
        (coverage.impossible, "can never run"),
        (coverage.unknown, "may yet be reachable"),
    ):
        if places:
            print(f"Left out: {counted(len(places), 'node')} that {verdict}.", file=sys.stderr)


@contextmanager
def _showing_progress(outputs: Outputs) -> Iterator[Callable[[VerifierProgress], None]]:
    """The first news of progress also means that all the files have been read."""
    is_checked = False
    with progress(100, "percent") as advance:

        def show(news: VerifierProgress) -> None:
            nonlocal is_checked
            if not is_checked:
                outputs.check()
                is_checked = True
            advance(
                100 * news.done // max(news.total, 1),
                f"({news.stage}, runs of {counted(news.depth, 'tick')})",
            )

        yield show
    outputs.check()
