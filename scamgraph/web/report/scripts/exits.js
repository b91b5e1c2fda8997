// The transfers by which the trail enters each service: what its compliance desk needs.

import { controls, data, linkTo, source } from "./context.js";
import { all, button, fill, html, saveFile } from "./dom.js";
import { load, whenOpen } from "./loading.js";
import { endingsTable } from "./outcomes.js";
import { pagedTable } from "./tables.js";
import { ownPath } from "./transfers.js";
import { hexLink, moment, namedAddress, worth } from "./words.js";

const CSV_COLUMNS =
  "time block tx_hash source target target_is asset amount traced usd traced_usd symbol usd_as_of".split(" ");

/** Anyone can choose a token's symbol, and some spreadsheets start a cell at a semicolon. Other fields are plain. */
const quoted = (text) => `"${text.replace(/(?<=^|;)\s*[=+\-@]/g, "'$&").replaceAll('"', '""')}"`;

async function saveCsv(service) {
  const { items, total } = await source.transfersInto(service, 0, Infinity);
  const rowOf = (leg) => ({
    ...leg,
    target_is: source.party(leg.target)?.stop?.replace(/deposit|hub/, "$& (inferred)"),
    symbol: quoted(leg.symbol),
    usd_as_of: leg.usd === null ? "" : leg.time.slice(0, 10),
  });
  const rows = items.map(rowOf).map((row) => CSV_COLUMNS.map((name) => row[name]));
  const text = [CSV_COLUMNS, ...rows].map((row) => `${row.join(",")}\n`).join("");
  const name = `${data.graph}-${service.owner}${items.length < total ? "-incomplete" : ""}.csv`;
  saveFile(name, new Blob([text], { type: "text/csv" }));
}

function drawService(service) {
  const cells = (leg) => [
    namedAddress(leg.target),
    [
      hexLink(leg.tx_hash),
      html("div", { class: "muted" }, `${moment(leg.time)} from `, namedAddress(leg.source)),
      ownPath(leg, "exit"),
    ],
    worth({ usd: leg.usd, amounts: [leg] }),
    worth({ usd: leg.traced_usd, amounts: [{ ...leg, amount: leg.traced }] }),
  ];
  const headers = ["Paid to", "Transaction", ">Amount", ">Traced"];
  const read = (skip, limit) => source.transfersInto(service, skip, limit);
  const { kind, owner, transfers } = service;
  const first = kind === "exchange" ? 6 : 3;
  const entries = html(
    "div",
    { class: "entries" },
    transfers > first && endingsTable({ kind, owner }, "By address", first),
    html("div", { class: "transfers" }, pagedTable(linkTo(kind, owner), headers, read, cells, first)),
  );
  return fill(entries, {}, [
    button("Save the transfers as CSV", () => load(entries, () => saveCsv(service))),
    controls.service?.(service),
  ]);
}

export function drawExits() {
  for (const details of all("details.service")) {
    const service = data.services[Number(details.dataset.service)];
    whenOpen(details, linkTo("exit", service.kind, service.owner), async () => drawService(service));
  }
}
