import random
import subprocess
import sys
import time

import py_trees
import pytest
from py_trees import behaviours, composites, decorators
from py_trees.common import Status

import bt_critters as bt
from tests.bridges.py_trees.random_py_trees import Backwards, Logged, random_tree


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
    compare_with_py_trees(range(400), monkeypatch)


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


def meddle(root, log, seed):
    """One of the things that programs do to their trees between ticks."""
    chance = random.Random(seed)
    node, new = chance.choice(list(root.iterate())), Logged("new", log, seed)
    if chance.random() < 0.3:
        node.stop(Status.INVALID)
    elif isinstance(node, composites.Sequence) and node.children and chance.random() < 0.6:
        node.replace_child(chance.choice(node.children), new)
    elif isinstance(node, composites.Composite):
        node.insert_child(new, 0)
        node.memory = chance.random() < 0.5
    elif isinstance(node, decorators.OneShot):
        node.final_status = None
    elif isinstance(node, decorators.Repeat):
        node.num_success += 1


def fields_of(root):
    names = ("name", "status", "feedback_message", "success", "failures", "final_status", "finish_time")
    return [
        [getattr(node, name, None) for name in names] + [node.tip() and node.tip().name]
        for node in root.iterate()
    ]


def test_a_program_may_stop_edit_and_read_its_objects_between_ticks(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    for seed in range(200):
        their_log, our_log = [], []
        theirs, ours = random_tree(seed, their_log), random_tree(seed, our_log)
        agent = bt.from_py_trees(ours).spawn(trace=seed % 10 == 0)
        for tick in range(12):
            theirs.tick_once()
            assert agent.tick().name == theirs.status.name, (seed, tick)
            assert (our_log, fields_of(ours)) == (their_log, fields_of(theirs)), (seed, tick)
            meddle(theirs, their_log, seed * 12 + tick)
            meddle(ours, our_log, seed * 12 + tick)


def test_a_subtree_that_a_handler_inserts_is_ticked_and_the_trace_says_so():
    host = py_trees.trees.BehaviourTree(counter())
    host.add_pre_tick_handler(lambda host: host.insert_subtree(behaviours.Failure("job"), host.root.id, 0))
    agent = bt.from_py_trees(host).spawn(trace=True)
    assert agent.tick() == bt.FAILURE
    assert "also ticked 1 that the imported tree did not have" in agent.explain()


@pytest.mark.parametrize("trace", [False, True])
def test_a_behaviour_trees_own_tick_is_called(trace):
    class Host(py_trees.trees.BehaviourTree):
        frames = 0

        def tick(self):
            self.frames += 1
            super().tick()

    host = Host(counter())
    agent = bt.from_py_trees(host).spawn(trace=trace)
    assert [agent.tick() for _ in range(3)] == [bt.RUNNING, bt.RUNNING, bt.SUCCESS]
    assert (host.frames, host.visitors) == (3, [])


def test_a_trace_sees_into_a_composite_that_ticks_in_its_own_way():
    root = Backwards("root", False, [behaviours.Success("a"), behaviours.Failure("b")])
    agent = bt.from_py_trees(root).spawn(trace=True)
    agent.tick()
    assert [agent.trace().last.status(name) for name in "ab"] == [None, bt.FAILURE]


def test_py_trees_before_2_2_is_told_why_not():
    code = "import py_trees; py_trees.version.__version__ = '0.8.3'; import bt_critters as b; b.from_py_trees"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "py_trees 0.8.3 is too old" in result.stderr.splitlines()[-1]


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


def test_a_function_may_build_a_different_tree_each_time():
    rounds = iter((1, 2))
    tree = bt.from_py_trees(lambda: decorators.Repeat("root", behaviours.Success("a"), next(rounds)))
    assert [tree.spawn().tick(), tree.spawn().tick()] == [bt.SUCCESS, bt.RUNNING]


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
