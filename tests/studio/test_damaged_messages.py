"""A damaged message gets a result or an error of the studio's own, and an error changes nothing."""

import json
import os
import re
from random import Random

import pytest

ROUNDS = int(os.environ.get("STUDIO_FUZZ_ROUNDS", "200"))
JUNK = [
    *(None, True, -1, 0, 3, 2**31, 2**70, 0.5, float("nan"), float("inf")),
    *("", " ", "\0", "\ud800", "é²", "²", "1 +", "{", "x" * 300, "1 // 0", "a/b"),
    *([], [1], [2**70, 0], {}, {"a": []}),
]
PYTHONS_OWN = re.compile(r"\w+(Error|Exception): ")


def sound_messages(state):
    key, program = state["documents"][0]["key"], state["programs"][0]["id"]
    return {
        "set_speed": {"speed": 5},
        "seek": {"tick": 1},
        "select": {"key": state["mind"]["key"]},
        "search": {"query": "1"},
        "diagram": {"inside": ["a", 0]},
        "sketch": {"program": program, "inside": None, "layout": "list"},
        "fold_sketch": {"program": program, "place": 0},
        "vocabulary": {"program": program},
        "node": {"program": program, "at": [key, ["tree"]]},
        "gesture": {"program": program, "seen": 0, "name": "delete", "arguments": {"at": [key, ["tree"]]}},
        "undo": {"is_redo": False},
        "open_file": {"path": "absent.yaml"},
        "save_scenario": {"name": "a"},
        "fold": {"place": 0},
        "write": {
            "group": "Memory" if state["world"] else "Blackboard",
            "name": "mem[7]" if state["world"] else "laps",
            "text": "1",
        },
        "set_stand_in": {"name": "duck", "text": "success"},
        "toggle_breakpoint": {"place": 1, "event": "starts"},
        "add_breakpoint": {"expression": "now > 5"},
        "remove_breakpoint": {"id": "now > 5"},
        "recording": {"form": "json", "name": "run.json"},
        "design": {"template": "a", "values": {}},
        "open": {"key": key},
        "edit": {"key": key, "text": "tree: {wait: 1}", "since": None},
        "findings": {"program": program},
        "save_copy": {"key": key, "name": "copy.txt"},
        "new_world": {"width": 9, "height": 9, "rocks": 2, "food": 0},
        "load_world": {"path": "absent.txt", "uploads": None, "coordinates": None},
        "add_critters": {"path": "walker.txt", "uploads": None, "count": 1, "hex": None},
        "check_critter": {"path": "a.txt", "uploads": {"a.txt": "1 = 1 --> wait;", "b.txt": ""}},
        "send": {"event": "a", "fields": {}},
        "select_near": {"x": 1, "y": 1},
        "flight": {"run": 0, "by": "time", "at": 1, "node": ""},
        "play_scenario": {"program": program, "number": 0, "is_found": False},
        "save_found": {"program": program, "name": "a.yaml"},
        "write_design": {"name": "a", "parts": None},
        "ship_totals": {"parts": {"a": 1}},
        "order": {"name": "a", "workshop": 1},
        "select_at": {"x": 4, "y": 4},
        "save_world": {"name": "world.json"},
    }


@pytest.mark.parametrize("name", ["yard.txt", "sentry.yaml"])
def test_damaged_commands(name, start, join):
    client, random, faults = join(start(name)), Random(1), {}
    messages = sound_messages(client.step(2))

    def answer(text):
        client.socket.send(text)
        while "id" not in (message := client.receive()):
            pass
        return message

    def world():
        return name == "yard.txt" and client("save_world")

    before = world()
    for _ in range(ROUNDS):
        command, arguments = random.choice(list(messages.items()))
        damaged = arguments | {random.choice(list(arguments)): random.choice(JUNK)}
        text = json.dumps({"id": 0, "command": command, "arguments": damaged})
        if random.random() < 0.1:
            text = text[: random.randrange(len(text))] + random.choice(["", "}", "[" * 5000, "9" * 5000])
        error, after = answer(text).get("error"), world()
        assert not error or after == before, text
        if error and PYTHONS_OWN.match(error):
            faults[command, error[:50]] = text[:200]
        before = after
    assert not faults, "\n".join(map(str, faults.items()))
    client.step()
