"""The envelope of stored JSON."""

import pytest

import bt_critters as bt
from bt_critters.base.errors import Source
from bt_critters.base.stored import Format

FIRST = Format("bt-critters/note", 1, "note", limit=2**20)
THIRD = Format(
    "bt-critters/note",
    3,
    "note",
    migrations={
        1: lambda old: old | {"words": old["text"].split()},
        2: lambda old: old | {"count": len(old["words"])},
    },
)


def test_old_data_goes_through_each_migration(tmp_path):
    FIRST.write(tmp_path / "note.json", {"text": "two words"})
    note = THIRD.read(tmp_path / "note.json")
    assert (note["version"], note["count"]) == (3, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "bt-critters/note",\n "ver', r"note.json:2:2: this note is damaged or cut short"),
        ("[" * 100_000, "nests too deeply"),
        ("[]", "this is not a note"),
        ('{"format": "bt-critters/snapshot"}', "not a note, but 'bt-critters/snapshot'"),
        ('{"format": "bt-critters/note", "version": 4}', "version 4, and this release reads versions 1 to 3"),
        ('{"format": "bt-critters/note", "version": true}', "version True"),
        (
            '{"format": "bt-critters/note", "version": 1}',
            "note.json:1:1: this note is damaged: it has no 'text'",
        ),
    ],
    ids=range(7),
)
def test_bad_data_is_refused_with_its_place(text, message):
    with pytest.raises(bt.FileError, match=message):
        THIRD.parse(Source("note.json", text))


def test_what_could_not_be_read_back_is_not_written(tmp_path):
    FIRST.write(tmp_path / "note.json", {"text": "kept"})
    with pytest.raises(bt.Error, match="over the limit of 1 MiB"):
        FIRST.write(tmp_path / "note.json", {"text": "x" * 2**20})
    assert FIRST.read(tmp_path / "note.json")["text"] == "kept"
