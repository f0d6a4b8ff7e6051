"""`bt.watch`, and what it promises a host."""

import json
import threading
from types import SimpleNamespace

import pytest
from websockets.sync.client import connect

import bt_critters as bt
from tests.studio.conftest import SENTRY, WALKER
from tests.studio.harness import RefusedError, client_of, eventually, socket_url, ticking


@pytest.fixture
def tree():
    return bt.loads(SENTRY, {"duck": lambda agent: bt.RUNNING})


@pytest.fixture
def watch(stack, folder):
    return lambda thing, **options: stack.enter_context(
        bt.watch(thing, browser=False, folder=folder, **options)
    )


def test_only_the_watched_agent_is_traced_and_closing_ends_that(tree, folder):
    agents = {"ann": tree.spawn(), "bob": tree.spawn()}
    with bt.watch(agents, browser=False) as studio:
        for agent in agents.values():
            agent.tick()
        assert [agent.is_traced for agent in agents.values()] == [True, False]
        studio.save(folder / "run.json")
    assert json.loads((folder / "run.json").read_text())["agent"] == "ann"
    agents["bob"].tick()
    assert not agents["ann"].is_traced


def test_the_hosts_own_trace_is_left_running(tree):
    agent = tree.spawn(trace=True)
    with bt.watch(agent, browser=False):
        agent.tick()
    agent.tick()
    assert len(agent.trace()) == 2


def test_a_tree_is_watched_before_it_has_agents_and_after_the_watched_one_stops(tree, watch, join, stack):
    client = join(watch(tree))
    active = [tree.spawn(SimpleNamespace(name=name)) for name in ("first", "second")]
    stack.enter_context(ticking(lambda: [agent.tick() for agent in active]))
    assert client.until(lambda state: state["tick"])["mind"]["label"] == "first"
    idle = active.pop(0)
    client("select", key=client.state["roster"]["agents"][1][0])
    client.until(lambda state: state["tick"] and state["mind"]["label"] == "second")
    assert not idle.is_traced


@pytest.mark.parametrize("kind", ["agent", "crowd", "actors"])
def test_edits_happen_between_ticks_on_the_hosts_thread(kind, watch, join, stack):
    threads = set()

    def duck(agent):
        try:
            while True:
                threads.add(threading.current_thread())
                yield
        finally:
            threads.add(threading.current_thread())
            halts.append(None)

    halts, tree = [], bt.loads(SENTRY.replace("danger: 0", "danger: 9"), {"duck": duck})
    thing = {"agent": tree.spawn, "crowd": lambda: tree.spawn_many(1), "actors": bt.World}[kind]()
    if kind == "actors":
        thing.add(bt.Actor(tree))
    client = join(watch(thing))
    stack.enter_context(ticking(thing.step if kind == "actors" else thing.tick))
    key = client.until(lambda state: state["tick"])["documents"][0]["key"]
    client("edit", key=key, text=SENTRY.replace("do: duck", "do: dive"))
    with pytest.raises(RefusedError, match="no leaf named `dive`"):
        client.apply()
    assert not halts
    client("edit", key=key, text=SENTRY.replace("do: duck", "set: laps = -1"))
    client.apply()
    client.until(lambda state: state["values"]["Blackboard"] == {"danger": "9", "laps": "-1"})
    assert len(halts) == len(threads) == 1
    assert threads.pop().name not in ("studio", "MainThread")


def test_a_reload_by_the_host_is_followed_and_keeps_breakpoints(tree, watch, join, stack):
    agent, edits = tree.spawn(), []
    client = join(watch(agent))
    stack.enter_context(ticking(lambda: tree.reload(text=edits.pop()) if edits else agent.tick()))
    client("toggle_breakpoint", place=1, event="starts")
    raised = "    - {when: danger == 0, sequence: [{set: danger = 9}, failure]}\n    - name: Hide"
    edits.append(SENTRY.replace("    - name: Hide", raised))
    assert client.until(lambda state: state["stop"])["stop"]["places"] == [4]


def test_a_page_that_takes_no_frames_does_not_hold_the_host(tree, watch):
    agent = tree.spawn()
    with connect(socket_url(watch(agent).url), proxy=None) as socket:
        socket.send('{"command": "ready"}')
        socket.recv()
        for _ in range(5000):
            agent.tick()
        socket.send('{"id": 1, "command": "choices"}')
        assert json.loads(socket.recv())["id"] == 1, "frames were sent that the page had not asked for"
        socket.send('{"command": "ready"}')
        assert json.loads(socket.recv())["state"]["timeline"]["first"] == 4001


