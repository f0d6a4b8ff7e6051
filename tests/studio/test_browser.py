"""The app in a real browser. Each test waits for what it expects, and never for a time."""

import json
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

from PIL import Image
from playwright.sync_api import expect

import bt_critters as bt
from bt_critters.base.files import read_source
from bt_critters.studio.recordings import read_recording, replay_page
from tests.studio.conftest import SENTRY, WALKER
from tests.studio.harness import eventually, ticking
from tests.studio.pages import node, press, step, text_in, value_of

HOSTILE = '<script>window.ran=1</script><img src=x onerror="window.ran=1">"];\\N{|}'


def point_of(page, x, y):
    """Where a hex of the yard is on the screen, while the map is fitted."""
    box, (width, height) = page.locator("#map canvas").bounding_box(), (14, 12 * 3**0.5 / 2)
    scale = min((box["width"] - 16) / width, (box["height"] - 16) / height, 40)
    across, down = 1 + 1.5 * x - width / 2, (11 - y) * 3**0.5 / 2 - height / 2
    return box["x"] + box["width"] / 2 + across * scale, box["y"] + box["height"] / 2 + down * scale


def expect_hex(page, point, text):
    page.mouse.move(*point)
    expect(page.locator("#readout")).to_contain_text(text)


def test_the_map_shows_what_is_there_and_a_click_opens_a_critter(start, visit):
    page = visit(start("yard.txt", manna=False, mutation=False))
    expect(page.locator("#population")).to_contain_text("2 critters · mutation off")
    expect_hex(page, point_of(page, 2, 8), "(2, 8) 250 food")
    expect_hex(page, point_of(page, 8, 2), "(8, 2) rock")
    expect_hex(page, point_of(page, 0, 0), "walker, size 1, facing north-east")
    picture = Image.open(BytesIO(page.screenshot())).convert("RGB")
    assert picture.getpixel(point_of(page, 4, 4)) == (0x3B, 0x7F, 0xD4)
    assert picture.getpixel(point_of(page, 8, 2)) == (0x8B, 0x93, 0xA1)

    page.mouse.click(*point_of(page, 0, 0))
    expect(page.locator("#mind h2")).to_have_text("walker 2")
    for key in ("ArrowRight", "ArrowUp"):
        page.keyboard.press(key)
    expect(page.locator("#readout")).to_have_text("(1, 3) empty")
    for count in (1, 2):
        step(page, f"Step {count}")
    expect(page.locator('[data-slot="mem[7]"] b')).to_have_text("2")
    expect(page.locator("#last-rule")).to_contain_text("ahead[1] = 0 --> forward;")
    expect(page.locator("#program .lit")).to_have_text("ahead[1] = 0 --> forward;")
    expect(page.locator("#population polyline")).to_have_attribute("points", "0,800 500,800 1000,800")
    expect_hex(page, point_of(page, 2, 2), "walker")
    press(page, "Earlier tick")
    expect(page.locator("#steps")).to_have_text("Step 1")
    expect_hex(page, point_of(page, 1, 1), "(1, 1) walker")

    rock, beside = point_of(page, 8, 2), point_of(page, 4, 2)
    page.mouse.move(*rock)
    page.mouse.down(button="right")
    page.mouse.move(*beside, steps=2)
    page.mouse.up(button="right")
    expect_hex(page, beside, "(8, 2) rock")
    page.mouse.wheel(0, -300)
    farther = (beside[0] - (rock[0] - beside[0]), beside[1])
    eventually(lambda: page.mouse.move(*farther) or "(6, 2)" in page.locator("#readout").inner_text())


