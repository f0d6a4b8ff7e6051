import textwrap

import pytest

from bt_critters.authoring.verification.verifier import verify


@pytest.fixture
def files(tmp_path):
    """Writes a tree and its scenario file, and gives the path of the latter."""

    def write(tree, promises="promises: []", name="tree.yaml"):
        (tmp_path / name).write_text(textwrap.dedent(tree), encoding="utf-8")
        path = tmp_path / "tree.scenario.yaml"
        path.write_text(f"tree: {name}\n{textwrap.dedent(promises)}", encoding="utf-8")
        return path

    return write


@pytest.fixture
def verdict(files):
    """The Verdict on one promise, given as its keys."""

    def settle(tree, host="", **options):
        keys = {key: options.pop(key) for key in list(options) if key not in ("leaves", "kinds", "name")}
        promise = ", ".join(
            f"{key}: {value if key == 'within' else f'{value!r}'}" for key, value in keys.items()
        )
        path = files(tree, f"{host}\npromises: [{{{promise}}}]", options.pop("name", "tree.yaml"))
        [found] = verify(path, seconds=600, findings=False, **options).promises
        return found

    return settle
