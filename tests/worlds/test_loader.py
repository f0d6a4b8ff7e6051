import textwrap

import pytest

import bt_critters as bt
from tests.worlds.parts import Legs, world_of

COUNTER = """
class Counter(bt.Module):
    def initialize(self):
        self.count = 0
    def act(self):
        self.count += 1
    @bt.sensor
    def doubled(self):
        return self.count * 2
"""


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text("import bt_critters as bt\n" + textwrap.dedent(text))

    return write


def running(folder, *extras):
    errors = []
    loader = bt.CachedLoader(folder, on_error=errors.append)
    actor = bt.Actor(loader.create("Counter"), *extras)
    world = world_of(actor)
    loader.attach(world)
    world.step(2)
    return loader, world, actor, errors


def test_an_unchanged_file_is_not_run_again(tmp_path, write):
    write("counter.py", COUNTER)
    loader = bt.CachedLoader(tmp_path)
    first = loader.modules["Counter"]
    write("counter.py", COUNTER)
    assert not loader.refresh()
    assert loader.modules["Counter"] is first


def test_an_edit_of_the_same_size_reaches_modules_and_trees_and_keeps_state(tmp_path, write):
    write("counter.py", COUNTER)
    tree = bt.loads("blackboard: {seen: 0}\ntree: {set: seen = Counter.doubled}")
    _, world, actor, errors = running(tmp_path, tree)
    write("counter.py", COUNTER.replace("+= 1", "+= 5").replace("* 2", "* 3"))
    world.step()
    assert (actor["Counter"].count, actor["Tree"].blackboard.seen, errors) == (7, 6, [])


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("def act(self):", "def act(self)", 6),
        ("class Counter", "raise SystemExit\nclass Counter", 3),
        ("self.count = 0", "self.count = 1 / 0", 5),
        ("    def act", "    version = 'x'\n    def act", 1),
    ],
)
def test_a_broken_file_is_reported_once_and_the_last_good_version_runs(tmp_path, write, old, new, line):
    write("counter.py", COUNTER)
    _, world, actor, errors = running(tmp_path)
    write("counter.py", COUNTER.replace(old, new).replace("+= 1", "+= 9"))
    world.step(3)
    assert actor["Counter"].count == 5
    assert [str(error.position).rsplit(":", 1)[0] for error in errors] == [
        f"{tmp_path / 'counter.py'}:{line}"
    ]
    write("counter.py", COUNTER.replace("+= 1", "+= 10"))
    world.step()
    assert actor["Counter"].count == 15


def test_a_new_module_goes_to_the_actors_that_wait_for_it(tmp_path, write):
    write("counter.py", COUNTER)
    _, world, actor, _ = running(tmp_path, Legs())
    write("energy.py", "class Energy(bt.Module):\n    version = (2, 7, 4)")
    world.step()
    assert actor["Legs"].energy is actor["Energy"]


def test_an_edit_to_an_imported_neighbour_is_followed(tmp_path, write):
    write("pace.py", "PACE = 1")
    write("counter.py", "from pace import PACE\n" + COUNTER.replace("+= 1", "+= PACE"))
    _, world, actor, _ = running(tmp_path)
    write("pace.py", "PACE = 7")
    world.step()
    assert actor["Counter"].count == 9


def test_a_name_defined_twice_is_reported(tmp_path, write):
    write("counter.py", COUNTER)
    write("copy.py", COUNTER)
    with pytest.warns(bt.FileWarning, match="`Counter` is also defined in"):
        assert len(bt.CachedLoader(tmp_path).errors) == 1


def test_node_kinds_and_leaves_are_reloaded(tmp_path, write):
    code = """
        @bt.node_kind("verdict", "constant", bt.Form.NOTHING)
        def verdict(plan):
            plan.answer(bt.SUCCESS)
        def mark(agent):
            agent.blackboard.marks += 1
    """
    write("counter.py", COUNTER)
    write("nodes.py", code)
    (tmp_path / "tree.yaml").write_text("blackboard: {marks: 0}\ntree: {sequence: [{do: mark}, verdict]}")
    loader, world, actor, errors = running(tmp_path)
    tree = actor.add(loader.load_tree(tmp_path / "tree.yaml"))
    world.step()
    assert tree.status is bt.SUCCESS
    write("nodes.py", code.replace("SUCCESS", "FAILURE").replace("+= 1", "+= 5"))
    world.step()
    assert (tree.status, tree.blackboard.marks, errors) == (bt.FAILURE, 6, [])


