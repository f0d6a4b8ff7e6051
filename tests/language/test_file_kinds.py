import pytest

from bt_critters.base.files import read_source
from bt_critters.language.file_kinds import glance, kind_of

SORTED_SAVE = '{"actors": [{"format": "bt-critters/snapshot"}], "format": "bt-critters/saved-world"}'


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.yaml", "tree: success", "tree"),
        ("a.yaml", "critter: {species: a}\ntree: {do: wait}", "critter"),
        ("a.yaml", "tree: a.yaml\nscenarios: []", "scenario"),
        ("a.xml", "<root><BehaviorTree ID='a'/></root>", "tree"),
        ("a.txt", "1 = 1 --> wait;", "critter"),
        ("a.txt", "name Meadow\nsize 10 10", "critter-world"),
        ("a.json", '{"format": "bt-critters/recording", "cut', "recording"),
        ("a.json", SORTED_SAVE, "saved-world"),
    ],
)
def test_a_glance_and_a_reading_agree(tmp_path, name, text, kind):
    (file := tmp_path / name).write_text(text)
    assert glance(file) == kind_of(read_source(file)) == kind


@pytest.mark.parametrize(
    ("name", "text"),
    [("ci.yaml", "jobs: {}"), ("notes.txt", "food is good\nA --> B"), ("package.json", '{"tree": 1}')],
)
def test_a_glance_passes_over_other_programs_files(tmp_path, name, text):
    (file := tmp_path / name).write_text(text)
    assert glance(file) is None
