// The transfers by which the trail enters each service: what its compliance desk needs.

import { controls, data, linkTo, source } from "./context.js";
import { all, button, fill, html, saveFile } from "./dom.js";
import { load, whenOpen } from "./loading.js";
import { endingsTable } from "./outcomes.js";
import { pagedTable } from "./tables.js";
import { ownPath } from "./transfers.js";
import { hexLink, moment, namedAddress, worth } from "./words.js";

/** Every field is hex, a number or a fixed word, so none needs quoting or can be a formula. */
async function saveCsv(service) {
  const { items, total } = await source.transfersInto(service, 0, Infinity);
  const names = [
    "time",
    "block",
    "tx_hash",
    "source",
    "target",
    "target_is",
    "asset",
    "amount",
    "traced",
    "usd",
    "traced_usd",
  ];
  const targetIs = ({ target }) => source.party(target)?.stop?.replace(/deposit|hub/, "$& (inferred)");
  const rows = items.map((leg) => names.map((name) => (name === "target_is" ? targetIs(leg) : leg[name])));
  const text = [names, ...rows].map((row) => `${row.join(",")}\n`).join("");
  saveFile(
    `${data.graph}-${service.owner}${items.length < total ? "-incomplete" : ""}.csv`,
    new Blob([text], { type: "text/csv" }),
  );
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
