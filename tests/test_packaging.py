import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from bt_critters.freezing.contents import LARGE_LIBRARIES

ROOT = Path(__file__).parents[1]
PACKAGED = {
    "bt_critters": "",
    "trees": "shipped_trees/",
    "neural": "shipped_neural/",
    "visualizer": "visualizer/",
}


def test_the_wheel_holds_every_file_under_one_package_and_works_elsewhere(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in PACKAGED:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "node_modules", ".*")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    expected = {
        f"bt_critters/{prefix}{path.relative_to(source / folder).as_posix()}"
        for folder, prefix in PACKAGED.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    (tools := source / "visualizer/vendor/node_modules/tool").mkdir(parents=True)
    (tools / "index.js").touch()
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(site)

    script = """if True:
        import bt_critters as bt
        from bt_critters.base.files import shipped
        bt.load(shipped("trees") / "guard.yaml").draw("guard.png")
        print(bt.__file__, shipped("trees"), sep="\\n")"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=site, check=True, capture_output=True, text=True
    )
    assert all(Path(line).resolve().is_relative_to(site.resolve()) for line in done.stdout.splitlines())
    assert (site / "guard.png").read_bytes().startswith(b"\x89PNG")

    # A zip has no files to open by name.
    script = "import bt_critters as bt; print(bt.loads('tree: success').spawn().tick(), bt.__file__)"
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(wheel.filename)},
        capture_output=True,
    )
    assert done.stdout.startswith(f"SUCCESS {wheel.filename}".encode()), done.stderr


def test_output_is_legible_in_an_encoding_that_lacks_our_signs():
    script = """if True:
        from bt_critters.cli import app
        app.build_app = lambda arguments: lambda *_, **__: print("├─ é ✓")
        app.main([])"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert done.stdout.decode("cp1252").strip() == "|- é +"


def test_the_pyinstaller_hook_has_a_rule_for_each_library_that_we_import():
    sources = "\n".join(path.read_text(encoding="utf-8") for path in (ROOT / "bt_critters").rglob("*.py"))
    imported = set(
        re.findall(r"^ *(?:from|import) (\w+)(?:[\w.]*$|[\w.]* (?:import|as) )", sources, re.MULTILINE)
    )
    always = {"bt_critters", "annotationlib", "lark", "lazy_loader", "msgspec", "typing_extensions", "yaml"}
    always |= sys.stdlib_module_names
    assert imported - always - LARGE_LIBRARIES.keys() == set()
    assert "Crowd" in LARGE_LIBRARIES["llvmlite"]
    assert {name for name, words in LARGE_LIBRARIES.items() if words & {"load", "Agent", "draw"}} == set()
