"""Lets pytest collect scenario files. Every pytest run imports this, so all else loads on first use."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from bt_critters.authoring.scenarios.suite import Suite


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.lower().endswith((".scenario.yaml", ".scenario.yml")):
        return None
    from bt_critters.authoring.searching import is_our_scenario_file

    return ScenarioCollector.from_parent(parent, path=file_path) if is_our_scenario_file(file_path) else None


class ScenarioCollector(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from bt_critters.authoring.scenarios.suite import Suite
        from bt_critters.base.errors import Error

        try:
            suite = Suite(self.path)
        except Error as error:
            raise self.CollectError(str(error)) from None
        for number, name in enumerate(suite.names):
            yield ScenarioItem.from_parent(self, name=name, suite=suite, number=number)


class ScenarioItem(pytest.Item):
    def __init__(self, *, suite: Suite, number: int, **options: Any) -> None:
        super().__init__(**options)
        self._suite = suite
        self._number = number

    def runtest(self) -> None:
        result = self._suite.run(self._number)
        if not result.passed:
            pytest.fail(str(result), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._suite.position(self._number).line - 1, self.name
