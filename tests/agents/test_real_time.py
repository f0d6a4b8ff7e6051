import asyncio
import threading
import time

import pytest

import bt_critters as bt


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
