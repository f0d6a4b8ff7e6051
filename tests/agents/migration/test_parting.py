"""Clean-ups through a reload."""

import asyncio
import copy
import re
import threading

import pytest

import bt_critters as bt
from tests.compiler.stage import action

HAUL = "{sequence: [{do: note('claim')}, {do: carry}], finally: %s}"
RELEASE = "{do: note('release')}"
SLOW = "{sequence: [{do: note('stop')}, {wait: 2}, {do: note('release')}]}"
LEAVE = "{sequence: [{do: note('leave')}, running]}"


def note(agent, *words):
    agent.context.append(" ".join(map(str, words)))


def fail(agent):
    raise OSError("jammed")


LEAVES = {"note": note, "fail": fail, "carry": action("carry")}


class One:
    def __init__(self, text):
        self.log, self.tree = [], bt.loads(text, LEAVES)
        self.agent = self.spawn()

    def spawn(self):
        return self.tree.spawn(self.log)

    def tick(self):
        self.agent.tick()

    def reload(self, text):
        self.log.clear()
        self.report = self.tree.reload(text=text)

    def run(self, ticks):
        """What was done since the reload, with a bar before each tick."""
        for _ in range(ticks):
            self.log.append("|")
            self.tick()
        return " ".join(self.log)

    def expect(self, ticks, expected):
        assert self.run(ticks) == expected


class Member(One):
    def spawn(self):
        self.crowd = self.tree.spawn_many(1, context=self.log)
        return self.crowd[0]


class Critter(One):
    def __init__(self, text):
        super().__init__(f"critter: {{}}\n{text}")

    def spawn(self):
        self.world = bt.CritterWorld(8, 8, seed=1, manna=False)
        [critter] = self.world.add_critters(self.tree, 1)
        critter.context = self.log
        return critter

    def tick(self):
        self.world.step()

    def reload(self, text):
        super().reload(f"critter: {{}}\n{text}")

    def expect(self, ticks, expected):
        """A critter's turn ends with the old tree's last clean-up, so the new tree starts on the next."""
        assert self.run(ticks) == re.sub(r"(?<=\w) leave \|$", " | leave", expected)


def under_way(sort, text, ticks=1):
    (one := sort(text)).run(ticks)
    return one


@pytest.fixture(params=[One, Member, Critter])
def sort(request):
    return request.param


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (HAUL % RELEASE, LEAVE, "halt carry release | leave | |"),
        (HAUL % SLOW, LEAVE, "halt carry stop | | release leave |"),
        (HAUL % SLOW, f"{{timeout: 9, child: {HAUL % SLOW}}}", "| carry | carry | carry"),
        (HAUL % RELEASE, HAUL % "{do: note('other')}", "| carry | carry | carry"),
        (
            HAUL % RELEASE,
            "{sequence: [{do: note('claim')}, {do: carry}]}",
            "halt carry release | claim start carry carry | carry | carry",
        ),
        (
            HAUL % RELEASE,
            (HAUL % RELEASE).replace("{do: carry}", "{do: note('drop')}"),
            "halt carry | drop release | claim drop release | claim drop release",
        ),
        (
            "{do: carry(1), finally: {do: note('stop')}}",
            "{do: carry(2), finally: {do: note('new')}}",
            "halt carry stop | start carry carry | carry | carry",
        ),
        (
            f"{{sequence: [{HAUL % SLOW}], finally: {{do: note('outer')}}}}",
            LEAVE,
            "halt carry stop | | release outer leave |",
        ),
        (
            f"{{sequence: [{{do: note('in')}}, {HAUL % RELEASE}], finally: {{do: note('outer')}}}}",
            f"{{sequence: [{{do: note('in')}}, {LEAVE}], finally: {{do: note('outer')}}}}",
            "halt carry release | leave | |",
        ),
    ],
)
def test_a_clean_up_runs_once_if_its_node_is_removed_or_restarted(sort, before, after, expected):
    one = under_way(sort, f"tree: {before}")
    one.reload(f"tree: {after}")
    one.expect(3, expected)
    assert one.agent.now == 4


def test_a_clean_up_that_is_added_to_a_running_node_is_owed(sort):
    one = under_way(sort, "tree: {sequence: [{do: note('claim')}, {do: carry}]}")
    one.reload(f"tree: {HAUL % RELEASE}")
    one.agent.halt()
    assert (one.log, bool(one.report)) == (["halt carry", "release"], False)


@pytest.mark.parametrize(
    ("old", "new"), [("timeout: 1", "timeout: 1"), ("timeout: 1", "timeout: 5"), ("wait: 2", "wait: 7")]
)
def test_a_slow_clean_up_goes_on_through_a_change_of_numbers(sort, old, new):
    text = f"tree: {{selector: [{{timeout: 1, child: {HAUL % SLOW}}}, {LEAVE}]}}"
    one = under_way(sort, text, 2)
    one.reload(text.replace(old, new))
    assert (one.run(3), bool(one.report)) == ("| | release leave |", False)


