"""An edit belongs to a program, and the editor's findings, Apply and `check` agree about it."""

import os
from pathlib import Path

import pytest

import bt_critters as bt
from bt_critters.authoring.scenarios.suite import Suite
from bt_critters.base.files import shipped
from bt_critters.cli.user_code import import_file
from tests.studio.conftest import CAMP, SENTRY, WALKER
from tests.studio.harness import RefusedError, client_of, studio_of, ticking

BOSS = """\
blackboard: {health: 1.0, rounds: 0}
tree:
  if: health < 0.5
  then:
    sequence:
      - {for_each: corner in range(3), child: {do: summon(corner)}}
      - {successes: 1, parallel: [{do: shield}, {wait_until: minions_alive() == 0}]}
      - set: rounds += random(100)
  else: {do: taunt}
"""


def change(client, file, old, new):
    text = client("open", key=str(file))["text"]
    assert old in text
    client.edit(text.replace(old, new), file)


def select(client, label):
    client("select", key=next(key for key, name, _ in client.state["roster"]["agents"] if name == label))
    return client.until(lambda state: state["mind"]["label"] == label)


def document(state, file):
    return next(it for it in state["documents"] if it["key"] == str(file))


def test_a_module_that_the_actor_lacks_is_a_finding_and_refused_until_it_is_mended(camp, folder):
    change(camp, folder / "miner.yaml", "Hands.dig", "Hand.dig")
    assert camp.errors("miner") == ["on `miner`, there is no leaf named `Hand.dig`"]
    with pytest.raises(RefusedError, match=r"did you mean `Hands\.dig`"):
        camp.apply("miner")
    change(camp, folder / "miner.yaml", "Hand.dig", "Hands.drill")
    assert camp.apply("miner") == "Applied to 1 actor."


def test_an_edit_must_suit_every_actor_that_shares_the_tree(stack, join):
    class Legs(bt.Module):
        @bt.action
        def walk(self):
            pass

    world, tree = bt.World(), bt.loads("tree: success")
    world.add(bt.Actor(Legs(), tree, name="ann"))
    world.add(bt.Actor(tree, name="bob"))
    client = join(stack.enter_context(bt.watch(world, browser=False)))
    client.edit("tree: {do: Legs.walk}")
    assert client.errors() == ["on `bob`, there is no leaf named `Legs.walk`"]


def test_a_tree_inside_a_world_file_is_applied_and_saved_in_place(camp, folder):
    world, before = folder / "world.yaml", (folder / "world.yaml").read_text()
    sketch = camp("sketch", program=camp.program("engineer"))
    at = [sketch["places"][2]["file"], sketch["places"][2]["route"]]
    arguments = {"at": at, "where": "before", "kind": "wait", "value": "2"}
    camp(
        "gesture", program=camp.program("engineer"), seen=sketch["revision"], name="add", arguments=arguments
    )
    assert camp.apply("engineer") == "Applied to 1 actor."
    assert camp.step()["tick"]["label"] == "wait: 2"
    assert document(camp.state, world)["is_edited"]
    camp("save", key=str(world))
    first = "          - do: Workshop.research"
    assert world.read_text() == before.replace(first, f"          - wait: 2\n{first}")
    camp.until(lambda state: all(program["is_current"] for program in state["programs"]))


def test_what_is_read_only_at_the_start_says_so_and_a_restart_uses_it(camp, folder):
    change(camp, folder / "world.yaml", "position: 20", "position: 33")
    assert camp.apply("hauler").endswith("keeps the rest of world.yaml as it was until you press Restart.")
    (parts := folder / "parts.yaml").write_text(parts.read_text() + "# theirs\n")
    assert "parts.yaml as it was until" in camp.until(lambda state: state["notice"])["notice"]["text"]
    camp.step()
    camp("restart")
    camp.until(lambda state: state["clock"]["steps"] == 0)
    assert select(camp, "miner")["values"]["Legs module"]["position"] == "33"


def test_the_findings_in_templates_are_those_of_check(camp, folder):
    assert camp.errors("parts.yaml") == []
    change(camp, parts := folder / "parts.yaml", "ore_per_bite:", "ore_per_bit:")
    camp("save", key=str(parts))
    errors = [it.message for it in bt.check(parts, import_file(CAMP / "camp.py")) if it.severity == "error"]
    assert camp.errors("parts.yaml") == errors != []
    with pytest.raises(RefusedError, match="ore_per_bit"):
        camp("restart")


