import random
import subprocess
import sys
import time

import py_trees
import pytest
from py_trees import behaviours, composites, decorators
from py_trees.common import Status

import bt_critters as bt
from tests.bridges.py_trees.random_py_trees import Backwards, Logged, Renamed, random_tree


@pytest.fixture(autouse=True)
def _clean_blackboard():
    yield
    py_trees.blackboard.Blackboard.clear()


def compare_with_py_trees(seeds, monkeypatch):
    clock = [0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    for seed in seeds:
        their_log, our_log, chance = [], [], random.Random(seed)
        theirs, ours = random_tree(seed, their_log), random_tree(seed, our_log)
        agent = bt.from_py_trees(ours).spawn()
        for tick in range(20):
            clock[0] += 1
            theirs.tick_once()
            assert agent.tick().name == theirs.status.name, (seed, tick)
            if chance.random() < 0.1:
                theirs.stop(Status.INVALID)
                agent.halt()
            assert our_log == their_log, (seed, tick)
        counts = [
            [repr(node) for node in root.iterate() if isinstance(node, decorators.Count)]
            for root in (theirs, ours)
        ]
        assert counts[0] == counts[1], seed


def test_random_trees_give_the_same_statuses_and_the_same_calls_to_their_leaves(monkeypatch):
    compare_with_py_trees(range(1000), monkeypatch)


class Watcher(py_trees.visitors.VisitorBase):
    def __init__(self, log, full):
        super().__init__(full)
        self.log = log

    def initialise(self):
        self.log.append("begin")

    def run(self, behaviour):
        self.log.append((self.full, behaviour.name, behaviour.status))

    def finalise(self):
        self.log.append("end")


def watched(seed, log):
    host = py_trees.trees.BehaviourTree(random_tree(seed, log))
    host.visitors += [Watcher(log, True), Watcher(log, False)]
    host.add_pre_tick_handler(lambda host: log.append(host.count))
    host.add_post_tick_handler(lambda host: log.append(host.tip() and host.tip().name))
    return host


def compare_hosts(seeds, monkeypatch):
    clock = [0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    for seed in seeds:
        their_log, our_log = [], []
        theirs, agent = watched(seed, their_log), bt.from_py_trees(watched(seed, our_log)).spawn()
        for tick in range(12):
            clock[0] += 1
            theirs.tick()
            agent.tick()
            if tick == 6:
                theirs.root.stop(Status.INVALID)
                agent.halt()
            assert our_log == their_log, (seed, tick)


def test_a_behaviour_trees_handlers_and_visitors_see_what_they_did(monkeypatch):
    compare_hosts(range(200), monkeypatch)


def test_a_subtree_that_a_handler_inserts_is_not_silently_left_out():
    host = py_trees.trees.BehaviourTree(counter())
    host.add_pre_tick_handler(lambda host: host.insert_subtree(behaviours.Failure("job"), host.root.id, 0))
    with pytest.raises(bt.Error, match="changed shape"):
        bt.from_py_trees(host).spawn().tick()


def test_a_subclass_is_compiled_unless_it_overrides_ticking():
    def places(kind):
        root = kind("root", False, [behaviours.Success("a"), behaviours.Failure("b")])
        return len(bt.from_py_trees(root).plan.places)

    assert (places(Renamed), places(Backwards)) == (3, 1)


def test_a_method_replaced_on_one_instance_counts_as_overridden():
    root = decorators.Inverter("root", behaviours.Success("a"))
    root.update = lambda: Status.RUNNING
    assert bt.from_py_trees(root).spawn().tick() == bt.RUNNING


def counter():
    return composites.Sequence("count", True, [behaviours.TickCounter("two", 2, Status.SUCCESS)])


def test_a_function_gives_each_agent_leaves_of_its_own():
    tree = bt.from_py_trees(counter)
    first, second = tree.spawn(), tree.spawn()
    answers = [first.tick(), first.tick(), second.tick(), first.tick(), second.tick()]
    assert answers == [bt.RUNNING, bt.RUNNING, bt.RUNNING, bt.SUCCESS, bt.RUNNING]


def test_one_root_serves_one_agent_at_a_time():
    tree = bt.from_py_trees(py_trees.trees.BehaviourTree(counter()))
    first, second = tree.spawn(), tree.spawn()
    first.tick()
    with pytest.raises(bt.Error, match="another agent"):
        second.tick()
    del first
    assert [second.tick() for _ in range(3)] == [bt.RUNNING, bt.RUNNING, bt.SUCCESS]
    second.tick()
    second.reset()
    assert [second.tick() for _ in range(3)] == [bt.RUNNING, bt.RUNNING, bt.SUCCESS]


def test_a_function_that_builds_another_shape_is_refused():
    rounds = iter((1, 2))
    tree = bt.from_py_trees(lambda: decorators.Repeat("root", behaviours.Success("a"), next(rounds)))
    tree.spawn().tick()
    with pytest.raises(bt.Error, match="differs"):
        tree.spawn().tick()


def test_a_tree_that_py_trees_left_running_starts_afresh():
    root = counter()
    root.tick_once()
    agent = bt.from_py_trees(root).spawn()
    assert [agent.tick() for _ in range(3)] == [bt.RUNNING, bt.RUNNING, bt.SUCCESS]


def test_a_halt_after_an_exception_stops_the_leaves_that_were_running():
    broken, running = behaviours.Success("broken"), behaviours.Running("running")
    broken.update = lambda: None
    policy = py_trees.common.ParallelPolicy.SuccessOnAll()
    agent = bt.from_py_trees(composites.Parallel("root", policy, [running, broken])).spawn()
    with pytest.raises(bt.Error, match="`broken` answered None"):
        agent.tick()
    agent.halt()
    assert running.status is Status.INVALID


def test_a_tree_deeper_than_the_limit_keeps_its_lower_part_whole():
    root = behaviours.Success("leaf")
    for _ in range(121):
        root = decorators.Inverter("not", root)
    assert bt.from_py_trees(root).spawn().tick() == bt.FAILURE


def test_an_imported_tree_is_traced_and_drawn_but_not_saved():
    tree = bt.from_py_trees(composites.Sequence("root", True, [Logged("leaf", [], 1), counter()]))
    agent = tree.spawn()
    agent.tick()
    trace = agent.trace()
    agent.tick()
    assert trace.last.status("two") == bt.RUNNING
    assert "two" in agent.explain()
    assert "leaf" in tree.to_dot()
    with pytest.raises(bt.Error, match="cannot save a tree from py_trees"):
        agent.snapshot()


def test_anything_else_is_refused():
    with pytest.raises(bt.Error, match="needs a py_trees Behaviour"):
        bt.from_py_trees("tree")


def test_without_py_trees_the_error_names_the_extra():
    code = "import sys; sys.modules['py_trees'] = None; import bt_critters as bt; bt.from_py_trees"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "bt-critters[py-trees]" in result.stderr.splitlines()[-1]


def test_what_an_imported_tree_cannot_do_is_refused_by_name():
    tree = bt.from_py_trees(py_trees.composites.Sequence("s", True, [py_trees.behaviours.Success("a")]))
    with pytest.raises(bt.Error, match="has no YAML"):
        tree.to_yaml()
    with pytest.raises(bt.Error, match="a crowd cannot run"):
        tree.spawn_many(2)
    with pytest.raises(bt.Error, match=r"tree\.spawn"):
        bt.AgentBehaviour(tree)


def test_explain_gives_a_behaviours_feedback():
    agent = bt.from_py_trees(py_trees.behaviours.CheckBlackboardVariableExists("Seen?", "foe")).spawn(
        trace=True
    )
    agent.tick()
    assert "Seen?: answered failure, saying \"variable 'foe' not found" in agent.explain()