def test_a_slow_clean_up_that_is_rewritten_is_finished_by_its_old_code(sort):
    text = f"tree: {{selector: [{{timeout: 1, child: {HAUL % SLOW}}}, {LEAVE}]}}"
    one = under_way(sort, text, 2)
    one.reload(text.replace("'release'", "'other'"))
    one.expect(3, "| | release leave |")


@pytest.mark.parametrize("sort", [One, Member])
def test_an_old_clean_up_sees_the_values_that_it_could(sort):
    one = under_way(
        sort,
        """
blackboard: {job: 7, tired: 1}
shared: {held: 1, gone: 5}
subtrees:
  haul:
    params: [load]
    tree:
      do: carry
      finally:
        sequence:
          - wait: 2
          - do: note(load, job, tired, shared.gone)
          - set: tired += 1; shared.held -= 1
tree: {use: haul(job + 1)}
""",
    )
    one.reload("blackboard: {fatigue: {default: 0, was: tired}}\nshared: {held: 0}\ntree: running")
    assert one.report.dropped == ["job", "shared.gone"]
    one.run(1)
    one.reload("blackboard: {spent: {default: 0, was: fatigue}}\nshared: {held: 0}\ntree: running")
    one.agent.blackboard.spent = 3
    assert one.run(1) == "| 8 7 3 5"
    assert (one.agent.blackboard.spent, one.agent.shared.held) == (4, 0)


def test_events_reach_an_old_clean_up_and_wait_for_the_new_tree(sort):
    events = "events: {stopped: {}, hit: {amount: int}}\n"
    one = under_way(sort, events + "tree: {do: carry, finally: {wait_for: stopped}}")
    one.agent.send("hit", amount=1)
    one.reload(events + "tree: {on: hit(amount), child: {do: note(amount)}}")
    one.agent.send("hit", amount=2)
    one.run(2)
    one.agent.send("stopped")
    assert one.run(2).replace("| ", "").strip(" |") == "halt carry 1 2"


def test_a_clean_up_that_raises_is_not_run_again_and_the_outer_one_runs(sort):
    inner = HAUL % "{sequence: [{wait: 1}, {do: fail}]}"
    one = under_way(sort, f"tree: {{sequence: [{inner}], finally: {{do: note('outer')}}}}")
    one.reload(f"tree: {LEAVE}")
    with pytest.raises(OSError, match="jammed"):
        one.tick()
    assert one.run(1) == "halt carry outer | leave"


def test_a_halt_lets_an_old_clean_up_finish(sort):
    one = under_way(sort, f"tree: {HAUL % SLOW}")
    one.reload(f"tree: {LEAVE}")
    one.agent.halt()
    assert not one.agent.is_idle
    assert (one.run(2), one.agent.is_idle) == ("halt carry stop | | release", True)


@pytest.mark.parametrize("sort", [One, Member])
def test_a_reset_cuts_an_old_clean_up_short(sort):
    one = under_way(sort, "tree: {running: null, finally: {do: carry}}")
    one.reload(f"tree: {LEAVE}")
    one.agent.reset()
    assert one.run(1) == "start carry carry carry halt carry | leave"


def test_an_old_clean_up_cannot_be_saved_or_copied_and_can_be_traced():
    one = under_way(One, f"tree: {HAUL % SLOW}")
    one.reload(f"tree: {LEAVE}")
    for duplicate in (type(one.agent).snapshot, copy.copy):
        with pytest.raises(bt.Error, match=r"finally: do: note\('stop'\).*still running"):
            duplicate(one.agent)
    one.agent.trace()
    assert one.run(2) == "halt carry stop | | release leave"
    assert "running" in one.agent.explain()
    assert one.tree.restore(one.agent.snapshot(), []).tick() is bt.RUNNING


def test_a_critter_acts_out_an_old_clean_up_in_the_groups_of_the_new_tree(tmp_path):
    text = "shared: {held: 2}\ntree: %s"
    slow = "{sequence: [{do: left}, {do: left}, {set: shared.held -= 1}]}"
    one = under_way(Critter, text % f"{{running: null, finally: {slow}}}")
    [idle], direction = one.world.add_critters(one.tree, 1), one.agent.direction
    idle.context = []
    with pytest.raises(bt.Error, match="shared variables, and ends `finally: do: left`"):
        one.reload("tree: running")
    one.reload(text % "{set: shared.held += 10}")
    for refused in (lambda: one.reload(text % "running"), lambda: one.world.save(tmp_path / "world.json")):
        with pytest.raises(bt.Error, match=r"`finally: do: left`.*still running"):
            refused()
    one.run(4)
    assert (one.agent.direction, one.agent.genome) == ((direction - 2) % 6, idle.genome)
    assert one.agent.shared.held % 10 == 1
    one.reload(text % LEAVE)
    assert one.run(1) == "| leave"


