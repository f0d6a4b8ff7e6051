import gc
import random
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

import bt_critters as bt
from bt_critters.agents.recording import recording
from bt_critters.agents.recording.flight_log import read_runs
from bt_critters.cli.app import main
from tests.compiler.random_trees import LEAVES, FullTreeMaker, inputs

STORED = Path(__file__).parents[2] / "stored" / "recordings" / "flight_1.btlog"
COURIER = """
name: courier
blackboard: {battery: 100.0, parcels: 0, route: [1, 2], cargo: null, pos: {type: vec2}}
shared: {alarm: false}
events: {bump: {force: int}}
tree:
  reactive_selector:
    - on: bump(force)
      child: {name: Recoil, do: recoil(force)}
    - name: Charge
      when: battery < 20 and cargo == null and pos.x < length(pos) + 1
      set: battery = 100.0
    - name: Deliver
      sequence: [{check: route != null}, {wait: 3}, {do: hand_over, fail_on: TimeoutError}]
      finally: {set: parcels += 1}
"""
COUNTER = "blackboard: {n: 0, noise: 0.0}\ntree: {set: 'n += 1; noise = random()'}"


def recoil(agent, force):
    return 1 // force > -1


def hand_over(agent):
    if agent.now == 13:
        raise TimeoutError("no one is home")


def courier(**options):
    return bt.loads(COURIER, [recoil, hand_over]).spawn(**options)


def deliver(agent, ticks=30):
    """Gives each tick's explanation."""
    told = []
    for tick in range(1, ticks + 1):
        agent.blackboard.battery -= 4
        if tick in (5, 17):
            agent.send("bump", force=int(tick == 5))
        with suppress(ZeroDivisionError):
            agent.tick()
        told.append(agent.is_traced and agent.explain())
    return told


def entries(run):
    return [run[number] for number in run.numbers]


def explained(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["explain", *map(str, arguments)])
    output = capsys.readouterr()
    return output.err if ended.value.code else output.out


def child(code, path):
    start = f"import sys, time, bt_critters as bt\npath, text = sys.argv[1], {COUNTER!r}\n"
    line = [sys.executable, "-c", start + code, path]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run #1?.btlog"


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(recording, "_CHUNK_BYTES", 300)


def test_every_tick_is_explained_as_it_was_live(path, small_chunks):
    agent = courier()
    with agent.record(path):
        deliver(agent)
    (run,) = read_runs(path)
    assert [run.explain(run.at(time)) for time in range(1, 31)] == deliver(courier(trace=True))
    assert (agent.is_traced, type(agent)) == (False, type(agent.tree.spawn()))


@pytest.mark.parametrize("seed", range(12))
def test_so_is_each_of_a_random_tree(path, small_chunks, seed):
    agent = bt.loads(yaml.safe_dump(FullTreeMaker(seed).file(3), sort_keys=False), LEAVES).spawn([], seed=1)
    with agent.record(path), agent.trace() as trace:
        for step, values in enumerate(inputs(seed)):
            for name, value in values.items():
                agent.blackboard[name] = value
            if "a" in values:
                agent.send("hit", amount=step, by="busy")
            agent.halt() if step == 9 else agent.tick()
    (run,) = read_runs(path)
    assert list(map(run.explain, entries(run))) == [trace.explain(at) for at in range(len(trace))]


def test_its_nodes_are_labelled_as_the_tree_s_are(path):
    agent = bt.loads("tree: {for_each: 'x in [1]', child: {wait: x, finally: success}}").spawn()
    with agent.record(path):
        agent.tick()
    recorded = read_runs(path)[0][0].edition.places
    assert [(it.node.label, it.names_bound) for it in recorded] == [
        (it.node.label, it.names_bound) for it in agent.tree.plan.places
    ]


