import re
import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bt_critters as bt
from bt_critters.drawing.actor_diagram import actor_dot
from tests.worlds.parts import world_of

EXAMPLES = Path(__file__).parents[2] / "examples"
PARTS = """
templates:
  battery:
    mass: 2
    costs: {research: 3, build: 2, materials: {lead: 0.1}}
    attributes: {capacity: 10}
  gun:
    mass: 5
    attributes: {Weapon: {damage: 4}, capacity: -1}
designs: {battery: , gun: }
bodies: {turret: {battery: 2, gun: 1}}
"""


class Gunner(bt.Module):
    dependencies = {"Components": (1, 0, 0)}

    @bt.action
    def fire(self):
        for part in self.references["Components"].parts("Weapon"):
            if part.state["loaded"]:
                part.state["loaded"] = False
                self.world.schedule("reload", after=3, gun=part.component)
                return True
        return False


class Weapon(bt.Feature):
    damage: int
    modules, totals, initial_state = (Gunner,), ("damage",), {"loaded": True}


@bt.processor
def reload(world, actor, gun):
    gun.state["loaded"] = True


CODE = [Weapon, reload]
SHARED = bt.Catalogue.loads(PARTS, CODE)


@pytest.fixture
def catalogue():
    return bt.Catalogue.loads(PARTS, CODE)


def factory(catalogue, lead, *more, **options):
    actor = bt.Actor(bt.Components(catalogue, materials={"lead": lead}), bt.Workshop(), *more)
    return world_of(actor, **options), actor["Components"], actor["Workshop"]


def test_a_design_is_researched_and_then_built_from_materials_over_time(catalogue):
    world, hold, workshop = factory(catalogue, 0.3, dt=0.1)
    with pytest.raises(bt.Error, match="first research `battery`"):
        workshop.queue_build("battery")
    workshop.queue_research("battery")
    world.step(29)
    assert not hold.researched("battery")
    world.step()
    workshop.queue_build("battery", count=4)
    world.step(59)
    assert hold.carries("battery") == 2
    world.step(50)
    assert (hold.carries("battery"), hold.material("lead")) == (3, 0)
    assert workshop.obstacle("battery") == "it needs 0.1 lead, and has 0"


def test_asking_twice_in_a_step_is_no_faster_and_cancelling_refunds(catalogue):
    tree = bt.loads(
        "tree: {parallel: [{do: Workshop.research('battery')}, {do: Workshop.research('turret')}]}"
    )
    world, hold, workshop = factory(catalogue, 1, tree)
    world.step(2)
    assert catalogue.designs["battery"].research_done == 2
    world.step()
    assert (workshop.build("battery"), hold.material("lead")) == (bt.RUNNING, 0.9)
    assert (workshop.cancel("battery"), hold.material("lead")) == (True, 1)


def test_a_body_is_planned_unresearched_but_not_built(catalogue):
    world, _, workshop = factory(catalogue, 1)
    assert (catalogue.bodies["turret"].mass, workshop.build("turret")) == (9, bt.FAILURE)
    workshop.queue_research("turret")
    world.step(3)
    workshop.queue_build("turret")
    world.step(4)
    assert world.actor("turret")["Components"].totals == {"capacity": 19, "damage": 4}
    assert "Gunner" in world.actor("turret")


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["install", "uninstall"]), st.sampled_from(["gun", "battery"]), st.booleans()
        )
    )
)
def test_totals_and_modules_always_match_what_is_installed(moves):
    actor = bt.Actor(bt.Components(SHARED, cargo=["gun", "gun", "battery"]))
    world, hold, pending = world_of(actor), actor["Components"], []

    def move(_):
        while pending:
            verb, design = pending.pop(0)
            getattr(hold, verb)(design)

    world.on("think_done", move)
    for verb, design, then_step in [*moves, ("install", "battery", True)]:
        pending.append((verb, design))
        if then_step:
            world.step()
            guns = hold.has("gun")
            assert hold.totals == {"capacity": 10 * hold.has("battery") - guns, "damage": 4 * guns}
            assert [module.name for module in actor.running] == ["Components", "Gunner"][: 1 + bool(guns)]


