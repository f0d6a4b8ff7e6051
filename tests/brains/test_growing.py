import pytest

import bt_critters as bt

COUNTER = """
inputs: [Eyes.light]
outputs: {Legs.speed: identity}
connections: {Eyes.light -> Legs.speed: 1, Legs.speed ~> Legs.speed: 1}
"""


class Eyes(bt.Module):
    light = 1.0


class Legs(bt.Module):
    speed = 0.0


class Voice(bt.Module):
    noise, pitch = 10.0, 0.0


def test_a_living_brain_gains_nodes_and_keeps_its_memory(tmp_path):
    (tmp_path / "mind.yaml").write_text(COUNTER)
    brain, world = bt.load_brain(tmp_path / "mind.yaml"), bt.World()
    twin, actor = brain.copy(), world.add(bt.Actor(Eyes(), Legs(), Voice(), brain))
    world.step(3)
    for name, weights in (
        ("Ears.sound", {"Legs.speed": 1}),
        ("Voice.noise", {"wings": 1}),
        ("Eyes.light", {}),
    ):
        with pytest.raises(bt.Error):
            brain.add_input(name, weights)
    assert brain.inputs == ("Eyes.light",)
    brain.add_input("loudness", {"Legs.speed": 1}, reads="Voice.noise")
    brain.add_output("Voice.pitch", {"Legs.speed": 2}, activation="identity", bias=1)
    world.step()
    assert (actor["Legs"].speed, actor["Voice"].pitch, twin.inputs) == (14, 29, ("Eyes.light",))
    world.save(tmp_path / "world.json")
    resumed = bt.load_world(tmp_path / "world.json", [Eyes, Legs, Voice])
    resumed.step()
    assert resumed.actors[0]["Legs"].speed == 25
    actor.remove("Voice")
    world.step()
    assert actor.waiting
