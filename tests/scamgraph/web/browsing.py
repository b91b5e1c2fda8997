"""What the tests do in a page, and ask of it."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.support.world import hexed

NARROW = {"viewport": {"width": 390, "height": 800}}
_SCREENS = {"wide": ("chromium", {}), "narrow": ("chromium", NARROW), "firefox": ("firefox", {})}
on_every_screen = pytest.mark.parametrize("screen", _SCREENS.values(), ids=_SCREENS)
# For `open_graph`, of which every pairing would take twice as long.
on_every_screen_and_page = pytest.mark.parametrize(
    ("screen", "open_graph"),
    list(zip(_SCREENS.values(), ("live", "file", "file"), strict=True)),
    ids=_SCREENS,
    indirect=["open_graph"],
)
# The figures that stick out of the screen, or out of something that hides its overflow.
# The network is panned to what lies outside its frame.
_CUT_FIGURES = """() => [...document.querySelectorAll("data, svg text")].filter((figure) => {
  if (figure.closest(".network")) return false;
  if (!figure.checkVisibility({ visibilityProperty: true })) return false;
  const { left, right } = figure.getBoundingClientRect();
  const frame = figure.closest("svg, section, #panel").getBoundingClientRect();
  return left < frame.left || right > frame.right;
}).map((figure) => figure.textContent)"""


def settled(page, text=""):
    """The panel, once it stands whole and its heading or subject holds the text."""
    panel = page.locator("#panel[aria-busy=false]")
    panel.locator("> h2, > .subject").filter(has_text=text).first.wait_for()
    return page.locator("#panel")


def search(page, text):
    page.evaluate("document.getElementById('panel').removeAttribute('aria-busy')")
    page.fill("#search", text)
    page.press("#search", "Enter")
    return settled(page)


def opened(page, name):
    return search(page, hexed(name))


def focused(page):
    return page.evaluate("document.activeElement.textContent || document.activeElement.id")


def cut_figures(page):
    overflows = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    return page.evaluate(_CUT_FIGURES) + ["the page"] * overflows


def serious_faults(page):
    """By axe-core."""
    return [
        (fault["id"], [node["html"] for node in fault["nodes"][:3]])
        for fault in Axe().run(page).response["violations"]
        if fault["impact"] in ("serious", "critical")
    ]


def saved(page, button):
    """The file that a button gives. It is looked for, as Playwright hears of none from Firefox."""
    folder = page.context.browser.downloads
    before = set(folder.iterdir())
    page.get_by_role("button", name=button).first.click()
    for _ in range(300):
        page.wait_for_timeout(100)
        new = [*set(folder.iterdir()) - before]
        if (
            len(new) == 1
            and new[0].suffix not in (".part", ".crdownload")
            and new[0].stat().st_size
        ):
            return new[0]
    raise AssertionError(f"{button} saved nothing.")