def test_an_actor_cleans_up_and_is_in_the_report(tmp_path):
    class Arms(bt.Module):
        @bt.action
        def carry(self):
            return bt.RUNNING

        @bt.action
        def note(self, word):
            log.append(word)

    class Legs(Arms):
        pass

    log, world = [], bt.World()
    haul = (HAUL % SLOW).replace("do: ", "do: Arms.").replace("'stop'", "shared.word")
    tree = bt.loads(f"shared: {{word: stop}}\ntree: {haul}")
    world.add(actor := bt.Actor(Arms(), Legs(), tree))
    world.step()
    report = tree.reload(text=f"tree: {LEAVE}".replace("do: ", "do: Legs."))
    assert report == bt.Report(["do: Arms.carry"], ["shared.word"])
    with pytest.raises(bt.Error, match="still running"):
        world.save(tmp_path / "world.json")
    for _ in range(2):
        world.step()
    assert log == ["claim", "stop", "release", "leave"]
    assert (list(actor["Tree"].dependencies), actor["Tree"].agent.shared) == (["Legs"], tree.shared)


@pytest.mark.parametrize("edited", ["{do: leave}", "{timeout: 99, child: {do: drive}}"])
def test_a_task_runs_on_or_has_ended_before_the_new_tree_starts(edited):
    async def drive(agent):
        try:
            await asyncio.sleep(0.02)
            log.append("arrived")
        finally:
            await asyncio.sleep(0.01)
            log.append("stopped")

    async def main():
        tree = bt.loads("tree: {do: drive}", {"drive": drive, "leave": lambda agent: log.append("left")})
        running = asyncio.create_task(tree.spawn().run(hz=500))
        await asyncio.sleep(0.003)
        tree.reload(text=f"tree: {edited}")
        assert await running is bt.SUCCESS

    log = []
    asyncio.run(main())
    assert log == (["stopped", "left"] if "leave" in edited else ["arrived", "stopped"])


@pytest.mark.parametrize("spawn", [bt.Tree.spawn, lambda tree: tree.spawn_many(1)[0]])
def test_a_spawn_on_another_thread_does_not_miss_a_reload(spawn):
    def start_host(agent):
        host.start()
        host.join(0.05)

    tree, late = bt.loads("tree: {running: null, finally: {do: start}}", {"start": start_host}), []
    host = threading.Thread(target=lambda: late.append(spawn(tree)))
    (agent := tree.spawn()).tick()
    tree.reload(text="tree: failure")
    host.join()
    assert (agent.tick(), late[0].tick()) == (bt.FAILURE, bt.FAILURE)


def test_an_old_clean_up_may_send_itself_an_event_that_the_edit_removed(sort):
    steps = "{sequence: [{wait: 2}, {send: done}, {do: note('release')}]}"
    one = under_way(sort, f"events: {{done: {{}}}}\ntree: {HAUL % steps}")
    one.reload(f"tree: {LEAVE}")
    assert "release" in one.run(4)


def test_explain_names_the_old_clean_up_that_the_agent_waits_for():
    one = under_way(One, f"tree: {HAUL % SLOW}")
    one.agent.trace()
    one.reload(f"tree: {LEAVE}")
    one.tick()
    assert "which a reload removed" in one.agent.explain()


@pytest.mark.parametrize("sort", [One, Member])
@pytest.mark.parametrize("events", ["{}", "{done: {count: int}}"])
def test_an_old_clean_up_keeps_a_group_and_an_event_that_the_edit_removes_or_changes(sort, events):
    steps = "[{wait: 2}, {set: colony.stock += 1}, {send: done, to: colony}, {do: note(colony.stock)}]"
    declared = "groups: {colony: {stock: 4}}\nevents: {done: {}}"
    one = under_way(sort, f"{declared}\ntree: {HAUL % f'{{sequence: {steps}}}'}")
    one.reload(f"events: {events}\ntree: {LEAVE}")
    one.expect(3, "halt carry | | 5 leave |")


def test_an_old_clean_up_hears_its_own_event_that_the_edit_removed():
    steps = "{sequence: [{wait: 1}, {send: done}, {wait_for: done}, {do: note('release')}]}"
    one = under_way(One, f"events: {{done: {{}}}}\ntree: {HAUL % steps}")
    one.reload(f"tree: {LEAVE}")
    assert "release" in one.run(3)
