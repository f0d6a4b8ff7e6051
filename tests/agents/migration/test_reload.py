import copy
import os
import threading

import pytest

import bt_critters as bt
from tests.compiler.stage import action, spawn, step, ticks

LEAVES = {"A": "S", "B": "R", "C": "R"}


def running(text):
    agent = spawn(text, **LEAVES)
    step(agent)
    agent.context.clear()
    return agent


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("sequence: [{do: A}, {do: B}, {do: C}]", ["B"]),
        ("sequence: [{do: C}, {do: A}, {do: B}]", ["B"]),
        ("sequence: [{do: B}, {do: A}]", ["B"]),
        ("sequence: [{do: A}, {do: B, name: Walk, when: true}]", ["B"]),
        ("sequence: [{do: A}, {do: C}]", ["halt B", "start C", "C"]),
        ("sequence: [{do: A}, {do: B(2)}]", ["halt B", "start B", "B"]),
        ("sequence: [{do: A}]", ["halt B", "start A", "A", "finish A"]),
        ("do: C", ["halt B", "start C", "C"]),
    ],
)
def test_unchanged_actions_run_on_and_removed_ones_are_halted(edited, expected):
    agent = running("tree: {sequence: [{do: A}, {do: B}]}")
    agent.tree.reload(text=f"tree: {{{edited}}}")
    step(agent)
    assert agent.context == expected


def test_timers_and_cooldowns_are_kept_even_in_a_branch_that_moves():
    agent = spawn("tree: {sequence: [{cooldown: 9, child: success}, {wait: 2}]}")
    assert ticks(agent, 2) == "RR"
    agent.tree.reload(text="tree: {sequence: [success, {cooldown: 9, child: success}, {wait: 2}]}")
    assert ticks(agent) == "S"
    agent.tree.reload(text="tree: {invert: {cooldown: 9, child: success}}")
    assert ticks(agent) == "S"


def test_variables_are_kept_and_old_references_stay_live():
    agent = spawn("blackboard: {n: 0, gone: 1}\nshared: {team: 0}\ntree: {set: n += 1; shared.team += 1}")
    board, group, tick = agent.blackboard, agent.shared, agent.tick
    tick()
    agent.tree.reload(text="blackboard: {n: 0.0, by: 0.5}\nshared: {team: 0, new: 1}\ntree: {set: n += by}")
    board.by = 2.5
    tick()
    assert dict(agent.blackboard) == dict(board) == {"n": 3.5, "by": 2.5}
    assert dict(group) == dict(agent.tree.shared) == {"team": 1, "new": 1}


@pytest.mark.parametrize(
    "broken", ["tree: {sequense: []}", "tree: {do: missing}", "blackboard: {x: 0}\ntree: success"]
)
def test_a_broken_edit_leaves_the_old_tree_running(broken):
    agent = running("blackboard: {x: 0.5}\ntree: {do: B}")
    with pytest.raises(bt.FileError):
        agent.tree.reload(text=broken)
    assert (step(agent), agent.blackboard.x) == (["B"], 0.5)


def test_new_leaves_replace_the_running_ones():
    agent = running("tree: {do: B}")
    agent.tree.reload(text="tree: {do: B}", leaves={"B": action("new")})
    step(agent)
    assert agent.context == ["halt B", "start new", "new"]


def test_a_change_to_an_included_file_is_noticed_once(tmp_path):
    part = tmp_path / "part.yaml"
    part.write_text("tree: success")
    (tmp_path / "main.yaml").write_text("include: part.yaml\ntree: {use: part}")
    tree = bt.load(tmp_path / "main.yaml")
    agent = tree.spawn(trace=True)
    assert not tree.reload_if_changed()
    part.write_text("tree: oops")
    with pytest.raises(bt.FileError):
        tree.reload_if_changed()
    assert (tree.reload_if_changed(), ticks(agent)) == (False, "S")
    part.write_text("tree: failure")
    os.utime(part, ns=(0, 0))
    assert (tree.reload_if_changed(), ticks(agent)) == (True, "F")
    assert "`failure` failed" in agent.explain()


def test_a_reload_asked_for_by_another_thread_waits_for_the_next_tick():
    agent = running("tree: {do: B}")
    told = []
    agent.trace().listener = lambda: told.append(agent.now)
    asking = threading.Thread(
        target=agent.tree.before_next_tick, args=[lambda: agent.tree.reload(text="tree: {do: C}")]
    )
    asking.start()
    asking.join()
    assert agent.context == []
    assert step(agent) + step(agent) == ["halt B", "start C", "C", "C"]
    assert (told, agent.tree.agents) == ([2, 3], [agent])


