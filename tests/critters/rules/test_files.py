import pytest

import bt_critters as bt
from bt_critters.base.errors import Findings
from bt_critters.base.files import read_source, source_from_text
from bt_critters.critters.rules.critter_file import read_critter, write_critter
from bt_critters.critters.rules.parser import parse_program
from bt_critters.critters.rules.world_file import read_world_file
from bt_critters.language.nodes import CritterHeader

HEADER = "species: Big cat\nmemsize: 9\ndefense: 2\noffense: 3\nsize: 4\nenergy: 600\nposture: 17\n"
BIG_CAT = CritterHeader("Big cat", 9, 2, 3, 4, 600, 17)
RULE = "1 = 1 --> wait;"


def header_of(text, name="cat.txt", **options):
    findings = Findings()
    header = read_critter(source_from_text(text, name), findings, **options).critter
    return header, [f"{warning.position.line}: {warning.message}" for warning in findings.warnings]


@pytest.mark.parametrize(
    "header",
    [
        HEADER,
        "\ufeff" + HEADER.replace("\n", " \r\n\r\n"),
        HEADER.replace(": ", ":"),
        HEADER.replace(" ", "\xa0"),
        HEADER.replace(": ", "\t:\t"),
        HEADER.replace("\n", " // note\n// a line: of notes\n"),
        HEADER.title().replace("Cat", "cat"),
        HEADER.replace("ense", "ence").replace("600", "0600.0"),
        "".join(reversed(HEADER.splitlines(keepends=True))),
    ],
)
def test_a_header_reads_alike_however_it_is_typed(header):
    assert header_of(header + RULE) == (BIG_CAT, [])


@pytest.mark.parametrize(
    ("old", "new", "field", "value", "warning"),
    [
        ("memsize: 9", "memsize: 3", "memsize", 7, "2: `memsize` cannot be `3`"),
        ("defense: 2", "defense: -2", "defense", 1, "3: `defense` cannot be `-2`, so 1 is used"),
        ("energy: 600", "energy: 1,200", "energy", 250, "6: `energy` cannot be `1,200`, so 250 is used"),
        ("posture: 17", "posture: 100", "posture", 0, "7: `posture` cannot be `100`"),
        ("posture: 17", "posture: 17\nposture: 5", "posture", 17, "8: `posture` is already given on line 7"),
        ("posture: 17", "posture: 17\ncolour: red", "posture", 17, "8: unknown key `colour`"),
        ("species: Big cat", "", "species", "cat", "2: the header is incomplete, so it gets `species: cat`"),
    ],
)
def test_a_fault_in_the_header_gets_a_warning_and_a_default(old, new, field, value, warning):
    header, (found,) = header_of(HEADER.replace(old, new) + RULE)
    assert getattr(header, field) == value
    assert found.startswith(warning)


def test_bare_rules_get_the_defaults_and_enough_memory():
    assert header_of("POSTURE = 1 --> mem[11] := mem[14];") == (CritterHeader("cat", memsize=15), [])
    assert header_of("mem[2000000000] = 0 --> wait;") == (CritterHeader("cat"), [])


def test_yaml_critters_get_enough_memory_too():
    text = "critter: {Size: 2}\nsubtrees:\n  count:\n    set: mem[8] += 1\ntree: {use: count}"
    assert header_of(text, "cat.yaml") == (CritterHeader("cat", memsize=9, size=2), [])


@pytest.mark.parametrize(
    ("header", "slot", "warning"),
    [("{memsize: 7}", "7", "this write is lost"), ("{}", "7 + size", "this slot is computed")],
)
def test_a_write_that_may_be_lost_gets_a_warning(header, slot, warning):
    _, (found,) = header_of(f"critter: {header}\ntree:\n  set: mem[{slot}] = 1", "cat.yaml")
    assert found.startswith(f"3: {warning}")


@pytest.mark.parametrize("name", ["cat.txt", "cat.yaml"])
def test_the_energy_cap_follows_the_worlds_settings(tmp_path, name, recwarn):
    text = HEADER.replace("600", "3000")
    in_yaml = "critter:\n  " + text.replace("\n", "\n  ") + "\ntree: {do: wait}"
    (tmp_path / name).write_text(in_yaml if name.endswith("yaml") else text + RULE)
    roomy = bt.CritterWorld(3, 3, settings={"energy_per_size": 1000})
    assert (roomy.add_critter(tmp_path / name, 1, 1).energy, len(recwarn)) == (3000, 0)
    with pytest.warns(bt.FileWarning, match="over the cap of 2000"):
        assert bt.CritterWorld(3, 3).add_critter(tmp_path / name, 1, 1).energy == 2000


@pytest.mark.parametrize(
    "line", ["memsize: 10001", "size: " + "9" * 5000, "offense: 1000001"], ids=lambda line: line[:9]
)
def test_an_attribute_past_its_limit_is_an_error(line):
    with pytest.raises(bt.FileError, match=r"cat.txt:1:\d+: .* over the limit"):
        header_of(f"{line}\n{RULE}")


def test_a_written_critter_reads_back():
    assert write_critter(BIG_CAT, parse_program(RULE)) == f"{HEADER}\n{RULE}\n"
    awkward = write_critter(CritterHeader("a\nsize: 9 // b"), parse_program(RULE))
    assert header_of(awkward) == (CritterHeader("a size: 9 / b"), [])


