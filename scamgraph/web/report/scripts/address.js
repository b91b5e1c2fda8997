// The panels of one address and of one transaction.

import { controls, data, source } from "./context.js";
import { html, muted, part, warning } from "./dom.js";
import { drawOutcomes, LEAD_HEADERS, leadCells } from "./outcomes.js";
import { firstPage, pagedTable, pagesOf, table } from "./tables.js";
import { drawPath, drawTransfersOf, ownPath } from "./transfers.js";
import { counted, figure, moment, whole } from "./words.js";

export async function addressView(address) {
  const details = await source.address(address);
  const party = source.party(address);
  if (!details || !party) return unknownView("address", address);
  return {
    kicker: `${party.standing} · hop ${party.hop}`,
    title: party.name ?? "Address",
    subject: address,
    content: [
      muted(party.basis, !party.expanded && " Its own history was not followed."),
      !party.complete && warning("Incomplete: its history is not fully read."),
      drawMark(address),
      drawOutcomes(address, details),
      details.leads.length > 0 &&
        part("Leads, which are in no total", table(LEAD_HEADERS, details.leads.map(leadCells))),
      controls.address?.(party),
      (party.stop !== "innocent" || details.listings.length > 0) && part("Listed by", drawListings(details.listings)),
      details.ranked && part("Its rank, which is an inference", drawRanked(details.ranked)),
      details.score && part("Model's opinion", drawScore(details.score)),
      party.flows.length > 0 && part("In this graph", drawFlows(party)),
      details.paths_from_seeds.map((legs) =>
        part(
          `Path of its largest ${legs[legs.length - 1].symbol} receipt, on ${moment(legs[legs.length - 1].time).slice(0, 10)}`,
          drawPath(legs),
        ),
      ),
      details.paths_to_seeds.map((legs) => part(`Path of its ${legs[0].symbol} to a seed`, drawPath(legs))),
      details.unsearched && warning(`This file lacks its path. Run: scamgraph show ${address}`),
      party.transfers > 0 && part("Transfers, the largest first", drawTransfersOf(address)),
    ],
  };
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

function drawMark(address) {
  const mark = data.marks.find((each) => each.address === address);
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
