"""One set of cases for an Agent, a crowd's Member and a Critter."""

import contextlib
import copy
import gc
import json
import random

import pytest
import yaml

import bt_critters as bt
from tests.compiler.random_trees import LEAVES, FullTreeMaker, TreeMaker, inputs

COOLDOWN = "blackboard: {hits: %s}\ntree: {cooldown: 50, child: {set: hits += 1}}"


class Subject:
    """An agent of one sort, with the way to tick it and to edit its tree."""

    def __init__(self, sort, text, leaves=None):
        self.sort, self.header = sort, "critter: {}\n" if "critter" in sort else ""
        self.tree = bt.loads(self.header + text, leaves)
        if sort == "agent":
            self.agent = self.tree.spawn(seed=1)
        elif sort == "member":
            self.agent = self.tree.spawn_many(2, seed=1)[0]
        else:
            self.world = bt.CritterWorld(9, 15, seed=1, manna=False, mutation=False)
            self.agent = self.world.add_critter(self.tree, 2, 2)
        self.board = self.agent.blackboard

    def tick(self, times=1):
        for _ in range(times):
            self.world.step() if self.header else self.agent.tick()

    def reload(self, text):
        if self.sort == "reprogrammed critter":
            self.world.reprogram(self.agent, bt.loads(self.header + text, self.tree.host.leaves))
        else:
            self.tree.reload(text=self.header + text)


@pytest.fixture(params=["agent", "member", "critter"])
def make(request):
    return lambda *given: Subject(request.param, *given)


@pytest.fixture(params=["agent", "member", "critter", "reprogrammed critter"])
def editable(request):
    return lambda *given: Subject(request.param, *given)


def walker(log):
    def walk(agent):
        log.append("start")
        try:
            while True:
                yield
        finally:
            log.append("halt")

    return [walk]


def test_each_has_the_whole_interface(make):
    it = make("shared: {g: 2}\ntree: success")
    agent = it.agent
    assert isinstance(agent, bt.AnyAgent)
    assert agent.alive
    assert agent.tree is it.tree
    assert isinstance(agent.blackboard, bt.Blackboard)
    assert isinstance(agent.shared, bt.Blackboard)
    assert agent.blackboard is agent.blackboard
    assert dict(agent.shared) == {"g": 2}
    it.tick(3)
    assert (agent.now, agent.dt) == (3.0, 1.0)


def test_one_seed_gives_one_stream(make):
    it, plain = (
        maker("blackboard: {n: 0}\ntree: {set: n = random(1000)}")
        for maker in (make, lambda text: Subject("agent", text))
    )
    for _ in range(20):
        it.tick()
        plain.tick()
        assert (it.board.n, it.agent.random.random()) == (plain.board.n, plain.agent.random.random())


def test_only_declared_variables_exist(make):
    board = make("blackboard: {n: 1}\ntree: success").board
    assert hasattr(board, "n")
    assert not hasattr(board, "nope")
    assert "nope" not in board
    with pytest.raises(AttributeError):
        board.nope = 1
    with pytest.raises(bt.Error, match="no variable `nope`"):
        board["nope"]
    with pytest.raises(bt.Error, match="cannot set `n`"):
        board["n"] = 0.5


@pytest.mark.parametrize("section", ["blackboard", "shared"])
def test_a_list_is_changed_in_place(make, section):
    name = "xs" if section == "blackboard" else "shared.xs"
    it = make(f"{section}: {{xs: [3, 1], fs: [0.5], ts: [a, b]}}\ntree: {{set: '{name}[1] += {name}[0]'}}")
    board = getattr(it.agent, section)
    board.xs[0], board.fs[-1], board.ts[0] = 5, 1.5, "b"
    it.tick()
    assert (board.xs, board.fs, board.ts) == ([5, 6], [1.5], ["b", "b"])
    board.xs.sort(reverse=True)
    kept = copy.copy(board.xs)
    board.xs[0] = 0
    assert kept == [6, 5]
    assert type(kept) is list
    assert board.xs + [1] == [0, 5, 1]  # noqa: RUF005


@pytest.mark.parametrize("name", ["xs", "shared.xs"])
@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("node", ["do: push(%s)", "do: push(items=%s)", "check: push(%s)", "do: pushing(%s)"])
def test_a_change_to_a_list_argument_reaches_the_variable(make, name, node, traced):
    def push(agent, items):
        items[0] += 1
        assert json.dumps(items)

    def pushing(agent, items):
        while True:
            items[0] += 1
            yield

    it = make(f"blackboard: {{xs: [1, 2]}}\nshared: {{xs: [1, 2]}}\ntree: {{{node % name}}}", [push, pushing])
    if traced:
        it.agent.trace()
    it.tick(3)
    assert (it.board if name == "xs" else it.agent.shared).xs == [4, 2]


