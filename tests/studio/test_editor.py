"""The editor in a real browser. Pages are slow to open, so each test does a good deal on one."""

import hashlib
import os
import shutil
from dataclasses import replace
from itertools import count

from playwright.sync_api import expect

import bt_critters as bt
from bt_critters.authoring.scenarios.suite import Suite
from bt_critters.base.files import shipped
from bt_critters.language.expressions import Expression
from tests.studio.conftest import SENTRY
from tests.studio.harness import eventually, studio_of
from tests.studio.pages import carry, labelled, node, palette_item, press, step, text_in, value_of

# The boss takes twice as long as the guard, and is built with STUDIO_BUILT_TREES="guard boss".
BUILT_TREES = os.environ.get("STUDIO_BUILT_TREES", "guard").split()
STARTLED = """\
blackboard: {alarmed: false, mood: {enum: [calm, angry]}}
events: {shout: {}}
tree:
  selector:
    - {name: "Plan: B", when: mood == 'angry', force_failure: {on: shout, child: {set: alarmed = true}}}
    - {when: spotted() != 1, do: rest}
"""


def declare(page, name, sort, value):
    page.locator("#declarations").get_by_role("button", name="Declare").click()
    dialog = page.locator("dialog")
    dialog.get_by_label("Type").select_option(sort)
    dialog.locator("[name=value]").fill(value)
    dialog.get_by_label("Name").fill(name)
    page.keyboard.press("Enter")
    expect(dialog).to_have_count(0)


def build(page, wanted, parent, places, case=None):
    """Adds a branch under a place, by dragging if it has several children. It is the next of `places`."""
    place, kind = next(places), wanted.kind.name
    fields = {key: str(it) for key, it in wanted.fields.items() if isinstance(it, Expression | str)}
    if len(wanted.children) > 1:
        carry(page, palette_item(page, kind), node(page, parent), down=0.6)
        page.mouse.up()
    else:
        node(page, parent).click()
        page.get_by_label("Find a node to add").fill(fields.pop("do", kind))
        page.keyboard.press("Enter")
    expect(page.locator(f'#node[data-place="{place}"]').get_by_label("Kind")).to_have_value(kind)
    for key, value in (fields | ({"case": case} if case else {})).items():
        page.locator("#node").get_by_label(key, exact=True).fill(value)
        page.keyboard.press("Enter")
        expect(page.locator("#canvas")).to_contain_text(value.split()[-1])
    for role, child in wanted.branches:
        build(page, child, place, places, role if kind == "switch" else None)


def test_shipped_trees_are_built_in_an_empty_folder_with_no_yaml_typed(visit, stack, tmp_path):
    page = visit(stack.enter_context(studio_of(tmp_path)))
    for name in BUILT_TREES:
        original = bt.load(shipped("trees") / f"{name}.yaml").definition
        press(page, "New tree")
        page.locator("dialog").get_by_label("Name").fill(name)
        press(page, "Create")
        expect(page.locator("#canvas .place")).to_have_text(["empty"])
        press(page, "Diagram")
        for it in original.blackboard.values():
            declare(
                page,
                it.name,
                *(("enum", ", ".join(it.labels)) if it.is_closed else (str(it.type), str(it.default))),
            )
        for event in original.events:
            declare(page, event, "event", "")
        build(page, original.root, 0, count())
        page.keyboard.press("Control+s")
        expect(page.locator("#toolbar")).to_contain_text(f"{name} · 1 agent")
        assert bt.load(tmp_path / f"{name}.yaml").definition == replace(original, description="")
        scenarios = shutil.copy(shipped("trees") / f"{name}.scenario.yaml", tmp_path)
        assert {result.passed for result in Suite(scenarios).run_all()} == {True}

    press(page, "Mind")
    value_of(page, "health").fill("0")
    page.keyboard.press("Enter")
    step(page, "Tick 1")
    press(page, "Save as scenario")
    page.get_by_label("What it shows").fill("Played")
    press(page, "Save")
    expect(page.locator(".toast")).to_contain_text(f"{name}.scenario.yaml")
    assert Suite(scenarios).run_all()[-1][::2] == ("Played", [])


