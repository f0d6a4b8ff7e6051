import pytest

import bt_critters as bt
from bt_critters.language.kinds import standard_kinds
from bt_critters.language.outline import outline
from docs.make_node_reference import DOCS, EXAMPLES, is_for_imported_trees, page

NATIVE_KINDS = [name for name, kind in standard_kinds().items() if not is_for_imported_trees(kind)]


@pytest.mark.parametrize("name", NATIVE_KINDS)
def test_each_kind_has_an_example_and_its_picture(name):
    places = outline(bt.loads(EXAMPLES[name]).definition)
    assert name in {place.node.kind.name for place in places}
    picture = (DOCS / "images" / "nodes" / f"{name}.svg").read_text(encoding="utf-8")
    assert picture.count('class="node place') == len(places)


def test_the_page_is_up_to_date():
    written = (DOCS / "nodes.md").read_text(encoding="utf-8")
    assert written == page(), "run: python docs/make_node_reference.py"
    assert all(f"`{name}`" in written for name in standard_kinds())