@pytest.mark.parametrize(("change", "seen"), [("xs[0] += 1", [1, 2, 3]), ("xs = [xs[0] + 1, 0]", [1, 1, 1])])
@pytest.mark.parametrize("prefix", ["", "shared."])
def test_a_running_leaf_sees_new_items_but_not_a_new_list(make, change, seen, prefix):
    log = []

    def watch(agent, items):
        while True:
            log.append(items[0])
            yield

    body = f"{{parallel: [{{do: watch(xs)}}, {{repeat: forever, child: {{set: '{change}'}}}}]}}"
    top = "blackboard: {xs: [1, 2]}\nshared: {xs: [1, 2]}\ntree: "
    make(top + body.replace("xs", f"{prefix}xs"), [watch]).tick(3)
    assert log == seen


def test_a_list_is_one_list_however_a_leaf_reaches_it(make):
    def mix(agent, one, other):
        one[0] += 1
        agent.blackboard.xs[1] += 10
        other[0] += one[1]

    it = make("blackboard: {xs: [1.0, 2.0]}\ntree: {do: 'mix(xs, xs)'}", [mix])
    it.tick(2)
    assert it.board.xs == [37, 22]


def test_a_list_grows_or_is_refused_by_name(make):
    it = make("blackboard: {xs: [1, 2]}\ntree: {do: add(xs)}", {"add": lambda agent, items: items.append(3)})
    if it.sort == "agent":
        it.tick()
        assert it.board.xs == [1, 2, 3]
    else:
        with pytest.raises(bt.Error, match=r"`xs`.* always has 2 items"):
            it.tick()


@pytest.mark.parametrize("answer", ["wolf", "sheep", None, 3])
def test_a_query_is_compared_with_text(make, answer):
    it = make(
        "blackboard: {saw: false}\ntree: {when: kind() == 'wolf', set: saw = true}",
        {"kind": lambda _: answer},
    )
    it.agent.trace()
    it.tick()
    assert it.board.saw is (answer == "wolf")
    assert f"kind() = {'null' if answer is None else repr(answer)}" in it.agent.explain()


def test_a_query_that_is_still_running_is_no_answer(make):
    with pytest.raises(bt.TickError, match="`ready` gave RUNNING"):
        make("tree: {check: ready()}", {"ready": lambda _: bt.RUNNING}).tick()


def test_a_halt_stops_actions_and_keeps_cooldowns(make):
    log = []
    body = "{sequence: [{force_success: {cooldown: 50, child: {set: n += 1}}}, {do: walk}]}"
    it = make(f"blackboard: {{n: 0}}\ntree: {body}", walker(log))
    it.tick(2)
    it.agent.halt()
    it.tick()
    assert log == ["start", "halt", "start"]
    assert it.board.n == 1


def test_a_leaf_cannot_halt_or_reload_its_own_agent(make):
    for meddle in (lambda agent: agent.halt(), lambda agent: agent.tree.reload(agent.tree)):
        with pytest.raises(bt.Error, match=r"a leaf cannot|only between steps"):
            make("tree: {do: meddle}", {"meddle": meddle}).tick()


def test_a_trace_tells_its_listener_and_ends_when_stopped(make):
    it, heard = make("tree: success"), []
    with it.agent.trace() as trace:
        trace.listener = lambda: heard.append(trace.last.time)
        it.tick(2)
        assert it.agent.trace() is trace
        assert "succeeded" in it.agent.explain()
    it.tick()
    assert heard == [1, 2]
    assert not it.agent.is_traced
    with pytest.raises(bt.Error, match="reads the trace"):
        it.agent.explain()


@pytest.mark.parametrize(
    ("sort", "methods"), [("member", "reseed snapshot"), ("critter", "tick reset reseed snapshot")]
)
def test_what_a_sort_cannot_do_is_refused_by_name(sort, methods):
    agent = Subject(sort, "tree: success").agent
    for method in methods.split():
        with pytest.raises(bt.Error, match=rf"no {method}\(\) of its own; \w+"):
            getattr(agent, method)(*[1] * (method == "reseed"))
    with pytest.raises(bt.Error, match="copied"):
        copy.copy(agent)


@pytest.mark.parametrize("default", ["0", "0.0"])
def test_a_reload_keeps_cooldowns_and_converts_variables(editable, default):
    it = editable(COOLDOWN % 0)
    it.board.hits = 10
    it.tick()
    it.reload(COOLDOWN % default)
    it.tick()
    assert repr(it.board.hits) == repr(it.agent.blackboard.hits) == ("11" if default == "0" else "11.0")


