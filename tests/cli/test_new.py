import json
import runpy

import jsonschema
import yaml


def test_a_new_project_works(cli, tmp_path, monkeypatch, capsys):
    assert cli("new", tmp_path / "my game").code == 0
    monkeypatch.chdir(folder := tmp_path / "my game")
    assert cli("check", "tree.yaml", "tree.scenario.yaml", "--leaves", "leaves.py", "--strict").code == 0
    tested = cli("test")
    assert (tested.code, "(100%)" in tested.out) == (0, True)
    runpy.run_path("leaves.py", run_name="__main__")
    assert "Time for a rest" in capsys.readouterr().out
    text = (folder / "tree.yaml").read_text()
    schema = folder / text.splitlines()[0].partition("$schema=")[2]
    jsonschema.Draft7Validator(json.loads(schema.read_text())).validate(yaml.safe_load(text))


def test_nothing_is_overwritten(cli, tmp_path):
    (tmp_path / "leaves.py").write_text("mine")
    outcome = cli("new", tmp_path)
    assert (outcome.code, "would overwrite" in outcome.err) == (1, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("leaves.py", "mine")]
    assert cli("new", tmp_path / "leaves.py").code == 1
