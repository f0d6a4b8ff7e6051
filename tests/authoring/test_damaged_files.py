import shutil
from contextlib import suppress
from random import Random
from xml.etree.ElementTree import indent, tostring

import pytest

import bt_critters as bt
from bt_critters.authoring.leaf_stubs import write_leaf_stubs
from bt_critters.authoring.scenarios.suite import Suite
from bt_critters.base.files import shipped
from tests.authoring.damage import damaged
from tests.bridges.btcpp.random_xml import RandomXml

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")


def random_xml(seed):
    root = RandomXml(seed).root
    indent(root)
    return tostring(root, "unicode")


def texts(pattern):
    return [path.read_text() for path in sorted(shipped("trees").glob(pattern))]


def is_sound(path):
    """`check` never raises, and each finding can be shown."""
    findings = bt.check(path)
    assert all(str(finding) and finding.as_json() for finding in findings)
    return not any(finding.severity == "error" for finding in findings)


def try_tree(path):
    """A tree that `check` passes loads, and its YAML and stubs are sound."""
    if not is_sound(path):
        return False
    if path.suffix == ".yaml" and "\ntree:" not in path.read_text():
        return True
    tree, text = bt.load(path), None
    with suppress(bt.Error):
        text = tree.to_yaml()
    if text:
        assert bt.loads(text).to_yaml() == text
        compile(write_leaf_stubs(tree.definition, from_xml=path.suffix == ".xml"), "stubs", "exec")
    return True


def try_scenarios(path):
    if sound := is_sound(path):
        with suppress(bt.Error):
            assert all(isinstance(str(result), str) for result in Suite(path).run_all())
    return sound


def samples():
    """For each name of file: sound texts, and what to try on a damaged one."""
    scenarios = texts("*.scenario.yaml")
    return {
        "damaged.xml": ([random_xml(seed) for seed in range(20)], try_tree),
        "damaged.yaml": ([text for text in texts("*.yaml") if text not in scenarios], try_tree),
        "damaged.scenario.yaml": (scenarios, try_scenarios),
    }


@pytest.mark.parametrize("name", ["damaged.xml", "damaged.yaml", "damaged.scenario.yaml"])
def test_a_damaged_file_is_read_or_refused(name, tmp_path):
    shutil.copytree(shipped("trees"), tmp_path, dirs_exist_ok=True)
    (sound, attempt), chance, outcomes = samples()[name], Random(1), set()
    for _ in range(60):
        (tmp_path / name).write_text(damaged(chance.choice(sound), sound, chance))
        outcomes.add(attempt(tmp_path / name))
    assert outcomes == {True, False}