def test_a_cooldown_stays_with_the_instance_through_a_handover_and_a_save(catalogue, tmp_path):
    first, second = bt.Actor(bt.Components(catalogue, ["gun"])), bt.Actor(bt.Components(catalogue), name="b")
    world = world_of(first, second)
    assert first["Gunner"].fire()
    assert not first["Components"].give("gun", "b")
    first["Components"].uninstall("gun")
    assert not first["Components"].give("gun", "nobody")
    assert first["Components"].give("gun", "b")
    second["Components"].install("gun")
    world.step(2)
    world.save(tmp_path / "a.json")
    resumed = bt.load_world(tmp_path / "a.json", CODE)
    gunner = resumed.actor("b")["Gunner"]
    assert not gunner.fire()
    resumed.step()
    assert gunner.fire()
    resumed.actor("b")["Components"].uninstall("gun")
    assert list(resumed.actor("b").modules) == list(first.modules) == ["Components"]


def test_removing_the_hold_undoes_it_all_but_spares_the_actor_s_own_modules(catalogue):
    lent, own = (
        bt.Actor(bt.Components(catalogue, ["gun"])),
        bt.Actor(Gunner(), bt.Components(catalogue, ["gun"])),
    )
    assert "adds" in actor_dot(lent)
    lent.remove("Components")
    own["Components"].uninstall("gun")
    assert (list(lent.modules), list(own.modules)) == ([], ["Gunner", "Components"])


def test_an_install_that_raises_is_undone():
    class Faulty(Weapon):
        name = "Weapon"

        @classmethod
        def recalculate(cls, actor, parts):
            return {"damage": 1 / (1 - len(parts))}

    actor = bt.Actor(bt.Components(bt.Catalogue.loads(PARTS, [Faulty]), cargo=["gun"]))
    with pytest.raises(ZeroDivisionError):
        actor["Components"].install("gun")
    assert (actor["Components"].carries("gun"), list(actor.modules)) == (1, ["Components"])


@pytest.mark.parametrize(
    ("fields", "message"), [("{damge: 4}", "did you mean `damage`"), ("{}", "needs the field")]
)
def test_a_template_must_fit_its_feature(fields, message):
    with pytest.raises(bt.FileError, match=message):
        bt.Catalogue.loads(PARTS.replace("{damage: 4}", fields), CODE)


@pytest.mark.parametrize(
    "settings", [{"cargo": 5}, {"installed": "gun"}, {"cargo": {"gun": 2}}, {"materials": ["lead"]}]
)
def test_settings_of_the_wrong_form_are_refused(settings):
    with pytest.raises(bt.Error, match="wrong form"):
        bt.Components(SHARED, **settings)


def test_an_edited_feature_is_recalculated(tmp_path):
    code = "import bt_critters as bt\nclass Weapon(bt.Feature):\n    damage: int\n    totals = ['damage']\n"
    (tmp_path / "weapon.py").write_text(code)
    loader = bt.CachedLoader(tmp_path)
    world = world_of(bt.Actor(bt.Components(bt.Catalogue.loads(PARTS, loader), ["gun"])))
    loader.attach(world)
    (tmp_path / "weapon.py").write_text(code + "    recalculate = staticmethod(lambda *_: {'damage': 9})")
    world.step()
    assert world.actor(1)["Components"].totals["damage"] == 9


def test_the_mining_camp_digs_faster_with_the_drill(monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES / "mining_camp")
    runpy.run_path(str(EXAMPLES / "mining_camp" / "run.py"))
    by_hand, with_drill = map(float, re.findall(r"\d+\.\d", capsys.readouterr().out))
    assert with_drill > 5 * by_hand > 0


@pytest.mark.parametrize("step", [3, 8, 15, 23])
def test_the_mining_camp_resumes_at_any_stage(cli, tmp_path, step):
    world, code = EXAMPLES / "mining_camp" / "world.yaml", ("--leaves", EXAMPLES / "mining_camp" / "camp.py")
    assert cli("run", world, *code, "--steps", step, "--save", tmp_path / "a.json").code == 0
    assert cli("run", tmp_path / "a.json", *code, "--json") == cli("run", world, *code, "--json")