def test_it_keeps_variables_events_and_exceptions(path):
    agent = courier()
    with agent.record(path):
        deliver(agent, 17)
        agent.blackboard.route.append(3)
        agent.blackboard.cargo, agent.blackboard.pos, agent.shared.alarm = {"box": 1}, (3, 4), True
        agent.tick()
    (run,) = read_runs(path)
    assert [run.at(time).events for time in (4, 5, 6)] == [[], ["bump(force=1)"], []]
    assert run.at(17).values["Blackboard"]["route"] == [1, 2]
    assert run.at(18).values == {
        "Blackboard": {
            "battery": 32,
            "parcels": 4,
            "route": [1, 2, 3],
            "cargo": "{'box': 1}",
            "pos": "(3, 4)",
        },
        "Shared": {"alarm": True},
    }
    assert "return 1 // force" in run.find(failed=True).error


def test_an_event_that_the_tree_sends_itself_belongs_to_the_tick_that_sees_it(path):
    agent = bt.loads("events: {ping: {}}\ntree: {once: {send: ping}}").spawn()
    with agent.record(path):
        for _ in range(3):
            agent.tick()
    assert [entry.events for entry in entries(*read_runs(path))] == [[], ["ping"], []]


def test_odd_values_are_kept_and_disturb_nothing(path):
    class Secretive:
        def __repr__(self):
            raise RuntimeError

    loop = []
    loop.append(loop)
    agent = bt.loads("blackboard: {a: 0, b: 0, c: null}\ntree: success").spawn()
    with agent.record(path) as recorded:
        for value in (2**70, "\ud800", np.arange(3), np.arange(3), Secretive(), loop, [0] * 999, {(1, 2): 3}):
            agent.blackboard.a = agent.blackboard.c = value
            agent.tick()
    kept = [entry.values["Blackboard"] for entry in entries(*read_runs(path))]
    assert (recorded.failure, len(kept)) == (None, 8)
    assert [it["a"] for it in kept[:4]] == [str(2**70), repr("\ud800"), *["array([0, 1, 2])"] * 2]
    assert kept[6]["c"][-1] == "and 799 more"


def test_a_comparison_of_numpy_numbers_is_explained_as_it_was_live(path):
    agent = bt.loads("blackboard: {h: 0.0, k: 0}\ntree: {check: h < 1 or context.x < 1}").spawn(
        SimpleNamespace(x=np.float32(3)), trace=True
    )
    agent.blackboard.h = np.float64(2)
    with agent.record(path):
        agent.tick()
    (run,) = read_runs(path)
    assert run.explain(run[0]) == agent.explain()
    assert ("is false" in agent.explain(), run[0].values["Blackboard"]["h"]) == (True, 2)


def test_it_sees_into_a_tree_that_a_variable_holds(path, small_chunks, capsys):
    inner = bt.loads("name: inner\ntree: {sequence: [{check: now > 0}, {wait: 9}, {name: Lift, do: lift}]}")
    outer = bt.loads("name: outer\nblackboard: {step: null}\ntree: {force_success: {use: step}}")
    text = "blackboard: {errand: null, step: null}\ntree: {use: errand}"
    agent = bt.loads(text, {"lift": lambda agent: False}).spawn(blackboard={"errand": outer, "step": inner})
    with agent.record(path), agent.trace() as trace:
        for _ in range(15):
            agent.tick()
    (run,) = read_runs(path)
    assert list(map(run.explain, entries(run))) == [trace.explain(at) for at in range(15)]
    assert "Lift: `do: lift` failed" in explained(capsys, path, "--failure")
    assert explained(capsys, path, "--node", "Lift").startswith("At time 10,")


def test_it_outlives_reloads_resets_and_the_host_s_own_traces(path):
    agent = bt.loads(COUNTER).spawn(trace=True)
    with agent.record(path):
        agent.tick()
        agent.trace().stop()
        agent.tick()
        with agent.trace() as own:
            agent.tick()
        agent.tree.reload(text="blackboard: {n: 0}\ntree: {name: Double, set: n *= 2}")
        agent.tick()
        agent.reset()
        agent.tick()
        kept = agent.trace()
    agent.tick()
    assert (len(own), len(kept)) == (1, 1)
    first, second = read_runs(path)
    assert [entry.values["Blackboard"]["n"] for entry in entries(first) + entries(second)] == [1, 2, 3, 6, 0]
    assert ("Double" in first.explain(first[3]), "Double" in first.explain(first[2])) == (True, False)


