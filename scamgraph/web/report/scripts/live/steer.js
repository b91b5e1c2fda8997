// What only the live page can do: start a trace, and go to another graph.

import { controls, data, views } from "../context.js";
import { html, muted, note } from "../dom.js";
import { later } from "../loading.js";
import { table } from "../tables.js";
import { badge, dollars, moment, whole } from "../words.js";
import { field, form, wordsIn } from "./forms.js";
import { startJob } from "./jobs.js";
import { graphPath, pageOf, request, resolved } from "./server.js";

const limitField = (label, value) => field(label, { name: "max_calls", type: "number", min: 1, value: value ?? "" });

const traceForm = () =>
  form(
    "Start the trace",
    async ({ seeds, max_calls: most }) =>
      startJob("/api/traces", { seeds: await Promise.all(wordsIn(seeds).map(resolved)), max_calls: +most || null }),
    field("Addresses or transaction hashes, or ENS names", { name: "seeds", required: "", placeholder: "0x…" }),
    limitField("Stop after this many calls (optional)"),
    note("The trace uses the default options. For others, run scamgraph crawl."),
  );

async function graphsTable() {
  const { graphs } = await (await request("/api/status")).json();
  const cells = ({ name, complete, usd, addresses, read_at: readAt }) => [
    [html("a", { href: pageOf(name) }, name), !complete && [" ", badge("incomplete", "warning")]],
    dollars(usd),
    whole(addresses),
    moment(readAt),
  ];
  return graphs.length
    ? table(["Graph", ">Traced", ">Addresses", "As of"], graphs.map(cells))
    : muted("There are none.");
}

views.trace = () => ({ title: "New trace", content: traceForm() });
views.graphs = async () => ({ title: "Graphs", content: await graphsTable() });

controls.start = traceForm;
controls.graphs = () => later(graphsTable);
controls.resume = () =>
  form(
    "Go on tracing",
    ({ max_calls: most }) => startJob(`${graphPath}/crawl`, { max_calls: +most || null }),
    limitField("Stop after this many more calls (optional)", data.max_calls),
  );