def test_worlds_are_made_filled_run_saved_and_loaded(start, visit, folder):
    page = visit(start("yard.txt", mutation=False))
    dialog, population = page.locator("dialog"), page.locator("#population")
    press(page, "Add critters")
    dialog.get_by_label("File", exact=True).select_option(label="walker.txt")
    press(page, "Place by clicking")
    expect(dialog).to_have_count(0)
    page.mouse.click(*point_of(page, 6, 6))
    expect(population).to_contain_text("3 critters")
    press(page, "Done")

    press(page, "New world")
    dialog.get_by_label("Rocks, % of hexes").fill("10")
    press(page, "Create")
    expect(population).to_contain_text("0 critters · mutation off")
    press(page, "Add critters")
    upload = {
        "name": "mine.txt",
        "mimeType": "text/plain",
        "buffer": WALKER.replace("walker", "mine").encode(),
    }
    dialog.get_by_label("Upload").set_input_files(upload)
    press(page, "Add at random")
    expect(population).to_contain_text("mine20")

    press(page, "Save the world")
    press(page, "Save")
    expect(page.locator(".toast")).to_contain_text("new-world-0.json")
    with page.expect_download() as download:
        press(page, "Download the world")
    saved = Path(download.value.path()).read_text()
    assert saved == (folder / "new-world-0.json").read_text()
    assert len(json.loads(saved)["population"]["rocks"]["x"]) == 217

    # The last is slow, as the world would pause by itself once its critters had starved.
    for notch, reading in (("101", "flat out"), ("100", "100 steps/s"), ("1", "1 step/s")):
        page.get_by_label("Speed").fill(notch)
        expect(page.locator("#speed")).to_have_text(reading)
    press(page, "Run")
    expect(page.locator("#steps")).not_to_have_text("Step 0")
    press(page, "Pause")

    press(page, "Load world")
    dialog.get_by_label("Upload").set_input_files(
        {**upload, "buffer": b"name Bad\nsize 5 5\ncritter absent.txt 0 0 0\n"}
    )
    press(page, "Load")
    expect(dialog.get_by_role("alert")).to_contain_text("mine.txt:3:")
    expect(page.locator("#brand")).to_have_text("New world")
    dialog.get_by_label("File", exact=True).select_option(label="new-world-0.json")
    press(page, "Load")
    expect(page.locator("#steps")).to_have_text("Step 0")
    expect(population).to_contain_text("mine20")


