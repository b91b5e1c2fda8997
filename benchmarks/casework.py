"""What an investigator does with a graph, through the command, the Python API and the server.

The graphs are those of `benchmarks.made_up.theft`, with 120 and 12,000 mules, crawled offline with
the default strategy. A command's time is that of a new process. The API and the server are warm,
and the figure is that of their second call. A step that builds the graph again is timed with the
step that undoes it.
"""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx

from benchmarks.harness import Scratch, scamgraph, scratch
from benchmarks.made_up import USDT, address, label_services, store_whole, theft
from benchmarks.server import serving
from ingest.address import to_hex
from scamgraph import Workspace

MULES = {"small": 120, "large": 12_000}
GRAPH, SEED, VICTIM = "theft", to_hex(address("seed")), to_hex(address("victim"))
Steps = dict[str, Callable[[], object]]


def by_command(url: str, mule: str, folder: Path) -> Steps:
    def run(*words: object, undo: tuple[str, ...] = ()) -> Callable[[], object]:
        commands = filter(None, (words, undo))
        return lambda: [scamgraph(url, *each, SCAMGRAPH_OFFLINE="1") for each in commands]

    return {
        "classify": run("classify"),
        "screen": run("screen", mule),
        "losses": run("losses", VICTIM),
        "victims": run("victims"),
        "funders": run("funders"),
        "note": run("note", mule, "A note"),
        "path": run("path", SEED, mule),
        "letter": run("evidence", "Acorn", "--out", folder / "letter"),
        "freeze_request": run("evidence", "Tether", "--out", folder / "freeze"),
        "report": run("report", "--out", folder / "report.html"),
        "mark": run("mark", mule, "stop", undo=("unmark", mule)),
    }


def by_api(workspace: Workspace, mule: str, folder: Path) -> Steps:
    graph = workspace.graph()
    return {
        "classify": graph.classify,
        "screen": partial(workspace.screen, mule),
        "losses": partial(workspace.losses, VICTIM),
        "victims": graph.victims,
        "funders": graph.funders,
        "note": partial(workspace.note, mule, "A note"),
        "path": partial(workspace.path, SEED, mule),
        "letter": partial(graph.evidence, "Acorn", folder / "letter"),
        "freeze_request": partial(graph.evidence, "Tether", folder / "freeze"),
        "report": partial(graph.report, folder / "report.html"),
        "mark": lambda: graph.mark(mule, "stop").unmark(mule),
    }


def by_server(client: httpx.Client, mule: str) -> Steps:
    def ask(method: str, path: str, **more: object) -> Callable[[], object]:
        url = client.base_url.join(path)  # one with no slash is the graph's
        return lambda: client.request(method, url, **more).raise_for_status()

    return {
        "classify": ask("POST", "ranking", json={}),
        "screen": ask("POST", "/api/screen", json={"addresses": [mule]}),
        "losses": ask("POST", "/api/losses", json={"address": VICTIM}),
        "victims": ask("GET", "victims"),
        "funders": ask("GET", "funders"),
        "note": ask("PUT", f"/api/notes/{mule}", json={"note": "A note"}),
        "path": ask("GET", "path", params={"source": SEED, "target": mule}),
        "letter": ask("GET", "evidence", params={"subject": "Acorn"}),
        "freeze_request": ask("GET", "evidence", params={"subject": "Tether"}),
        "report": ask("GET", "report"),
        "network": ask("GET", "network"),
    }


def timed(steps: Steps, prefix: str, *, is_warm: bool) -> dict[str, float]:
    figures = {}
    for name, step in steps.items():
        for _ in range(1 + is_warm):
            began = time.perf_counter()
            step()
            figures[f"{prefix}_{name}_seconds"] = time.perf_counter() - began
    return figures


def measure(place: Scratch, size: str) -> dict[str, float]:
    label_services(url := place.new_database(), place.folder)
    (scams := place.folder / "scams.txt").write_text(SEED)
    scamgraph(url, "labels", "import", scams, "--source=made-up-scams")
    store_whole(url, chain := theft(MULES[size]))
    paid = (row for row in reversed(chain) if row.asset == USDT)
    mule = to_hex(next(row.sender for row in paid if row.sender != address("dex")))
    scamgraph(url, "crawl", "--seeds", SEED, "--graph", GRAPH, "--offline")
    folder = place.folder / size
    folder.mkdir()
    figures = timed(by_command(url, mule, folder), f"{size}_case_command", is_warm=False)
    with Workspace(database_url=url, offline=True) as workspace:
        figures |= timed(by_api(workspace, mule, folder), f"{size}_case_api", is_warm=True)
    with serving(url, GRAPH) as (client, _):
        return figures | timed(by_server(client, mule), f"{size}_case_server", is_warm=True)


def run() -> dict[str, float]:
    with scratch() as place:
        return {name: figure for size in MULES for name, figure in measure(place, size).items()}


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
