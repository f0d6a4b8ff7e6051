"""Opening each kind of file, editing it, and recording."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bt_critters as bt
from bt_critters.base.files import read_source, shipped, source_from_text
from bt_critters.studio.recordings import read_recording, replay_page
from bt_critters.studio.watching import Studio
from tests.studio.conftest import SENTRY, WALKER
from tests.studio.harness import PATIENCE, RefusedError, client_of, eventually, studio_of, ticking

STORED = Path(__file__).parents[1] / "stored" / "recordings" / "version_1.json"


@pytest.fixture
def command(folder, stack):
    """Starts the real command, and gives its address. Ctrl-C must end it cleanly."""

    def stop(server):
        server.send_signal(signal.SIGINT)
        assert (server.communicate(timeout=PATIENCE)[1], server.returncode) == ("", 0)

    def run(*arguments):
        code = "import signal; signal.signal(2, signal.default_int_handler); import bt_critters.cli.app as a"
        line = [sys.executable, "-c", f"{code}; a.main()", "studio", "--no-browser", *arguments]
        server = subprocess.Popen(line, cwd=folder, stderr=subprocess.PIPE, text=True)
        stack.callback(stop, server)
        return next(text for text in server.stderr if "token" in text).split()[-1]

    return run


def test_with_no_file_the_demo_runs_and_no_mutation_holds_for_new_worlds(command):
    with client_of(command("--no-mutation", "--seed", "1")) as client:
        state = client.until(lambda state: state["tick"])
        assert (state["about"]["name"], state["world"]["mutation"]) == ("Meadow", False)
        client("load_world", path="yard.txt")
        assert not client.until(lambda state: state["about"]["name"] == "Yard")["world"]["mutation"]


def test_a_recording_opens_as_a_replay(command):
    page = httpx.get(command(STORED), trust_env=False, follow_redirects=True)
    assert "At time 3, sentry succeeded." in page.text


def test_files_that_cannot_be_opened_are_explained(cli, folder):
    (folder / "newer.json").write_text(STORED.read_text().replace('"version":1', '"version":3'))
    (folder / "bad.yaml").write_text("tree: {sequense: []}")
    for name, message in (
        ("absent.yaml", "cannot read"),
        ("newer.json", "version 3"),
        ("bad.yaml", "bad.yaml:1:8"),
        ("forager_brain.yaml", "cannot open this brain"),
    ):
        code, _, err = cli("studio", folder / name, "--no-browser")
        assert (code, message in err) == (1, True), err


def test_a_wider_folder_lets_a_tree_include_its_neighbours(command, folder):
    (folder / "inner").mkdir()
    (folder / "inner" / "main.yaml").write_text("include: ../sentry.yaml\ntree: {use: sentry}")
    with client_of(
        command(folder / "inner" / "main.yaml", "--folder", folder, "--host", "localhost")
    ) as client:
        assert [each["is_stored"] for each in client.state["documents"]] == [True, True]


def test_a_port_in_use_is_explained(cli, start, folder):
    port = httpx.URL(start("sentry.yaml").url).port
    code, _, err = cli("studio", folder / "sentry.yaml", "--no-browser", "--port", port)
    assert (code, "cannot listen" in err) == (1, True)


@given(st.data())
def test_a_damaged_recording_is_refused_or_plays(data):
    text = STORED.read_text()
    start = data.draw(st.integers(40, len(text)))
    junk = data.draw(st.sampled_from(["", "null", "-1", "[", '"', "1e999", "</script>", "\\ud800"]))
    try:
        recording = read_recording(
            source_from_text(text[:start] + junk + text[start + data.draw(st.integers(0, 9)) :])
        )
    except bt.FileError:
        return
    assert replay_page(recording).encode().count(b"</script>") == 2


@pytest.mark.parametrize(
    "text",
    ["[]", "null", "3", '"a"', "{}", '{"format": "bt-critters/brain"}']
    + [STORED.read_text().replace('"version":1', f'"version":{version}') for version in ("0", '"2"', "2.0")],
    ids=lambda text: text[:48],
)
def test_other_json_is_not_taken_for_a_recording(text):
    with pytest.raises(bt.FileError, match="recording"):
        read_recording(source_from_text(text))


def test_a_recording_explains_each_tick_as_the_trace_does(folder):
    steps = "[{check: now < 99}, {repeat: 3, child: {sequence: [{check: now > 0}, {wait: 2}]}}]"
    agent = bt.loads(f"tree: {{selector: [{{check: now < 0}}, {{sequence: {steps}}}]}}").spawn(trace=True)
    with bt.watch(agent, browser=False) as studio:
        for _ in range(25):
            agent.tick()
        studio.save(folder / "run.json")
    ticks = json.loads((folder / "run.json").read_text())["ticks"]
    assert [tick["why"] for tick in ticks] == [agent.trace().explain(index) for index in range(25)]


def test_a_breakpoint_reads_the_agents_own_clock(join, stack):
    agent = bt.loads("tree: running").spawn()
    agent.tick(100)
    client = join(stack.enter_context(bt.watch(agent, browser=False)))
    stack.enter_context(ticking(lambda: agent.tick(0.5)))
    client("add_breakpoint", expression="now > 100 and dt == 0.5 and now % 7 == 0.5")
    client.until(lambda state: state["stop"])
    assert agent.now % 7 == 0.5


def test_a_variable_may_be_named_keys(start, join, folder):
    (folder / "door.yaml").write_text("blackboard: {keys: 0}\nshared: {keys: 5}\ntree: {set: keys += 1}")
    client = join(start("door.yaml"))
    client("add_breakpoint", expression="keys + shared.keys == 7")
    state = client.step(2)
    assert (state["values"]["Blackboard"], bool(state["stop"])) == ({"keys": "2"}, True)


def test_a_recording_holds_the_timeline(start, join, folder):
    client = join(start("sentry.yaml"))
    with pytest.raises(RefusedError, match="nothing to record"):
        client("recording", form="json")
    client.step(3)
    client("recording", form="json", name="run.json")
    recording = json.loads((folder / "run.json").read_text())
    assert list(recording.items())[:2] == [("format", "bt-critters/recording"), ("version", 2)]
    assert [tick["states"] for tick in recording["ticks"]] == ["rfrr.", "rfrr.", "sfsss"]
    assert str(folder) not in json.dumps(recording)


@pytest.mark.parametrize(
    ("place", "event", "ticks"), [(2, "starts", [1, 4]), (3, "succeeds", [3, 6]), (1, "fails", [1, 2])]
)
def test_breakpoints_on_nodes(place, event, ticks, start, join):
    client = join(start("sentry.yaml"))
    client("set_speed", speed=None)
    client("toggle_breakpoint", place=1, event="starts")
    client("toggle_breakpoint", place=place, event=event)
    steps = 0
    for expected in ticks:
        client("run")
        state = client.until(lambda state, before=steps: state["stop"] and state["clock"]["steps"] > before)
        steps = state["clock"]["steps"]
        assert (steps, state["stop"]["places"]) == (expected, [place])


def test_a_breakpoint_reads_a_critters_memory_and_senses(start, join):
    client = join(start("yard.txt", manna=False))
    client("write", group="Memory", name="mem[7]", text="100")
    client("add_breakpoint", expression="mem[7] > 100 and ahead(1) < 0 and ENERGY > 0")
    client("set_speed", speed=None)
    client("run")
    values = client.until(lambda state: state["stop"])["values"]
    assert (values["Critter"]["y"], values["Memory"]["mem[7]"]) == ("10", "103")


def test_saving_keeps_line_endings_and_the_byte_order_mark(start, join, folder):
    def as_windows(text):
        return text.replace("\n", "\r\n").encode("utf-8-sig")

    (file := folder / "sentry.yaml").write_bytes(as_windows(SENTRY))
    client = join(start("sentry.yaml"))
    assert client("open", key=str(file))["text"] == SENTRY
    client("edit", key=str(file), text=(edited := SENTRY.replace("Hide", "Caché")))
    client("save", key=str(file))
    assert file.read_bytes() == as_windows(edited)


def test_typing_on_an_outdated_text_cannot_overwrite_the_newer_file(start, join, folder):
    client, file = join(start("sentry.yaml")), folder / "sentry.yaml"
    seen = client.state["documents"][0]["revision"]
    file.write_text(SENTRY + "# theirs")
    client.until(lambda state: state["documents"][0]["revision"] != seen)
    assert client("edit", key=str(file), text=SENTRY + "# mine", since=seen)["documents"][0]["is_in_conflict"]
    with pytest.raises(RefusedError, match="changed on disk"):
        client("save", key=str(file))
    assert file.read_text().endswith("theirs")


def test_a_broken_file_on_disk_is_reported_and_the_tree_runs_on(start, join, folder):
    client = join(start("sentry.yaml"))
    (folder / "sentry.yaml").write_text(SENTRY.replace("wait:", "wiat:"))
    assert "sentry.yaml:12:11" in client.until(lambda state: state["notice"])["notice"]["text"]
    assert client.step(3)["values"]["Blackboard"]["laps"] == "1"


def test_an_unsaved_edit_of_an_included_file_is_applied(start, join, folder):
    (part := folder / "part.yaml").write_text("subtrees: {count: {set: n += 1}}")
    (folder / "main.yaml").write_text("include: part.yaml\nblackboard: {n: 0}\ntree: {use: count}")
    client = join(start("main.yaml"))
    assert client("diagram")["places"][1]["file"] == str(part)
    client("edit", key=str(part), text="subtrees: {count: {set: n += m}}")
    assert client("findings", program=client.program())[0]["key"] == str(part)
    client("edit", key=str(part), text="subtrees: {count: {set: n += 5}}")
    client.apply()
    assert client.step(2)["values"]["Blackboard"]["n"] == "10"


@pytest.mark.parametrize("name", ["yard.txt", "saved.json"])
def test_applying_rules_reprograms_all_critters_that_have_them(name, start, join, folder):
    bt.CritterWorld.load(folder / "yard.txt").save(folder / "saved.json")
    saved, client = (folder / "saved.json").read_text(), join(start(name))
    key = client.state["documents"][0]["key"]
    client("edit", key=key, text=WALKER.replace("mem[7] + 1", "42"))
    client.apply()
    assert client.step()["values"]["Memory"]["mem[7]"] == "42"
    assert [memory[7] for memory in json.loads(client("save_world"))["population"]["critters"]["memory"]] == [
        42,
        42,
    ]
    assert (folder / "saved.json").read_text() == saved


def test_a_mutant_shows_its_own_program_and_a_dead_critter_its_last_ticks(start, join, folder):
    (folder / "budder.txt").write_text(
        WALKER.partition("PASS")[0].replace("size: 1", "size: 3").replace("500", "1500")
        + "ENERGY > 300 and nearby[3] = 0 --> bud;\n1 = 1 --> left;"
    )
    settings = bt.Settings(mutation_probability=0.9, bud_cost=1)
    client = join(start("budder.txt", settings=settings))
    for key, *_ in client.step(4)["roster"]["agents"][1:]:
        client("select", key=key)
        if (document := client.until(lambda state, key=key: state["mind"]["key"] == key)["documents"][0])[
            "key"
        ][0] == "<":
            break
    assert not document["is_stored"]
    assert client("diagram")["places"][1]["line"] == 9
    client("edit", key=document["key"], text="1 = 1 --> serve[5000];")
    client.apply()
    state = client.step()
    assert not state["mind"]["is_alive"]
    assert state["timeline"]["last"] == 1


def test_the_last_death_pauses_the_world_once_and_is_explained(start, join, folder):
    (folder / "doomed.yaml").write_text(
        "critter: {species: magpie}\ntree: {sequence: [{do: left}, {do: bud}]}"
    )
    client = join(start("doomed.yaml"))
    client("set_speed", speed=None)
    client("run")
    state = client.until(lambda state: state["stop"])
    assert state["stop"]["reason"] == "every critter has died"
    assert (state["clock"]["steps"], state["clock"]["running"]) == (2, False)
    assert "magpie" in state["tick"]["why"]
    assert "it died, as `bud` costs" in state["tick"]["why"]
    assert (state["tick"]["states"], state["tick"]["doing"]) == ("h.h", 2)
    assert client.step(2)["stop"] is None


def test_stand_ins_answer_queries_and_an_error_pauses_without_ending(start, join, folder):
    (folder / "eye.yaml").write_text("tree: {check: nearest().health > context.limit}")
    client = join(start("eye.yaml"))
    client.step()
    assert client.until(lambda state: state["stop"])["stop"]["is_error"]
    client("set_stand_in", name="nearest", text="{health: 5}")
    assert client.step()["tick"]["states"] == "s"
    client("set_stand_in", name="context.limit", text="7")
    assert client.step()["tick"]["states"] == "f"


@pytest.mark.parametrize("name", ["boss", "drone", "fetch", "guard", "sentry", "villager"])
def test_the_shipped_trees_run_on_stand_ins(name, stack):
    studio = stack.enter_context(studio_of(shipped("trees") / f"{name}.yaml"))
    assert stack.enter_context(client_of(studio.url)).step(3)["stop"] is None


def test_a_very_large_tree_opens_folded(start, join, folder):
    branch = "{sequence: [" + ", ".join(["success"] * 99) + "]}"
    (folder / "huge.yaml").write_text(f"tree: {{sequence: [{', '.join([branch] * 20)}]}}")
    assert join(start("huge.yaml"))("diagram")["folded"] == [1401, 1501, 1601, 1701, 1801, 1901]


def test_a_file_with_a_mistake_opens_in_the_editor_and_runs_once_fixed(start, join, folder):
    good = (folder / "walker.txt").read_text()
    (folder / "walker.txt").write_text(good.replace("forward", "foward"))
    client = join(start("yard.txt"))
    assert "did you mean `forward`?" in client.state["problem"]
    document = client.state["documents"][0]
    client("edit", key=document["key"], text=good)
    client("save", key=document["key"])
    client.until(lambda state: state["mind"] and not state["problem"])
    assert client.step()["roster"]["count"] == 2


def test_the_command_opens_a_browser_on_an_empty_folder_and_on_a_flight_recording(cli, tmp_path, monkeypatch):
    def look(url):
        try:
            with client_of(url) as client:
                kinds.append(client.state["about"]["kind"])
        finally:
            studios.pop().close()

    def drive(studio, usual=Studio.drive):
        studios.append(studio)
        usual(studio)

    kinds, studios = [], []
    monkeypatch.setattr(Studio, "drive", drive)
    monkeypatch.setattr("webbrowser.open", lambda url: eventually(lambda: studios) and look(url))
    for path in (tmp_path, STORED.with_name("flight_1.btlog")):
        assert cli("studio", path)[0] == 0
    assert kinds == ["nothing", "flight"]


@pytest.mark.parametrize("version", [1, 2])
def test_each_stored_version_of_a_recording_is_read(version):
    ticks = read_recording(read_source(STORED.with_name(f"version_{version}.json"))).ticks
    assert [(tick.step, tick.states, tick.barred) for tick in ticks][-1] == (3, "sfsss", [1])