def test_a_halt_s_clean_ups_are_recorded(path):
    agent = courier()
    with agent.record(path):
        agent.tick()
        agent.halt()
    (run,) = read_runs(path)
    assert "has been halted, and has cleaned up" in run.explain(run[1])
    assert run.find(failed=True) is None


def test_a_second_recording_is_added_to_the_first(path, capsys):
    for ticks in (9, 2):
        agent = courier()
        with agent.record(path):
            deliver(agent, ticks)
    assert [len(run.numbers) for run in read_runs(path)] == [9, 2]
    assert explained(capsys, path).startswith("At time 2,")
    assert explained(capsys, path, "--run", 1).startswith("At time 9,")
    assert explained(capsys, path, "--at", 7).startswith("At time 7,")


@pytest.mark.parametrize("content", [b"x", b"tree: success\n" * 99, "database", "newer"])
def test_another_file_is_left_as_it_was(path, content, capsys):
    path.write_bytes({"database": b"", "newer": STORED.read_bytes()}.get(content, content))
    if isinstance(content, str):
        with closing(sqlite3.connect(path)) as database:
            database.executescript("CREATE TABLE mine (x); PRAGMA user_version = 2")
    before, message = path.read_bytes(), "version 2" if content == "newer" else "not a flight recording"
    with pytest.raises(bt.FileError, match=message):
        courier().record(path)
    assert message in explained(capsys, path)
    assert (path.read_bytes(), [*path.parent.iterdir()]) == (before, [path])


def test_a_cap_drops_the_oldest_ticks(path, capsys):
    agent = bt.loads(COUNTER).spawn()
    with agent.record(path, max_bytes=500_000):
        for _ in range(70_000):
            agent.tick()
    (run,) = read_runs(path)
    assert 400_000 < path.stat().st_size <= 500_000
    assert 0 < run.numbers[0] < 50_000
    assert [it.values["Blackboard"]["n"] for it in run.samples(9)] == [it.number + 1 for it in run.samples(9)]
    assert "to 70000" in explained(capsys, path, "--at", 5)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_stops_the_recording_with_one_warning_and_not_the_agent(path):
    code = """
import resource, warnings
warnings.simplefilter("always")
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
agent = bt.loads(text).spawn()
with agent.record(path):
    for _ in range(150_000):
        agent.tick()
print(agent.blackboard.n)
"""
    output, errors = child(code, path).communicate()
    assert (output, errors.count("has stopped, and the agent goes on")) == ("150000\n", 1)
    assert len(read_runs(path)[0].numbers) > 1000


def test_it_can_be_read_while_a_leaf_blocks_and_after_the_program_is_killed(path):
    code = """
def stall(agent):
    if agent.now == 50:
        time.sleep(1)
        print(flush=True)
        time.sleep(60)
agent = bt.loads("tree: {do: stall}", [stall]).spawn()
agent.record(path)
while True:
    agent.tick()
"""
    with child(code, path) as process:
        try:
            process.stdout.readline()
            assert len(read_runs(path)[0].numbers) == 49
        finally:
            process.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))
    assert len(read_runs(path)[0].numbers) == 49


def test_dropping_the_agent_closes_its_recording(path):
    threads, agent = threading.active_count(), courier()
    agent.record(path)
    agent.tick()
    del agent
    gc.collect()
    assert (threading.active_count(), len(read_runs(path)[0].numbers)) == (threads, 1)


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        ("", "At time 30, courier"),
        ("--at 5.5 --details", "Received: bump(force=1)\nBlackboard:\n  battery = 80.0"),
        ("--failure", "Error: `do: recoil(force)` in Recoil raised ZeroDivisionError"),
        ("--failure --at 16", "caught TimeoutError('no one is home')"),
        ("--failure --at 3", "nothing failed in this recording up to time 3"),
        ("--node Charge", "At time 21,"),
        ("--node hand_over --at 11", "At time 9,"),
        ("--node Charge --failure", "`Charge` never failed"),
        ("--node Chrage", "Charge"),
        ("--at 99", "run 1 holds times 1 to 30"),
        ("--run 2", "there is no run 2"),
    ],
)
def test_the_command_reads_a_stored_recording(arguments, wanted, capsys):
    assert wanted in explained(capsys, STORED, *arguments.split())