def test_a_reload_that_would_lose_a_value_changes_nothing(editable):
    it = editable(COOLDOWN % 0.5)
    with pytest.raises(bt.FileError, match="`hits` does not fit its new type"):
        it.reload(COOLDOWN % 0)
    it.tick()
    assert it.board.hits == 1.5


def test_a_reload_keeps_what_is_unchanged_and_halts_what_is_gone(editable):
    log = []
    top = "blackboard: {mood: calm, xs: [1, 2]}\nshared: {g: 0}\ntree: "
    it = editable(top + "{sequence: [{set: mood = 'sad'; shared.g += 5}, {do: walk}]}", walker(log))
    shared, trace = it.agent.shared, it.agent.trace()
    it.tick(2)
    top = "blackboard: {new: glad, xs: [0.0, 0.0], mood: calm}\nshared: {h: 1, g: 0.0}\ntree: "
    it.reload(top + "{sequence: [{wait: 9}, {set: mood = 'sad'; shared.g += 5}, {do: walk}]}")
    it.tick()
    assert log == ["start"]
    assert it.agent.is_traced
    assert len(trace) == 1
    assert dict(it.board) == {"new": "glad", "xs": [1.0, 2.0], "mood": "sad"}
    shared.g += 1
    assert dict(it.agent.shared) == {"h": 1, "g": 6.0}
    it.reload("tree: success")
    it.tick()
    assert log == ["start", "halt"]


def test_its_own_tree_is_the_one_that_it_runs(editable):
    it = editable("blackboard: {n: 0}\ntree: {set: n += 1}")
    it.reload("blackboard: {n: 0}\ntree: {set: n += 10}")
    it.tick()
    for step in (100, 1000):
        gc.collect(0)
        it.agent.tree.reload(text=f"{it.header}blackboard: {{n: 0}}\ntree: {{set: n += {step}}}")
        it.tick()
    assert it.board.n == 1110


def edited_runs(sort, seed):
    """A random tree's run, in which one list of children is shuffled and added to on every fourth tick."""
    maker, draw = TreeMaker(seed), random.Random(seed)
    file = maker.file(3)
    file["tree"] = {"reactive_selector": [file["tree"], maker.node(2)]}
    it, seen = Subject(sort, yaml.safe_dump(file), LEAVES), []
    it.agent.context = log = []
    for tick, values in enumerate(inputs(seed, 12)):
        if tick == seed % 12:
            it.agent.trace()
        if tick % 4 == 3:
            children = draw.choice(list(lists_in(file["tree"])))
            children.append(maker.leaf())
            draw.shuffle(children)
            it.reload(yaml.safe_dump(file))
        for name, value in values.items():
            it.board[name] = value
        it.tick()
        seen.append(json.dumps([log, dict(it.board), dict(it.agent.shared)], default=list))
    return seen


def lists_in(part):
    for key, value in part.items() if isinstance(part, dict) else enumerate(part):
        if key in ("sequence", "selector", "reactive_sequence", "reactive_selector"):
            yield value
        if isinstance(value, dict | list):
            yield from lists_in(value)


@pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")
def test_random_trees_run_alike_through_edits():
    for seed in range(5):
        assert edited_runs("agent", seed) == edited_runs("member", seed) == edited_runs("critter", seed), seed


def test_a_critter_from_a_file_follows_its_tree(tmp_path):
    (path := tmp_path / "owl.yaml").write_text("critter: {}\ntree: {do: left}")
    world = bt.CritterWorld(9, 15, mutation=False)
    critter = world.add_critter(path, 2, 2)
    critter.tree.reload(text="critter: {}\ntree: {do: right}")
    world.step()
    assert critter.direction == 1
    assert "right" in critter.program
    with pytest.raises(bt.FileError, match="not a critter"):
        critter.tree.reload(text="tree: success")


def test_critters_start_with_their_tree_s_shared_values():
    tree, world = bt.loads("critter: {}\nshared: {g: 0}\ntree: {set: shared.g += 1}"), bt.CritterWorld(9, 15)
    tree.shared.g = 5
    world.add_critters(tree, 2)
    world.step()
    assert world.add_critters(tree, 1)[0].shared.g == 7


def test_one_of_two_equal_trees_cannot_change_their_critters():
    world = bt.CritterWorld(9, 15, mutation=False)
    trees = [bt.loads("critter: {}\ntree: {do: left}") for _ in range(2)]
    for tree in trees:
        world.add_critters(tree, 1)
    with pytest.raises(bt.Error, match=r"world\.reprogram"):
        trees[1].reload(text="critter: {}\ntree: {do: right}")


