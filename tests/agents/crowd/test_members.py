"""Members coming and going, and ticking only some."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bt_critters as bt


def spawn_guards(count, meddle=lambda crowd, ids: None, **options):
    """Each runs `guard` for ever, and then `meddle`. The context lists the ids of each halt."""

    @bt.vectorized
    def guard(crowd, ids):
        return bt.RUNNING

    guard.on_halt(lambda crowd, ids: crowd.context.append(ids.tolist()))
    text = "blackboard: {n: 0}\ntree: {parallel: [{do: guard}, {do: meddle}, {set: n += 1}]}"
    return bt.loads(text, {"guard": guard, "meddle": bt.vectorized(meddle)}).spawn_many(
        count, context=[], seed=1, **options
    )


def test_removal_halts_and_leaves_the_others_their_ids():
    crowd = spawn_guards(4)
    crowd.blackboard.n = [10, 20, 30, 40]
    crowd.tick(ids=[0, 1, 3])
    gone = crowd[1]
    crowd.remove([2, 1, 1])
    assert (crowd.context, len(crowd), crowd.ids.tolist(), 1 in crowd) == ([[1]], 2, [0, 3], False)
    assert crowd.tick().tolist() == [2, -1, -1, 2]
    assert crowd.add(3).tolist() == [4, 5, 6]
    assert (crowd.blackboard.n[crowd.ids].tolist(), crowd.now().tolist()) == (
        [11, 41, 0, 0, 0],
        [2, 2, 0, 0, 0],
    )
    assert (gone in crowd, crowd[0] in crowd, crowd[0] in spawn_guards(1), "n" in crowd) == (
        False,
        True,
        False,
        False,
    )
    with pytest.raises(bt.Error, match="removed"):
        _ = gone.blackboard.n


@given(st.lists(st.integers(0, 5) | st.sets(st.integers(0, 7)), max_size=16))
def test_a_full_crowd_reuses_ids_but_never_repeats_a_stream(changes):
    crowd, alive, used, draws = spawn_guards(0, capacity=8), set(), set(), []
    for change in changes:
        if isinstance(change, set):
            crowd.remove(change & alive)
            alive -= change
        elif len(alive) + change <= 8:
            added = set(crowd.add(change).tolist())
            assert alive.isdisjoint(added)
            assert len(added - used) == min(change, 8 - len(used))
            alive, used = alive | added, used | added
            draws.extend(crowd.random(added))
        assert np.flatnonzero(crowd.tick() >= 0).tolist() == crowd.ids.tolist() == sorted(alive)
        assert (len(crowd), len(crowd.blackboard.n)) == (len(alive), len(used))
    assert len(set(draws)) == len(draws)


@pytest.mark.parametrize("verb", ["remove", "halt", "reset", "now", "random", "tick"])
def test_a_stale_id_does_not_reach_a_newcomer(verb):
    crowd = spawn_guards(3)
    crowd.remove(1)
    crowd.add(100)
    assert not crowd.alive[1]
    with pytest.raises(bt.Error, match="no member 1"):
        getattr(crowd, verb)(ids=1)


@given(st.lists(st.integers(0, 4) | st.sets(st.integers(0, 3)), max_size=16))
def test_a_handle_never_reaches_a_newcomer_with_the_same_id(changes):
    crowd, holders = spawn_guards(0, capacity=4), {}
    for change in changes:
        if isinstance(change, set):
            crowd.remove(change & set(crowd.ids.tolist()))
            holders = {handle: -1 if member in change else member for handle, member in holders.items()}
        else:
            ids = crowd.add(min(change, 4 - len(crowd)))
            new = dict(zip(crowd.handles(ids).tolist(), ids.tolist(), strict=True))
            assert holders.keys().isdisjoint(new)
            holders |= new
        assert crowd.find(list(holders)).tolist() == list(holders.values())
    twin = crowd.tree.restore(crowd.snapshot(), context=[])
    assert twin.find(list(holders)).tolist() == list(holders.values())


def test_what_is_not_a_handle_finds_nobody():
    crowd = spawn_guards(3, capacity=3)
    assert crowd.find([0, 1, -1, 2**32 + 3, 2**33 - 1, 2**63 - 1, -(2**63)]).tolist() == [-1] * 7
    with pytest.raises(bt.Error, match="whole numbers"):
        crowd.find([0.5])
    with pytest.raises(bt.Error, match="no member"):
        crowd.remove(crowd.handles(0))


def test_members_stand_for_their_ids_until_they_are_removed():
    crowd = spawn_guards(3, capacity=3)
    first, second, third = crowd
    assert crowd.tick(ids=[third, first]).tolist() == [2, 2]
    assert crowd.now([second, third]).tolist() == [0, 1]
    crowd.remove(first)
    assert crowd.add().tolist() == [0]
    for stranger, cause in (
        (first, "removed"),
        (spawn_guards(1)[0], "own members"),
        ([second, 2], "only ids"),
    ):
        with pytest.raises(bt.Error, match=cause):
            crowd.remove(stranger)
    assert len(crowd) == 3


def test_a_member_that_is_removed_in_its_own_tick_fails():
    crowd = spawn_guards(2, lambda crowd, ids: crowd.remove(ids))
    assert crowd[1].tick() is bt.FAILURE
    assert crowd.ids.tolist() == [0]


@pytest.mark.parametrize(("size", "leaving"), [(1000, 700), (30_000, 30_000), (30_000, 4000)])
def test_under_endless_turnover_ids_rest_and_rows_stay_bounded(size, leaving):
    crowd, rng = spawn_guards(size), np.random.default_rng(0)
    removals, removed_at = 0, np.full(2 * size + 10_000, -np.inf)
    for _ in range(40):
        gone = rng.choice(crowd.ids, leaving, replace=False)
        crowd.remove(gone)
        removed_at[gone] = removals = removals + leaving
        assert removals - removed_at[crowd.add(leaving)].max() >= 10_000
    assert (len(crowd), len(crowd.alive)) == (size, len(removed_at))
    twin = crowd.tree.restore(crowd.snapshot(), context=[])
    assert twin.add(50).tolist() == crowd.add(50).tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can refuse a fork for unused space")
def test_a_host_with_many_small_crowds_can_still_fork():
    tree = bt.loads("blackboard: {n: 0}\ntree: {set: n += 1}")
    crowds = [tree.spawn_many(2) for _ in range(300)]
    # With a `preexec_fn`, this is a real fork.
    assert subprocess.run(["true"], preexec_fn=int, check=False).returncode == 0
    assert crowds[-1].tick().tolist() == [1, 1]


def test_a_crowd_that_memory_cannot_hold_is_refused():
    tree = bt.loads(f"blackboard: {{path: {[0] * 500}}}\ntree: success")
    with pytest.raises(bt.Error, match=r"not enough memory|cannot reserve"):
        tree.spawn_many(2**31)


def test_a_leaf_can_add_and_remove():
    def meddle(crowd, ids):
        if 0 in ids:
            crowd.remove([0, 1])
            crowd.remove(1)
            assert (crowd.context, crowd.add().tolist(), len(crowd)) == ([], [3], 2)

    crowd = spawn_guards(3, meddle)
    assert crowd.tick().tolist() == [-1, -1, 2, -1]
    assert (crowd.context, crowd.blackboard.n.tolist()) == ([[0, 1]], [0, 0, 1, 0])
    assert crowd.tick().tolist() == [-1, -1, 2, 2]


def test_members_are_removed_even_if_their_clean_up_raises_or_removes_more():
    def hold(agent):
        try:
            yield
        finally:
            if agent.id == 0:
                agent.crowd.remove([0, 2])
                raise OSError("stuck")

    crowd = bt.loads("tree: {do: hold}", {"hold": hold}).spawn_many(3)
    crowd.tick()
    with pytest.raises(OSError, match="stuck"):
        crowd.remove(0)
    assert (crowd.ids.tolist(), crowd.add(2).tolist()) == ([1], [3, 4])


@pytest.mark.parametrize(
    "ids",
    [[3], [-1], [1], [0.0], [[0]], [True], [2**63], [2**70], "0", [0, [2]], np.array([2**64 - 1], "u8")],
)
@pytest.mark.parametrize("verb", ["remove", "halt", "reset", "now", "random", "tick"])
def test_ids_that_are_not_members(verb, ids):
    crowd = spawn_guards(3)
    crowd.remove(1)
    with pytest.raises(bt.Error):
        getattr(crowd, verb)(ids=ids)
    assert crowd.tick().tolist() == [2, -1, 2]


@pytest.mark.parametrize(
    "options",
    [
        {"dt": -1},
        {"dt": float("nan")},
        {"dt": np.ones(2)},
        {"every": 0},
        {"every": 2.5},
        {"ids": [0, 0]},
        {"ids": [0], "every": 2},
    ],
)
def test_a_tick_that_is_refused_changes_nothing(options):
    crowd = spawn_guards(2)
    before = crowd.snapshot()
    with pytest.raises(bt.Error):
        crowd.tick(**options)
    assert crowd.snapshot() == before


@pytest.mark.parametrize("count", [-1, 2.0, True, 10**12])
def test_a_count_that_is_refused(count):
    with pytest.raises(bt.Error, match="`count` must be a whole number"):
        spawn_guards(count)


def test_a_subset_by_mask_or_in_any_order():
    crowd = bt.loads("blackboard: {n: 0}\ntree: {check: n}").spawn_many(3, blackboard={"n": [0, 1, 1]})
    assert crowd.tick(ids=[2, 0]).tolist() == [1, 0]
    assert crowd.tick(0.5, ids=crowd.blackboard.n > 0).tolist() == [1, 1]
    assert crowd.tick(ids=[]).tolist() == []
    assert crowd.now().tolist() == [1, 0.5, 1.5]


def test_thinking_spread_over_steps_is_even_and_keeps_time():
    steps = "[{set: waited = now}, {wait: 2}, {set: waited = now - waited}, running]"
    text = f"blackboard: {{waited: 0.0}}\ntree: {{sequence: {steps}}}"
    crowd = bt.loads(text).spawn_many(200)
    for step in range(1, 31):
        ticked = np.flatnonzero(crowd.tick(0.1, every=5) >= 0)
        assert len(ticked) == 40
        assert set(crowd.now(ticked)) == {step / 10}
        assert set(crowd.dt(ticked)) == {min(step, 5) / 10}
    assert np.allclose(crowd.blackboard.waited, 2)
    newcomer = crowd.add()
    crowd.tick(1)
    assert (set(crowd.now(range(200))), crowd.now(newcomer)) == ({4}, [1])


def test_a_clock_cannot_wrap_round():
    crowd = spawn_guards(1)
    crowd.tick(6e9), crowd.tick(6e9)
    with pytest.raises(bt.TickError, match="overflow"):
        crowd.tick(6e9)


def test_ordinary_leaves_run_member_by_member_as_in_a_loop_over_agents():
    def take(agent):
        return agent.context.pop() and None

    leaves = {"any_left": lambda agent: agent.context, "take": take}
    tree = bt.loads("tree: {sequence: [{check: any_left()}, {do: take}]}", leaves)
    assert tree.spawn_many(3, context=["apple", "pear"]).tick().tolist() == [1, 1, 0]


def test_one_member_explains_itself():
    tree = bt.loads(
        "blackboard: {health: 50}\ntree: {selector: [{name: Flee, when: health < 20, wait: 9}, running]}"
    )
    crowd = tree.spawn_many(1000, blackboard={"health": np.arange(1000)})
    with pytest.raises(bt.Error, match="reads the trace"):
        crowd[7].explain()
    trace = crowd[7].trace()
    crowd.tick(ids=[8])
    crowd.tick(0.5)
    assert (len(trace), trace.last.time, trace.last.status("Flee")) == (1, 0.5, bt.RUNNING)
    assert "health = 7" in crowd[7].explain()
    crowd.remove(7)
    assert not trace.active
    assert crowd.tick()[6] == bt.RUNNING


def test_a_leaf_that_puts_a_shared_variable_back_is_seen():
    def put_back(agent):
        agent.shared.total = 0

    steps = "[{set: shared.total += 5}, {set: seen = shared.total}, {do: put_back}]"
    text = f"blackboard: {{seen: 0}}\nshared: {{total: 0}}\ntree: {{sequence: {steps}}}"
    crowd = bt.loads(text, {"put_back": put_back}).spawn_many(3)
    crowd.tick()
    assert crowd.blackboard.seen.tolist() == [5, 5, 5]


def test_a_missing_leaf_is_named():
    with pytest.raises(bt.FileError, match="no leaf named `fly`"):
        bt.loads("tree: {do: fly}").spawn_many(1)


def test_a_watcher_can_start_a_trace_before_a_tick_and_reload_after_it():
    crowd = spawn_guards(2)

    def watch():
        crowd[1].trace().listener = lambda: crowd.tree.reload(text="tree: failure")

    crowd.tree.before_next_tick(watch)
    assert [crowd.tick().tolist() for _ in range(2)] == [[2, 2], [0, 0]]


@pytest.mark.parametrize("node", ["do: act", "do: act(now)", "check: act()"])
def test_an_ordinary_leafs_error_names_its_node_and_keeps_its_cause(node):
    def act(agent, *_):
        if agent.id == 1:
            raise KeyError("lost") from OSError("why")
        return True

    crowd = bt.loads(f"tree:\n  {node}", {"act": act}).spawn_many(3)
    with pytest.raises(KeyError, match=r"(?s)<text>:2:.*raised by.*member 1 of") as raised:
        crowd.tick()
    assert isinstance(raised.value.__cause__, OSError)
    assert crowd.statuses.tolist() == [1, -1, 1]


def test_an_ordinary_leafs_wrong_answer_names_its_node():
    with pytest.raises(bt.TickError, match=r"<text>:1:.*answered 7"):
        bt.loads("tree: {do: act}", {"act": lambda agent: 7}).spawn_many(2).tick()


def test_ctrl_c_is_not_hidden_by_an_earlier_members_error():
    troubles = [ValueError, KeyboardInterrupt]

    def act(agent):
        if troubles:
            raise troubles.pop(0)

    crowd = bt.loads("tree: {do: act}", {"act": act}).spawn_many(3)
    with pytest.raises(KeyboardInterrupt):
        crowd.tick()
    assert crowd.tick().tolist() == [1, 1, 1]


def test_an_ordinary_leaf_reads_and_writes_each_type_with_every_check():
    def poke(agent):
        board = agent.blackboard
        board.n, board.x, board.on = board.n - 1, board.x + 0.5, not board.on

    tree = bt.loads("blackboard: {n: 0, x: 0.0, on: false}\ntree: {do: poke}", [poke])
    crowd = tree.spawn_many(2, columns={"x": np.array([1.0, 2.0])[::-1]}, blackboard={"n": [0, 2**40]})
    crowd.tick()
    board = crowd[0].blackboard
    assert [dict(it.blackboard) for it in crowd] == [
        {"n": -1, "x": 2.5, "on": True},
        {"n": 2**40 - 1, "x": 1.5, "on": True},
    ]
    board.n, board.x, board.on = 2.0, 3, 0
    assert repr(dict(board)) == "{'n': 2, 'x': 3.0, 'on': False}"
    for name, value in (("n", 2**63), ("n", 0.5), ("x", "far"), ("on", 2), ("n", (1,))):
        with pytest.raises(bt.Error, match=f"cannot set `{name}`"):
            setattr(board, name, value)
    with pytest.raises(AttributeError):
        del board.n
    crowd.remove(0)
    with pytest.raises(bt.Error, match="removed"):
        board.n += 1
