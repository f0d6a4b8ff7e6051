"""Decorators and control nodes that only the user's C++ defines, and those of Nav2 that watch the robot."""

from types import SimpleNamespace

import pytest

import bt_critters as bt
from tests.bridges.btcpp.test_btcpp_reader import error_of, ticks, xml

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")


def worker(log, length=2):
    def work(agent):
        log.append("start")
        try:
            for _ in range(length - 1):
                yield
            log.append("done")
        finally:
            log.append("end")

    return work


def wait_for(agent, child, flag: bt.Port):
    while not flag.value:
        yield
    return (yield from child.run())


def impatient(agent, child, patience):
    for _ in range(patience):
        if (answer := (yield from child.tick())) != bt.RUNNING:
            return answer
        yield
    return bt.FAILURE


def backwards(agent, children):
    yield from children[0].tick()
    yield from children[0].halt()
    for child in reversed(children):
        if (yield from child.run()) == bt.FAILURE:
            return False


@pytest.mark.parametrize("trace", [False, True])
def test_a_generator_stands_for_a_decorator(trace):
    source = xml('<WaitFor flag="{go}"><Work/></WaitFor>')
    for text in (source, bt.loads(source).to_yaml()):
        log = []
        agent = bt.loads(text, {"WaitFor": wait_for, "Work": worker(log)}).spawn(trace=trace)
        assert (ticks(agent, 2), log) == ("RR", [])
        agent.blackboard.go = True
        assert ticks(agent, 3) == "RSR"
        agent.halt()
        assert log == ["start", "done", "end", "start", "end"]


def test_a_child_that_is_left_running_is_halted():
    log = []
    leaves = {"Impatient": impatient, "Work": worker(log, 9)}
    agent = bt.loads(xml('<Decorator ID="Impatient" patience="2"><Work/></Decorator>'), leaves).spawn()
    assert (ticks(agent, 4), log) == ("RRFR", ["start", "end", "start"])


def test_a_generator_stands_for_a_control_node():
    log = []
    leaves = {"Backwards": backwards, "Work": worker(log), "Note": lambda agent: log.append("note")}
    agent = bt.loads(xml("<Backwards><Work/><Note/></Backwards>"), leaves).spawn()
    assert (ticks(agent, 2), log) == ("RS", ["start", "end", "note", "start", "done", "end"])


def test_a_skipped_child_can_be_passed_up():
    skipped = '<Impatient patience="1"><AlwaysSuccess _skipIf="1"/></Impatient>'
    body = f"<Fallback>{skipped}<AlwaysFailure/></Fallback>"
    assert ticks(bt.loads(xml(body), {"Impatient": impatient}).spawn(), 1) == "F"


def test_mistakes_with_a_stand_in_are_explained():
    text = xml("<Retrying><AlwaysSuccess/></Retrying>")
    assert "is a decorator that only your own code defines" in str(error_of(text, {}))
    assert "a generator that takes `child`" in str(error_of(text, {"Retrying": lambda agent: True}))

    def forgetful(agent, child):
        yield child.run()

    with pytest.raises(bt.Error, match=r"yield from child\.run"):
        bt.loads(text, {"Retrying": forgetful}).spawn().tick()


def replanning(decorator, **first):
    """A function that ticks a robot, and gives the ports of each plan that it made, or None if it failed."""
    plans = []
    body = f"<PipelineSequence>{decorator}<Follow/></PipelineSequence>"
    leaves = {"Plan": lambda agent, **ports: plans.append(ports), "Follow": lambda agent: bt.RUNNING}
    source = bt.loads(xml(body)).to_yaml()
    agent = bt.loads(source, leaves).spawn(blackboard=first)

    def step(dt=0.1, **values):
        for name, value in values.items():
            agent.blackboard[name] = value
        plans.clear()
        return [*plans] if agent.tick(dt) == bt.RUNNING else None

    return step


def test_a_distance_controller_plans_after_each_stretch():
    step = replanning('<DistanceController distance="2"><Plan/></DistanceController>')
    stamped = SimpleNamespace(pose=SimpleNamespace(position=SimpleNamespace(x=3, y=2)))
    poses = [None, (0, 0), (1, 1), (0, 2), (1.9, 2), stamped]
    assert [step(robot_pose=pose) for pose in poses] == [None, [{}], [], [{}], [], [{}]]


