// What only the live page can do: start a trace, and go to another graph.

const field = (label, attributes, tag = "input", ...children) =>
  html("label", {}, label, html(tag, { autocomplete: "off", spellcheck: "false", ...attributes }, children));

/** `submit` takes the fields by their names. */
function form(action, submit, ...fields) {
  const node = html("form", {}, fields, html("button", {}, action));
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    node.querySelector("[role=alert]")?.remove();
    node.querySelector("button").focus(); // the panel is not drawn anew while someone types
    load(node, async () => submit(Object.fromEntries(new FormData(node))));
  });
  return node;
}

const wordsIn = (text) => text.split(/[\s,;]+/).filter(Boolean);

const traceForm = () =>
  form(
    "Start the trace",
    ({ seeds, max_calls: most }) =>
      startJob("/api/traces", { seeds: wordsIn(seeds), max_calls: +most || null }),
    field("Addresses or transaction hashes", { name: "seeds", required: "", placeholder: "0x…" }),
    field("Stop after this many calls (optional)", { name: "max_calls", type: "number", min: 1 }),
    note("The trace uses the default options. For others, run scamgraph crawl."),
  );

views.trace = () => ({ title: "New trace", content: traceForm() });

views.graphs = async () => {
  const { graphs } = await (await request("/api/status")).json();
  const cells = ({ name, complete, addresses }) => [
    [html("a", { href: pageOf(name) }, name), !complete && [" ", badge("incomplete", "warning")]],
    whole(addresses),
  ];
  return { title: "Graphs", content: table(["Graph", ">Addresses"], graphs.map(cells)) };
};

function drawControls() {
  byId("start")?.append(traceForm());
  byId("resume")?.addEventListener("click", () => load(byId("incomplete"), () => startJob(`${graphPath}/crawl`)));
}

// The page keeps its graph, whichever is the latest by the time it is loaded again.
if (data.graph) history.replaceState(history.state, "", pageOf(data.graph) + location.hash);
drawControls();
lookIn(0);