def test_paused_holds_the_host_from_the_start_and_a_reload_does_not_release_it(tree, monkeypatch):
    urls, agent, studios = [], tree.spawn(), []
    monkeypatch.setattr("webbrowser.open", urls.append)
    monkeypatch.setattr("bt_critters.studio.pace.RELEASE_SECONDS", 600)

    def host():
        with bt.watch(agent, paused=True) as studio:
            studios.append(studio)
            for _ in range(3):
                agent.tick()
            studio.wait()

    (thread := threading.Thread(target=host, daemon=True)).start()
    with client_of(eventually(lambda: urls)[0]) as client:
        assert agent.now == 0
        client.step()
    with client_of(urls[0]) as client:
        client("write", group="Blackboard", name="laps", text="7")
        assert (agent.now, agent.blackboard.laps) == (1, 7)
        client("run")
        assert client.until(lambda state: state["stop"])["values"]["Blackboard"]["laps"] == "8"
    studios[0].close()
    eventually(lambda: not thread.is_alive())


def test_a_change_waits_for_a_host_that_is_not_ticking(tree, watch, join, monkeypatch):
    monkeypatch.setattr("bt_critters.studio.channel.HOST_PATIENCE_SECONDS", 0)
    agents = [tree.spawn(), tree.spawn()]
    client = join(watch(agents))
    with pytest.raises(RefusedError, match="next tick"):
        client("select", key=client.state["roster"]["agents"][1][0])
    agents[1].tick()
    assert client.until(lambda state: state["tick"])["mind"]["label"] == "sentry 1"


def test_faults_in_looking_never_reach_the_host(watch, join, stack):
    class Shy(bt.Module):
        def summary(self):
            raise ValueError("not telling")

    world = bt.World()
    world.add(bt.Actor(Shy(), bt.loads("blackboard: {target: null}\ntree: success")))
    client = join(watch(world))
    rounds = stack.enter_context(ticking(world.step))
    client("add_breakpoint", expression="target.health < 5")
    state = client.until(lambda state: any(point["problem"] for point in state["breakpoints"]))
    assert state["values"] == {"Could not be read": {"ValueError": "not telling"}}
    so_far = len(rounds)
    eventually(lambda: len(rounds) > so_far)


def test_an_earlier_tick_shows_objects_as_they_were(watch, join):
    target = SimpleNamespace(health=9)
    agent = bt.loads("blackboard: {target: null}\ntree: {check: target != null}").spawn(
        None, {"target": target}
    )
    client = join(watch(agent))
    for target.health in (9, 1):
        agent.tick()
    client("seek", tick=1)
    tick = client.until(lambda state: state["tick"] and state["tick"]["number"] == 1)["tick"]
    assert "target = namespace(health=9)" in tick["why"]
    assert tick["values"] == {"Blackboard": {"target": "namespace(health=9)"}}


def test_watching_does_not_change_a_critter_world(watch, join, folder):
    plain, watched = (bt.CritterWorld.load(folder / "yard.txt", seed=3) for _ in range(2))
    client = join(watch(watched))
    for world in (plain, watched):
        world.step(60)
    assert watched.as_json() == plain.as_json()
    with pytest.raises(RefusedError, match="belongs to its host"):
        client("load_world", path="yard.txt")


def test_one_member_of_a_large_crowd_is_found_by_its_number(tree, watch, join, stack):
    crowd = tree.spawn_many(5000)
    client = join(watch(crowd))
    stack.enter_context(ticking(crowd.tick))
    client("search", query="4321")
    [(key, label, _)] = client.until(lambda state: state["roster"]["query"])["roster"]["agents"]
    client("select", key=key)
    assert client.until(lambda state: state["mind"]["key"] == key)["mind"]["label"] == label == "sentry 4321"


@pytest.mark.parametrize("thing", [None, "tree.yaml", [1], iter([]), []])
def test_other_things_are_refused(thing):
    with pytest.raises(bt.Error, match=r"cannot watch|no agents"):
        bt.watch(thing, browser=False)