def test_a_reload_waits_for_a_tick_on_another_thread(monkeypatch):
    entered, may_leave, log = threading.Event(), threading.Event(), []

    def slow(agent):
        try:
            entered.set()
            may_leave.wait()
            log.append("ticked")
            yield
        finally:
            log.append("halted")

    tree = bt.loads("tree: {do: slow}", {"slow": slow})
    agent, other = tree.spawn(), tree.spawn()
    (host := threading.Thread(target=agent.tick, daemon=True)).start()
    entered.wait()
    with monkeypatch.context() as patch:
        patch.setattr("bt_critters.agents.ticking.MAX_TICK_WAIT_SECONDS", 0)
        with pytest.raises(bt.Error, match="on another thread"):
            tree.reload(text="tree: failure")
    threading.Timer(0.05, may_leave.set).start()
    tree.reload(text="tree: failure")
    host.join()
    assert log == ["ticked", "halted"]
    assert (agent.tick(), other.tick()) == (bt.FAILURE, bt.FAILURE)


def test_a_tick_on_another_thread_waits_for_a_reload():
    def walk(agent):
        try:
            yield
        finally:
            host.start()
            host.join(0.05)

    tree = bt.loads("tree: {do: walk}", {"walk": walk})
    agent, other, answers = tree.spawn(), tree.spawn(), []
    host = threading.Thread(target=lambda: answers.append(other.tick()))
    agent.tick()
    tree.reload(text="tree: failure")
    host.join()
    assert answers == [bt.FAILURE]


@pytest.mark.parametrize("first_try", [None, "subtrees: {move: {wiat: 1}}"])
def test_a_fix_in_a_file_that_only_the_broken_edit_includes_is_noticed(tmp_path, first_try):
    main, moves = tmp_path / "main.yaml", tmp_path / "moves.yaml"
    main.write_text("tree: success")
    tree = bt.load(main)
    main.write_text("include: moves.yaml\ntree: {use: move}")
    if first_try:
        moves.write_text(first_try)
    with pytest.raises(bt.FileError):
        tree.reload_if_changed()
    assert not tree.reload_if_changed()
    moves.write_text("subtrees: {move: failure}")
    assert (tree.reload_if_changed(), ticks(tree.spawn())) == (True, "F")


def test_a_file_that_only_includes_others_is_watched(tmp_path):
    for name, text in {
        "main": "include: index.yaml\ntree: {use: move}",
        "index": "include: old.yaml",
        "old": "subtrees: {move: success}",
        "newer": "subtrees: {move: failure}",
    }.items():
        (tmp_path / f"{name}.yaml").write_text(text)
    tree = bt.load(tmp_path / "main.yaml")
    (tmp_path / "index.yaml").write_text("include: newer.yaml")
    assert (tree.reload_if_changed(), ticks(tree.spawn())) == (True, "F")


def test_an_edit_saved_while_the_file_loads_is_noticed(tmp_path):
    path = tmp_path / "main.yaml"

    @bt.node_kind("slow", "constant", bt.Form.NOTHING)
    def slow(plan):
        path.write_text("tree: failure")
        plan.answer(bt.SUCCESS)

    path.write_text("tree: slow")
    tree = bt.load(path, kinds=[slow])
    assert (tree.reload_if_changed(), ticks(tree.spawn())) == (True, "F")


def test_a_brain_file_that_appears_after_a_broken_edit_is_noticed(tmp_path):
    (main := tmp_path / "main.yaml").write_text("tree: failure")
    tree = bt.load(main)
    main.write_text("blackboard: {a: 1.0, b: 0.0}\ntree: {brain: mind.yaml}")
    with pytest.raises(bt.FileError, match="there is no brain file"):
        tree.reload_if_changed()
    (tmp_path / "mind.yaml").write_text("inputs: [a]\noutputs: [b]\nconnections: {a -> b: 1}")
    assert (tree.reload_if_changed(), ticks(tree.spawn())) == (True, "S")


def test_a_copy_of_a_tree_reloads_the_same_subtree(tmp_path):
    (path := tmp_path / "tree.yaml").write_text("subtrees: {lose: failure}\ntree: success")
    (twin := copy.copy(bt.load(path, main="lose"))).reload()
    assert twin.spawn().tick() is bt.FAILURE
