// Starts the page, and draws the parts that the template leaves to the scripts.

import { addressView, flowView, transactionView } from "./address.js";
import { boxView, drawCharts } from "./charts.js";
import { controls, data, source, views } from "./context.js";
import { all, fill } from "./dom.js";
import { drawExits } from "./exits.js";
import { drawLists } from "./lists.js";
import { allLoaded, load } from "./loading.js";
import { drawNetwork } from "./network/section.js";
import { outcomeView } from "./outcomes.js";
import { followLink, setUpPanel } from "./panel.js";
import { searchView, setUpSearch } from "./search.js";

export function drawPage() {
  drawNetwork();
  load(all("main")[0], async () => {
    await allLoaded(document.getElementById("network")); // which the many other requests would hold up
    drawCharts();
    drawLists();
    drawExits();
  });
  for (const node of all("[data-control]")) fill(node, {}, [controls[node.dataset.control ?? ""]?.(node.dataset)]);
}

/** @param {Source} own */
export function start(own) {
  Object.assign(source, own);
  Object.assign(views, {
    address: addressView,
    box: boxView,
    flow: flowView,
    outcome: outcomeView,
    search: searchView,
    transaction: transactionView,
  });
  drawPage();
  setUpPanel();
  if (data.graph) setUpSearch();
  followLink();
}
