// The panels of one address, one transaction and one flow.

import { controls, data, linkTo, source } from "./context.js";
import { html, muted, part, warning } from "./dom.js";
import { showInNetwork } from "./network/section.js";
import { drawOutcomes, LEAD_HEADERS, leadCells } from "./outcomes.js";
import { firstPage, pagedTable, pagesOf, table } from "./tables.js";
import { drawPath, drawTransfer, drawTransfersOf, ownPath, pathsOf } from "./transfers.js";
import { counted, dollars, figure, namedAddress, ownName, whole, worth } from "./words.js";

export async function addressView(address) {
  const details = await source.address(address);
  const party = source.party(address);
  if (!details || !party) return unknownView("address", address);
  const holds =
    details.endings.some(({ outcome }) => outcome === "held") || data.at_seeds.some((own) => own.address === address);
  return {
    kicker: `${party.standing} · hop ${party.hop}`,
    title: ownName(address) || (party.name ?? "Address"),
    subject: address,
    content: [
      muted(party.basis, !party.expanded && " Its own history was not followed."),
      !party.complete && warning("Incomplete: its history is not fully read."),
      showInNetwork(address),
      drawMark(address),
      data.notes[address]?.note && html("p", { class: "mark" }, html("strong", {}, "Note. "), data.notes[address].note),
      drawOutcomes(address, details),
      party.role === "seed" && drawUnsent(address, details),
      details.leads.length > 0 &&
        part("Leads, which are in no total until they are followed", table(LEAD_HEADERS, details.leads.map(leadCells))),
      controls.address && html("section", {}, controls.address({ ...party, holds })),
      (party.stop !== "innocent" || details.listings.length > 0) && part("Listed by", drawListings(details.listings)),
      details.ranked && part("Its rank, which is an inference", drawRanked(details.ranked)),
      details.score && part("Model's opinion", drawScore(details.score)),
      party.flows.length > 0 && part("In this graph", drawFlows(party)),
      pathsOf(details).map((legs) => part(pathTitle(legs[legs.length - 1]), drawPath(legs))),
      details.paths_to_seeds.map((legs) => part(`Path of its ${legs[0].symbol} to a seed`, drawPath(legs))),
      details.unsearched && warning(`This file lacks its path. Run: scamgraph show ${address}`),
      party.transfers > 0 && part("Transfers, the largest first", drawTransfersOf(address)),
    ],
  };
}

const pathTitle = ({ traced, symbol, time }) =>
  +traced
    ? `Path of its largest traced ${symbol} receipt, on ${time.slice(0, 10)}`
    : "Why it is in the graph, though it got no traced value";

/** A seed's money is in an outcome only once it has left. */
function drawUnsent(address, { outcomes }) {
  const unsent = data.at_seeds.find((seed) => seed.address === address);
  const least = data.at_seeds[data.at_seeds.length - 1]?.usd;
  const rest = data.lists_all_at_seeds
    ? "In what has been read, it holds nothing that the trace follows."
    : ["It is not among the seeds that hold most", least && [", so it holds at most ", dollars(least)], "."];
  return part(
    "What it has not sent",
    unsent ? table(["Where", ">Worth"], [["Still at this seed, and in no outcome", worth(unsent)]]) : muted(rest),
    !Object.keys(outcomes).length && muted("No traced value has left it."),
  );
}

function drawFlows({ address, flows }) {
  const headers = ["Asset", ">Received", ">Traced in", ">Sent", ">Traced out"];
  const cells = (flow) => [flow.symbol, ...[flow.received, flow.traced_in, flow.sent, flow.traced_out].map(figure)];
  return pagedTable(`flows/${address}`, headers, pagesOf(flows), cells, 10);
}

function drawListings(listings) {
  if (!listings.length) return muted("No list names it.");
  const since = (each) => each.listed_on ?? `undated, seen ${each.first_seen.slice(0, 10)}`;
  const rows = listings.map((each) => [each.source, each.category, since(each), each.name]);
  return table(["Source", "As", "Since", "Name"], rows);
}

const drawScore = ({ verdict, score, reasons }) => [
  html("p", {}, html("strong", {}, verdict), score !== null && `, score ${score.toFixed(2)}`),
  drawReasons({ reasons }),
];

const drawRanked = (ranked) => [
  html("p", {}, html("strong", {}, `Number ${whole(ranked.rank)}`), ` in this graph, score ${ranked.score.toFixed(2)}`),
  drawReasons(ranked),
];

export const drawReasons = ({ reasons }) =>
  html(
    "ul",
    { class: "reasons" },
    reasons.map((reason) => html("li", {}, reason)),
  );

function unknownView(noun, subject) {
  const where = source.isWhole
    ? `This ${noun} is not on the trail of ${data.graph}.`
    : `This ${noun} is not in this file, which holds part of the graph. Try scamgraph serve.`;
  return { kicker: noun, title: "Not found", subject, content: [muted(where), drawMark(subject)] };
}

export const markOf = (address) => data.marks.find((each) => each.address === address);

export function drawMark(address) {
  const mark = markOf(address);
  const said = mark && [html("strong", {}, `Marked “${mark.kind}”. `), mark.note];
  return said && html("p", { class: "mark" }, said, " ", controls.unmark?.(address));
}

export async function transactionView(hash) {
  const { items, total, table } = await firstPage((skip, limit) => source.transfersIn(hash, skip, limit), 20);
  if (!total) return unknownView("transaction", hash);
  const cells = (leg) => [[drawPath([leg]), ownPath(leg, "in", total <= 3)]];
  return {
    kicker: `Block ${whole(items[0].block)} · ${counted(total, "transfer")} on the trail`,
    title: "Transaction",
    subject: hash,
    content: html("div", { class: "bare" }, table(hash, ["Transfer"], cells)),
  };
}

export async function flowView(from = "", to = "") {
  const { total, table } = await firstPage((skip, limit) => source.transfersBetween({ from, to }, skip, limit), 20);
  if (!total) return { title: "Flow", content: muted("The graph has no transfer that way.") };
  const cells = (leg) => [[drawTransfer(leg), ownPath(leg, "flow")]];
  return {
    kicker: counted(total, "transfer"),
    title: "Flow",
    content: [
      part("From", namedAddress(from)),
      part("To", namedAddress(to)),
      html("a", { class: "onward", href: linkTo("flow", to, from) }, "What came back"),
      part("The largest first", html("div", { class: "bare" }, table(`flow/${from}/${to}`, ["Transfer"], cells))),
    ],
  };
}
