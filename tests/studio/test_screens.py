"""What the screens for designs, uploads, tests, events, spaces and flight recordings are given."""

import shutil
import warnings
from pathlib import Path

import pytest

import bt_critters as bt
from bt_critters.authoring.scenarios.suite import Suite
from bt_critters.base.files import shipped
from bt_critters.cli.user_code import import_file
from tests.studio.conftest import CAMP, WALKER
from tests.studio.harness import RefusedError, ticking

LENS = """\
templates:
  lens:
    properties:
      width: {default: 2, min: 0, max: 9, step: 1}
      depth: {default: 2 * width}
      tint: {choices: ['true', clear]}
    mass: 6 / width
designs:
  small: {template: lens}  # the first
"""
PROMISED = """\
tree: guard.yaml
inputs: {health: [0, 100], enemy_distance: [0, 200]}
promises:
  - {name: Stays on the route, always: 0 <= waypoint <= 3}
  - {name: Never fights, never: succeeded('Fight')}
scenarios:
  - {name: Walks, steps: [{expect: {actions: [walk_to]}}]}
  - {name: Hopes, steps: [{ticks: 3, expect: {status: failure}}]}
"""
HUNTER = """\
blackboard: {pos: {type: vec2}, target: {type: agent}, mood: {enum: [calm, angry]}, hurt: 0}
groups: {pack: {kills: 0}}
events: {hit: {amount: int}}
tree:
  sequence:
    - force_success: {on: hit(amount), child: {set: hurt += amount}}
    - {pick: target in near(5), by: "-distance(pos, target.pos)"}
"""


def design(client, template, **values):
    client("design", template=template, values=values)
    return client.until(lambda state: state["design"]["chosen"] == values)["design"]


def test_a_design_has_true_figures_or_the_error_and_fits_into_its_file(folder, start, join):
    (file := folder / "lens.yaml").write_text(LENS)
    client = join(start("lens.yaml"))
    assert design(client, "lens", width=3)["properties"]["depth"]["value"] == 6
    failed = design(client, "lens", width=0)
    assert ("zero" in failed["problem"], "mass" in failed, failed["properties"]["width"]["value"]) == (
        True,
        False,
        0,
    )
    pasted = bt.Catalogue.loads(LENS + design(client, "lens", width=1)["yaml"])
    assert pasted.designs["my_lens"].values == {"width": 1, "depth": 2, "tint": "true"}
    client("write_design", name="thin")
    client("write_design", name="pair", parts={"thin": 1, "small": 2})
    with pytest.raises(RefusedError, match="already a design"):
        client("write_design", name="thin")
    assert client("ship_totals", parts={"thin": 1, "small": 2})["mass"] == 12
    client("save", key=str(file))
    assert (file.read_text().startswith(LENS), bt.Catalogue.load(file).bodies["pair"].mass) == (True, 12)


def test_a_design_is_researched_in_the_running_game_and_a_ship_of_it_is_built(camp):
    [[engineer, _]] = camp.state["yard"]["workshops"]
    design(camp, "drill", power=1)
    assert camp("add_design", name="pin", workshop=engineer).endswith("engineer will research it.")
    totals = camp("ship_totals", parts=(parts := {"pin": 1, "wheels": 2}))
    assert (totals["mass"], totals["research"], totals["materials"]["steel"]) == (26, 2, 5)
    assert (totals["totals"]["speed"], totals["totals"]["ore_per_bite"]) == (4, 4)
    camp("add_ship", name="rover", parts=parts)
    camp.step(8)
    camp.until(lambda state: [(it["name"], it["done"]) for it in state["yard"]["designs"]][-1] == ("pin", 2))
    assert "will build" in camp("order", name="rover", workshop=engineer)
    camp.step(30)
    camp.until(lambda state: "rover" in [label for _, label, _ in state["roster"]["agents"]])


def test_a_saved_world_keeps_its_own_templates_beside_a_changed_file(folder, start, join, monkeypatch):
    leaves = import_file(CAMP / "camp.py")
    bt.load_world(CAMP / "world.yaml", leaves).save(folder / "saved.json")
    (folder / "parts.yaml").write_text(LENS)
    monkeypatch.chdir(folder)
    assert join(start("saved.json", leaves=leaves, seed=None)).state["design"]["templates"] == [
        "drill",
        "wheels",
    ]


def test_an_upload_is_read_under_its_own_name_and_its_warnings_come_back(start, join):
    def check(text):
        return client("check_critter", path="", uploads={"mine.txt": text})

    client = join(start("yard.txt"))
    with pytest.raises(RefusedError, match=r"(?s)mine\.txt:9:11: .*write the arrow as `-->`"):
        check(WALKER.replace("-->", "->"))
    assert "ofense" in check(WALKER.replace("offense", "ofense"))
    with warnings.catch_warnings(action="ignore"):
        for name in ("one", "two"):
            client("add_critters", path="", uploads={f"{name}.txt": "1 = 1 --> wait;"})
    client.until(lambda state: state["world"]["species"] == ["walker", "one", "two"])
    client.step()
    assert client.until(lambda state: state["world"]["history"])["world"]["history"] == [[0, [2, 1, 1]]]
    with pytest.raises(RefusedError, match=r"^that hex has a rock on it; click an empty one$"):
        client("add_critters", path="walker.txt", hex=[8, 2])


