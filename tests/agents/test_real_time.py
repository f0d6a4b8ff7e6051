import asyncio
import re
import threading
import time
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import pytest

import bt_critters as bt
from bt_critters.cli.app import main


async def drive(agent, name):
    agent.context.append(f"{name} on")
    try:
        await asyncio.Event().wait()
    finally:
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        agent.context.append(f"{name} off")


async def fetch(agent, answer):
    await asyncio.sleep(0)
    return answer


async def refuse(agent):
    agent.context.append("refused")
    raise ConnectionRefusedError("no one there")


async def snap(agent):
    try:
        await asyncio.Event().wait()
    finally:
        raise ConnectionResetError


class Grip(bt.Action):
    async def start(self, agent):
        await asyncio.sleep(0)
        agent.context.append("start")

    def update(self, agent, ticks):
        agent.context.append("update")
        return agent.context.count("update") >= ticks or bt.RUNNING

    async def halt(self, agent):
        await asyncio.sleep(0)
        agent.context.append("halt")

    async def finish(self, agent, status):
        await asyncio.sleep(0)
        agent.context.append(f"finish {status}")


def note(agent, word):
    agent.context.append(word)


def block(agent):
    time.sleep(0.1)


def spawn(tree, **options):
    leaves = [drive, fetch, refuse, snap, Grip, note, block]
    heading = "blackboard: {alarm: false, n: 0}\nevents: {bell: {}}"
    return bt.loads(f"{heading}\ntree: {tree}", leaves).spawn([], **options)


async def turns(agent, count):
    answers = ""
    for _ in range(count):
        answers += agent.tick().name[0]
        await asyncio.sleep(0)
    return answers


def run(coroutine):
    async def main():
        result = await asyncio.wait_for(coroutine, 20)
        assert len(asyncio.all_tasks()) == 1
        return result

    return asyncio.run(main())


@pytest.mark.parametrize(
    ("answer", "status"), [("true", bt.SUCCESS), ("null", bt.SUCCESS), ("false", bt.FAILURE)]
)
def test_an_async_leaf_runs_until_it_returns_and_its_end_wakes_the_run(answer, status):
    agent = spawn(f"{{sequence: [{{do: fetch(true)}}, {{do: fetch({answer})}}]}}")
    assert run(agent.run(hz=0.01)) is status


@pytest.mark.parametrize(
    "tree",
    [
        "{selector: [{timeout: 2, child: {do: drive('a')}}, {do: drive('b')}]}",
        "{reactive_selector: [{when: now > 2, do: drive('b')}, {do: drive('a')}]}",
        "{reactive_selector: [{if: now < 3, then: failure, else: {do: drive('b')}}, {do: drive('a')}]}",
        "{if: now > 2, then: {do: drive('b')}, else: {do: drive('a')}}",
    ],
)
def test_the_successor_waits_until_the_cancelled_task_has_ended(tree):
    async def main():
        agent = spawn(tree)
        await turns(agent, 12)
        agent.halt()
        assert not agent.is_idle
        while not agent.is_idle:
            await turns(agent, 1)
        return agent.context

    assert run(main()) == ["a on", "a off", "b on", "b off"]


@pytest.mark.parametrize(
    ("tree", "log"),
    [
        ("{do: Grip(2)}", ["start", "update", "update", "finish SUCCESS"]),
        ("{timeout: 0, child: {do: Grip(2)}}", ["halt"]),
        (
            "{when: not alarm, parallel: [{do: Grip(99)}, {sequence: [{wait: 0.02}, failure]}]}",
            ["start", "update", "halt"],
        ),
    ],
)
def test_an_action_s_async_methods_are_awaited_in_order(tree, log):
    agent = spawn(f"{{sequence: [{{force_success: {tree}}}, {{do: note('next')}}]}}")
    run(agent.run(hz=200))
    assert list(dict.fromkeys(agent.context)) == list(dict.fromkeys([*log, "next"]))


def test_cancelling_the_run_halts_the_agent_and_awaits_its_clean_up_even_if_cancelled_again():
    async def main():
        agent = spawn("{do: drive('a'), finally: {sequence: [{wait: 0.02}, {do: note('parked')}]}}")
        running = asyncio.create_task(agent.run(hz=200))
        await asyncio.sleep(0.01)
        while not running.done():
            running.cancel()
            await asyncio.sleep(0.001)
        assert (running.cancelled(), agent.is_idle) == (True, True)
        return agent.context

    assert run(main()) == ["a on", "a off", "parked"]


def test_a_task_s_exception_reaches_the_host_once_the_others_have_ended():
    agent = spawn("{parallel: [{do: drive('a')}, {do: refuse}]}")
    with pytest.raises(ConnectionRefusedError, match="raised by `do: refuse`"):
        run(agent.run())
    assert agent.context == ["a on", "refused", "a off"]