def test_a_file_of_designs_is_checked_with_the_templates_that_it_needs(folder, start, join):
    (folder / "a.yaml").write_text("templates: {hull: {mass: 1}}")
    (folder / "b.yaml").write_text("designs: {small: {template: hull}}")
    (folder / "world.yaml").write_text("catalogue: [a.yaml, b.yaml]\nactors: {ann: {modules: Components}}")
    assert join(start("world.yaml")).errors("a.yaml") == []


@pytest.mark.parametrize(("node", "name"), [("do: wrok", "wrok"), ("check: Body.energy > 0", "Body.energy")])
def test_a_leaf_that_is_missing_is_a_finding_whether_or_not_the_file_opened(node, name, folder, start, join):
    file, leaves = folder / "main.yaml", {"work": lambda agent: True}
    file.write_text(bad := f"tree:\n  {node}")
    client = join(start("main.yaml", leaves=leaves))
    assert client.errors() == (errors := [f"there is no leaf named `{name}`"])
    client.edit("tree: {do: work}")
    client.apply()
    client.until(lambda state: state["mind"])
    client.edit(bad)
    assert client.errors() == errors


def test_critters_can_be_reprogrammed_after_the_watched_one_has_died(folder, stack, join):
    world = bt.CritterWorld.load(folder / "yard.txt", seed=1)
    client = join(stack.enter_context(bt.watch(world, browser=False, folder=folder)))
    assert len({note for *_, note in client.state["roster"]["agents"]}) == 1
    world.remove(world.find_actor(int(client.state["mind"]["key"])))
    world.critters[0].drive("wait")
    stack.enter_context(ticking(world.step, 0.02))
    client.until(lambda state: not state["mind"]["is_alive"])
    client.edit(WALKER.replace("mem[7] + 1", "42").replace("offense: 1", "offense: 5"))
    assert client.apply().startswith("Applied to 1 critter. They keep their attributes")
    assert "42" in world.critters[0].program


def test_a_species_that_is_not_selected_follows_its_file(folder, start, join):
    (sitter := folder / "sitter.txt").write_text(
        (header := WALKER.partition("PASS")[0].replace("walker", "sitter")) + "1 = 1 --> wait;"
    )
    (folder / "two.txt").write_text(
        "name Two\nsize 9 11\ncritter walker.txt 4 4 0\ncritter sitter.txt 0 0 1\n"
    )
    client = join(start("two.txt"))
    assert client.state["mind"]["label"] == "walker 1"
    sitter.write_text(header + "1 = 1 --> left;")
    assert client.until(lambda state: state["notice"])["notice"]["text"] == "Applied to 1 critter."


def test_a_copy_names_the_same_included_files(folder, start, join, stack):
    (folder / "main.yaml").write_text("include: [sentry.yaml]  # ours\ntree: {use: sentry}")
    (folder / "copies").mkdir()
    copy = Path(join(start("main.yaml"))("save_copy", key=str(folder / "main.yaml"), name="copies/a.yaml"))
    assert copy.read_text() == "include: [../sentry.yaml]  # ours\ntree: {use: sentry}"
    studio = stack.enter_context(studio_of(shipped("trees") / "worlds" / "meadow.txt", folder))
    client = stack.enter_context(client_of(studio.url))
    assert client.state["documents"][0]["label"] == "predator.yaml", "it opened on a mutant"
    assert bt.load(client("save_copy", key=client.state["documents"][0]["key"], name="b.yaml")).name


def test_undo_never_takes_back_what_another_editor_wrote(folder, start, join):
    client, file = join(start("sentry.yaml")), folder / "sentry.yaml"
    for takes_the_disks in (False, True):
        client.edit(file.read_text() + "# mine\n")
        if not takes_the_disks:
            client("save", key=str(file))
        seen = client.state["documents"][0]
        file.write_text(theirs := file.read_text() + "    - running\n")
        client.until(
            lambda state, seen=seen: (
                state["documents"][0]["is_in_conflict"]
                or state["documents"][0]["revision"] != seen["revision"]
            )
        )
        if takes_the_disks:
            client("discard", key=str(file))
        with pytest.raises(RefusedError, match="nothing to undo"):
            client("undo")
        client("save", key=str(file))
        assert file.read_text() == theirs


def test_one_undo_takes_back_a_rename_in_every_file(folder, start, join):
    (folder / "main.yaml").write_text("include: sentry.yaml\ntree: {when: laps < 3, use: sentry}")
    client = join(start("main.yaml"))
    program, arguments = client.program(), {"section": ["blackboard"], "old": "laps", "new": "rounds"}
    seen = client("sketch", program=program)["revision"]
    renamed = client("gesture", program=program, seen=seen, name="rename", arguments=arguments)
    assert ([it["is_edited"] for it in renamed["documents"]], client.errors()) == ([True, True], [])
    with pytest.raises(RefusedError, match="changed meanwhile"):
        client("gesture", program=program, seen=seen, name="rename", arguments=arguments)
    assert [it["is_edited"] for it in client("undo")["documents"]] == [False, False]


