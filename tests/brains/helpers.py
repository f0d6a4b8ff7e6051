import json

import bt_critters as bt
from bt_critters.base.files import source_from_text
from bt_critters.brains.network_file import load_network


class Tiring(bt.HiddenNode):
    def __init__(self):
        self.uses = 0

    def activate(self, z):
        self.uses += 1
        return z / self.uses


def write(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def brain_from(text, neurons=None):
    return bt.Brain(load_network(source_from_text(text, "mind.yaml")), neurons)


def tree_around(brain, leaves=None):
    """A tree with a variable for each of the brain's inputs and outputs."""
    variables = dict.fromkeys(brain.inputs + brain.outputs, 0.0)
    return bt.loads(json.dumps({"blackboard": variables, "tree": {"brain": brain.network.as_data()}}), leaves)
