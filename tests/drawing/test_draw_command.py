import pytest

from bt_critters.base.errors import Error, Findings
from bt_critters.base.files import read_source, shipped
from bt_critters.drawing.tree_diagram import tree_dot
from bt_critters.language.outline import outline
from bt_critters.language.reading import read_definition
from tests.drawing.svg import drawn

FILES = {
    "tree.yaml": "tree: {selector: [{do: fly_home}, {check: not_declared_yet}]}",
    "critter.txt": "species: a\nmemsize: 7\ndefense: 1\noffense: 1\nsize: 1\nenergy: 9\nposture: 0\n"
    "1 = 1 --> eat;",
    "tree.xml": '<root BTCPP_format="4"><BehaviorTree ID="A"><OpenDoor/></BehaviorTree></root>',
    "world.txt": "name Little pond\nsize 6 9\nrock 1 1\ncritter critter.txt 2 2 0\n",
    "skewed.txt": "name Old pond\nsize 6 9\nrock 1 2\n",
    "brain.yaml": "inputs: [hunger]\noutputs: [nibble]\nconnections: {hunger -> nibble: 1}",
    "actors.yaml": "actors:\n  - name: Rover\n    modules: [Legs]\n",
    "legs.py": "import bt_critters as bt\nclass Legs(bt.Module): name, version = 'Legs', (1, 0, 0)\n",
    "sulky.yaml": "tree: {sulk: 3, child: success}",
    "kinds.py": "import bt_critters as bt\n@bt.node_kind('sulk', 'decorator', bt.Form.COUNT, bt.CHILD)\n"
    "def sulk(plan): plan.relay(plan.child())\n",
    "a.scenario.yaml": "tree: tree.yaml\nscenarios: []",
    "broken.yaml": "tree: {sequense: []}",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("tree.yaml", "fly_home"),
        ("tree.yaml --layout list --theme dark --no-legend --brains", "#14181f"),
        ("sulky.yaml --leaves kinds.py", "sulk: 3"),
        ("critter.txt", "when 1 == 1"),
        ("tree.xml", "OpenDoor"),
        ("world.txt", "Little pond"),
        ("skewed.txt --coordinates skewed", "Old pond"),
        ("brain.yaml", "nibble"),
        ("actors.yaml --leaves legs.py", "Legs"),
    ],
)
def test_each_kind_of_file_is_drawn(cli, folder, arguments, expected):
    outcome = cli("draw", *arguments.split(), "-o", "out.svg")
    assert (outcome.code, outcome.out) == (0, "")
    assert expected in (folder / "out.svg").read_text(encoding="utf-8")


def test_with_no_output_a_tree_is_printed(cli):
    assert cli("draw", "tree.yaml") == (0, "selector\n├─ do: fly_home\n└─ check: not_declared_yet\n", "")


@pytest.mark.parametrize(
    "arguments",
    ["tree.yaml -o out.jpg", "tree.yaml -o out", "world.txt -o out.dot", "world.txt", "brain.yaml"],
)
def test_wrong_usage_is_status_2(cli, folder, arguments):
    assert cli("draw", *arguments.split()).code == 2
    assert not list(folder.glob("out*"))


def test_the_file_is_never_replaced_by_its_picture(cli, folder):
    (folder / "odd.dot").write_text(FILES["critter.txt"])
    assert cli("draw", "odd.dot", "-o", "./odd.dot").code == 2
    assert (folder / "odd.dot").read_text() == FILES["critter.txt"]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("broken.yaml", "did you mean `sequence`"),
        ("gone.yaml", "cannot read"),
        ("a.scenario.yaml", "is not a tree"),
    ],
)
def test_a_faulty_file_is_status_1_and_keeps_the_old_picture(cli, folder, file, message):
    (folder / "out.svg").write_text("old")
    outcome = cli("draw", file, "-o", "out.svg")
    assert outcome.code == 1
    assert outcome.err.startswith(f"{file}:1:")
    assert message in outcome.err
    assert (folder / "out.svg").read_text() == "old"


def test_a_shipped_tree_draws_quietly(cli):
    assert cli("draw", shipped("trees") / "guard.yaml", "-o", "out.png") == (0, "", "")


@pytest.mark.parametrize("corpus", ["critters", "btcpp"])
def test_other_peoples_trees_draw_in_full(shared, corpus):
    count = 0
    for path in sorted(path for path in (shared / "corpus" / corpus).rglob("*") if path.is_file())[::3]:
        findings = Findings()
        try:
            definition = read_definition(read_source(path), findings)
            findings.raise_errors()
        except Error:
            continue
        picture = drawn(tree_dot(definition))
        assert all(picture[f"n{place.index}"].text for place in outline(definition)), path
        count += 1
    assert count >= 15


def test_a_library_is_drawn_whole_or_one_subtree_at_a_time(cli, tmp_path):
    library = tmp_path / "moves.yaml"
    library.write_text(
        "subtrees:\n  jab: {params: [t], wait: t}\n  combo: {sequence: [{use: jab(1)}, {use: jab(2)}]}"
    )
    assert cli("draw", library)[1].count("wait: t") == 3
    assert cli("draw", library, "--subtrees-once")[1].count("wait: t") == 1
    assert cli("draw", library, "--fold", "combo")[1].count("wait: t") == 1
    assert cli("draw", library, "--main", "jab(4)")[1] == "use: jab(4)\n└─ wait: t  # t is 4\n"
