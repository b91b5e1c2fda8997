// Finds addresses by any part of them or of their names, and transactions by their hash.

const MOST_FOUND = 12;

function findMatches(typed) {
  // A pasted link to an explorer holds the address or hash.
  const wanted = (typed.match(/0x[0-9a-f]{40,}/i)?.[0] ?? typed.trim()).toLowerCase();
  const isNamed = (name) => name?.toLowerCase().includes(wanted);
  const matches = [];
  for (const node of nodes) {
    if (node.address.includes(wanted) || isNamed(node.name) || isNamed(node.owner)) {
      matches.push(html("a", { href: `#${node.address}` }, hex(node.address), html("div", { class: "muted" }, describe(node))));
      if (matches.length === MOST_FOUND) return matches;
    }
  }
  const hashes = new Set(wanted.length >= 8 ? edges.tx_hash.filter((hash) => hash.includes(wanted)) : []);
  for (const hash of [...hashes].slice(0, MOST_FOUND)) {
    const open = (event) => {
      event.preventDefault();
      showTransaction(hash);
    };
    matches.push(html("a", { href: "#", onclick: open }, hex(hash), html("div", { class: "muted" }, "Transaction")));
  }
  return matches;
}

function setUpSearch() {
  const input = document.getElementById("search");
  const found = document.getElementById("found");
  const nothing = data.isWhole
    ? "Nothing on the trail matches."
    : "Nothing in this file matches. It holds part of the graph: try scamgraph show.";
  const search = () => {
    found.hidden = !input.value.trim();
    if (found.hidden) return;
    const matches = findMatches(input.value);
    found.replaceChildren(...(matches.length ? matches : [html("p", { class: "muted" }, nothing)]));
  };
  input.addEventListener("input", search);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    search();
    if (!found.hidden) found.querySelector("a")?.click();
  });
  document.addEventListener("click", (event) => {
    if (event.target === input) search();
    else found.hidden = true;
  });
}
