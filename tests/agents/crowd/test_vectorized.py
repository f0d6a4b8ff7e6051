"""Vectorized actions, queries and halt hooks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bt_critters as bt

VARIABLES = "blackboard: {n: 0, x: 0.5, on: false, path: [1, 2], mood: {default: calm, labels: [cross]}}\n"


def spawn(node, count=3, threads=None, **functions):
    leaves = {name: bt.vectorized(function) for name, function in functions.items()}
    tree = bt.loads(f"{VARIABLES}tree: {node}", leaves)
    return tree.spawn_many(count, blackboard={"n": np.arange(count)}, seed=1, threads=threads)


@pytest.mark.parametrize("traced", [False, True])
def test_a_leaf_is_called_once_for_each_node_with_all_who_reach_it(traced):
    calls = []

    def step(crowd, ids, name):
        calls.append((name, ids.tolist()))

    node = "{sequence: [{if: n % 2, then: {do: step('odd')}, else: success}, {do: step('all')}]}"
    crowd = spawn(node, 4, step=step)
    if traced:
        crowd[1].trace()
    crowd.tick()
    assert calls == [("odd", [1, 3]), ("all", [0, 1, 2, 3])]


def test_constants_stay_plain_and_other_arguments_become_arrays():
    seen = []

    def look(crowd, ids, *arguments, scale):
        seen.extend([*arguments, scale])

    spawn("\n  do: look(3, [1, 2], n + 1, x, n > 0, mood, path, [n, 7], scale=x * 2)", 2, look=look).tick()
    assert seen[:2] == [3, [1, 2]]
    assert [array.tolist() for array in seen[2:]] == [
        *([1, 2], [0.5, 0.5], [False, True], ["calm", "calm"]),
        *([[1, 2], [1, 2]], [[0, 7], [1, 7]], [1.0, 1.0]),
    ]
    assert [array.dtype.kind for array in seen[2:]] == list("ifbUiif")


@pytest.mark.parametrize(
    ("answer", "statuses"),
    [
        (None, [1, 1, 1]),
        (bt.RUNNING, [2, 2, 2]),
        (np.False_, [0, 0, 0]),
        ([bt.RUNNING, False, True], [2, 0, 1]),
        (np.array([True, False, True]), [1, 0, 1]),
        (np.array([2, 9, 1, 9, 0], "u1")[::2], [2, 1, 0]),
        (np.array([2, 9, 1, 9, 0])[::-2], [0, 1, 2]),
        (np.array([2, 1, 0], ">i8"), [2, 1, 0]),
    ],
)
def test_answers(answer, statuses):
    assert spawn("{do: act}", act=lambda crowd, ids: answer).tick().tolist() == statuses


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (np.ones(2, int), r"shape \(2,\) for 3 ids"),
        (np.ones(1, int), r"shape \(1,\) for 3 ids"),
        (np.ones((3, 1), int), r"shape \(3, 1\) for 3 ids"),
        (np.array(1), "not a status"),
        (np.ones(3), "float64"),
        ([1, [1], 1], "no regular shape"),
        ([1, None, 1], "object"),
        (np.array([1, 3, 1]), "answered 3, which is not a status"),
        (np.array([1, -1, 1]), "answered -1, which is not a status"),
        (np.array([1, 257, 1]), "answered 257, which is not a status"),
        ("done", "'done', which is not a status"),
    ],
)
def test_a_wrong_answer_is_an_error_that_names_the_leaf(answer, cause):
    with pytest.raises(bt.TickError, match=f"<text>:2:.*act.*{cause}"):
        spawn("{do: act}", act=lambda crowd, ids: answer).tick()


def test_queries_take_the_type_that_is_wanted():
    def feel(crowd, ids) -> str:
        return np.where(ids == 1, "cross", "calm")

    node = "{sequence: [{set: 'x = count() / 2; n = count(); mood = feel()'}, {check: count()}]}"
    tree = bt.loads(
        f"{VARIABLES}tree: {node}",
        {"count": bt.vectorized(lambda _, ids: ids * 3), "feel": bt.vectorized(feel)},
    )
    crowd = tree.spawn_many(3)
    assert crowd.tick().tolist() == [0, 1, 1]
    board = crowd.blackboard
    assert (board.x.tolist(), board.n.tolist(), board.mood[1]) == ([0, 1.5, 3], [0, 3, 6], "cross")


@pytest.mark.parametrize(
    ("variable", "answer", "cause"),
    [("n", 0.5, "would become 0"), ("x", "far", "-> str"), ("x", None, "None"), ("mood", "glad", "labels")],
)
def test_a_wrong_value_is_an_error_that_names_the_query(variable, answer, cause):
    with pytest.raises(bt.TickError, match=f"(?s)ask.*{cause}"):
        spawn(f"\n  set: {variable} = ask()", ask=lambda crowd, ids: answer).tick()


def test_a_leaf_that_spoils_its_ids_harms_nothing():
    def spoil(crowd, ids):
        ids[:] = 10**12
        ids.resize(3, 1)
        return np.array([0, 1, 2])

    assert spawn("{do: spoil}", spoil=spoil).tick().tolist() == [0, 1, 2]


def test_an_exception_interrupts_only_those_in_that_call():
    def risky(crowd, ids):
        raise KeyError("lost")

    crowd = spawn("{if: n == 0, then: running, else: {do: risky}}", risky=risky)
    with pytest.raises(KeyError, match=r"(?s)raised by `do: risky`.*member 1 of the crowd; 1 more"):
        crowd.tick()
    assert crowd.statuses.tolist() == [2, -1, -1]


def test_ctrl_c_leaves_a_crowd_that_can_tick_again():
    calls = []

    def act(crowd, ids):
        calls.append(ids.tolist())
        if len(calls) == 1:
            raise KeyboardInterrupt

    crowd = spawn("{if: n == 0, then: {do: act}, else: {do: act}}", act=act)
    with pytest.raises(KeyboardInterrupt):
        crowd.tick()
    assert crowd.tick(ids=[0, 2]).tolist() == [1, 1]
    assert calls == [[0], [0], [2]]


@pytest.mark.parametrize("verb", ["tick", "halt", "reset", "snapshot", "reload"])
def test_what_a_leaf_cannot_do_to_its_own_crowd(verb):
    def meddle(crowd, ids):
        crowd.tree.reload(text="tree: success") if verb == "reload" else getattr(crowd, verb)()

    with pytest.raises(bt.Error, match="a leaf cannot"):
        spawn("{do: meddle}", meddle=meddle).tick()


def test_results_do_not_depend_on_threads_or_size():
    def walk(crowd, ids):
        return np.where(crowd.random(ids) < 0.5, bt.RUNNING, bt.SUCCESS)

    node = "{random_sequence: [{do: walk}, {set: x += random()}, {wait: random(3)}]}"
    crowds = [spawn(node, count, threads, walk=walk) for count, threads in ((70_001, 1), (70_001, 3), (9, 1))]
    for crowd in crowds:
        crowd.remove([4, 5])
        for _ in range(4):
            crowd.tick()
    assert crowds[0].snapshot() == crowds[1].snapshot()
    assert crowds[0].blackboard.x[:9].tolist() == crowds[2].blackboard.x.tolist()
    assert len(set(crowds[0].blackboard.x)) > 50_000


def test_the_lowest_members_fault_is_raised_whatever_the_threads():
    crowd = spawn("{check: 1 // (n % 30000 - 29999)}", 70_000, 3)
    with pytest.raises(bt.TickError, match=r"(?s)division by zero.*member 29999 of the crowd; 1 more"):
        crowd.tick()
    assert np.flatnonzero(crowd.statuses < 0).tolist() == [29_999, 59_999]


def test_every_way_to_draw_uses_the_members_own_stream():
    tree = bt.loads("blackboard: {x: 0.0}\ntree: {set: x = random()}")
    crowd, agent = tree.spawn_many(2, seed=-7), tree.spawn(seed=-7)
    drawn = [crowd.random([1, 0])[1], crowd[0].random.random()]
    crowd.tick()
    assert [*drawn, crowd.blackboard.x[0]] == [agent.random.random() for _ in range(3)]


def test_a_repeated_id_draws_again():
    crowd, twin = (spawn("success") for _ in range(2))
    assert crowd.random([2, 0, 2, 2]).tolist() == [twin[member].random.random() for member in (2, 0, 2, 2)]
    assert crowd.random().tolist() == twin.random().tolist()


def test_crowds_of_one_tree_on_separate_threads():
    leaves = {"walk": bt.vectorized(lambda crowd, ids: crowd.random(ids) < 0.5)}
    node = "{random_selector: [{do: walk}, {set: x += random()}, {wait: random(3)}]}"
    tree = bt.loads(f"{VARIABLES}tree: {node}", leaves)

    def run(count):
        crowd = tree.spawn_many(count, seed=count, threads=2)
        crowd[1].trace()
        for _ in range(10):
            crowd.tick()
            crowd.remove(crowd.add(2))
        return crowd.snapshot()

    counts = [3, 500, 9000, 41_000]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, counts)) == list(map(run, counts))


@pytest.mark.parametrize(("count", "threads"), [(6, 1), (45_000, 2)])
def test_tracing_changes_no_call_and_no_result(count, threads):
    def run(traced):
        calls = []

        def judge(crowd, ids, *arguments):
            calls.append([np.array(part).tobytes() for part in (ids, *arguments)])
            for trace in traces[:1] if len(calls) == 5 else ():
                trace.stop()
            return arguments[0] % 3

        check = "x + 1 > 0 and judge(n + 1, mood, [n, x]) + judge(n, 4) > 1"
        node = f"{{reactive_selector: [{{check: '{check}'}}, {{do: judge(n * 2)}}, {{set: n += 1}}]}}"
        crowd = spawn(node, count, threads, judge=judge)
        traces = [crowd[member].trace() for member in (0, 1, count // 2, count - 1) if traced]
        statuses = [crowd.tick().tolist() for _ in range(3)]
        assert all(
            [tick.statuses[0] for tick in trace] == [row[-1] for row in statuses] for trace in traces[3:]
        )
        return calls, statuses, crowd.snapshot()

    assert run(traced=True) == run(traced=False)


@pytest.mark.parametrize(("answer", "expected"), [(["wolf", "sheep", None], [1, 0, 0]), ("sheep", [0, 0, 0])])
def test_a_query_may_answer_with_text_that_is_no_label(answer, expected):
    kind = bt.vectorized(lambda crowd, ids: answer)
    crowd = bt.loads("tree: {check: kind() == 'wolf'}", {"kind": kind}).spawn_many(3)
    assert crowd.tick().tolist() == expected


def test_a_write_to_a_list_argument_is_refused():
    def push(crowd, ids, items):
        items[:, 0] += 1

    crowd = bt.loads("blackboard: {xs: [1, 2]}\ntree: {do: push(xs)}", [bt.vectorized(push)]).spawn_many(3)
    with pytest.raises(ValueError, match="read-only"):
        crowd.tick()
