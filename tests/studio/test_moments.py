"""The studio leaves its host alone, and what it says of a tick is so."""

import json

import pytest

import bt_critters as bt
from tests.studio.conftest import WALKER
from tests.studio.harness import RefusedError, eventually, ticking

WORKER = """\
blackboard: {alarm: false}
tree: {reactive_selector: [{when: alarm, do: hide}, {do: work}]}
"""


def lasting(agent):
    while True:
        yield


@pytest.fixture
def worker():
    return bt.loads(WORKER, {"work": lasting, "hide": lasting})


@pytest.fixture
def watch(stack, folder, join):
    return lambda thing: join(stack.enter_context(bt.watch(thing, browser=False, folder=folder)))


@pytest.fixture
def play(folder, start, join):
    def opened(text):
        (folder / "played.yaml").write_text(text)
        return join(start("played.yaml"))

    return opened


def between_ticks(client, thing, command, **arguments):
    """Has a host that is not looping do one job, on the tick that this makes."""
    client.socket.send(json.dumps({"command": command, "arguments": arguments}))
    client("files")
    thing.step() if isinstance(thing, bt.World) else thing.tick()


def key_of(client, index):
    return client.state["roster"]["agents"][index][0]


def test_a_trace_that_the_host_asks_for_later_outlasts_the_selection(worker, watch):
    agents = [worker.spawn(), worker.spawn()]
    client = watch(agents)
    trace = agents[0].trace(history=None)
    between_ticks(client, agents[1], "select", key=key_of(client, 1))
    for _ in range(1200):
        agents[0].tick()
    assert "Doing: do: work" in agents[0].explain()
    assert (len(trace), agents[1].is_traced) == (1200, True)


def test_the_timeline_goes_on_when_the_host_stops_its_own_trace(worker, watch):
    agent = worker.spawn()
    client = watch(agent)
    with agent.trace() as trace:
        agent.tick()
    agent.tick()
    state = client.until(lambda state: state["timeline"] and state["timeline"]["last"] == 2)
    assert (len(trace), state["visits"][0]) == (1, 2)


@pytest.mark.parametrize("sort", ["list", "crowd"])
def test_a_step_is_one_step_after_the_watched_agent_has_been_taken_out(sort, worker, watch, stack):
    thing = [worker.spawn() for _ in range(3)] if sort == "list" else worker.spawn_many(3)
    removals = [lambda: thing.pop(0) if sort == "list" else thing.remove(0)]

    def tick():
        for remove in removals[:]:
            removals.clear()
            remove()
        return [agent.tick() for agent in thing] if sort == "list" else thing.tick()

    client = watch(thing)
    stack.enter_context(ticking(tick))
    client.until(lambda state: not state["mind"]["is_alive"])
    client("pause")
    client("search", query="held")
    client.until(lambda state: state["roster"]["query"])
    before = client.step()["clock"]["steps"], thing[1].now
    client.step(2)
    assert (client.state["clock"]["steps"], thing[1].now) == (before[0] + 2, before[1] + 2)


def test_a_timeline_is_kept_while_another_agent_is_looked_at(worker, watch):
    agents = [worker.spawn(), worker.spawn()]
    client = watch(agents)
    for _ in range(3):
        agents[0].tick()
    for index in (1, 0):
        between_ticks(client, agents[1], "select", key=key_of(client, index))
        state = client.until(lambda state, index=index: state["mind"]["key"] == key_of(client, index))
    assert (state["timeline"]["last"], state["visits"][0]) == (3, 3)


@pytest.mark.parametrize("leaf", [lasting, lambda agent: bt.RUNNING], ids=["generator", "function"])
def test_a_start_is_told_from_what_was_running_already(leaf, watch, stack):
    tree = bt.loads(WORKER, {"work": leaf, "hide": leaf})
    agent, jobs = tree.spawn(), []
    agent.tick()
    client = watch(agent)
    client.socket.send('{"command": "toggle_breakpoint", "arguments": {"place": 2, "event": "starts"}}')
    client("files")
    stack.enter_context(ticking(lambda: jobs.pop()() if jobs else agent.tick()))
    for job in (lambda: None, lambda: tree.reload(text=WORKER + "# again")):
        jobs.append(job)
        goal = eventually(lambda: not jobs and agent.now + 3)
        state = client.until(
            lambda state, goal=goal: state["stop"] or (state["tick"] or {}).get("time", 0) > goal
        )
        assert state["stop"] is None
    jobs.append(agent.halt)
    assert client.until(lambda state: state["stop"])["stop"]["reason"] == "do: work starts"


def test_the_first_tick_after_a_selection_shows_its_halts(worker, watch):
    agent = worker.spawn()
    agent.tick()
    client = watch(agent)
    agent.blackboard.alarm = True
    agent.tick()
    tick = client.until(lambda state: state["tick"])["tick"]
    assert (tick["states"], "Halted: do: work" in tick["why"]) == ("rrh", True)


def test_an_expression_pauses_each_time_that_it_turns_true(play):
    client = play("blackboard: {health: 100}\ntree: {set: health -= 30}")
    client("add_breakpoint", expression="health < 80")
    client("add_breakpoint", expression="health > 0")
    for _ in range(2):
        assert client.step()["stop"]["reason"] == "health < 80"
        client("write", group="Blackboard", name="health", text="100")


