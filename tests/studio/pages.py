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
