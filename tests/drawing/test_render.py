import io
import os
import re
import subprocess
import sys

import pytest
from PIL import Image

import bt_critters as bt
from bt_critters.drawing import render as rendering
from bt_critters.drawing.render import render, save_diagram
from bt_critters.drawing.style import label, new_graph, plain_label, relabel, span
from tests.drawing.svg import drawn

TREE = "tree: {sequence: [{do: illili}, {do: WWWWWW}]}"


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.dot", b"digraph")]
)
def test_the_extension_picks_the_format(tmp_path, monkeypatch, capfd, name, start):
    monkeypatch.setenv("PATH", "")
    bt.loads(TREE).draw(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert capfd.readouterr() == ("", "")


def test_a_wrong_extension_or_folder_is_an_error(tmp_path):
    with pytest.raises(bt.Error, match=r"\.svg, \.png, \.pdf, \.dot"):
        save_diagram("digraph {a}", tmp_path / "a.jpg")
    with pytest.raises(bt.Error, match="cannot write"):
        save_diagram("digraph {a}", tmp_path / "missing" / "a.svg")


def test_a_tree_shows_itself_in_a_notebook():
    assert "illili" in bt.loads(TREE)._repr_svg_()


@pytest.mark.parametrize(("inches", "pixels_per_inch"), [(4, 144), (32, 96)])
def test_a_png_is_dense_while_it_fits_a_screen(inches, pixels_per_inch):
    picture = Image.open(io.BytesIO(render(f"digraph {{a [width={inches}, height={inches}]}}", "png")))
    assert picture.width / inches == pytest.approx(pixels_per_inch, rel=0.03)


def test_a_huge_png_is_scaled_to_the_limits(monkeypatch, capfd):
    wide = Image.open(io.BytesIO(render("digraph {a [width=900]}", "png")))
    assert 30_000 < wide.width <= rendering.MAX_PNG_SIDE
    monkeypatch.setattr(rendering, "MAX_PNG_PIXELS", 250_000)
    square = Image.open(io.BytesIO(render("digraph {a [width=50, height=50]}", "png")))
    assert 200_000 < square.width * square.height <= 250_000
    assert capfd.readouterr().err == ""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have fonts")
def test_text_is_drawn_on_a_machine_with_no_fonts(tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    script = f"import bt_critters as bt; print(bt.loads({TREE!r}).to_dot())"
    environment = {**os.environ, "FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
    assert done.stderr == b""
    # With no font, every letter would be an empty box of one width.
    narrow, wide = (float(width) for width in re.findall(rb"\tn[12] \[.* width=([\d.]+)", done.stdout))
    assert wide > 1.8 * narrow


def test_threads_that_start_drawing_at_once_get_the_same_picture():
    script = f"""if True:
        import sys, bt_critters as bt, bt_critters.drawing.tree_diagram
        from concurrent.futures import ThreadPoolExecutor
        sys.setswitchinterval(1e-5)
        pictures = ThreadPoolExecutor(8).map(bt.Tree._repr_svg_, [bt.loads({TREE!r})] * 40)
        print(len(set(pictures)), file=sys.stderr)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "1\n")


@pytest.mark.parametrize("text", ["<B>a</B>", "a < b & c", r"\N", "&lt;"])
def test_a_label_survives_being_read_back(text):
    for written in (plain_label(text), label(span(text)), label(span(text, bold=True))):
        first, second = new_graph(), new_graph()
        first.node("a", written)
        read = rendering.laid_out(first.source)
        second.node("a", relabel(read.get_node("a").attr["label"]), id="a")
        assert drawn(second.source)["a"].text == text