def test_a_brain_from_a_world_file_takes_an_edited_neuron_and_resumes(tmp_path, write):
    code = """
        class Dial(bt.Module):
            knob = 2.0
            needle = 0.0
        class Gain(bt.HiddenNode):
            name = "gain"
            def activate(self, z):
                return z * 3
    """
    write("code.py", code)
    (tmp_path / "mind.yaml").write_text(
        "inputs: [Dial.knob]\noutputs: {Dial.needle: identity}\nhidden: {h: gain}\n"
        "connections: {Dial.knob -> h: 1, h -> Dial.needle: 1}"
    )
    (tmp_path / "world.yaml").write_text("actors: {a: {modules: [Dial], brain: mind.yaml}}")
    loader = bt.CachedLoader(tmp_path)
    bt.load_world(tmp_path / "world.yaml", loader).save(tmp_path / "saved.json")
    world = bt.load_world(tmp_path / "saved.json", loader)
    loader.attach(world)
    world.step()
    assert world.actor("a")["Dial"].needle == 6
    write("code.py", code.replace("* 3", "* 5"))
    world.step()
    assert world.actor("a")["Dial"].needle == 10


def test_a_world_loaded_with_a_loader_follows_it_until_told_not_to(tmp_path, write):
    write("counter.py", COUNTER)
    (tmp_path / "world.yaml").write_text("actors: {a: {modules: [Counter]}}")
    loader = bt.CachedLoader(tmp_path)
    world = bt.load_world(tmp_path / "world.yaml", leaves=loader)
    write("counter.py", COUNTER.replace("+= 1", "+= 5"))
    world.step()
    loader.attach(world)()
    write("counter.py", COUNTER)
    world.step()
    assert world.actor("a")["Counter"].count == 10


def test_an_edit_reaches_a_critter_s_own_program(tmp_path, write):
    code = COUNTER + "    @bt.action\n    def note(self, n):\n        self.noted = n + 100\n"
    write("counter.py", code)
    loader, world = bt.CachedLoader(tmp_path), bt.CritterWorld(9, 9, seed=1)
    tree = bt.loads("critter: {species: clerk}\ntree: {do: Counter.note(Counter.doubled)}")
    critter = world.add_critter(tree, 2, 2, modules=[loader.create("Counter")])
    loader.attach(world)
    world.step(2)
    assert critter["Counter"].noted == 102
    write("counter.py", code.replace("* 2", "* 3").replace("100", "200"))
    world.step()
    assert critter["Counter"].noted == 206


def test_a_loader_lists_the_subclasses_of_any_base(tmp_path):
    (tmp_path / "a.py").write_text("class Jam(OSError): ...\nclass Other: ...")
    assert list(bt.CachedLoader(tmp_path).subclasses(Exception)) == ["Jam"]


def test_a_new_module_is_offered_once_to_the_actors_of_a_running_world(tmp_path):
    loader, world = bt.CachedLoader(tmp_path), bt.World()
    bird, stone = world.add(bt.Actor(name="bird")), world.add(bt.Actor(name="stone"))
    loader.attach(world)
    world.step()
    suits = "    @classmethod\n    def suits(cls, actor): return actor.name == 'bird'\n"
    (tmp_path / "wings.py").write_text(f"import bt_critters as bt\nclass Wings(bt.Module):\n{suits}")
    world.step()
    assert ("Wings" in bird, "Wings" in stone) == (True, False)
    bird.remove("Wings")
    (tmp_path / "other.py").write_text("def hop(agent): pass\n")
    world.step()
    assert "Wings" not in bird
