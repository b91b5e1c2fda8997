// The charts, one pair for each asset, and the panel of a box's addresses.

import { source } from "./context.js";
import { button, byId, html, muted, refill } from "./dom.js";
import { boxTitle, drawFlow } from "./flow.js";
import { noteFocus } from "./focus.js";
import { kept, load } from "./loading.js";
import { listTable } from "./tables.js";
import { drawTimeline } from "./timeline.js";
import { counted, namedAddress, withSymbol } from "./words.js";

const PAPER_WIDTH = 940; // of a page on its side

export function drawCharts() {
  const section = document.getElementById("charts");
  if (!section) return;
  load(section, async () => {
    const charts = await source.charts();
    const shown = html("div", { class: "charts" });
    const tabs = charts.map(({ asset, symbol }) => button(symbol, () => choose((kept.chart = asset))));
    let width;
    const choose = (asset, room = shown.clientWidth) => {
      const chosen = charts.find((chart) => chart.asset === asset) ?? charts[0];
      const focusAgain = noteFocus();
      for (const [n, tab] of tabs.entries()) tab.ariaPressed = String(charts[n] === chosen);
      width = room;
      refill(shown, drawFlow(chosen, width), chosen.timeline && drawTimeline(chosen.timeline, chosen.symbol, width));
      focusAgain();
    };
    refill(byId("tabs"), tabs).hidden = !tabs[1];
    section.lastElementChild?.replaceWith(charts.length ? shown : muted("There is nothing to draw."));
    if (!charts.length) return;
    choose(kept.chart);
    window.onbeforeprint = () => choose(kept.chart, PAPER_WIDTH); // or its letters would shrink with it
    window.onafterprint = () => choose(kept.chart);
    const hasNewWidth = () => shown.clientWidth && shown.clientWidth !== width;
    new ResizeObserver(() => requestAnimationFrame(() => hasNewWidth() && choose(kept.chart))).observe(shown);
  });
}

export async function boxView(asset, id) {
  const chart = (await source.charts()).find((each) => each.asset === asset);
  const box = chart?.flow.boxes.find((each) => each.id === id);
  if (!chart || !box) return { title: "Not found", content: muted("The chart has no such box.") };
  const cells = ({ address, amount }) => [namedAddress(address), withSymbol(amount, chart.symbol)];
  const headers = ["Address", box.kind === "payer" ? ">Paid" : ">Traced"];
  return {
    kicker: `${chart.flow.columns[box.column]} · ${counted(box.count, "address")}`,
    title: boxTitle(box),
    content: [
      ["seed", "relay"].includes(box.kind) &&
        muted("What they passed to each other counts once, at the address by which it entered the box."),
      listTable(`box/${asset}/${id}`, headers, cells, 100),
    ],
  };
}