def test_a_failure_that_is_followed_by_a_restart_is_a_hit_and_every_hit_is_named(folder, start, join):
    answers = [bt.RUNNING, bt.FAILURE]
    (folder / "retry.yaml").write_text("tree: {recovery: {do: go}, recover: {do: fix}}")
    client = join(start("retry.yaml", leaves={"go": lambda agent: answers.pop(), "fix": lambda agent: True}))
    client("toggle_breakpoint", place=1, event="fails")
    client("toggle_breakpoint", place=2, event="succeeds")
    state = client.step()
    assert state["stop"]["reason"] == "do: go fails, and do: fix succeeds"
    assert "`do: go` failed, and then is running" in state["tick"]["why"]


def test_why_explains_a_switch(play):
    client = play("blackboard: {phase: calm}\ntree: {switch: phase, cases: {calm: {set: phase = 'odd'}}}")
    assert "phase is 'calm', so it takes that case\n" in client.step()["tick"]["why"]
    assert client.step()["tick"]["why"].endswith("phase is 'odd', and no case matches")


def test_the_timeline_names_what_why_names_and_a_guard_has_its_own_verdict(play):
    children = (
        "{when: now > 5, do: a}, {when: now > 0, failure: }, {sequence: [{do: b}, {wait_until: now > 9}]}"
    )
    tick = play(f"tree: {{selector: [{children}]}}").step()["tick"]
    assert f"Doing: {tick['label']}\n" in tick["why"]
    assert (tick["states"][1:3], tick["barred"]) == ("ff", [1])


def test_a_rewound_world_shows_one_moment_and_a_click_selects_from_it(start, join):
    client = join(start("yard.txt", manna=False))
    client.step()
    then = dict(client.until(lambda state: state["world"]["now"][0] == 1))
    client("add_critters", path="walker.txt", count=3)
    client("toggle_breakpoint", place=0, event="succeeds")
    assert client.step()["stop"]
    client("seek", tick=1)
    state = client.until(lambda state: state["tick"]["number"] == 1)
    for part in ("clock", "world", "values", "visits", "stop"):
        assert state[part] == then[part]
    client("select_at", x=1, y=1)
    assert (
        client.until(lambda state: state["mind"]["key"] != then["mind"]["key"])["mind"]["label"] == "walker 2"
    )


def test_a_critter_for_which_no_rule_holds_says_so_and_new_critters_end_the_mourning(folder, start, join):
    (folder / "idle.txt").write_text(WALKER.partition("PASS")[0] + "POSTURE = 1 --> serve[9000];")
    client = join(start("idle.txt"))
    tick = client.step()["tick"]
    assert (tick["doing"], tick["why"].splitlines()[-1]) == (0, "No rule held, so it waited.")
    client("write", group="Memory", name="posture", text="1")
    client.step()
    assert client.until(lambda state: state["stop"])["stop"]["reason"] == "every critter has died"
    client("add_critters", path="walker.txt")
    client.until(lambda state: state["stop"] is None)


def test_a_stand_in_can_be_set_back_to_null(play):
    client = play("tree: {check: nearest() == null}")
    client("set_stand_in", name="nearest", text="null")
    assert client.step()["tick"]["states"] == "s"
    with pytest.raises(RefusedError, match="not valid YAML"):
        client("set_stand_in", name="nearest", text="[1")


def test_actors_with_no_running_tree_can_be_opened(watch):
    class Legs(bt.Module):
        @bt.action
        def walk(self):
            pass

    world = bt.World()
    world.add(bt.Actor(Legs(), name="bare"))
    waiter = world.add(bt.Actor(bt.loads("tree: {do: Legs.walk}"), name="waiter"))
    client = watch(world)
    assert [note for *_, note in client.state["roster"]["agents"]] == ["no tree", "waiting"]
    assert "Legs" in client.state["values"]["Waiting"]["Tree"]
    waiter.add(Legs())
    world.step(2)
    assert client.until(lambda state: state["tick"])["tick"]["states"] == "s"
    between_ticks(client, world, "select", key=key_of(client, 0))
    assert client.until(lambda state: state["mind"]["label"] == "bare")["tick"] is None


def test_long_values_are_given_in_full(play):
    values = play(f"blackboard: {{route: {list(range(50))}, motto: {'a' * 200}}}\ntree: success").state[
        "values"
    ]
    assert values["Blackboard"] == {"route": str(list(range(50))), "motto": repr("a" * 200)}


def test_agents_are_named_and_ticks_are_counted_alike_everywhere(worker, watch, stack):
    crowds = watch({"red": worker.spawn_many(1), "blue": worker.spawn_many(1)})
    assert [label for _, label, _ in crowds.state["roster"]["agents"]] == ["red 0", "blue 0"]
    agents = [(tree := bt.loads("tree: success")).spawn(), tree.spawn()]
    client = watch(agents)
    for _ in range(5):
        agents[0].tick()
    between_ticks(client, agents[1], "select", key=key_of(client, 1))
    assert [tick["step"] for tick in json.loads(client("recording", form="json"))["ticks"]] == [6]
    del agents[0]
    stack.enter_context(ticking(agents[0].tick))
    state = client.until(lambda state: state["roster"]["count"] == 1 and state["mind"]["label"] != "tree 1")
    assert state["mind"]["label"] == state["roster"]["agents"][0][1] == "tree 0"
