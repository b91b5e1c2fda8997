// Transfers, and the paths by which their money came.

import { data, source } from "./context.js";
import { html, muted } from "./dom.js";
import { whenOpen } from "./loading.js";
import { pagedTable } from "./tables.js";
import { dollars, figure, hexLink, moment, namedAddress, rounded, withSymbol } from "./words.js";

export function drawTransfer({ amount, traced, symbol, usd, time, kind, tx_hash: hash }) {
  return [
    html("strong", {}, withSymbol(amount, symbol)),
    rounded(traced) !== rounded(amount) && html("span", {}, " (", figure(traced), " traced)"),
    " · ",
    dollars(usd),
    html("span", { class: "muted" }, ` · ${moment(time)}`, kind === "internal" && " · internal"),
    html("div", { class: "hash" }, hexLink(hash)),
  ];
}

export function drawPath(legs) {
  // A path that begins with a payment into the seed runs against that one transfer.
  const startsAgainst = legs[1] && legs[1].source !== legs[0].target && legs[1].source === legs[0].source;
  const stop = (address) => html("li", { class: "stop" }, namedAddress(address));
  let at;
  const items = legs.map((leg, n) => {
    const isAgainst = n === 0 && startsAgainst;
    const [from, to] = isAgainst ? [leg.target, leg.source] : [leg.source, leg.target];
    const isSwap = n > 0 && from !== at;
    const start = [isSwap && html("li", { class: "leg muted" }, "↓ What came back for it"), from !== at && stop(from)];
    at = to;
    const inference = leg.rule in data.inferences && muted(`Inferred: ${data.inferences[leg.rule]}`);
    return [start, html("li", { class: "leg" }, isAgainst ? "↑ " : "↓ ", drawTransfer(leg), inference), stop(to)];
  });
  return html("ol", { class: "path" }, items);
}

const NO_PATH = data.is_live
  ? "No path was found in the graph's transfers."
  : "This file holds no path for it. Try scamgraph serve.";

/** A path that is read when it is unfolded. */
export function foldedPath(key, title, read, isOpen = false) {
  const details = html("details", { class: "fold" }, html("summary", {}, title));
  details.open = isOpen;
  return whenOpen(details, `path/${key}`, async () => {
    const legs = await read();
    return legs ? drawPath(legs) : muted(NO_PATH);
  });
}

/** Nothing for a transfer that is untraced, or that is its own whole path. */
export function ownPath(leg, place, isOpen) {
  if (!+leg.traced || ["seed", "theft"].includes(leg.rule)) return null;
  const key = `${place}/${leg.tx_hash}/${leg.position}`;
  return foldedPath(key, "Path of this transfer", () => source.pathOf(leg), isOpen);
}

export function drawTransfersOf(address) {
  const cells = (leg) => {
    const isSent = leg.source === address;
    const other = namedAddress(isSent ? leg.target : leg.source);
    return [isSent ? "To" : "From", [other, drawTransfer(leg), ownPath(leg, address)]];
  };
  const read = (skip, limit) => source.transfersOf(address, skip, limit);
  return html("div", { class: "bare" }, pagedTable(address, ["Way", "Transfer"], read, cells, 20));
}

/**
 * The paths of an address's traced receipts, the largest first. With none, one that put it in the graph.
 * @param {AddressDetails} details
 */
export function pathsOf({ paths_from_seeds: paths }) {
  const last = (legs) => legs[legs.length - 1];
  const traced = paths.filter((legs) => +last(legs).traced);
  return traced.length ? d3.sort(traced, (legs) => -last(legs).traced_usd) : paths.slice(0, 1);
}