def test_a_world_is_uploaded_with_its_critters_and_in_either_coordinates(start, join):
    client = join(start("yard.txt"))
    uploads = {"a.txt": WALKER, "old.txt": "name Old\nsize 9 11\ncritter a.txt 2 3 0\n"}
    with pytest.raises(RefusedError, match="choose Skewed under Coordinates"):
        client("load_world", path="", uploads=uploads)
    client("load_world", path="", uploads=uploads, coordinates="skewed")
    client.until(lambda state: state["about"]["name"] == "Old" and state["roster"]["count"] == 1)
    client("run")
    step = client("rest")
    assert bt.load_world(client("save_world", name="kept.json")).step_count == step
    with pytest.raises(RefusedError, match=r"end the name with \.json"):
        client("save_world", name="kept.txt")


def test_scenarios_run_on_the_draft_with_coverage_and_play_back_to_their_failure(folder, start, join):
    shutil.copy(shipped("trees") / "guard.yaml", folder)
    client = join(start("guard.yaml"))
    program = client.program()
    assert client("run_scenarios", program=program) is None
    (folder / "guard.scenario.yaml").write_text(PROMISED)
    outcome = client("run_scenarios", program=program)
    assert [it["failures"] for it in outcome["results"]] == [
        [],
        ["at time 3, expected failure, but got running"],
    ]
    assert [outcome["diagram"]["places"][index]["label"] for index in outcome["unvisited"]][2] == "Fight"
    played = client("play_scenario", program=program, number=1)
    assert [tick["time"] for tick in played["recording"]["ticks"]] == [1, 2, 3]
    client.edit((folder / "guard.yaml").read_text().replace("wait: 5", "failure"))
    assert client("play_scenario", program=program, number=1)["failures"] == []


def test_a_broken_promise_can_be_played_back_and_kept(folder, start, join):
    pytest.importorskip("z3")
    (folder / "guard.yaml").write_text(
        "blackboard: {health: 1, enemy_distance: 9, waypoint: 0}\n"
        "tree: {name: Fight, when: enemy_distance < health, do: walk_to}"
    )
    (folder / "guard.scenario.yaml").write_text(PROMISED)
    client = join(start("guard.yaml"))
    verdicts = client("verify", program=client.program())["verdicts"]
    assert [(it["verdict"], it["number"]) for it in verdicts] == [("proved", None), ("broken", 0)]
    assert (
        "is broken"
        in client("play_scenario", program=client.program(), number=0, is_found=True)["failures"][0]
    )
    assert not Suite(client("save_found", program=client.program(), name="found.scenario.yaml")).run(0).passed


def test_events_enums_and_groups_are_played_and_saved(folder, start, join):
    (folder / "hunter.yaml").write_text(HUNTER)
    client = join(start("hunter.yaml"))
    mind = client.state["mind"]
    assert (mind["events"], mind["enums"]["Blackboard"]) == (
        {"hit": {"amount": "int"}},
        {"mood": ["calm", "angry"]},
    )
    client("send", event="hit", fields={"amount": "2 + 3"})
    client("write", group="pack", name="kills", text="7")
    client("add_breakpoint", expression="hurt + pack.kills == 12")
    assert client.step()["stop"]
    file = Path(client("save_scenario", name="Hurt"))
    assert ("send: [{hit: {amount: 5}}]" in file.read_text(), Suite(file).run(0).passed) == (True, True)


def test_a_space_is_mapped_with_what_a_pick_saw_and_a_click_selects(stack, join):
    tree, space = bt.loads(HUNTER), bt.Space(size=(20, 10))
    agents = [tree.spawn(blackboard={"pos": (x, 1)}, space=space) for x in (1, 2, 4, 15)]
    client = join(stack.enter_context(bt.watch(agents, browser=False)))
    stack.enter_context(ticking(lambda: [agent.tick() for agent in agents], 0.02))
    state = client.until(lambda state: state["space"] and state["tick"])
    assert (state["space"]["size"], state["space"]["charts"][0]["points"][-1]) == ([20, 10], [15, 1])
    assert state["tick"]["sightings"] == [[[2, 1], "chosen"], [[4, 1], "passed"]]
    client("select_near", x=13, y=3)
    client.until(lambda state: state["space"]["own"] == [15, 1])


def test_a_flight_recording_opens_a_stretch_at_a_time_and_finds_a_failure(folder, start, join):
    def drive(agent):
        if agent.now == 300:
            raise OSError("stalled")

    agent = bt.loads("blackboard: {n: 0}\ntree: {sequence: [{set: n += 1}, {do: drive}]}", [drive]).spawn()
    with agent.record(folder / "run.btlog"):
        for _ in range(1200):
            with pytest.raises(OSError, match="stalled") if agent.now == 299 else warnings.catch_warnings():
                agent.tick()
    client = join(start("sentry.yaml"))
    assert {"path": "run.btlog", "kind": "flight recording"} in client("files")
    client("open_file", path="run.btlog")
    ticks = client("flight")["recording"]["ticks"]
    assert (len(ticks), ticks[-1]["values"]) == (500, {"Blackboard": {"n": "1200"}})
    stretch = client("flight", by="failure")
    assert stretch["recording"]["ticks"][stretch["shown"]]["time"] == 300
    assert "stalled" in stretch["errors"][str(stretch["shown"])]


def test_a_tree_in_a_variable_is_explained_and_can_be_entered(stack, join):
    worker = bt.loads("blackboard: {errand: null}\ntree: {use: errand}")
    agent = worker.spawn(blackboard={"errand": bt.loads("name: nap\ntree: {sequence: [success, {wait: 5}]}")})
    client = join(stack.enter_context(bt.watch(agent, browser=False)))
    agent.tick()
    tick = client.until(lambda state: state["tick"])["tick"]
    assert (tick["guests"]["0"]["states"], "use: errand > wait: 5" in tick["why"]) == ("rsr", True)
    assert client("guest_diagram", place=0)["trail"] == [["nap", 0]]
    assert len(client("sketch", program=client.program())["places"]) == 1
