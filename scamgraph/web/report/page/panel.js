// The side panel: one address, one transaction, or the addresses folded into a box.

const panel = document.getElementById("panel");

function openPanel(...content) {
  const close = html("button", { type: "button", class: "close", onclick: closePanel }, "Close");
  panel.replaceChildren();
  fill(panel, {}, [close, ...content]);
  panel.hidden = false;
  panel.scrollTop = 0;
  panel.focus({ preventScroll: true });
}

function closePanel() {
  panel.hidden = true;
  forgetAddress();
}

/** So that a link to the address last shown works again. */
function forgetAddress() {
  if (location.hash.startsWith("#0x")) history.replaceState(null, "", location.href.split("#")[0]);
}

const part = (title, ...content) => html("section", {}, html("h3", {}, title), ...content);

function showAddress(index) {
  const node = nodes[index];
  const { title, basis } = standingOf(node);
  const sums = ([asset, , ...amounts]) => [assets[asset].symbol, ...amounts.map(figure)];
  const paths = (links, heading, order) =>
    (links ?? []).map((link) => part(heading, drawPath(order(pathEdges(link)))));
  openPanel(
    html("p", { class: "kicker" }, `${title} · hop ${node.hop}`),
    node.name && html("h2", {}, node.name),
    html("p", { class: "hex subject" }, node.address),
    html("p", { class: "muted" }, basis, node.unread && " Its own history was not followed."),
    node.incomplete &&
      html("p", { class: "alert" }, "Incomplete: its history is not fully read."),
    part("Listed by", drawListings(node.listings)),
    node.score && part("Model's opinion", drawScore(node.score)),
    part(
      "In this graph",
      pagedTable(["Asset", ">Received", ">Traced in", ">Sent", ">Traced out"], node.moved, sums, 20),
    ),
    paths(node.from, "Path from the seed", (path) => path.reverse()),
    paths(node.to, "Path to the seed", (path) => path),
    node.unsearched &&
      html("p", { class: "alert" }, `This file lacks its path. Run: scamgraph show ${node.address}`),
    part("Transfers, the largest first", drawTransfers(index)),
  );
}

function drawListings(listings) {
  if (!listings) return html("p", { class: "muted" }, "No list names it.");
  return pagedTable(["Source", "As", "Since", "Name"], listings, (each) => [
    each.source,
    each.category,
    each.listed_on ?? `undated, seen ${each.first_seen.slice(0, 10)}`,
    each.name,
  ], 20);
}

const drawScore = ({ verdict, score, reasons }) => [
  html("p", {}, html("strong", {}, verdict), score !== null && `, score ${score.toFixed(2)}`),
  html("ul", {}, reasons.map((reason) => html("li", {}, reason))),
];

function drawTransfer(edge) {
  const [amount, traced] = [edges.amount[edge], edges.traced[edge]];
  return [
    html("strong", {}, withSymbol(amount, edges.asset[edge])),
    rounded(traced) !== rounded(amount) && html("span", {}, " (", figure(traced), " traced)"),
    html("span", { class: "muted" }, ` · ${moment(edges.timestamp[edge])}`),
    edges.kind[edge] === "internal" && html("span", { class: "muted" }, " · internal"),
    html("div", { class: "hex hash" }, edges.tx_hash[edge]),
  ];
}

function drawPath(path) {
  // A path that begins with a payment into the seed runs against that one transfer.
  const startsAgainst = path.length > 1 && edges.source[path[1]] === edges.source[path[0]];
  let at = startsAgainst ? edges.target[path[0]] : edges.source[path[0]];
  const list = html("ol", { class: "path" }, html("li", { class: "stop" }, namedAddress(at)));
  for (const edge of path) {
    const goesOn = edges.source[edge] === at;
    at = goesOn ? edges.target[edge] : edges.source[edge];
    list.append(
      html("li", { class: "leg" }, goesOn ? "↓ " : "↑ ", drawTransfer(edge)),
      html("li", { class: "stop" }, namedAddress(at)),
    );
  }
  return list;
}

function drawTransfers(index) {
  const own = [...touching[index]].sort(largestFirst);
  const lacking = d3.sum(nodes[index].moved, ([, transfers]) => transfers) - own.length;
  const cells = (edge) => {
    const isSent = edges.source[edge] === index;
    const other = isSent ? edges.target[edge] : edges.source[edge];
    return [isSent ? "To" : "From", [html("div", {}, addressLink(other)), drawTransfer(edge)]];
  };
  return [
    lacking > 0 && html("p", { class: "note" }, `This file lacks ${counted(lacking, "transfer")}.`),
    html("div", { class: "bare" }, pagedTable(["Way", "Transfer"], own, cells, 20)),
  ];
}

function showTransaction(hash) {
  forgetAddress();
  const own = d3.range(edges.tx_hash.length).filter((edge) => edges.tx_hash[edge] === hash);
  openPanel(
    html("p", { class: "kicker" }, `Transaction · block ${whole(edges.block[own[0]])}`),
    html("p", { class: "hex subject" }, hash),
    own.slice(0, 500).map((edge) => html("section", {}, drawPath([edge]))),
    own.length > 500 && html("p", { class: "note" }, `The first 500 of ${whole(own.length)}.`),
  );
}

function showBox(box, title, asset) {
  forgetAddress();
  const cells = ([index, value]) => [namedAddress(index), withSymbol(value, asset)];
  openPanel(
    html("p", { class: "kicker" }, counted(box.count, "address")),
    html("h2", {}, title),
    box.count > box.members.length &&
      html("p", { class: "muted" }, `The largest ${box.members.length} are listed.`),
    pagedTable(["Address", box.kind === "payer" ? ">Paid" : ">Traced"], box.members, cells, 100),
  );
}