FLINCH = """
blackboard: {felt: 0, mood: {enum: [calm, hurt]}}
groups: {squad: {alarms: 0, order: {enum: [work, rest]}}}
events: {hit: {amount: int}, whistle: {}}
tree:
  parallel:
    - repeat: forever
      child:
        force_success:
          on: hit(amount)
          child: {sequence: [{set: felt = felt * 10 + amount}, {send: whistle, to: squad}, {wait: 1}]}
    - {repeat: forever, child: {force_success: {on: whistle, child: {set: squad.alarms += 1}}}}
"""
CLAIM = """
shared: {log: 0}
tree:
  sequence:
    - {do: work, finally: {sequence: [{set: shared.log = shared.log * 10 + 1}, {wait: 2}]}}
  finally: {set: shared.log = shared.log * 10 + 2}
"""


def test_events_wait_their_turn_through_a_reload_and_reach_a_group(editable):
    it = editable(FLINCH)
    for amount in (1, 2, 3):
        it.agent.send("hit", amount=amount)
    it.tick()
    assert it.board.felt == 1
    it.reload(FLINCH.replace("alarms: 0", "size: 5, alarms: 0"))
    it.tick(4)
    assert (it.board.felt, dict(it.agent.groups["squad"])) == (123, {"size": 5, "alarms": 3, "order": "work"})


def test_a_faulty_event_is_refused_and_a_full_queue_is_an_error(make):
    agent = make(FLINCH).agent
    with pytest.raises(bt.Error, match=r"no event `hitt`.*`hit`"):
        agent.send("hitt", amount=1)
    with pytest.raises(bt.Error, match="`amount` of `hit` does not fit"):
        agent.send("hit", amount="1")
    for _ in range(10_000):
        agent.send("whistle")
    with pytest.raises(bt.Error, match="limit of 10,000"):
        agent.send("whistle")


def test_another_tree_can_send_to_it(make):
    it = make(FLINCH)
    sender = bt.loads("blackboard: {foe: null}\nevents: {hit: {amount: int}}\ntree: {send: hit(7), to: foe}")
    assert sender.spawn(blackboard={"foe": it.agent}).tick() is bt.SUCCESS
    it.tick()
    assert it.board.felt == 7


def test_an_enum_refuses_other_texts_at_once(make):
    agent = make(FLINCH).agent
    for board, name, good in ((agent.blackboard, "mood", "hurt"), (agent.groups["squad"], "order", "rest")):
        for write in (setattr, type(board).__setitem__):
            write(board, name, good)
            for bad in ("work" if name == "mood" else "calm", "", 1, None):
                with pytest.raises(bt.Error, match=f"cannot set `{name}`.*not one of its labels"):
                    write(board, name, bad)
            assert board[name] == good


@pytest.mark.parametrize("raises", [False, True])
def test_after_a_halt_or_an_exception_clean_ups_finish_before_the_tree_starts_again(make, raises):
    def work(agent):
        if raises and agent.now == 2:
            raise OSError
        return bt.RUNNING

    it = make(CLAIM, [work])
    assert it.agent.is_idle
    it.tick()
    with pytest.raises(OSError) if raises else contextlib.nullcontext():  # noqa: PT011
        it.tick() if raises else it.agent.halt()
    seen = []
    for _ in range(4):
        seen.append((it.agent.shared.log, it.agent.is_idle))
        it.tick()
    assert seen == [(1, False), (1, False), (12, True), (12, False)]


def test_leaving_for_good_runs_every_clean_up_once(make):
    it = make(CLAIM, {"work": lambda agent: bt.RUNNING})
    it.tick()
    shared = it.agent.shared
    if it.sort == "agent":
        it.agent.reset()
    else:
        (it.world if it.header else it.agent.crowd).remove(it.agent)
    assert shared.log == 12


@pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")
@pytest.mark.parametrize(("sort", "trees"), [("member", 8), ("critter", 30)])
def test_random_trees_with_clean_ups_and_events_run_as_on_an_agent(sort, trees):
    def run(sort, seed):
        file = FullTreeMaker(seed).file(3)
        # A critter's arithmetic and its `random` are its own.
        text = yaml.safe_dump(file, sort_keys=False).replace("random(3)", "b").replace("random()", "c")
        it, log = Subject(sort, text, LEAVES), []
        it.agent.context = log
        for step, values in enumerate(inputs(seed, 15)):
            for name, value in values.items():
                it.board[name] = value
            if "a" in values:
                it.agent.send("hit", amount=step, by="busy")
            it.agent.halt() if step == 9 else it.tick()
            log.append((it.agent.is_idle, it.board.n, it.board.phase, it.agent.groups["squad"].calls))
        # A copy, since collecting the agent closes its generators.
        return list(log)

    for seed in range(trees):
        assert run(sort, seed) == run("agent", seed), f"seed {seed}"