def test_one_raised_while_it_is_cancelled_is_seen_too_unless_fail_on_names_it():
    with pytest.raises(ConnectionResetError):
        run(spawn("{timeout: 0.01, child: {do: snap}}").run(hz=200))
    agent = spawn("{timeout: 0.01, child: {do: snap, fail_on: OSError}}")
    assert (run(agent.run(hz=200)), agent.is_idle) == (bt.FAILURE, True)


def test_retry_sees_an_async_leaf_s_failure():
    agent = spawn("{retry: 3, child: {do: refuse, fail_on: [ConnectionError]}}")
    assert (run(agent.run(hz=500)), agent.context) == (bt.FAILURE, ["refused"] * 3)


def test_an_event_from_another_thread_wakes_the_run_and_its_own_does_not():
    agent = spawn("{wait_for: bell}")
    threading.Timer(0.02, agent.send, ["bell"]).start()
    assert run(agent.run(hz=0.01)) is bt.SUCCESS

    async def main():
        running = asyncio.create_task(agent.run(hz=0.01, forever=True))
        await asyncio.sleep(0.02)
        running.cancel()
        await asyncio.wait([running])

    agent = spawn("{sequence: [{set: n += 1}, {send: bell}]}")
    run(main())
    assert agent.blackboard.n == 1


def test_the_clock_follows_the_monotonic_one_and_a_slow_leaf_is_not_charged_to_a_later_timer():
    agent = spawn("{sequence: [{do: block}, {wait: 0.05}]}")
    start = time.monotonic()
    run(agent.run(hz=100))
    assert 0.15 <= agent.now <= time.monotonic() - start + 0.001
    assert type(agent.snapshot()["clock"]) is int


def test_mistakes_are_named():
    with pytest.raises(bt.TickError, match=r"<text>:3:.*no event loop is running"):
        spawn("{do: refuse}").tick()
    with pytest.raises(bt.FileError, match=r"`refuse` is async(.|\n)*run it with `do`"):
        spawn("{when: refuse(), do: block}")
    with pytest.raises(bt.FileError, match="`refuse` is async, which a crowd"):
        spawn("{do: refuse}").tree.spawn_many(2)
    with pytest.raises(bt.Error, match="`hz` must be"):
        run(spawn("success").run(hz=0))

    async def twice(agent):
        async with asyncio.TaskGroup() as group:
            group.create_task(agent.run())
            group.create_task(agent.run())

    with pytest.raises(ExceptionGroup) as raised:
        run(twice(spawn("running")))
    assert raised.group_contains(bt.Error, match="already running")


async def settle(agent):
    while agent.is_halting:
        await turns(agent, 1)


def test_after_a_reset_the_tree_waits_for_the_task_and_its_clean_up_has_the_old_variables():
    async def main():
        agent = spawn("{sequence: [{do: note(n)}, {set: n = 7}, {do: drive('a'), finally: {do: note(n)}}]}")
        for _ in range(2):
            await turns(agent, 8)
            agent.reset()
            agent.reset()
            agent.send("bell")
            assert (agent.is_idle, agent.blackboard.n, agent.now) == (False, 0, 0)
        await turns(agent, 8)
        agent.halt()
        await settle(agent)
        return agent.context

    assert run(main()) == [0, "a on", "a off", 7] * 3


@pytest.mark.parametrize("from_a_thread", [False, True])
def test_after_a_reload_the_new_tree_waits_for_the_task_that_it_removed(from_a_thread):
    async def main():
        asyncio.get_running_loop().set_debug(True)
        agent = spawn("{do: drive('a'), finally: {do: Grip(1)}}")
        running = asyncio.create_task(agent.run(hz=0.01))
        await asyncio.sleep(0.01)
        edit = partial(agent.tree.reload, text="tree: {do: note('new')}")
        await asyncio.to_thread(edit) if from_a_thread else edit()
        await running
        return agent.context

    assert run(main()) == ["a on", "a off", "start", "update", "finish SUCCESS", "new"]


def test_the_end_of_the_program_does_not_cancel_a_task_twice():
    async def main():
        running.extend(asyncio.create_task(agent.run()) for agent in agents)
        await asyncio.sleep(0.01)

    agents, running = [spawn("{do: drive('a'), finally: {do: Grip(1)}}") for _ in range(20)], []
    asyncio.run(main())
    assert {tuple(agent.context) for agent in agents} == {
        ("a on", "a off", "start", "update", "finish SUCCESS")
    }


def test_ctrl_c_in_a_leaf_waits_for_the_other_tasks():
    def interrupt(agent):
        raise KeyboardInterrupt

    text = "tree: {parallel: [{do: drive('a')}, {sequence: [{wait: 0.01}, {do: interrupt}]}]}"
    agent = bt.loads(text, [drive, interrupt]).spawn([])
    with pytest.raises(KeyboardInterrupt):
        asyncio.run(agent.run(hz=200))
    assert (agent.context, agent.is_idle) == (["a on", "a off"], True)