def test_the_draft_of_a_file_that_has_gone_is_written_anew(folder, start, join):
    client, file = join(start("sentry.yaml")), folder / "sentry.yaml"
    client.edit(SENTRY + "# mine\n")
    file.unlink()
    client.until(lambda state: state["documents"][0]["is_missing"])
    client("save", key=str(file))
    assert file.read_text() == SENTRY + "# mine\n"


def test_a_write_that_the_system_refuses_is_explained_and_the_draft_is_kept(folder, start, join, monkeypatch):
    def refuse(descriptor):
        raise PermissionError(13, "Permission denied")

    client, file = join(start("sentry.yaml")), folder / "sentry.yaml"
    client.edit(SENTRY + "# mine\n")
    with monkeypatch.context() as patched:
        # Permissions would not stop a test that runs as root.
        patched.setattr(os, "fsync", refuse)
        with pytest.raises(RefusedError, match=r"cannot write .*sentry\.yaml: Permission denied"):
            client("save", key=str(file))
    assert (file.read_text(), list(folder.glob(".*"))) == (SENTRY, [])
    assert Path(client("save_copy", key=str(file), name="kept.yaml")).read_text() == SENTRY + "# mine\n"


def test_each_line_keeps_its_own_ending(folder, start, join):
    (file := folder / "mixed.yaml").write_bytes(b"name: a\r\n# b\n# c\r\ntree: success")
    client = join(start("mixed.yaml"))
    client.edit("name: a\n# new\n# b\n# c\ntree: failure")
    client("save", key=str(file))
    assert file.read_bytes() == b"name: a\r\n# new\r\n# b\n# c\r\ntree: failure"


def test_holes_and_mistakes_leave_the_rest_of_the_diagram(folder, start, join):
    client = join(start("sentry.yaml"))
    client.edit("subtrees: {spare: success}\ntree: {sequence: [{wiat: 1}, {cooldown: }, {check: 1 +}]}")
    sketch = client("sketch", program=client.program())
    assert [(it["label"], "is_unfilled" in it) for it in sketch["places"][:5]] == [
        *(("sequence", False), ("wiat", False), ("cooldown: …", True), ("empty", True), ("check: 1 +", False))
    ]
    inside = client("sketch", program=client.program(), inside=["spare", 0])
    assert (inside["places"][inside["root"]]["label"], inside["trail"]) == ("success", [["spare", 0]])


def test_the_palette_has_every_kind_with_the_leaves_and_subtrees(folder, start, join):
    def work(agent):
        """Does the job."""

    (folder / "main.yaml").write_text("subtrees: {go: {params: [to], tree: success}}\ntree: {use: go(1)}")
    client = join(start("main.yaml", leaves={"work": work, "make_context": lambda: None}))
    offered = client("vocabulary", program=client.program())
    items = {it["label"]: it for it in offered["palette"]}
    assert (items["work"]["description"], items["go"]["value"]) == ("Does the job.", "go(to)")
    assert {"finally", "on", "send", "wait_for", "recovery"} <= items.keys()
    assert "make_context" not in str(offered)


def test_a_play_is_saved_as_a_scenario_that_passes_and_that_notices_a_change(folder, start, join):
    (folder / "boss.yaml").write_text(BOSS)
    client = join(start("boss.yaml"))
    client.step(3)
    client("set_stand_in", name="shield", text="running")
    client("set_stand_in", name="minions_alive", text="3")
    client("write", group="Blackboard", name="health", text="0.4")
    client.step(6)
    client("set_stand_in", name="minions_alive", text="0")
    client.step()
    file = Path(client("save_scenario", name="Shields itself"))
    assert "halted: [shield]" in (first := file.read_text())
    client("restart")
    client.until(lambda state: state["clock"]["steps"] == 0)
    client.step()
    client("save_scenario", name="Taunts: once")
    assert file.read_text().startswith(first)
    assert [(it.name, it.passed) for it in Suite(file).run_all()] == [
        ("Shields itself", True),
        ("Taunts: once", True),
    ]
    (boss := folder / "boss.yaml").write_text(boss.read_text().replace("range(3)", "range(2)"))
    assert not Suite(file).run(0).passed
    client.until(lambda state: state["notice"])
    with pytest.raises(RefusedError, match="edited during this play"):
        client("save_scenario", name="Stale")
