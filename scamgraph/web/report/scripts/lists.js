// The page's tables of addresses. Each stands in the element that names it in data-list.

import { drawReasons } from "./address.js";
import { source } from "./context.js";
import { all, html } from "./dom.js";
import { whenOpen } from "./loading.js";
import { endingsTable, LEAD_HEADERS, leadCells } from "./outcomes.js";
import { funderCells, victimCells } from "./people.js";
import { listTable, pagedTable, pagesOf } from "./tables.js";
import { dollars, namedAddress, whole, worth } from "./words.js";

function sentCells({ address, usd }) {
  const sent = source.party(address)?.flows.filter((flow) => +flow.sent) ?? [];
  const amounts = sent.map((flow) => ({ amount: flow.sent, symbol: flow.symbol }));
  return [namedAddress(address), sent[0] && worth({ usd: null, amounts }), sent[0] && dollars(usd)];
}

const GROUNDS = { deposit: "a deposit address", collector: "a collector", seed: "a seed" };

function crewCells({ seeds, grounds }) {
  const ground = ({ address, kind, shares }) => {
    const cells = ({ seed, usd }) => [namedAddress(seed), dollars(usd)];
    const rows = pagedTable(`crew/${address}`, ["Paid by", ">Traced"], pagesOf(shares), cells, 10);
    return html(
      "div",
      { class: "ends" },
      html("p", {}, `Their money met at ${GROUNDS[kind]}:`),
      namedAddress(address),
      rows,
    );
  };
  const details = html("details", { class: "fold" }, html("summary", {}, "The grounds"));
  const names = seeds
    .slice(0, 4)
    .map((seed) => source.party(seed)?.name ?? seed)
    .join(", ");
  return [
    [names, seeds[4] && ", …", whenOpen(details, `crew/${seeds[0]}/grounds`, async () => grounds.map(ground))],
    whole(seeds.length),
  ];
}

const rankedCells = (row) => [
  namedAddress(row.address),
  row.score.toFixed(2),
  dollars(row.traced_usd),
  drawReasons(row),
];

const sharedCells = ({ address, seeds, usd }) => [namedAddress(address), whole(seeds), dollars(usd)];

const LISTS = {
  crews: () => listTable("crews", ["Crew", ">Seeds"], crewCells, 5),
  funders: () => listTable("funders", ["Address", "First gas from", ">Amount"], funderCells, 3),
  victims: () => listTable("victims", ["Victim", ">Lost", "When"], victimCells, 5),
  held: () => endingsTable({ outcome: "held" }, "Address", 8),
  deposited: () => endingsTable({ outcome: "deposited" }, "Contract", 8),
  at_seeds: () => listTable("at_seeds", ["Seed", ">Not sent"], (own) => [namedAddress(own.address), worth(own)], 5),
  leads: () => listTable("leads", LEAD_HEADERS, leadCells, 5),
  origins: () => listTable("origins", ["Address", ">Paid in", ">Dollars"], sentCells, 5),
  ranking: () => listTable("ranking", ["Address", ">Score", ">Traced", "Why"], rankedCells, 5),
  shared_deposits: () => listTable("shared_deposits", ["Deposit address", ">Seeds", ">Traced"], sharedCells, 5),
  seeds: () => listTable("seeds", ["Address", ">Sent", ">Its own dollars"], sentCells, 10),
};

export function drawLists() {
  for (const node of all("[data-list]"))
    node.insertBefore(LISTS[node.dataset.list ?? ""](), node.querySelector(":scope > .choices"));
}
