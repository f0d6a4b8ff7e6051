import pytest

from bt_critters.authoring.searching import is_our_scenario_file


@pytest.mark.parametrize(
    ("name", "text", "is_ours"),
    [
        ("guard", "scenarioes: []", True),
        ("other", "tree: misspelt.yaml\nscenarios: []", True),
        ("other", "scenarios:\n  - steps: [{expect: {status: running}}]", True),
        ("other", "given: a user\nthen: [", False),
        ("other", "scenarios:\n  - steps: [{get: /, expect: {status: 200}}]", False),
    ],
)
def test_only_our_files_are_claimed_even_when_they_are_faulty(tmp_path, name, text, is_ours):
    (tmp_path / "guard.yaml").write_text("tree: success")
    (file := tmp_path / f"{name}.scenario.yaml").write_text(text)
    assert is_our_scenario_file(file) == is_ours
