"""The blackboard as columns, the host's own arrays, text and shared variables."""

import copy
import gc
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bt_critters as bt

VARIABLES = "blackboard: {n: 0, step: 1, x: 0.5, on: false, path: [1, 2, 3], mood: calm}\n"
WHOLE = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


def spawn(node="success", count=3, leaves=None, **options):
    return bt.loads(f"{VARIABLES}tree: {node}", leaves).spawn_many(count, **options)


def test_a_held_column_stays_live_as_the_crowd_grows_and_outlives_it():
    crowd = spawn("{set: n += step}")
    held = crowd.blackboard["n"]
    crowd.add(300_000)
    held[:] = [10, 20, 30]
    crowd.tick()
    assert crowd.blackboard.n[:4].tolist() == [11, 21, 31, 1]
    del crowd
    gc.collect()
    assert held.tolist() == [11, 21, 31]


def test_first_values_are_copied_and_come_back_on_reset():
    given_values = np.array([1, 2, 3])
    crowd = spawn("{set: 'n += 5; path[0] = n'}", blackboard={"n": given_values, "path": [7, 8, 9]})
    crowd.add(1, {"x": 2})
    crowd.tick()
    crowd.reset([0, 3])
    assert given_values.tolist() == [1, 2, 3]
    assert crowd.blackboard.n.tolist() == [1, 7, 8, 0]
    assert crowd.blackboard.x.tolist() == [0.5, 0.5, 0.5, 2]
    assert crowd.blackboard.path[:, 0].tolist() == [7, 7, 8, 1]


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("n", 0.5, "0.5 would become 0"),
        ("n", [1, 2, np.nan], "nan would become"),
        ("n", np.uint64(2**63), "would become"),
        ("n", 2**70, "at most 64 bits"),
        ("x", 2**53 + 1, "would become"),
        ("on", 2, "2 would become True"),
        ("n", [1, 2], "wrong shape"),
        ("n", "many", "cannot be held"),
        ("path", [[1], [1, 2]], "no regular shape"),
        ("mood", "clam", "did you mean `calm`"),
        ("mood", 3, "not text"),
        ("stp", 1, "did you mean `step`"),
    ],
)
def test_a_write_that_would_lose_information_is_refused(name, values, cause):
    crowd = spawn()
    before = crowd.snapshot()
    with pytest.raises(bt.Error, match=cause):
        crowd.blackboard[name] = values
    with pytest.raises(bt.Error, match=cause):
        crowd.add(3, {name: values})
    assert crowd.snapshot() == before


@given(st.sampled_from(WHOLE), st.booleans(), st.integers(-3, 3), st.sampled_from([1, 2, -1]))
def test_whole_numbers_of_any_width_and_stride_fault_at_their_limits(dtype, at_top, step, stride):
    limits = np.iinfo(dtype)
    top = min(limits.max, 2**63 - 1)
    start = top - 1 if at_top else limits.min + 1
    records = np.zeros(6, [("before", "u1"), ("n", dtype), ("after", "u1")])
    column = records["n"][::stride][:3]
    column[:] = start
    crowd = spawn("{set: n += step}", columns={"n": column}, blackboard={"step": [0, step, 0]})
    if limits.min <= start + step <= top:
        crowd.tick()
    else:
        with pytest.raises(bt.TickError, match=r"does not fit the host's column `n`|overflow"):
            crowd.tick()
        step = 0
    assert column.tolist() == [start, start + step, start]
    assert not records["before"].any()
    assert not records["after"].any()


def test_floats_bools_and_lists_in_the_hosts_arrays():
    x, on, path = np.array([1, 2, 3e38], "f4"), np.zeros(3, bool), np.asfortranarray(np.ones((3, 3), "i2"))
    crowd = spawn("{set: 'on = x > 1; path[step] = 9; x *= 2'}", columns={"x": x, "on": on, "path": path})
    with pytest.raises(bt.TickError, match="`x`, of float32"):
        crowd.tick()
    assert np.shares_memory(crowd.blackboard.x, x)
    assert (x[:2].tolist(), on.tolist(), path.tolist()) == ([2, 4], [False, True, True], [[1, 9, 1]] * 3)


