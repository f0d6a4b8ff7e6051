"""The page's diagram is the one that Graphviz draws."""

import re
from xml.etree import ElementTree

import pytest

import bt_critters as bt
from bt_critters.base.files import shipped
from bt_critters.drawing.canvas import to_dot
from bt_critters.drawing.style import LIGHT
from bt_critters.drawing.tree_colours import ByFamily
from bt_critters.drawing.tree_diagram import TreeDiagram
from bt_critters.studio.sheet import Sheet
from tests.drawing.svg import drawn, parts_of


def test_one_sheet_draws_tree_after_tree_as_graphviz_does():
    sheet = Sheet()
    for name in ("guard.yaml", "critters/predator.txt", "critters/predator.yaml", "guard.yaml"):
        drawing = TreeDiagram(bt.load(shipped("trees") / name).plan.places[0], ByFamily(LIGHT), ()).drawing(
            "auto"
        )
        svg, expected = sheet.svg(drawing), drawn(to_dot(drawing, LIGHT))
        moves = {group.get("id"): group.get("transform", "0 0") for group in ElementTree.fromstring(svg)[0]}
        found = parts_of(svg)
        assert found.keys() == expected.keys()
        for key, part in found.items():
            x, y = map(float, re.findall(r"-?[\d.]+", moves[key]))
            x, y, wanted = x - drawing.extent.left, y - drawing.extent.bottom, expected[key]
            assert (part.text, part.classes, part.outlines) == (wanted.text, wanted.classes, wanted.outlines)
            edges = (part.left + x, part.top + y, part.right + x, part.bottom + y)
            assert edges == pytest.approx(wanted[2:6], abs=2), key