def test_the_mind_is_coloured_explained_edited_and_rewound(start, visit):
    page = visit(start("sentry.yaml"))
    node(page, 0).evaluate("element => { window.first = element; }")
    step(page, "Tick 1")
    expect(node(page, 3)).to_have_attribute("data-state", "running")
    expect(node(page, 1)).to_have_attribute("data-state", "failure")
    expect(page.locator("#why")).to_contain_text("danger > 5 is false, danger = 0")

    page.locator('[data-leaf="duck"]').get_by_text("running").click()
    value_of(page, "danger").fill("3 * 3")
    page.keyboard.press("Enter")
    expect(value_of(page, "danger")).to_have_value("9")
    step(page, "Tick 2")
    expect(node(page, 1)).to_have_attribute("data-state", "running")
    expect(node(page, 3)).to_have_attribute("data-state", "halted")
    assert node(page, 0).evaluate("element => element === window.first"), "the diagram was drawn again"

    page.get_by_label("Timeline").fill("1")
    expect(node(page, 3)).to_have_attribute("data-state", "running")
    expect(value_of(page, "danger")).to_have_value("0")
    expect(value_of(page, "danger")).not_to_be_editable()
    press(page, "Latest")
    press(page, "Visits")
    expect(page.locator('.sign[data-state="visited"]')).to_have_text(["2", "1", "1", "1"])
    node(page, 2).dblclick()
    expect(node(page, 3)).to_have_count(0)
    press(page, "Unfold")
    expect(node(page, 3)).to_have_count(1)

    page.emulate_media(color_scheme="dark")
    expect(page.locator("#mind")).to_have_css("background-color", "rgb(20, 24, 31)")
    press(page, "Switch between light and dark")
    expect(page.locator("#mind")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_breakpoints_pause_on_a_node_and_on_an_expression(start, visit):
    page = visit(start("sentry.yaml"))
    page.get_by_label("Speed").fill("101")
    node(page, 2).click()
    press(page, "succeeds")
    press(page, "Run")
    expect(page.locator("#hit")).to_have_text("Paused: Patrol succeeds")
    expect(page.locator("#steps")).to_have_text("Tick 3")
    press(page, "Remove Patrol succeeds")
    for text in ("lapps > 1", "laps == 40"):
        page.get_by_label("Breakpoint expression").fill(text)
        press(page, "Add")
        expect(page.locator(".toast")).to_contain_text("did you mean `laps`?")
    press(page, "Run")
    expect(page.locator("#steps")).to_have_text("Tick 120")
    expect(page.locator("#hit")).to_have_text("Paused: laps == 40")


def test_a_brain_shows_its_activations_or_that_the_tick_did_not_reach_it(start, visit, folder):
    brain = "{inputs: [now], outputs: [a], connections: {now -> a: 1, a ~> a: 1}}"
    (folder / "shy.yaml").write_text(f"tree: {{when: now > 1, brain: {brain}, choose: {{a: success}}}}")
    page = visit(start("shy.yaml"))
    press(page, "Brain")
    step(page, "Tick 1")
    expect(page.locator("#mind .legend")).to_contain_text("did not reach")
    page.keyboard.press(".")
    expect(page.locator(".neuron", has_text="now").locator(".value")).to_have_text("2.0")
    expect(page.locator(".link.delayed")).to_be_visible()


def test_the_editor_checks_completes_previews_applies_and_saves(start, visit, folder):
    page, file = visit(start("sentry.yaml"), "editor"), folder / "sentry.yaml"
    press(page, "Text")
    expect(page.locator("#problems")).to_have_text("No problems")
    expect(text_in(page).locator(".cm-line span", has_text="blackboard")).to_have_css(
        "color", "rgb(58, 79, 196)"
    )
    node(page, 3).click()
    expect(page.locator(".cm-activeLine")).to_contain_text("wait: 2")
    page.locator(".cm-activeLine").click()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#canvas .picked")).to_have_attribute("data-place", "4")

    page.keyboard.press("End")
    page.keyboard.type(" + dan")
    expect(page.locator("#problems")).to_contain_text("Line 13unknown variable dan")
    expect(text_in(page).locator(".cm-lintRange-error")).to_have_text("dan")
    page.locator(".cm-completionLabel", has_text="danger").click()
    page.keyboard.type(" + 9")
    expect(node(page, 4)).to_contain_text("danger + 9")
    expect(page.locator("#problems")).to_have_text("No problems")
    press(page, "Apply")
    expect(page.locator("#file-status")).to_have_text("Not saved")
    for count in (1, 2, 3):
        step(page, f"Tick {count}")
    press(page, "Mind")
    expect(value_of(page, "laps")).to_have_value("10")
    assert file.read_text() == SENTRY
    press(page, "Editor")
    press(page, "Save")
    expect(page.locator("#file-status")).to_have_text("")
    assert file.read_text() == SENTRY.replace("+= 1", "+= 1 + danger + 9")

    file.write_text(theirs := SENTRY.replace("laps: 0", "laps: 0\n  spare: 1").replace("Patrol", "Stroll"))
    expect(text_in(page)).to_contain_text("Stroll")
    expect(node(page, 2)).to_contain_text("Stroll")
    expect(page.locator(".finding.warning")).to_contain_text("spare")

    text_in(page).locator(".cm-line").first.click()
    page.keyboard.type(" mine")
    expect(page.locator("#file-status")).to_contain_text("Not saved")
    file.write_text(theirs := theirs.replace("Stroll", "March"))
    expect(page.locator("#conflict")).to_be_visible()
    press(page, "Save")
    expect(page.locator(".toast")).to_contain_text("changed on disk")
    assert file.read_text() == theirs
    expect(text_in(page)).to_contain_text("sentry mine")


def test_a_host_is_watched_with_one_line_and_closing_the_page_releases_it(visit, stack, monkeypatch):
    monkeypatch.setattr("bt_critters.studio.pace.RELEASE_SECONDS", 0.1)
    tree = bt.loads(SENTRY, {"duck": lambda agent: True})
    agents = [tree.spawn(SimpleNamespace(name=f"sentry {n}"), {"danger": 9 * (n == 2)}) for n in range(3)]
    studio = stack.enter_context(bt.watch(agents, browser=False))
    rounds = stack.enter_context(ticking(lambda: [agent.tick() for agent in agents], 0.01))
    page = visit(studio)
    press(page, "sentry 2")
    expect(node(page, 1)).to_have_attribute("data-state", "success")
    node(page, 1).click()
    press(page, "succeeds")
    expect(page.locator("#hit")).to_have_text("Paused: Hide succeeds")
    held_at = len(rounds)
    press(page, "Visits")
    expect(node(page, 1)).to_have_attribute("data-state", "visited")
    assert len(rounds) == held_at
    page.close()
    eventually(lambda: len(rounds) > held_at + 3)


def test_two_tabs_a_reload_and_a_dropped_connection_come_to_the_same_state(start, visit):
    def keep_sockets(page):
        page.add_init_script(
            "WebSocket = class extends WebSocket { constructor(url) { window.socket = super(url); } }"
        )

    def expect_the_same(page, ticks):
        expect(page.locator("#steps")).to_have_text(f"Tick {ticks}")
        expect(page.locator("#banner")).to_be_hidden()
        press(page, "Editor")
        expect(text_in(page)).to_contain_text("sentry draft")
        press(page, "Mind")
        expect(page.locator("#breakpoints")).to_contain_text("Patrol fails")
        expect(node(page, 2)).to_have_attribute("data-state", "running")
        expect(node(page, 3)).to_have_count(0)

    studio = start("sentry.yaml")
    first = visit(studio, prepare=keep_sockets)
    step(first, "Tick 1")
    node(first, 2).click()
    press(first, "fails")
    press(first, "Fold")
    press(first, "Editor")
    text_in(first).locator(".cm-line", has_text="name: sentry").click()
    first.keyboard.type(" draft")
    expect_the_same(second := visit(studio), 1)
    second.reload()
    expect_the_same(second, 1)
    first.evaluate("() => { window.dropped = socket; socket.close(); }")
    step(second, "Tick 2")
    expect_the_same(first, 2)
    assert first.evaluate("socket !== dropped")


def test_hostile_names_are_text_in_the_app_and_in_the_exported_replay(start, visit, folder, tmp_path):
    def expect_text(page):
        for place in ("#mind h2", "#why", "#doing"):
            expect(page.locator(place)).to_contain_text(HOSTILE)
        expect(node(page, 1)).to_contain_text("<script>")
        assert page.evaluate("[window.ran, document.images.length]") == [None, 0]

    name = json.dumps(HOSTILE)
    (folder / "evil.yaml").write_text(
        f"critter: {{species: {name}}}\nblackboard: {{motto: {name}}}\n"
        f"tree: {{selector: [{{name: {name}, do: wait}}]}}\n# </script><!-- script -->\n"
    )
    page = visit(start("evil.yaml"))
    for count in (1, 2):
        step(page, f"Step {count}")
    for place in ("#population", "#brand"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    press(page, "Mind")
    expect_text(page)
    press(page, "Export")
    with page.expect_download() as download:
        press(page, "Download")
    download.value.save_as(tmp_path / "replay.html")

    requests = []
    replay = visit((tmp_path / "replay.html").as_uri(), prepare=lambda it: it.on("request", requests.append))
    expect_text(replay)
    expect(replay.locator("#program")).to_contain_text("# </script><!-- script -->")
    press(replay, "Earlier tick")
    expect(replay.locator("#why")).to_contain_text("At time 1,")
    press(replay, "Run")
    expect(replay.locator("#why")).to_contain_text("At time 2,")
    assert len(requests) == 1, "the replay is not self-contained"


def test_a_stored_recording_plays_and_a_doctored_diagram_does_nothing(visit, tmp_path):
    recording = read_recording(read_source(Path(__file__).parents[1] / "stored/recordings/version_1.json"))
    extra = '<script>window.ran=1</script><image href="x" onerror="window.ran=1"/><g onclick="window.ran=1"/>'
    recording.diagram.svg = recording.diagram.svg.replace("</svg>", f"{extra}</svg>")
    (tmp_path / "replay.html").write_text(replay_page(recording), encoding="utf-8")
    page = visit((tmp_path / "replay.html").as_uri())
    expect(node(page, 4)).to_have_attribute("data-state", "success")
    expect(value_of(page, "laps")).to_have_value("1")
    expect(page.locator("#mind :is(script, image, [onclick])")).to_have_count(0)
    assert page.evaluate("window.ran") is None
    visit.errors[:] = [error for error in visit.errors if "Content Security Policy" not in error]


def test_an_edit_that_moves_nodes_gives_the_picture_that_a_fresh_page_has(start, visit):
    def picture(page):
        return page.locator("#canvas .tree :is(.node, .edge, .graph)").evaluate_all(
            """(parts) => parts.map((part) => part.getAttribute("transform") +
                (part.matches(".graph") ? "" : part.innerHTML)).sort()"""
        )

    page = visit(studio := start("sentry.yaml"), "editor")
    node(page, 4).evaluate("(element) => { element.isKept = true; }")
    before = node(page, 4).get_attribute("transform")
    text_in(page).locator(".cm-line", has_text="name: Hide").click()
    page.keyboard.insert_text(" under the old oak")
    expect(node(page, 1)).to_contain_text("oak")
    assert node(page, 4).evaluate("(element) => element.isKept")
    assert node(page, 4).get_attribute("transform") != before
    expect(node(fresh := visit(studio, "editor"), 1)).to_contain_text("oak")
    assert picture(page) == picture(fresh)
    fresh.close()
    press(page, "Apply")
    expect(page.locator("#file-status")).to_have_text("Not saved")
    step(page, "Tick 1")
    expect(page.locator("#canvas .sign[data-state=running]")).to_have_count(3)