def test_the_stored_camp_still_resumes(cli):
    stored, code = (
        Path(__file__).parents[1] / "stored" / "worlds" / "camp.json",
        EXAMPLES / "mining_camp" / "camp.py",
    )
    assert "'ore': 306" in cli("run", stored, "--leaves", code).out


def test_components_change_a_critter_s_fights(capsys):
    example = runpy.run_path(str(EXAMPLES / "critter_armour" / "run.py"))
    bare, shelled, clawed = map(int, re.findall(r"left (\d+)", capsys.readouterr().out))
    assert clawed < bare < shelled
    critter = bt.CritterWorld(9, 9).add_critter(bt.loads("critter: {defense: 2}\ntree: {do: wait}"), 4, 4)
    hold = critter.add(bt.Components(example["catalogue"], ["thick_shell"]))
    assert critter.defense == 8
    hold.uninstall("thick_shell")
    assert critter.defense == 2


def test_material_changes_hands_whole_or_not_at_all(catalogue):
    tree = bt.loads("tree: {do: \"Components.give_material('lead', 0.4, 'store')\"}")
    mine = bt.Actor(bt.Components(catalogue, materials={"lead": 1}), tree)
    store = bt.Actor(bt.Components(catalogue), name="store")
    world = world_of(mine, store, bt.Actor(name="bystander"))
    world.step(3)
    assert mine["Tree"].status is bt.FAILURE
    hold = mine["Components"]
    assert (hold.material("lead"), store["Components"].material("lead")) == (0.2, 0.8)
    with pytest.raises(bt.Error, match="not negative"):
        hold.give_material("lead", -1, store)
    assert hold.give_material("lead", 0.1, store.id)
    world.remove(store)
    assert not any(hold.give_material("lead", 0.1, to) for to in (store, "store", "bystander"))
    assert hold.material("lead") == 0.1


def test_can_build_follows_research_stock_and_work_under_way(catalogue):
    actor = bt.Actor(bt.Components(catalogue, materials={"lead": 0.1}), bt.Workshop(research_rate=3))
    world, workshop = world_of(actor), actor["Workshop"]
    assert not workshop.can_build("battery")
    workshop.research("battery")
    assert workshop.can_build("battery")
    assert not workshop.can_build("turret")
    workshop.queue_build("battery")
    world.step()
    assert actor["Components"].material("lead") == 0
    assert workshop.can_build("battery")
    world.step()
    assert not workshop.can_build("battery")


def test_cargo_is_stowed_taken_and_discarded(catalogue):
    holds = [bt.Components(catalogue, materials={"lead": 1}) for _ in range(2)]
    first, second = (bt.Actor(hold) for hold in holds)
    gun = holds[0].stow(catalogue.make("gun"))
    with pytest.raises(bt.Error, match="already on an actor"):
        holds[1].stow(gun)
    assert holds[1].take("gun", first)
    assert not holds[1].take("gun", first)
    assert [hold.cargo_mass for hold in holds] == [0, 5]
    assert gun.holder is second["Components"]
    assert holds[1].discard("gun") is gun
    assert (gun.holder, holds[1].discard("gun")) == (None, None)


def test_materials_are_spent_all_together_or_not_at_all(catalogue):
    hold = bt.Components(catalogue, materials={"lead": 1})
    assert not hold.spend({"lead": 1, "tin": 2})
    hold.add_material("tin", 3)
    assert hold.spend({"lead": 1, "tin": 2})
    assert hold.materials == {"lead": 0, "tin": 1}


def test_the_build_rate_sets_when_there_is_a_last_built(catalogue):
    workshop = bt.Workshop(research_rate=3, build_rate=2)
    actor = bt.Actor(bt.Components(catalogue, materials={"lead": 1}), workshop)
    workshop.research("battery")
    assert workshop.last_built is None
    assert workshop.build("battery", install=True) is bt.SUCCESS
    assert actor["Components"].installed == [workshop.last_built]