@pytest.mark.parametrize(
    ("faulty", "log"),
    [
        ("start", ["start"]),
        ("update", ["start", "update", "halt"]),
        ("finish", ["start", "update", "finish"]),
    ],
)
@pytest.mark.parametrize("is_async", [False, True])
def test_an_action_that_raises_gets_the_same_calls_whether_async_or_not(faulty, log, is_async):
    def method(name):
        def plain(self, agent, *_):
            agent.context.append(name)
            if name == faulty:
                raise OSError(name)

        async def awaited(self, agent, *_):
            await asyncio.sleep(0)
            plain(self, agent)

        return awaited if is_async else plain

    leaf = type(
        "Faulty", (bt.Action,), {name: method(name) for name in ("start", "update", "halt", "finish")}
    )
    agent = bt.loads("tree: {do: Faulty}", [leaf]).spawn([])
    with pytest.raises(OSError, match=faulty):
        run(agent.run())
    assert agent.context == log


def test_a_task_that_swallows_its_cancellation_holds_up_its_successor_and_its_answer_is_ignored():
    async def stubborn(agent):
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.sleep(0.02)
        agent.context.append("ended")

    text = "tree: {selector: [{timeout: 0.01, child: {do: stubborn}}, {do: note('next')}]}"
    agent = bt.loads(text, [stubborn, note]).spawn([])
    run(agent.run(hz=500))
    assert agent.context == ["ended", "next"]


def test_a_host_may_halt_between_two_turns_of_its_loop():
    agent = spawn("{do: Grip(99)}")
    with asyncio.Runner() as runner:
        runner.run(turns(agent, 5))
        agent.halt()
        runner.run(settle(agent))
    assert agent.context[-1] == "halt"


def test_a_wrapper_that_hides_a_coroutine_is_named():
    with pytest.raises(bt.TickError, match=r"returned a coroutine(.|\n)*async def"):
        bt.loads("tree: {do: go}", {"go": lambda agent: fetch(agent, True)}).spawn().tick()


def test_a_module_s_action_may_be_async_and_its_clean_ups_end_after_the_actor_has_left():
    log = []

    class Legs(bt.Module):
        @bt.action
        async def walk(self, name):
            await drive(SimpleNamespace(context=log), name)

    async def main():
        world = bt.World()
        tree = bt.loads(
            "tree: {do: Legs.walk('a'), finally: {do: rest}}", {"rest": lambda _: log.append("rest")}
        )
        actor = world.add(bt.Actor(Legs(), tree))
        world.step()
        await asyncio.sleep(0)
        world.remove(actor)
        await asyncio.sleep(0.01)

    run(main())
    assert log == ["a on", "a off", "rest"]


def test_the_run_command_gives_async_leaves_a_loop(tmp_path, capsys):
    (tmp_path / "tree.yaml").write_text("tree: {sequence: [{do: nap(0)}, {do: nap(60)}]}")
    (tmp_path / "naps.py").write_text(
        "import asyncio\nasync def nap(agent, seconds):\n    try:\n        await asyncio.sleep(seconds)\n"
        "    finally:\n        await asyncio.sleep(0)\n        print('woke from', seconds)\n"
    )
    files = [str(tmp_path / "tree.yaml"), "--leaves", str(tmp_path / "naps.py")]
    with pytest.raises(SystemExit, match="0"):
        main(["run", *files, "--steps", "3", "--dt", "0.01"])
    assert re.findall(r"woke from (\d+)", capsys.readouterr().out) == ["0", "60"]


@pytest.mark.parametrize("edit", [None, "tree: running"])
def test_a_cancelled_task_keeps_the_variables_from_before_a_reset_or_a_reload(edit):
    async def drive(agent):
        try:
            await asyncio.sleep(9)
        finally:
            await asyncio.sleep(0)
            agent.blackboard.miles += 1
            agent.context.append(agent.blackboard.miles)

    async def main():
        tree = bt.loads("blackboard: {miles: 0}\ntree: {when: miles > 0, do: drive}", {"drive": drive})
        (agent := tree.spawn([])).blackboard.miles = 5
        agent.tick()
        await asyncio.sleep(0)
        agent.reset() if edit is None else tree.reload(text=edit)
        for _ in range(5):
            await asyncio.sleep(0)
            agent.tick()
        return agent.context, dict(agent.blackboard)

    assert asyncio.run(main()) == ([6], {} if edit else {"miles": 0})


def test_an_async_leaf_may_reload_itself_away():
    async def update(agent):
        agent.tree.reload(text="blackboard: {age: {default: 0, was: old}}\ntree: {set: age += 1}")
        await asyncio.sleep(9)

    agent = bt.loads("blackboard: {old: 4, gone: 0}\ntree: {do: update}", {"update": update}).spawn()
    assert asyncio.run(agent.run(hz=1000)) is bt.SUCCESS
    assert dict(agent.blackboard) == {"age": 5}
