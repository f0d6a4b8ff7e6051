"""`bt-critters test`."""

from __future__ import annotations

import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bt_critters.base.errors import Error, FileError, printable
from bt_critters.base.numbers import counted
from bt_critters.cli.options import Kinds
from bt_critters.cli.outputs import DIAGRAMS, Destination, Outputs
from bt_critters.cli.verify import TimeLimit, write_coverage

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree
    from bt_critters.authoring.scenarios.suite import Suite

_MOST_MISSES_LISTED = 20


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Scenario files, their trees, or folders to search. The default is this folder."),
    ] = None,
    draw: Annotated[
        Path | None, typer.Option(help="Draw the tree's coverage to this .svg, .png, .pdf or .dot file.")
    ] = None,
    kinds: Kinds = None,
    generate: Annotated[
        Path | None,
        typer.Option(help="First write scenarios that reach every node of one tree to this file."),
    ] = None,
    time_limit: TimeLimit = 60,
) -> None:
    """Run scenario files, and report which nodes they reach."""
    if generate:
        if len(paths or ()) != 1:
            raise typer.BadParameter("name one tree or scenario file", param_hint="--generate")
        write_coverage((paths or [])[0], generate, kinds, time_limit)
        paths = [generate]
    with Outputs({"--draw": Destination(draw, DIAGRAMS)}) as outputs:
        _test(paths or [Path()], kinds, outputs)


def _test(paths: list[Path], kinds: Path | None, outputs: Outputs) -> None:
    from bt_critters.authoring.scenarios.suite import Suite
    from bt_critters.authoring.searching import find_scenario_files
    from bt_critters.cli.user_code import kinds_in, load_code

    own_kinds = kinds_in(load_code(kinds))
    suites: list[Suite] = []
    files = find_scenario_files(paths)
    for file in files:
        try:
            suites.append(Suite(file, own_kinds))
        except FileError as error:
            print(error, file=sys.stderr)
    trees = {_identity(suite.tree): suite.tree for suite in suites}
    outputs.check()
    if "--draw" in outputs and len(trees) > 1:
        raise typer.BadParameter(f"these scenarios test {len(trees)} trees; name one", param_hint="--draw")
    failed = 0
    for identity, tree in trees.items():
        print(printable(": ".join(filter(None, (tree.path, tree.xml_choices.main)))))
        visits: Counter[int] = Counter()
        for suite in suites:
            if _identity(suite.tree) == identity:
                failed += _run(suite)
                visits += suite.visits
        _print_coverage(tree, visits)
        outputs.write("--draw", partial(tree.draw, visits=visits))
    total = sum(len(suite.names) for suite in suites)
    if suites:
        print(f"{total - failed:,} of {counted(total, 'scenario')} passed.")
    if len(suites) < len(files):
        raise Error(f"{counted(len(files) - len(suites), 'scenario file')} could not be read")
    if failed:
        raise typer.Exit(1)


def _identity(tree: Tree) -> tuple[Path, str | None]:
    return Path(tree.path or "").resolve(), tree.xml_choices.main


def _run(suite: Suite) -> int:
    results = suite.run_all()
    for result in results:
        print(printable(f"  {'ok  ' if result.passed else 'FAIL'}  {result.name}"), flush=True)
        if not result.passed:
            print(result, file=sys.stderr)
    return sum(not result.passed for result in results)


def _print_coverage(tree: Tree, visits: Counter[int]) -> None:
    from bt_critters.authoring.scenarios.suite import unvisited

    nodes = len(tree.plan.places)
    print(f"  Coverage: {len(visits):,} of {counted(nodes, 'node')} ({100 * len(visits) // nodes}%)")
    missed = unvisited(tree, visits)
    for place in missed[:_MOST_MISSES_LISTED]:
        print(printable(f"    {place.node.position}: never ran: {place.node.label}"))
    if missed[_MOST_MISSES_LISTED:]:
        print(f"    and {len(missed) - _MOST_MISSES_LISTED:,} more")