def test_a_tree_is_rearranged_by_mouse_and_keyboard_and_all_is_undone(start, visit, folder):
    def expect_tree(*labels):
        def drawn():
            return page.locator("#canvas .place").evaluate_all(
                "(all) => all.sort((a, b) => a.dataset.place - b.dataset.place).map((it) => it.textContent)"
            )

        eventually(lambda: len(found := drawn()) == len(labels) and all(map(str.__contains__, found, labels)))

    def keys(*pressed):
        for key in pressed:
            page.keyboard.press(key)

    (file := folder / "main.yaml").write_text(original := "include: part.yaml\n" + SENTRY)
    (folder / "part.yaml").write_text("subtrees:\n  nap: {wait: 1}\n")
    page = visit(start("main.yaml"), "editor")
    carry(page, labelled(page, "laps"), labelled(page, "reactive_selector"), across=0.1)
    expect(page.locator(".ghost.refused")).to_contain_text("a root has no neighbours")
    keys("Escape")
    page.mouse.up()
    still = node(page, 0).bounding_box()
    carry(page, labelled(page, "laps"), labelled(page, "Hide"), across=0.1)
    expect(page.locator(".ghost")).to_contain_text("Before Hide")
    page.mouse.up()
    expect_tree("selector", "laps", "Hide", "Patrol", "wait")
    assert abs(node(page, 0).bounding_box()["x"] - still["x"]) < 1

    keys("Shift+ArrowRight")
    expect_tree("selector", "Hide", "laps", "Patrol", "wait")
    keys("w")
    page.keyboard.type("retry\n")
    expect(page.locator("#node").get_by_label("retry")).to_be_focused()
    page.keyboard.type("lapz + dan")
    expect(page.locator('[data-field="retry"] .fault')).to_contain_text("did you mean laps?")
    expect(page.locator(".cm-completionLabel")).to_have_text("danger")
    keys("Control+a", "2", "Enter", "d", "u")
    expect_tree("selector", "Hide", "retry: 2", "laps", "laps", "Patrol", "wait")
    keys("Control+x")
    expect_tree("selector", "Hide", "retry: 2", "laps", "Patrol", "wait")
    keys("ArrowDown", "ArrowRight", "ArrowRight", "Control+v")
    expect_tree("selector", "Hide", "retry: 2", "laps", "Patrol", "wait", "laps")
    keys("ArrowUp", "e")
    page.keyboard.type("rounds\n")
    expect_tree("selector", "Hide", "retry: 2", "laps", "use: rounds", "Patrol", "wait", "laps")
    keys("o")
    expect_tree("Patrol", "wait", "laps")
    press(page, "Whole tree")
    page.get_by_label("Name of laps").fill("turns")
    keys("Enter")
    expect(text_in(page)).not_to_contain_text("laps")
    page.locator("#canvas").get_by_label("Find a node").fill("turns")
    expect(page.locator("#canvas .found")).to_have_count(2)

    press(page, "Enter nap")
    labelled(page, "wait: 1").click()
    page.locator("#node").get_by_label("wait", exact=True).fill("soon")
    press(page, "Whole tree")
    press(page, "main.yaml")
    text_in(page).click()
    keys("Control+End")
    page.keyboard.type("    - selector:\n- use: nap")
    expect(text_in(page).locator(".cm-line").last).to_have_text("        - use: nap")
    page.locator(".finding", has_text="part.yaml:2").click()
    expect(page.locator(".cm-activeLine")).to_have_text("  nap: {wait: soon}")

    undo = page.get_by_role("button", name="Undo")
    eventually(lambda: keys("Control+z") or undo.is_disabled())
    expect_tree("selector", "Hide", "Patrol", "wait", "laps")
    expect(page.locator("#file-status")).to_have_text("")
    assert file.read_text() == original


def test_the_script_of_a_replay_was_built_from_the_modules_as_they_are():
    vendor = shipped("visualizer") / "vendor"
    _, digest, *inputs = (vendor / "replay.js").read_text(encoding="utf-8").partition("\n")[0].split()
    sources = "".join((vendor / name).read_text(encoding="utf-8") for name in inputs)
    assert hashlib.sha256(sources.encode()).hexdigest() == digest, "run `npm run build` in visualizer/vendor"


def test_designs_ships_tests_events_and_a_phone(camp_studio, start, visit, folder):
    page = visit(camp_studio, "components")
    page.get_by_label("power").fill("1")
    expect(page.locator('#figures [data-figure="mass"] b')).to_have_text("10")
    press(page, "Keep this design")
    press(page, "Put in the game")
    press(page, "Ship Design")
    page.get_by_label("How many my_drill").fill("2")
    expect(page.locator('#totals [data-figure="ore_per_bite"] b')).to_have_text("8")

    (folder / "main.yaml").write_text(STARTLED)
    (folder / "main.scenario.yaml").write_text(
        "values: {spotted: 0}\nanswers: {rest: running}\n"
        "scenarios: [{name: Hopes, steps: [{ticks: 2, expect: {status: success}}]}]"
    )
    page.goto(start("sentry.yaml").url + "#editor")
    press(page, "Open a file")
    page.get_by_label("File", exact=True).select_option("main.yaml")
    press(page, "Open")
    expect(page.locator("#brand")).to_have_text("main")
    press(page, "Tests")
    expect(page.locator("#mind .never")).to_contain_text(["Plan: B"])
    page.locator(".outcome", has_text="Hopes").click()
    expect(page.locator("#why [role=alert]")).to_have_text("at time 2, expected success, but got running")
    expect(page.locator(".failures i")).to_have_count(1)

    press(page, "Mind")
    expect(page.locator("#steps")).to_have_text("Tick 0")
    page.get_by_label("spotted").fill("null")
    page.locator('[data-leaf="rest"]').get_by_text("running").click()
    expect(page.locator('[data-leaf="rest"] [aria-pressed="true"]')).to_have_text("running")
    press(page, "Send shout")
    value_of(page, "mood").select_option("angry")
    step(page, "Tick 1")
    expect(value_of(page, "alarmed")).to_have_value("true")
    expect(page.locator('#mind .guard[data-place="1"]')).to_have_attribute("data-state", "success")
    expect(page.locator("#why dt", has_text="Plan: B")).to_have_count(1)
    for text in ("now > 5", "now > 6"):
        page.get_by_label("Breakpoint expression").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("#breakpoints")).to_contain_text(text)
    page.get_by_label("Remove now > 6").dblclick(delay=100)
    expect(page.locator(".breakpoint-row")).to_have_text(["now > 5"])
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
