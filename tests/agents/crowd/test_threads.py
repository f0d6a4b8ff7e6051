import os
import signal
import sys
import threading

import pytest

import bt_critters as bt

COUNTING = "blackboard: {n: 0}\nshared: {g: 0}\ntree: {set: n += 1; shared.g += 1}"


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def test_ctrl_c_waits_for_the_end_of_the_tick():
    def press(agent):
        if agent.id == 1:
            os.kill(os.getpid(), signal.SIGINT)

    text = "blackboard: {n: 0}\nshared: {g: 0}\ntree: {sequence: [{do: press}, {set: n += 1; shared.g += 1}]}"
    crowd = bt.loads(text, [press]).spawn_many(5)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            crowd.tick()
    finally:
        signal.signal(signal.SIGINT, handler)
    assert crowd.blackboard.n.tolist() == [1] * 5
    assert crowd.snapshot()["shared"] == {"g": 5}


@pytest.mark.usefixtures("frequent_switches")
def test_crowds_and_agents_on_threads_lose_no_shared_write():
    tree = bt.loads(COUNTING)
    sharers = [tree.spawn_many(6000), tree.spawn_many(10), tree.spawn()]
    threads = [threading.Thread(target=lambda it=it: [it.tick() for _ in range(300)]) for it in sharers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert tree.shared.g == 300 * 6011


@pytest.mark.parametrize("header", ["", "critter: {}\n"])
def test_a_reload_from_another_thread_waits_for_the_end_of_the_tick(header):
    text = header + "blackboard: {n: 0}\ntree: {sequence: [{do: linger}, {set: n += %d}]}"
    reloader = threading.Thread(target=lambda: tree.reload(text=text % 10))

    def linger(agent):
        if reloader.ident is None:
            reloader.start()
            reloader.join(0.1)

    tree = bt.loads(text % 1, [linger])
    if header:
        agents, tick = (world := bt.CritterWorld(9, 15)).add_critters(tree, 3), world.step
    else:
        agents, tick = (crowd := tree.spawn_many(3)), crowd.tick
    tick()
    reloader.join()
    tick()
    assert [each.blackboard.n for each in agents] == [11] * 3
