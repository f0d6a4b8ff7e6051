import sys

import pytest

import bt_critters as bt

CODE = """
import bt_critters as bt

class Legs(bt.Module):
    body: Unimported
    speed = 0

    @bt.action
    def walk(self, path: Unimported = None) -> Unimported:
        self.speed = 2

def plan(agent: Unimported, goal: bt.Port, hint: Unimported | None = None):
    goal.value = 3
"""


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are worked out at once before 3.14")
def test_annotations_may_name_types_that_are_never_imported():
    exec(CODE, code := {})
    tree = bt.loads(
        "blackboard: {goal: 0}\ntree: {sequence: [{do: plan(goal)}, {do: Legs.walk}]}", [code["plan"]]
    )
    world = bt.World()
    actor = world.add(bt.Actor(code["Legs"](), bt.TreeModule(tree)))
    world.step()
    assert (actor["Legs"].speed, actor["Tree"].agent.blackboard.goal) == (2, 3)