def test_a_write_is_rounded_to_float32_only_if_the_host_allows_it():
    x = np.array([1, 2**24, np.nan], "f4")
    with pytest.raises(bt.TickError, match=r"(?s)would be rounded.*`x`.*round_to_float32"):
        spawn("{set: x += 1}", columns={"x": x}).tick()
    assert x[:2].tolist() == [2, 2**24]
    with pytest.raises(bt.Error, match="round_to_float32"):
        spawn("success", columns={"x": x})[0].blackboard.x = 0.1
    with pytest.raises(bt.Error, match="round_to_float32"):
        spawn("success", columns={"x": x}, blackboard={"x": 0.1})
    spawn("success", columns={"x": x}, blackboard={"x": [np.nan, 0.5, 3]})
    spawn("{set: x = 0.1}", columns={"x": x}, round_to_float32=True).tick()
    assert (x == np.float32(0.1)).all()


def test_a_uint64_past_the_range_of_an_int_is_a_fault():
    with pytest.raises(bt.TickError, match="overflow"):
        spawn("{check: n > 0}", columns={"n": np.full(3, 2**63, "u8")}).tick()


def test_a_read_only_column_can_be_read_but_not_written():
    columns = {"n": np.broadcast_to(4, 3)}
    assert spawn("{check: n == 4}", columns=columns).tick().tolist() == [1, 1, 1]
    with pytest.raises(bt.TickError, match="`n` is read-only"):
        spawn("{set: n = 1}", columns=columns).tick()


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("n", np.zeros(3), "cannot be of float64"),
        ("n", np.zeros(3, ">i8"), "cannot be of >i8"),
        ("x", np.zeros(3, "f2"), "cannot be of float16"),
        ("n", np.zeros(2, int), r"needs \(3,\)"),
        ("n", np.array(1), "has shape"),
        ("path", np.zeros((3, 2), int), r"needs \(3, 3\)"),
        ("n", [1, 2, 3], "NumPy array"),
        ("mood", np.zeros(3, int), "is text"),
    ],
)
def test_an_array_that_cannot_be_a_column(name, array, cause):
    with pytest.raises(bt.Error, match=cause):
        spawn(columns={name: array})
    with pytest.raises(bt.Error, match=cause):
        spawn().bind({name: array})


def test_the_crowd_grows_only_as_far_as_its_arrays():
    crowd = spawn("{set: n += 1}", columns={"n": np.zeros(4, int)}, capacity=6)
    crowd.add()
    with pytest.raises(bt.Error, match=r"`n` has 4 rows.*bind"):
        crowd.add()
    crowd.bind({"n": (longer := np.arange(8))})
    crowd.add(2)
    with pytest.raises(bt.Error, match="capacity of 6"):
        crowd.add()
    crowd.tick()
    assert longer.tolist() == [1, 2, 3, 4, 5, 6, 6, 7]
    assert crowd[5].blackboard.n == 6


def test_text_columns_read_write_and_compare_as_strings():
    crowd = spawn("""{set: "mood = 'furious' if mood == 'cross' else 'cross'"}""")
    mood = crowd.blackboard.mood
    mood[1] = "cross"
    crowd.tick()
    assert mood.tolist() == list(mood) == np.array(mood).tolist() == ["cross", "furious", "cross"]
    assert (mood == "cross").tolist() == (mood != "furious").tolist() == [True, False, True]
    with pytest.raises(bt.Error, match="did you mean `cross`"):
        _ = mood == "cros"


def test_a_members_blackboard_writes_through_and_is_checked():
    crowd = spawn()
    board = crowd[1].blackboard
    board.path[-1], board.x, board["on"] = 7, 3, np.True_
    assert (crowd.blackboard.path[1].tolist(), board.x, board.on, board.mood) == (
        [1, 2, 7],
        3.0,
        True,
        "calm",
    )
    for name, value in {"n": 0.5, "step": 2**63, "path": [1], "mood": "new"}.items():
        with pytest.raises(bt.Error, match=f"cannot set `{name}`"):
            setattr(board, name, value)
    with pytest.raises(AttributeError):
        board.missing = 1


TICKETS = """
blackboard: {ticket: -1}
shared: {next: 0, seen: [0, 0], word: none}
tree:
  sequence:
    - set: ticket = shared.next; shared.next += 1; shared.seen[ticket % 2] += 1; shared.word = 'some'
"""


