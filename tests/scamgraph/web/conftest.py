import os
import shutil
from contextlib import ExitStack
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 30_000  # milliseconds
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    """Per module: Playwright keeps an event loop running in this thread while it is open."""
    programs = {
        "chromium": shutil.which("chromium") or shutil.which("chromium-browser"),
        "firefox": os.environ.get("TEST_FIREFOX"),  # as .ci/run sets it
    }
    with sync_playwright() as playwright:

        @cache
        def launch_one(name):
            if not programs[name]:
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"There is no {name}.")
            channel = "moz-firefox" if name == "firefox" else None  # Mozilla's own build
            folder = tmp_path_factory.mktemp("downloads")
            browser = getattr(playwright, name).launch(
                executable_path=programs[name], channel=channel, downloads_path=folder
            )
            browser.downloads = folder
            return browser

        yield launch_one


@pytest.fixture
def screen():
    """A browser's name, and its settings. `on_every_screen` gives others."""
    return "chromium", {}


@pytest.fixture
def browser(launch, screen):
    return launch(screen[0])


@pytest.fixture
def open_page(browser, screen):
    """Opens a URL. The test fails if the page asks anyone else, or logs anything."""
    contexts, faults = [], []

    def open_one(url, **settings):
        own = url.partition("#")[0].rpartition("/")[0]

        def note(message):
            if "the server responded with a status of 4" not in message.text:  # the page says so
                faults.append(message.text)

        usual = {"offline": url.startswith("file:")} | screen[1]
        contexts.append(browser.new_context(**usual | settings))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE)
        page.on(
            "request",
            lambda request: (
                request.url.startswith((own, "data:", "blob:")) or faults.append(request)
            ),
        )
        page.on("console", note)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(url)
        return page

    yield open_one
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def serve(world):
    """Ask for it before `open_page`, so that the pages close first."""
    with ExitStack() as servers:
        yield lambda graph=None: servers.enter_context(world.workspace().serve(graph))


@pytest.fixture(params=["file", "live"])
def open_graph(request, tmp_path, serve, open_page):
    """Opens a graph as a report's file, and in another run of the test as the live page."""

    def open_one(graph, fragment="", **settings):
        if request.param == "live":
            return open_page(serve(graph.name).url + fragment, **settings)
        path = graph.report(tmp_path / f"{graph.name}.html")
        return open_page(path.as_uri() + fragment, **settings)

    return open_one
