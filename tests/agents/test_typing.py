import re
import subprocess
import sys
from pathlib import Path

import bt_critters as bt
from tests.agents import typed_host

ROOT = Path(__file__).parents[2]


def test_mypy_finds_each_mistake_and_no_other():
    path = Path(typed_host.__file__)
    # The project's own settings and cache make this quick.
    line = [sys.executable, "-m", "mypy", path]
    report = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    found = {int(number) for number in re.findall(r"typed_host\.py:(\d+): error", report)}
    lines = enumerate(path.read_text().splitlines(), 1)
    assert found == {number for number, text in lines if text.endswith("# wrong")}, report


def test_annotations_with_a_context_cost_a_leaf_nothing():
    def drain(agent: bt.Agent[typed_host.Robot], used: bt.Port[float]):
        agent.context.battery -= used.value

    agent = bt.loads("blackboard: {used: 2.5}\ntree: {do: drain(port(used))}", [drain]).spawn(
        typed_host.Robot()
    )
    agent.tick()
    assert (agent.context.battery, isinstance(agent, bt.AnyAgent), hasattr(agent, "__dict__")) == (
        97.5,
        True,
        False,
    )
