// Starts from a victim's own address: what looks like theft in it, and the trace of that.

import { controls, views } from "../context.js";
import { html, muted, refill, warning } from "../dom.js";
import { wantedIn } from "../search.js";
import { pagedTable, pagesOf } from "../tables.js";
import { badge, counted, hex, moment, worth } from "../words.js";
import { action, field, form } from "./forms.js";
import { startJob } from "./jobs.js";
import { request } from "./server.js";

const KINDS = {
  approval: "Taken through an approval",
  drainer_call: "Paid to a drainer's contract",
  swept: "Swept with the wallet's key",
  look_alike: "Paid to a look-alike address",
  listed_scam: "Paid to a listed scam",
};

/** The last answer, which took calls, and so outlasts a redraw. */
let found;

function lossCells(loss) {
  const how = loss.certainty === "likely" ? badge("likely", "seed") : badge("could be", "warning");
  const trace = action("Trace this one", () => startJob("/api/traces", { seeds: loss.seeds }));
  return [
    [
      html("p", {}, html("strong", {}, KINDS[loss.kind] ?? loss.kind), " ", how),
      html("p", { class: "grounds" }, loss.grounds),
      muted(`${moment(loss.time)}, to `, hex(loss.thief)),
      html("div", { class: "hash" }, hex(loss.tx_hash)),
      found.losses.length > 1 && trace,
    ],
    worth(loss),
  ];
}

function drawLosses() {
  const { address, complete, problems, losses, warnings, seeds, graph, transfers } = found;
  const read = [`in the ${counted(transfers, "transfer")} of `, hex(address), "."];
  const traceAll = action(losses[1] ? "Trace them all" : "Trace it", () => startJob("/api/traces", { seeds, graph }));
  const doubt = " A payment to a fraud that no list knows looks like any other: trace its hash.";
  return [
    !complete && warning("The wallet is not read whole. ", problems.join(" ")),
    losses.length
      ? [
          html("p", { class: "mark" }, `${counted(losses.length, "loss")} `, read, " ", traceAll),
          pagedTable("losses", ["What happened", ">Lost"], pagesOf(losses), lossCells, 20),
        ]
      : html("p", { class: "mark" }, "Nothing looks like theft ", read, doubt),
    warnings.length > 0 &&
      html(
        "div",
        { class: "ends" },
        pagedTable("warnings", ["Warnings"], pagesOf(warnings), ({ message }) => [message], 5),
      ),
  ];
}

function lossesForm() {
  const answer = html("div", { "aria-live": "polite" }, found && drawLosses());
  const read = async ({ address }) => {
    refill(answer);
    found = await (await request("/api/losses", { method: "POST", body: { address: wantedIn(address) } })).json();
    refill(answer, drawLosses());
  };
  const address = field("The wallet that was robbed, or its ENS name", {
    name: "address",
    required: "",
    placeholder: "0x…",
  });
  return [form("Find its losses", read, address), answer];
}

controls.losses = lossesForm;
views.losses = () => ({ title: "Find a wallet's losses", content: lossesForm() });
