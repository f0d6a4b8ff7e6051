import csv
import runpy
import warnings

import pytest

import bt_critters as bt

RULES = """\
species: grazer
memsize: 8
defense: 1
offense: 1
size: 1
energy: 400
posture: 0
ahead[1] < -1 and {ENERGY < 500 * SIZE or mem[7] mod 2 = 0} --> mem[7] := mem[7] - (1 - 7) / -2 eat;
1 = 1 --> forward;
"""
XML = """\
<root BTCPP_format="4"><BehaviorTree ID="Main">
  <Sequence><OpenDoor speed="2"/><{}><AlwaysSuccess/><Enter/></{}></Sequence>
</BehaviorTree></root>
"""


def life(path):
    world = bt.CritterWorld.scattered(12, 16, food=0.2, seed=1, mutation=False)
    world.add_critters(path, 4)
    world.step(40)
    return world.as_json()


def test_rules_become_readable_yaml_that_lives_the_same_life(cli, tmp_path):
    rules, output = tmp_path / "grazer.txt", tmp_path / "grazer.yaml"
    rules.write_text(RULES)
    assert cli("convert", rules, "-o", output) == (0, "", "")
    assert "    - when: 1 == 1\n      do: forward\n" in output.read_text()
    assert cli("convert", rules).out == output.read_text()
    assert life(output) == life(rules)
    assert life(rules)["critters"]


def test_every_corpus_program_converts_to_the_identical_world(cli, shared, tmp_path):
    folder, output = shared / "corpus/critters", tmp_path / "converted.yaml"
    with (folder / "INDEX.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    programs = {
        (folder / row["path"]).read_bytes(): folder / row["path"] for row in rows if "parses" in row["check"]
    }
    compared = 0
    for path in programs.values():
        if cli("convert", path, "-o", output).code == 0:
            with warnings.catch_warnings(action="ignore", category=bt.FileWarning):
                assert life(output) == life(path), path
            compared += 1
        else:
            with pytest.raises(bt.FileError):
                bt.load(path)
    assert compared > 50


def test_xml_converts_with_stubs_that_run_and_are_never_overwritten(cli, tmp_path):
    xml, output, stubs = (tmp_path / name for name in ("door.xml", "door.yaml", "door.py"))
    xml.write_text(XML.format("Sequence", "Sequence"))
    arguments = ("convert", xml, "-o", output, "--stubs", stubs)
    assert (cli(*arguments).code, cli(*arguments).code) == (0, 0)
    assert bt.load(output, runpy.run_path(str(stubs))).definition == bt.load(xml).definition
    stubs.write_text("# mine")
    output.unlink()
    assert (cli(*arguments).code, stubs.read_text(), output.exists()) == (1, "# mine", False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "1 = 1 --> fly;"),
        ("a.txt", "name w\nsize 5 5"),
        ("a.xml", '<root><BehaviorTree><SubTree ID="Lost"/></BehaviorTree></root>'),
    ],
)
def test_what_cannot_be_converted_leaves_the_output_alone(cli, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (output := tmp_path / "out.yaml").write_text("kept")
    outcome = cli("convert", tmp_path / name, "-o", output)
    assert (outcome.code, f"{tmp_path / name}:" in outcome.err, output.read_text()) == (1, True, "kept")


def test_a_file_is_not_converted_onto_itself(cli, tmp_path):
    (tree := tmp_path / "tree.yaml").write_text("tree: success  # a comment")
    assert cli("convert", tree, "-o", tree).code == 2
    assert cli("convert", tree, "-o", tmp_path / "tree.txt").code == 2
