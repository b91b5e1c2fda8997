// What only the live page can do: start a trace, and go to another graph.

import { controls, views } from "../context.js";
import { html, note } from "../dom.js";
import { table } from "../tables.js";
import { badge, whole } from "../words.js";
import { action, field, form, wordsIn } from "./forms.js";
import { startJob } from "./jobs.js";
import { graphPath, pageOf, request } from "./server.js";

const traceForm = () =>
  form(
    "Start the trace",
    ({ seeds, max_calls: most }) => startJob("/api/traces", { seeds: wordsIn(seeds), max_calls: +most || null }),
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

controls.start = traceForm;
controls.resume = () => action("Go on tracing", () => startJob(`${graphPath}/crawl`));
