import json
from pathlib import Path

import pytest

import bt_critters as bt
from bt_critters.drawing.actor_diagram import actor_file_dot
from tests.worlds import parts

WORLD = """\
seed: 4
steps: 3
actors:
  - name: ant
    count: 2
    modules:
      Legs:
      Energy: {level: 50}
    blackboard: {pace: 2}
    tree: {do: Legs.walk(pace)}
  - name: stuck
    initiative: 1
    modules: [Legs]
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "world.yaml").write_text(WORLD)
    return tmp_path / "world.yaml"


@pytest.mark.parametrize(
    "text", [WORLD, '\ufeffformat: "1"\n' + WORLD.replace("\n", "\r\n").replace("modules", "Modules")]
)
def test_a_file_describes_a_world(path, text):
    path.write_bytes(text.encode())
    world = bt.load_world(path, parts)
    world.start()
    assert [actor.name for actor in world.actors] == ["stuck", "ant1", "ant2"]
    assert (world.seed, world.actor("ant2")["Energy"].level) == (4, 44)


@pytest.mark.parametrize(
    ("old", "new", "place", "message"),
    [
        ("Legs:", "Lgs:", "7:7", "did you mean `Legs`"),
        ("Legs:", "os.system:", "7:7", "there is no module"),
        ("level: 50", "levl: 50", "8:7", "did you mean `level`"),
        ("level: 50", "level: lots", "8:23", "write a number"),
        ("count: 2", "count: -2", "5:5", "greater than or equal to 0"),
        ("count: 2", "count: 2000000", "3:1", "limit of 1,000,000"),
        ("count: 2", "cuont: 2", "5:5", "did you mean `count`"),
        ("steps: 3", "steps: many", "2:1", "valid integer"),
        ("steps: 3", "dt: 0", "2:1", "above 0"),
        ("seed: 4", "format: 2", "1:9", "upgrade"),
        ("seed: 4", "interval: 1", "2:1", "either"),
        ("initiative: 1", "initiative: high", "12:5", "valid number"),
        ("[Legs]", "[Legs, Legs]", "13:21", "already has"),
        ("[Legs]", "[Components]", "13:15", "add `catalogue: FILE`"),
        ("{do: Legs.walk(pace)}", "missing.yaml", "10:11", "no file"),
        ("walk(pace)", "wlak(pace)", "10:16", "did you mean `walk`"),
    ],
)
def test_a_fault_is_reported_at_its_place(path, old, new, place, message):
    path.write_text(WORLD.replace(old, new))
    with pytest.raises(bt.FileError, match=rf"(?s)world.yaml:{place}: .*{message}"):
        bt.load_world(path, parts)


def test_run_saves_and_resumes_and_warns_of_waiting_modules(cli, path):
    leaves, saved = ("--leaves", parts.__file__), path.with_name("saved.json")
    whole = cli("run", path, *leaves, "--json")
    assert json.loads(whole.out)["actors"][1]["modules"]["Legs"]["position"] == 6
    assert "Legs needs Energy 2.7.4, which is missing" in whole.err
    assert "position = 2" in cli("run", path, *leaves, "--steps", 1, "--save", saved).out
    assert cli("run", saved, *leaves, "--json") == whole


def test_run_takes_a_folder_and_reports_a_module_s_exception_at_its_line(cli, path):
    code = Path(parts.__file__).read_text().replace("self.position += distance", "self.position /= 0")
    path.with_name("code.py").write_text(code)
    outcome = cli("run", path, "--leaves", path.parent)
    assert outcome.code == 1
    assert "code.py:" in outcome.err
    assert "of actor ant1, in step 1" in outcome.err


def test_check_needs_no_code(cli, path):
    assert cli("check", path).code == 0
    path.write_text(WORLD.replace("(pace)", "(pase)"))
    outcome = cli("check", path)
    assert outcome.code == 1
    assert "did you mean `pace`" in outcome.out + outcome.err


def test_the_diagram_marks_unmet_dependencies(cli, path):
    assert "unmet: needs 2.7.4" in actor_file_dot(path, parts)
    assert "unmet" not in actor_file_dot(path)
    assert cli("draw", path, "--leaves", parts.__file__, "-o", path.with_suffix(".svg")).code == 0
    assert "missing" in path.with_suffix(".svg").read_text()