@pytest.mark.parametrize("name", ["walker.txt", "forager_critter.yaml"])
def test_a_very_fast_world_is_sampled_and_the_gaps_are_told(name, watch, folder, monkeypatch):
    monkeypatch.setattr("bt_critters.studio.sampling.DEFAULT_HISTORY", 5)
    monkeypatch.setattr("bt_critters.studio.sampling._BURST_TICKS", 4)
    monkeypatch.setattr("bt_critters.studio.sampling._GAP_RATIO", 2)
    monkeypatch.setattr("bt_critters.studio.sampling.monotonic", lambda: watched.steps / 10_000)
    monkeypatch.setattr("bt_critters.studio.survey.HOSTED_FRAMES_PER_SECOND", 1e9)
    plain, watched = (bt.CritterWorld.load(folder / name, seed=3) for _ in range(2))
    whole, studio = plain.critters[0].trace(), watch(watched)
    for world in (plain, watched):
        world.step(60)
    studio.save(folder / "run.json")
    assert watched.as_json() == plain.as_json()
    ticks, age = json.loads((folder / "run.json").read_text())["ticks"], 0
    assert 10 < len(ticks) < 40
    for tick in ticks:
        age += tick["skipped"] + 1
        assert tick["time"] == whole[age - 1].time
        assert tick["why"].splitlines()[0] == whole.explain(age - 1).splitlines()[0]


def test_a_pause_in_a_gap_shows_the_latest_tick_and_a_breakpoint_misses_none(
    start, join, folder, monkeypatch
):
    monkeypatch.setattr("bt_critters.studio.sampling.DEFAULT_HISTORY", 5)
    monkeypatch.setattr("bt_critters.studio.sampling.MAX_TRACED_RATE", 0)
    lasting = WALKER.partition("PASS")[0] + "1 = 1 --> mem[7] := mem[7] + 1 wait;"
    (folder / "sitter.txt").write_text(lasting)
    client = join(start("sitter.txt"))
    client("set_speed", speed=None)
    client("run")
    client.until(lambda state: state["timeline"] and state["timeline"]["is_behind"])
    client("pause")
    state = client.until(lambda state: not (state["clock"]["running"] or state["timeline"]["is_behind"]))
    client.until(lambda state: state["tick"]["time"] == state["clock"]["steps"])
    goal = state["clock"]["steps"] + 200
    client("add_breakpoint", expression=f"mem[7] == {goal}")
    client("run")
    client.until(lambda state: state["stop"] and state["clock"]["steps"] == goal)


@pytest.mark.parametrize("kind", ["crowd", "actors"])
def test_a_breakpoint_holds_the_host_until_the_page_closes(kind, tree, stack, monkeypatch):
    monkeypatch.setattr("bt_critters.studio.pace.RELEASE_SECONDS", 0.05)
    thing = tree.spawn_many(2) if kind == "crowd" else bt.World()
    if kind == "actors":
        thing.add(bt.Actor(tree))
    studio = stack.enter_context(bt.watch(thing, browser=False))
    rounds = stack.enter_context(ticking(thing.tick if kind == "crowd" else thing.step))
    with client_of(studio.url) as client:
        client("toggle_breakpoint", place=2, event="succeeds")
        client.until(lambda state: state["stop"])
        held_at = len(rounds)
        client("search", query="")
        assert len(rounds) == held_at
    eventually(lambda: len(rounds) > held_at + 3)


def test_a_very_fast_crowd_is_sampled_until_the_host_asks_for_the_trace(tree, watch, folder, monkeypatch):
    monkeypatch.setattr("bt_critters.studio.sampling.DEFAULT_HISTORY", 5)
    monkeypatch.setattr("bt_critters.studio.sampling.monotonic", lambda: crowd[0].now / 10_000)
    crowd = tree.spawn_many(2)
    studio = watch(crowd)
    for _ in range(300):
        crowd.tick()
    studio.save(folder / "run.json")
    ticks = json.loads((folder / "run.json").read_text())["ticks"]
    assert len(ticks) < 100
    assert all(tick["step"] == tick["time"] for tick in ticks)
    trace = crowd[0].trace()
    crowd.tick()
    assert trace.last.time == 301


@pytest.mark.parametrize(
    ("promise", "laps"),
    [
        ("never: succeeded('Lap') and laps > 2", "3"),
        ("whenever: laps > 1; within: 3; then: failed('Lap')", "4"),
    ],
)
def test_a_broken_promise_pauses_the_run(watch, join, stack, promise, laps):
    agent = bt.loads("blackboard: {go: false, laps: 0}\ntree: {name: Lap, when: go, set: laps += 1}").spawn()
    client = join(watch(agent))
    stack.enter_context(ticking(agent.tick))
    client.until(lambda state: state["tick"])
    with pytest.raises(RefusedError, match="not a whole promise"):
        client("add_breakpoint", expression="whenever: laps > 1")
    client("add_breakpoint", expression=promise)
    agent.blackboard.go = True
    assert client.until(lambda state: state["stop"])["values"]["Blackboard"]["laps"] == laps
    client("run")
