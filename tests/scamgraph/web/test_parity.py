"""The file works out in the browser what the live page asks the store, and both must agree."""

import random
from itertools import chain

from tests.scamgraph.web.cases import layered_graphs, random_graphs

_OPEN_ALL = """async (fragment) => {
  const panel = document.getElementById("panel");
  const until = async (test) => {
    while (!test()) await new Promise((next) => setTimeout(next, 5));
  };
  panel.removeAttribute("aria-busy");
  location.hash = fragment;
  await until(() => panel.ariaBusy === "false");
  const folds = [...panel.querySelectorAll("td .fold")].slice(0, 6);
  folds.forEach((fold) => (fold.open = true));
  await until(() => folds.every((fold) => fold.querySelector("div > *")));
  panel.querySelector("section:has(form)")?.remove();
  return panel.innerText.replace(/(No path was found|This file holds no path).*/g, "none");
}"""

_NETWORK = """async () => {
  while (document.querySelector("#network.loading")) await new Promise(requestAnimationFrame);
  return [...document.querySelectorAll(".card, .arrow")].map((each) => each.textContent).sort();
}"""


def test_the_file_and_the_live_page_show_the_same(world, tmp_path, serve, open_page):
    dice, server = random.Random(0), serve()
    (empty := tmp_path / "empty.html").touch()
    file, live = open_page(empty.as_uri()), open_page(server.url)
    paths = 0
    for graph in chain(random_graphs(world, range(200, 203)), layered_graphs(world)):
        file.goto(graph.report(tmp_path / f"{graph.name}.html").as_uri())
        live.goto(f"{server.url}&graph={graph.name}")
        assert file.evaluate(_NETWORK) == live.evaluate(_NETWORK), graph.name
        addresses, hashes = list(graph.nodes()["address"]), list(graph.edges()["tx_hash"])
        one = dice.choice(addresses)
        typed = ["acorn", "IXE", "0x", one[:-1], one[-5:], f"0x5..{one[-2:]}"]
        typed += [each[-12:] for each in hashes[:1]]
        shown = [*addresses[:4], *hashes[-1:], "outcome/held", *(f"search/{t}" for t in typed)]
        for fragment in shown:
            text = file.evaluate(_OPEN_ALL, fragment)
            assert text == live.evaluate(_OPEN_ALL, fragment), (graph.name, fragment)
            paths += text.count("↓")
    assert paths > 20  # or the cases would be too easy
