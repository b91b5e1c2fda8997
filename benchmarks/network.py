"""How soon the network of the Upbit graph is usable in Chromium, in the live page and the file.

Each figure is the median of five tries, in seconds, each with a new server and browser context.
`usable` runs from the start of the navigation to the frame that paints the network, and `open`
from a click on a fold to the frame that paints the neighbours.
"""

import json
import shutil
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, sync_playwright

from benchmarks.harness import scratch
from benchmarks.replay import EVERYTHING, LABELS, UPBIT, replay
from scamgraph import Workspace

TRIES = 5
_TIMED = """async () => {
  const frame = () => new Promise((next) => requestAnimationFrame(() => setTimeout(next)));
  const cards = () => document.querySelectorAll(".card").length;
  const paintedWithMore = async (than) => {
    while (cards() <= than) await frame();
    await frame();
    return performance.now() / 1000;
  };
  const usable = await paintedWithMore(0);
  const fold = document.querySelector(".relay .folded[data-side=recipients]");
  const before = cards();
  fold.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  return [usable, (await paintedWithMore(before)) - usable];
}"""


def timed(browser: Browser, url: str) -> list[float]:
    with browser.new_page() as page:
        page.goto(url, wait_until="commit")
        return page.evaluate(_TIMED)


def measure(workspace: Workspace) -> dict[str, float]:
    chromium = shutil.which("chromium") or Path(__file__).parents[1] / ".tools/bin/chromium"
    tries: dict[str, list[list[float]]] = {"live": [], "file": []}
    with sync_playwright() as playwright, TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=chromium)
        report = workspace.graph("upbit").report(Path(folder, "upbit.html"))
        for _ in range(TRIES):
            tries["file"].append(timed(browser, report.as_uri()))
            with workspace.serve("upbit") as server:
                tries["live"].append(timed(browser, server.url))
    return {
        f"network_{page}_{step}_seconds": statistics.median(seconds)
        for page, own in tries.items()
        for step, seconds in zip(("usable", "open"), zip(*own, strict=True), strict=True)
    }


def run() -> dict[str, float]:
    with scratch() as place, replay(*EVERYTHING) as chain:
        sources = {"explorer": chain.url, "label_mirror": LABELS, "price_url": chain.prices}
        with Workspace(database_url=place.new_database(), **sources) as workspace:
            workspace.crawl(UPBIT, graph="upbit")
            return measure(workspace)


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
