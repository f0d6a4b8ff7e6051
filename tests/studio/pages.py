"""What a user does on the page."""

from playwright.sync_api import expect


def press(page, name):
    page.get_by_role("button", name=name, exact=True).locator("visible=true").click()


def node(page, place):
    """In whichever diagram is on show."""
    return page.locator(f'.place[data-place="{place}"] >> visible=true')


def step(page, to):
    press(page, "Step")
    expect(page.locator("#steps")).to_have_text(to)


def text_in(page):
    return page.get_by_label("Source")


def value_of(page, name):
    return page.locator("#variables").get_by_label(name, exact=True)


def labelled(page, words):
    """The first node of the editor's diagram that shows these words."""
    return page.locator("#canvas .place", has_text=words).first


def point_on(target, across=0.5, down=0.5):
    box = target.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def carry(page, source, target, across=0.5, down=0.5):
    """Drags without letting go."""
    page.mouse.move(*point_on(source))
    page.mouse.down()
    page.mouse.move(*point_on(target, across, down), steps=2)


def palette_item(page, name):
    page.get_by_label("Find a node to add").fill(name)
    return page.get_by_role("option", name=name, exact=True).and_(page.locator(".item"))
