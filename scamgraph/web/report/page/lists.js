// The page's tables of addresses. Each stands in the element that names it in data-list.

const sumsOf = (address, field) =>
  source.party(address).flows.filter((flow) => +flow[field]).map((flow) => ({ ...flow, amount: flow[field] }));

const sentCells = ({ address, usd }) => [namedAddress(address), worth({ usd, amounts: sumsOf(address, "sent") })];

const LISTS = {
  held: () => endingsTable({ outcome: "held" }, "Address", 8),
  at_seeds: () => listTable("at_seeds", ["Seed", ">Not sent"], (own) => [namedAddress(own.address), worth(own)], 5),
  leads: () => listTable("leads", LEAD_HEADERS, leadCells, 5),
  origins: () => listTable("origins", ["Address", ">Paid in"], sentCells, 5),
  seeds: () => listTable("seeds", ["Address", ">Sent"], sentCells, 10),
};

function drawLists() {
  for (const node of document.querySelectorAll("[data-list]")) node.append(LISTS[node.dataset.list]());
}