def test_a_speed_controller_plans_more_often_at_speed_and_at_once_for_a_new_goal():
    step = replanning('<SpeedController min_rate="0.25" max_rate="1" max_speed="2"><Plan/></SpeedController>')
    assert [len(step(1, robot_speed=2)) for _ in range(3)] == [1, 1, 1]
    assert [len(step(1, robot_speed=0)) for _ in range(6)] == [1, 0, 0, 0, 1, 0]
    assert step(goal=(1, 1))


def test_a_goal_updated_controller_sees_a_goal_that_is_edited_in_place():
    goal = [0, 0]
    step = replanning("<GoalUpdatedController><Plan/></GoalUpdatedController>", goal=goal)
    assert [step(), step(goal=[0, 0]), step(goal=goal)] == [[{}], [], []]
    goal[0] = 1
    assert [step(), step(), step(goals=[object()]), step()] == [[{}], [], [{}], []]


def test_a_goal_updater_passes_on_the_newer_goal():
    def pose(second):
        return SimpleNamespace(header=SimpleNamespace(stamp=SimpleNamespace(sec=second, nanosec=0)))

    step = replanning('<GoalUpdater input_goal="{goal}" output_goal="{to}"><Plan to="{to}"/></GoalUpdater>')
    assert [step(goal="dock"), step(goal_update="door")] == [[{"to": "dock"}], [{"to": "door"}]]
    assert [step(goal=pose(5), goal_update=pose(n)) for n in (4, 6)] == [[{"to": pose(5)}], [{"to": pose(6)}]]


def test_a_detour_near_the_goal_runs_the_child():
    step = replanning('<PathLongerOnApproach path="{path}" prox_len="3"><Plan/></PathLongerOnApproach>')
    far, near, detour = [(9, 0), (0, 0)], [(2, 0), (0, 0)], [(2, 0), (2, 30), (0, 0)]
    paths = [None, far, detour, near, detour, detour, near, [*detour[:2], (1, 1)]]
    assert [len(step(path=path)) for path in paths] == [0, 0, 0, 0, 1, 0, 0, 0]


GATE = """
events: {message: {topic: text}}
blackboard: {heard: ""}
subtrees:
  Gate:
    params: [child, topic]
    tree: {sequence: [{retry: forever, child: {use: hear(topic)}}, {use: child}]}
  hear: {params: [wanted], tree: {sequence: [{wait_for: message(heard)}, {check: heard == wanted}]}}
"""


def test_a_subtree_with_a_child_parameter_stands_for_a_decorator(tmp_path):
    (tmp_path / "gate.yaml").write_text(GATE)
    (tmp_path / "settings.yaml").write_text("Gate: [not, ours")
    (tmp_path / "tree.xml").write_text(xml('<Gate topic="go"><Script code="said := heard"/></Gate>'))
    (tmp_path / "tree.yaml").write_text(bt.load(tmp_path / "tree.xml").to_yaml())
    for name in ("tree.xml", "tree.yaml"):
        tree = bt.load(tmp_path / name, {})
        agent = tree.spawn()
        assert ticks(agent, 2) == "RR"
        agent = tree.restore(agent.snapshot())
        agent.send("message", topic="go")
        assert (ticks(agent, 1), agent.blackboard.said) == ("S", "go")
    (tmp_path / "other.yaml").write_text(GATE.replace("forever", "3"))
    with pytest.raises(bt.FileError, match="different definitions"):
        bt.load(tmp_path / "tree.xml")


def test_catch_on_halt_gives_the_catch_one_tick_after_a_halt_of_the_attempt():
    log = []
    leaves = {"Work": worker(log), "Tidy": worker(log, 9)}
    body = '<TryCatch catch_on_halt="true" _while="!stop"><Work _failureIf="broken"/><Tidy/></TryCatch>'
    source = xml(body)
    for text in (source, bt.loads(source).to_yaml()):
        log.clear()
        agent = bt.loads(text, leaves).spawn()
        assert (ticks(agent, 3), log) == ("RSR", ["start", "done", "end", "start"])
        agent.blackboard.stop = True
        assert (ticks(agent, 2), log[4:]) == ("SS", ["end", "start", "end"])
        agent.blackboard.stop, agent.blackboard.broken = False, True
        agent.tick()
        agent.halt()
        assert log[7:] == ["start", "end"]
