// Where traced value ended: in all, at one address, and for one seed.

import { controls, data, linkTo, source } from "./context.js";
import { html, muted, part } from "./dom.js";
import { later } from "./loading.js";
import { firstPage, pagedTable, pagesOf, table } from "./tables.js";
import { foldedPath } from "./transfers.js";
import { badge, dollars, figure, hex, namedAddress, worth } from "./words.js";

const outcomeName = (outcome) =>
  html("span", { class: outcome }, html("i", { class: "swatch" }), data.outcomes[outcome]);

export function endingsTable(wanted, title, first) {
  const read = (skip, limit) => source.endings(wanted, skip, limit);
  const cells = (ending) => [namedAddress(ending.address), worth(ending)];
  return pagedTable(linkTo("endings", ...Object.values(wanted)), [title, ">Traced"], read, cells, first);
}

export async function outcomeView(outcome) {
  if (!Object.hasOwn(data.outcome_amounts, outcome)) {
    return { title: "Not found", content: muted("No money had such an outcome.") };
  }
  const amounts = pagesOf(d3.sort(data.outcome_amounts[outcome], (each) => -(each.usd ?? 0)));
  const cells = (each) => [each.symbol, figure(each.amount), dollars(each.usd)];
  return {
    kicker: "Outcome",
    title: data.outcomes[outcome],
    content: [
      pagedTable(`amounts/${outcome}`, ["Asset", ">Traced", ">Dollars"], amounts, cells, 5),
      part("Where it was last seen", endingsTable({ outcome }, "Address", 100)),
    ],
  };
}

/** `other` names the field that differs from row to row. */
function seedEndingsPart(title, wanted, other) {
  const read = (skip, limit) => source.seedEndings(wanted, skip, limit);
  const cells = (own) => [
    [
      namedAddress(own[other]),
      own.seed !== own.address &&
        foldedPath(`${other}/${own.seed}/${own.address}/${own.outcome}`, "Path", () => source.pathBetween(own)),
    ],
    [worth(own), other === "address" && html("small", { class: "said" }, data.outcomes[own.outcome])],
  ];
  const key = linkTo(other, ...Object.values(wanted));
  return later(async () => {
    const { total, table } = await firstPage(read, 5);
    return total > 0 && html("div", { class: "ends" }, table(key, [title, ">Traced"], cells));
  });
}

export function drawOutcomes(address, { outcomes, endings }) {
  const went = Object.entries(outcomes).map(([name, usd]) => [outcomeName(name), dollars(usd)]);
  const ended = endings.map((ending) => [outcomeName(ending.outcome), worth(ending)]);
  return [
    went.length > 0 &&
      part(
        "Where its money went",
        table(["Outcome", ">Dollars"], went),
        seedEndingsPart("Ended at", { seed: address }, "address"),
      ),
    ended.length > 0 &&
      part(
        "Traced value that ended here",
        table(["Outcome", ">Traced"], ended),
        seedEndingsPart("From the seed", { address }, "seed"),
      ),
  ];
}

export const leadCells = (lead) => [
  [
    namedAddress(lead.target),
    html("p", { class: "grounds" }, lead.grounds),
    lead.tx_hashes.slice(0, 3).map((hash) => html("div", { class: "hash" }, hex(hash))),
    lead.followed ? badge("followed, so now in the totals", "good") : controls.lead?.(lead),
  ],
  worth({ usd: lead.usd, amounts: [lead] }),
];
export const LEAD_HEADERS = ["May have gone on to", ">In question"];
