"""Seeded trees of any size that look like real ones."""

import json
import random

import bt_critters as bt

CONDITIONS = ("health < 20", "distance < 10", "ammo > 0", "noise > 85 and not hidden", "hunger > 70")
ACTIONS = ("flee(speed=2)", "attack", "reload", "walk_to(waypoint)", "eat", "look_around", "call_for_help")
NAMES = ("Survive", "Fight", "Patrol", "Forage", "Investigate", "Rest", "Regroup", "Ambush")
COMPOSITES = ("sequence", "sequence", "selector", "reactive_sequence", "reactive_selector", "parallel")
BLACKBOARD = {"health": 9, "distance": 5, "ammo": 1, "noise": 0, "hunger": 0, "waypoint": 0, "hidden": False}


def random_tree(size, seed=0):
    """The definition of a tree with exactly `size` nodes."""
    root = _node(random.Random(seed), size)
    return bt.loads(json.dumps({"name": f"{size} nodes", "blackboard": BLACKBOARD, "tree": root})).definition


def _node(chance, size):
    if size == 1:
        return (
            {"check": chance.choice(CONDITIONS)} if chance.random() < 0.3 else {"do": chance.choice(ACTIONS)}
        )
    if size == 2 or chance.random() < 0.08:
        node = {chance.choice(("retry", "timeout", "cooldown")): 3, "child": _node(chance, size - 1)}
    else:
        cuts = sorted(chance.sample(range(1, size - 1), min(size - 2, chance.randint(2, 5))))
        sizes = [end - start for start, end in zip([0, *cuts], [*cuts, size - 1], strict=True)]
        node = {chance.choice(COMPOSITES): [_node(chance, part) for part in sizes]}
    if size > 6:
        node["name"] = chance.choice(NAMES)
    if chance.random() < 0.12:
        node["when"] = chance.choice(CONDITIONS)
    return node