def test_a_stored_recording_s_events_still_mean_what_they_did(capsys):
    assert explained(capsys, STORED, "--at", 21).splitlines() == [
        "At time 21, courier succeeded.",
        "Halted: Deliver > wait: 3",
        "Cleaned up after: Deliver > sequence",
        "Because:",
        "  line 8: no `bump` has come",
        "  Charge: battery < 20 and cargo == null and pos.x < length(pos) + 1 is true,"
        " battery = 16, cargo = null, pos.x = 0, pos = (0, 0), length(pos) = 0",
        "  Charge: `set: battery = 100.0` succeeded",
        "  Deliver, finally: `set: parcels += 1` succeeded",
    ]


def test_a_damaged_file_gives_a_message_or_an_explanation(path, capsys):
    whole, draw, refused = STORED.read_bytes(), random.Random(0), 0
    used = [at for at, byte in enumerate(whole) if byte]
    for _ in range(60):
        at = draw.choice(used)
        path.write_bytes(
            whole[:at] + (bytes([draw.randrange(256)]) + whole[at + 1 :]) * (draw.random() < 0.8)
        )
        refused += path.name in explained(capsys, path, "--failure", "--details")
    assert 10 < refused < 60


def test_mistakes_are_named(path):
    agent = courier()
    with pytest.raises(bt.Error, match="at least 500,000"):
        agent.record(path, max_bytes=10)
    with pytest.raises(bt.FileError, match="cannot record to this file"):
        agent.record(path / "missing" / "run.btlog")
    with agent.record(path), pytest.raises(bt.Error, match="already being recorded"):
        agent.record(path)
    with pytest.raises(bt.FileError, match="no ticks yet"):
        read_runs(path)
    with pytest.raises(bt.Error, match="member cannot be recorded"):
        bt.loads("tree: success").spawn_many(1)[0].record(path)


def test_it_keeps_an_exception_from_a_clean_up_that_a_reload_removed(tmp_path):
    text = "tree: {wait: 9, finally: {sequence: [{wait: 2}, {do: release}]}}"
    tree = bt.loads(text, {"release": lambda agent: 1 / 0})
    with (agent := tree.spawn()).record(path := tmp_path / "run.btlog"):
        agent.tick()
        tree.reload(text="tree: running")
        agent.tick()
        with pytest.raises(ZeroDivisionError):
            agent.tick()
        agent.tick()
    [run] = read_runs(path)
    failed = run.find(failed=True)
    assert failed.tick.time == 3
    assert "`do: release` raised ZeroDivisionError" in run.explain(failed)


@pytest.mark.parametrize("when", [1, 3])
@pytest.mark.parametrize("caught", ["", ", fail_on: OSError"])
@pytest.mark.parametrize("in_a_guest", [False, True])
def test_a_leaf_that_raised_is_found_as_a_failure(path, when, caught, in_a_guest):
    def fetch(agent):
        if agent.now == when:
            raise OSError("no route")

    steps = "{name: Call, sequence: [{do: greet}, {do: fetch}, {do: thank}]}"
    leaves = {"fetch": fetch, "greet": lambda agent: True, "thank": lambda agent: True}
    root = f"{{force_success: {{sequence: [{'{use: job}' if in_a_guest else steps}]{caught}}}}}"
    agent = bt.loads(f"blackboard: {{job: null}}\ntree: {root}", leaves).spawn()
    agent.blackboard.job = bt.loads(f"tree: {steps}", leaves)
    with agent.record(path):
        for _ in range(5):
            with suppress(OSError):
                agent.tick()
    [run] = read_runs(path)
    assert [run.find(name, failed=True).tick.time for name in ("fetch", "Call")] == [when, when]
    assert [run.find(name, failed=True) for name in ("greet", "thank")] == [None, None]


def test_a_missing_recording_is_called_missing(path):
    with pytest.raises(bt.FileError, match="there is no such file"):
        read_runs(path)
