// The page's tables of addresses. Each stands in the element that names it in data-list.

const sumsOf = (address, field) =>
  source.party(address).flows.filter((flow) => +flow[field]).map((flow) => ({ ...flow, amount: flow[field] }));

const sentCells = ({ address, usd }) => [namedAddress(address), worth({ usd, amounts: sumsOf(address, "sent") })];

const GROUNDS = { deposit: "a deposit address", collector: "a collector", seed: "a seed" };

function crewCells({ seeds, grounds }) {
  const ground = ({ address, kind, shares }) => {
    const cells = ({ seed, usd }) => [namedAddress(seed), dollars(usd)];
    const rows = pagedTable(`crew/${address}`, ["Paid by", ">Traced"], pagesOf(shares), cells, 10);
    return html("div", { class: "ends" }, html("p", {}, `Their money met at ${GROUNDS[kind]}:`), namedAddress(address), rows);
  };
  const details = html("details", { class: "fold" }, html("summary", {}, "The grounds"));
  const names = seeds.slice(0, 4).map((seed) => source.party(seed)?.name ?? seed).join(", ");
  return [
    [names, seeds[4] && ", …", whenOpen(details, `crew/${seeds[0]}/grounds`, async () => grounds.map(ground))],
    whole(seeds.length),
  ];
}

const LISTS = {
  crews: () => listTable("crews", ["Crew", ">Seeds"], crewCells, 5),
  held: () => endingsTable({ outcome: "held" }, "Address", 8),
  at_seeds: () => listTable("at_seeds", ["Seed", ">Not sent"], (own) => [namedAddress(own.address), worth(own)], 5),
  leads: () => listTable("leads", LEAD_HEADERS, leadCells, 5),
  origins: () => listTable("origins", ["Address", ">Paid in"], sentCells, 5),
  seeds: () => listTable("seeds", ["Address", ">Sent"], sentCells, 10),
};

function drawLists() {
  for (const node of document.querySelectorAll("[data-list]")) node.append(LISTS[node.dataset.list]());
}
