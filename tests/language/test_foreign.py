import pickle

import pytest

import bt_critters as bt

FILES = {
    "a.json": ('{"title": "A", "scope": "tree", "root": "1", "nodes": {"1": {"name": "Wait"}}}', "behavior3"),
    "b.xml": ('<?xml version="1.0"?>\n<behavior name="a" agenttype="Ship"><node/></behavior>', "behaviac"),
    "c.tres": ('[gd_resource type="BehaviorTree" format=3]\n', "LimboAI"),
    "d.tree": ('# A dog\nimport bark:"dog.Bark"\n\nroot\n  selector\n    bark times:2\n', "gdx-ai"),
    "e.mdsl": ("root {\n  sequence {\n    action [Walk]\n  }\n}\n", "mistreevous"),
    "f.json": ('{"type": "root", "child": {"type": "action", "call": "Walk"}}', "mistreevous"),
    "g.html": ("<!DOCTYPE html>\n<title>Replay</title>", "open it in a browser"),
}


@pytest.mark.parametrize("name", FILES)
def test_another_tools_file_is_named_as_such(name, tmp_path, cli):
    text, words = FILES[name]
    (tmp_path / name).write_text(text)
    with pytest.raises(bt.FileError, match=words):
        bt.load(tmp_path / name)
    for command in ("run", "draw"):
        assert words in cli(command, tmp_path / name).err


def test_our_json_may_have_variables_of_the_same_names():
    text = '{"blackboard": {"root": "a", "nodes": {"type": "object"}}, "tree": "success"}'
    assert bt.loads(text).spawn().tick() == bt.SUCCESS


def test_a_pickle_is_told_of_neat_pythons_export(tmp_path):
    (tmp_path / "winner.pickle").write_bytes(pickle.dumps([1.5]))
    with pytest.raises(bt.FileError, match="export_network_json"):
        bt.load_brain(tmp_path / "winner.pickle")
