// The transfers by which the trail enters each service: what its compliance desk needs.

/** A sweep is the same money again, so it is left out. */
function entriesOf(service) {
  const entering = (node) => (edge) =>
    edges.target[edge] === node && nodes[edges.source[edge]].stop !== "deposit";
  return service.nodes.flatMap((node) => touching[node].filter(entering(node))).sort(largestFirst);
}

/** Every field is hex, a number or a fixed word, so none needs quoting or can be a formula. */
function saveCsv(service, entries) {
  const columns = {
    time: (edge) => new Date(edges.timestamp[edge] * 1000).toISOString().replace(".000", ""),
    block: (edge) => edges.block[edge],
    tx_hash: (edge) => edges.tx_hash[edge],
    source: (edge) => nodes[edges.source[edge]].address,
    target: (edge) => nodes[edges.target[edge]].address,
    target_is: (edge) => nodes[edges.target[edge]].stop.replace(/deposit|hub/, "$& (inferred)"),
    asset: (edge) => assets[edges.asset[edge]].id,
    amount: (edge) => edges.amount[edge],
    traced: (edge) => edges.traced[edge],
  };
  const rows = entries.map((edge) => Object.values(columns).map((field) => field(edge)));
  const text = [Object.keys(columns), ...rows].map((row) => `${row.join(",")}\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  html("a", { href, download: `${data.graph}-${service.owner}.csv`.replace(/[^\w.-]+/g, "-") }).click();
}

const paidTo = (index) => {
  const node = nodes[index];
  const what = node.stop === "deposit" ? standingOf(node).title : describe(node);
  return [addressLink(index), html("div", { class: "muted" }, what)];
};

/** One row for each address and asset. */
function drawEntryPoints(entries, first) {
  const groups = d3.flatGroup(entries, (edge) => edges.target[edge], (edge) => edges.asset[edge]);
  const sum = (own, field) => d3.sum(own, (edge) => edges[field][edge]);
  const cells = ([target, asset, own]) => [
    paidTo(target),
    [...new Set(d3.extent(own, (edge) => edges.timestamp[edge]).map(moment))].join(" to "),
    whole(own.length),
    withSymbol(sum(own, "amount"), asset),
    withSymbol(sum(own, "traced"), asset),
  ];
  const ordered = d3.sort(groups, (g) => !sum(g[2], "traced"), (g) => g[1], (g) => -sum(g[2], "traced"));
  return pagedTable(["By address", "When", ">Transfers", ">Amount", ">Traced"], ordered, cells, first);
}

function drawService(service) {
  const entries = entriesOf(service);
  const cells = (edge) => [
    paidTo(edges.target[edge]),
    [
      hex(edges.tx_hash[edge]),
      html("div", { class: "muted" }, `${moment(edges.timestamp[edge])} from `, addressLink(edges.source[edge])),
    ],
    withSymbol(edges.amount[edge], edges.asset[edge]),
    withSymbol(edges.traced[edge], edges.asset[edge]),
  ];
  const lacking = service.transfers - entries.length;
  const first = service.kind === "exchange" ? 6 : 3;
  const table = pagedTable(["Paid to", "Transaction", ">Amount", ">Traced"], entries, cells, first);
  return html(
    "div",
    { class: "entries" },
    entries.length > first && drawEntryPoints(entries, first),
    html("div", { class: "transfers" }, table),
    lacking > 0 && html("p", { class: "alert" }, `This file lacks ${counted(lacking, "transfer")} to it.`),
    button(`Save ${counted(entries.length, "transfer")} as CSV`, () => saveCsv(service, entries)),
  );
}

function setUpExits() {
  for (const details of document.querySelectorAll("details.service")) {
    const draw = () => {
      if (!details.open || details.querySelector(".entries")) return;
      details.append(drawService(data.services[details.dataset.service]));
    };
    details.addEventListener("toggle", draw);
    draw();
  }
}
