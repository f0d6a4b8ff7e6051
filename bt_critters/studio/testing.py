"""A tree's scenarios and promises, run from the page on the texts as the editor has them.

They use agents of their own, so they run on a thread of their own, and the simulation goes on meanwhile.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from pathlib import Path
from threading import Lock, Thread
from typing import Annotated, Any

from pydantic import Field

from bt_critters.agents.agent import Agent
from bt_critters.authoring.scenarios.suite import Suite, unvisited
from bt_critters.authoring.searching import scenarios_of
from bt_critters.base.errors import Error, printable
from bt_critters.studio.commands import Chore, Commands, Short
from bt_critters.studio.minds import Mind
from bt_critters.studio.programs import ProgramFile, TreeProgram
from bt_critters.studio.recordings import record
from bt_critters.studio.scene import Scene
from bt_critters.studio.sheet import Sheet
from bt_critters.studio.timeline import Timeline
from bt_critters.studio.workspace import Workspace

MAX_VERIFYING_SECONDS = 30


class ScenarioCommands(Commands):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._busy = Lock()
        # For each tree's file, the text of the scenarios that `verify` last found.
        self._found: dict[str, str] = {}

    def run_scenarios(self, program: Short) -> Future[Any]:
        """Gives their outcomes, and the diagram with its visits. None if the tree has no scenario file."""
        chosen, tree = self._tree(program)

        def run() -> dict[str, Any] | None:
            if (file := scenarios_of(tree)) == tree:
                return None
            suite = Suite(file, chosen.kinds)
            results, visits, places = suite.run_all(), suite.visits, suite.tree.plan.places
            scene = Scene(suite.tree, TreeProgram(suite.tree))
            return {
                "file": file.name,
                "results": [
                    {"name": it.name, "failures": [printable(each.message) for each in it.failures]}
                    for it in results
                ],
                "diagram": scene.diagram(Sheet(), scene.first_folds()),
                "visits": [visits[place.index] for place in places],
                "unvisited": [place.index for place in unvisited(suite.tree, visits)],
            }

        return self._on_a_thread(run)

    def play_scenario(
        self, program: Short, number: Annotated[int, Field(ge=0)], is_found: bool = False
    ) -> Future[Any]:
        """Gives a recording of one scenario, up to its failure if it has one."""
        chosen, tree = self._tree(program)

        def play() -> dict[str, Any]:
            suite = Suite(_found_file(tree) if is_found else scenarios_of(tree), chosen.kinds)
            if number >= len(suite.names):
                raise Error("the scenarios have changed meanwhile; run them again")
            timelines: list[Timeline] = []

            def follow(agent: Agent) -> None:
                timeline = Timeline(
                    Mind("", suite.names[number], agent), Scene(agent.tree, TreeProgram(suite.tree))
                )
                timelines.append(timeline)
                timeline.open(lambda: timeline.capture(timeline.count + 1, 1, may_skip=False))

            result = suite.run(number, follow)
            # A tick that raises tells no listener.
            timelines[0].capture(timelines[0].count + 1, 1, may_skip=False)
            failures = [printable(it.message) for it in result.failures]
            return {"recording": record(timelines[0], "agents").model_dump(), "failures": failures}

        return self._on_a_thread(play)

    def verify(self, program: Short) -> Future[Any]:
        """A broken promise has the `number` of the found scenario that shows it."""
        from bt_critters.authoring.verification.verifier import verify

        chosen, tree = self._tree(program)

        def prove() -> dict[str, Any]:
            report = verify(tree, kinds=chosen.kinds, seconds=MAX_VERIFYING_SECONDS)
            self._found[str(tree)] = report.found_scenarios(_found_file(tree)) or ""
            shown: list[object] = [it for it in report.promises if it.verdict == "broken" and it.scenario]
            shown += [it for it in report.findings if it.kind == "raises"]
            rows: list[tuple[Any, str, str, str]] = [
                (it, it.name, it.verdict, it.reason) for it in report.promises
            ]
            mistakes = [(it, it.finding.message, "finding", it.finding.fix) for it in report.findings]
            return {
                "assumptions": report.assumptions,
                "verdicts": [
                    {
                        "name": name,
                        "verdict": verdict,
                        "reason": reason,
                        "story": it.story,
                        "number": shown.index(it) if it in shown else None,
                    }
                    for it, name, verdict, reason in (*rows, *mistakes)
                ],
            }

        return self._on_a_thread(prove)

    def save_found(self, program: Short, name: Short) -> str:
        """Keep the scenarios that `verify` found, in a file beside the tree."""
        _, tree = self._tree(program)
        if not self._found.get(str(tree)):
            raise Error("`verify` has found no failing scenario")
        return str(
            self._workspace.folder.create(str(tree.with_name(Path(name).name or "?")), self._found[str(tree)])
        )

    def _tree(self, program: str) -> tuple[ProgramFile, Path]:
        chosen = self._editor.program(program)
        if chosen.home != () or chosen.key.startswith("<"):
            raise Error("scenarios are for a tree that has a file of its own; save a copy, and open that")
        return chosen, Path(chosen.key)

    def _on_a_thread(self, work: Callable[[], Any]) -> Future[Any]:
        if not self._busy.acquire(blocking=False):
            raise Error("scenarios are running, or promises are being verified; wait for them")
        found = {str(_found_file(Path(tree))): text for tree, text in self._found.items()}
        reading, chore = self._workspace.folder.reading(self._editor.documents.texts() | found), Chore()

        def run() -> None:
            try:
                with reading:
                    result = work()
            except Exception as error:
                self._busy.release()
                chore.set_exception(error)
            else:
                self._busy.release()
                chore.set_result(result)

        Thread(target=copy_context().run, args=(run,), name="studio tests", daemon=True).start()
        return chore


def _found_file(tree: Path) -> Path:
    """It is never written: readers are given its text."""
    return tree.with_name(f"{tree.stem}.found.scenario.yaml")