@pytest.mark.parametrize("threads", [1, 3])
def test_shared_variables_are_written_in_order_of_id_and_seen_by_agents(threads):
    tree = bt.loads(TICKETS)
    crowd, agent = tree.spawn_many(70_000, threads=threads), tree.spawn()
    agent.tick()
    crowd.tick()
    assert (crowd.blackboard.ticket == np.arange(1, 70_001)).all()
    assert dict(agent.shared) == {"next": 70_001, "seen": [35_001, 35_000], "word": "some"}


def test_ordinary_leaves_see_shared_variables_as_they_change():
    def double(agent):
        agent.shared.next *= 2

    crowd = bt.loads(TICKETS + "    - do: double", {"double": double}).spawn_many(4)
    crowd.tick()
    assert crowd.blackboard.ticket.tolist() == [0, 2, 6, 14]


def test_a_shared_value_that_the_machine_cannot_hold_stops_the_tick_before_it_starts():
    crowd = bt.loads(TICKETS).spawn_many(2)
    crowd.shared.next = 0.5
    with pytest.raises(bt.Error, match=r"shared\.next"):
        crowd.tick()
    assert crowd.now().tolist() == [0, 0]


def test_a_crowd_is_not_copied_with_its_addresses():
    with pytest.raises(bt.Error, match="snapshot"):
        copy.deepcopy(spawn())


def test_a_dropped_crowd_is_freed_without_the_cycle_collector():
    crowd = spawn("{do: act}", leaves={"act": bt.vectorized(lambda crowd, ids: None)})
    crowd.tick()
    references = [weakref.ref(crowd), weakref.ref(crowd.blackboard.n.base)]
    del crowd
    assert [reference() for reference in references] == [None, None]


def test_a_members_list_keeps_its_items_when_the_variable_is_given_another():
    def shuffle(agent):
        board = agent.blackboard
        live, old = board.here, board.there
        live[0] += 0.5
        board.here = live
        live[-1] = 7
        board.here, board.there = board.there, board.here
        board.here[0] = 9.0
        old_last = old[1]
        agent.context.extend([list(board.here), list(board.there), old_last, list(live)])

    text = "blackboard: {here: [1.0, 2.0], there: [3.0, 4.0]}\ntree: {do: shuffle}"
    tree, ours, theirs = bt.loads(text, {"shuffle": shuffle}), [], []
    tree.spawn_many(1, context=ours).tick()
    tree.spawn(theirs).tick()
    assert ours == theirs == [[9, 4], [1.5, 7], 4, [1.5, 7]]


@pytest.mark.parametrize("aligned", [False, True])
def test_a_member_checks_its_writes_to_the_hosts_narrow_columns(aligned):
    records = np.zeros(2, np.dtype([("on", "?"), ("n", "u2"), ("x", "f4")], align=aligned))
    tree = bt.loads("blackboard: {on: false, n: 0, x: 0.0}\ntree: success")
    crowd = tree.spawn_many(2, columns={name: records[name] for name in ("on", "n", "x")})
    board = crowd[1].blackboard
    board.on, board.n, board.x = True, 65_535, 0.5
    for name, value in (("on", 2), ("n", 65_536), ("n", -1), ("x", 0.1)):
        with pytest.raises(bt.Error, match=f"cannot set `{name}`"):
            setattr(board, name, value)
    assert tuple(dict(board).values()) == records[1].item() == (True, 65_535, 0.5)
    crowd.remove(1)
    for use in (lambda: board.n, lambda: setattr(board, "n", 1)):
        with pytest.raises(bt.Error, match="removed"):
            use()


def test_long_lists_give_what_they_give_an_agent():
    items = [(n * 37) % 101 - 200 for n in range(5_000)]
    tree = bt.loads(
        f"blackboard: {{items: {items}, copy: {[0] * len(items)}, out: [0, 0, 0, 0, 0]}}\n"
        "tree: {set: 'copy = items;"
        " out = [sum(copy), min(copy), max(copy), len(copy), (-150 in copy) + (1 in copy)]'}"
    )
    agent, crowd = tree.spawn(), tree.spawn_many(2)
    assert crowd.tick()[1] == agent.tick()
    assert crowd[1].blackboard.out == agent.blackboard.out == [sum(items), -200, -100, 5_000, 1]
