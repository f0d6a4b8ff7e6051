"""What verifying a file found."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Any, Literal

from bt_critters.authoring.verification.story import scenario_file
from bt_critters.base.errors import Finding, Position, printable
from bt_critters.base.files import PathLike
from bt_critters.base.numbers import counted

REPORT_VERSION = 1


@dataclass(frozen=True)
class Verdict:
    """`reason` is a sentence on how the verdict came about, and `story` tells the run that shows it.

    `scenario` is that run, as a scenario file holds it. `depth` is the length of the runs that were searched.
    """

    name: str
    verdict: Literal["proved", "broken", "unknown"]
    reason: str
    position: Position | None
    promise: dict[str, Any]
    depth: int
    story: tuple[str, ...] = ()
    scenario: dict[str, Any] | None = None

    @property
    def ticks(self) -> int | None:
        return self.scenario and sum(step.get("ticks", 1) for step in self.scenario["steps"])  # type: ignore[return-value]


@dataclass(frozen=True)
class Mistake:
    """`kind` is never-runs, never-finishes, raises or flips. The last two have a `story` and a `scenario`."""

    kind: str
    finding: Finding
    story: tuple[str, ...] = ()
    scenario: dict[str, Any] | None = None


@dataclass(frozen=True)
class Verification:
    """`unsettled` counts the nodes that were neither seen to run and finish, nor proved not to.

    `setting` is what a found scenario takes from the file that was verified.
    """

    tree: str
    promises: list[Verdict]
    findings: list[Mistake]
    assumptions: list[str]
    unsettled: int
    setting: dict[str, Any]

    @property
    def is_proved(self) -> bool:
        return all(promise.verdict == "proved" for promise in self.promises)

    def found_scenarios(self, destination: PathLike) -> str | None:
        """The text of a scenario file that fails, for each broken promise and each tick that raises."""
        broken = [it for it in self.promises if it.verdict == "broken"]
        scenarios = [it.scenario or _waiting_in_vain(it) for it in broken]
        scenarios += [it.scenario for it in self.findings if it.kind == "raises" and it.scenario]
        content = {"promises": [it.promise for it in broken], "scenarios": scenarios}
        if not content["scenarios"]:
            return None
        if not broken:
            # A scenario must have something to fail at, even though it raises first.
            content["promises"] = [{"name": "No tick raises", "always": "true"}]
        comment = "Found by `bt-critters verify`. Each scenario fails until the tree is mended."
        return scenario_file(self.tree, destination, self.setting | content, comment)

    def as_json(self) -> dict[str, Any]:
        promises = [
            {key: getattr(it, key) for key in ("name", "verdict", "reason", "depth", "ticks", "story")}
            for it in self.promises
        ]
        findings = [{"kind": it.kind, **it.finding.as_json(), "story": it.story} for it in self.findings]
        heading = {"format": "bt-critters/verdicts", "version": REPORT_VERSION, "tree": self.tree}
        rest = {"unsettled": self.unsettled, "assumptions": self.assumptions}
        return {**heading, "promises": promises, "findings": findings, **rest}

    def __str__(self) -> str:
        lines = [self.tree]
        for promise in self.promises:
            is_proved = promise.verdict == "proved"
            lines.append(f"  {promise.verdict if is_proved else promise.verdict.upper():7}  {promise.name}")
            lines += [] if is_proved else [f"{'':11}{line}" for line in (*promise.story, promise.reason)]
        for mistake in self.findings:
            lines += [
                textwrap.indent(str(mistake.finding), "  "),
                *(f"      {line}" for line in mistake.story),
            ]
        if self.unsettled:
            lines.append(f"  It is still open whether {counted(self.unsettled, 'node')} can run and finish.")
        lines += ["  Assumed:", *(f"    {assumption}" for assumption in self.assumptions)]
        return printable("\n".join(lines))


def _waiting_in_vain(possibly: Verdict) -> dict[str, Any]:
    """No run shows that a thing never happens, but any run fails that waits for it."""
    return {"name": f"Breaks: {possibly.name}", "steps": [{"until": possibly.promise["possibly"]}]}