@pytest.fixture
def read_world(tmp_path):
    (tmp_path / "my cat.txt").write_text(HEADER + RULE)
    (tmp_path / "broken.txt").write_text("1 = 1 --> wait")
    (tmp_path / "plain.yaml").write_text("tree: success")

    def read(text, coordinates=None):
        (tmp_path / "world.txt").write_bytes(text.encode())
        findings = Findings()
        world = read_world_file(read_source(tmp_path / "world.txt"), findings, coordinates)
        return world, {warning.position.line: warning.message for warning in findings.warnings}

    return read


WORLD = """name Two cats
size 10 15
rock 2 2
food 4 4 50
food 4 4 7
critter my cat.txt 1 1 8
critter my cat.txt 0 0 -1
"""


@pytest.mark.parametrize(
    "text",
    [
        WORLD,
        "\ufeff" + WORLD.replace("\n", "\t// note\r\n\r\n  "),
        WORLD.replace("rock ", "ROCK\t").replace("Two ", "Two\xa0").replace("size", "Size"),
        WORLD.replace("size 10 15\n", "") + "size 10 15",
        WORLD.replace("my cat.txt", "src\\test\\my cat.txt"),
        WORLD.replace("my cat.txt", '"My Cat.TXT"'),
    ],
)
def test_a_world_reads_alike_however_it_is_typed(read_world, text):
    world, warnings = read_world(text)
    assert (world.name, world.width, world.height, warnings) == ("Two cats", 10, 15, {})
    assert (world.rocks, world.food) == ([(2, 2)], {(4, 4): 57})
    assert [(placed.definition.critter, *placed[1:]) for placed in world.critters] == [
        (BIG_CAT, 1, 1, 2),
        (BIG_CAT, 0, 0, 5),
    ]


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("rocks 1 1", "unknown kind of line"),
        ("rock 3", "malformed"),
        ("rock 3 3 3", "malformed"),
        ("food 3 3 1.5", "malformed"),
        ("critter 3 3 0", "malformed"),
        ("rock 10 2", "outside the world"),
        ("rock -1 1", "outside the world"),
        ("rock 9 0", "not a hex"),
        ("rock 4 4", "taken by line 4"),
        ("food 2 2 5", "taken by line 3"),
        ("food 3 3 0", "amount 0"),
        ("size 3 3", "already given on line 2"),
    ],
)
def test_a_faulty_line_is_skipped_with_a_warning(read_world, line, warning):
    world, warnings = read_world(WORLD + line)
    assert world == read_world(WORLD)[0]
    assert list(warnings) == [8]
    assert warning in warnings[8]


@pytest.mark.parametrize("size", ["", "size 0 5", "size five five"])
def test_a_world_with_no_usable_size_gets_the_default(read_world, size):
    world, warnings = read_world(f"name a\n{size}\nrock 49 85")
    assert (world.width, world.height, world.rocks) == (50, 87, [(49, 85)])
    assert "50 by 87" in str(warnings)


def test_a_critter_is_found_from_the_root_of_an_older_project(tmp_path):
    for name, text in {
        "critters/cat.txt": RULE,
        "worlds/a.txt": "name a\nsize 3 3\ncritter src/Critters/cat.txt 1 1 0",
    }.items():
        (tmp_path / "src" / name).parent.mkdir(parents=True)
        (tmp_path / "src" / name).write_text(text)
    assert bt.CritterWorld.load(tmp_path / "src/worlds/a.txt").critters[0].species == "cat"


def test_a_world_that_may_be_skewed_needs_a_choice(read_world):
    text = "name old\nsize 10 15\nrock 2 2\nrock 2 5"
    with pytest.raises(bt.FileError, match=r"(?s)world.txt:4:1.*--coordinates skewed.*--coordinates even"):
        read_world(text)
    even, warnings = read_world(text, "even")
    assert (even.height, even.rocks, list(warnings)) == (15, [(2, 2)], [4])
    skewed, warnings = read_world(text, "skewed")
    assert (skewed.height, skewed.rocks, warnings) == (20, [(2, 2), (2, 8)], {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name a\nsize 9 9\ncritter my kat.txt 1 1 0", "did you mean `my cat.txt`"),
        ("name a\nsize 9 9\ncritter " + "x" * 5000 + " 1 1 0", "no critter file"),
        ("name a\nsize 9 9\ncritter broken.txt 1 1 0", "broken.txt:1:15: expected `;`"),
        ("name a\nsize 9 9\ncritter plain.yaml 1 1 0", "not a critter"),
        ("name a\nsize 99999 99999", "world.txt:2:1: this size is over the limit"),
        ("name a\nsize 9 9\nfood 1 1 2000000000\nfood 1 1 2000000000", "world.txt:4:1: .* over the limit"),
        ("name a\n" + "rock\n" * 10_001, "over 10,000 lines have faults"),
        (HEADER + RULE, "not a world file"),
        ("", "not a world file"),
    ],
    ids=range(9),
)
def test_what_would_give_a_wrong_world_is_an_error(read_world, text, message):
    with pytest.raises(bt.FileError, match=message):
        read_world(text)
