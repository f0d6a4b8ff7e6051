"""Prints a Markdown table for each suite. Exits with 1 if a target is missed."""

import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import SkippedError


def main(wanted: list[str]) -> int:
    suites = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(wanted) - set(suites):
        sys.exit(f"no suite named {', '.join(sorted(unknown))}; there are {', '.join(suites)}")
    missed = False
    for suite in wanted or suites:
        print(
            f"\n### {suite}\n",
            "| Measure | Ours | Peer or baseline | Ratio | Target | Met |",
            "|---" * 6 + "|",
            sep="\n",
        )
        try:
            for row in import_module(f"benchmarks.bench_{suite}").measure():
                missed |= row.met is not None and not row.met
                print(
                    "|",
                    " | ".join([*row[:-1], {True: "yes", False: "NO", None: ""}[row.met]]),
                    "|",
                    flush=True,
                )
        except SkippedError as reason:
            print(f"\nSkipped: {reason}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
