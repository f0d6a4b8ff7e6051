from datetime import UTC, datetime, timedelta

import pytest

import bt_critters as bt


@bt.processor
def note(world, actor):
    world.notes.append(world.current_date.isoformat())


def test_a_pulse_comes_at_its_date_even_in_a_saved_world(tmp_path):
    world = bt.World(dt=86_400)
    world.start_date, world.notes = datetime(2050, 1, 1, tzinfo=UTC), []
    world.schedule(note, at=datetime.fromisoformat("2050-01-03T14:30+02:00"))
    world.schedule(note, after=timedelta(hours=6))
    world.step()
    world.save(tmp_path / "world.json")
    world = bt.load_world(tmp_path / "world.json", [note])
    world.step(2)
    assert world.notes == ["2050-01-01T06:00:00+00:00", "2050-01-03T12:30:00+00:00"]
    for date, words in (("2049-01-01T00:00Z", "later than now"), ("2051-01-01", "time zone")):
        with pytest.raises(bt.Error, match=words):
            world.schedule(note, at=datetime.fromisoformat(date))


def test_a_date_needs_a_start():
    with pytest.raises(bt.Error, match="start_date"):
        bt.World().schedule(note, at=datetime(2050, 1, 1, tzinfo=UTC))
