// What only the live page can do with a graph: mark addresses, ask for paths, read events
// and save evidence.

import { controls, linkTo, views } from "../context.js";
import { html, muted, note, saveFile } from "../dom.js";
import { later } from "../loading.js";
import { wantedIn } from "../search.js";
import { firstPage } from "../tables.js";
import { drawPath } from "../transfers.js";
import { counted, hexLink, moment } from "../words.js";
import { action, field, form, wordsIn } from "./forms.js";
import { startJob } from "./jobs.js";
import { drawAnew } from "./redraw.js";
import { graphPath, request } from "./server.js";
import { ask, askPage } from "./source.js";

const MARKS = {
  follow: "Follow: take the trail on through it",
  stop: "Stop: end the trail here",
  innocent: "Innocent: end the trail, and clear it",
  service: "Service: end the trail at a named service",
};

const markAddress = (address, mark) => startJob(`${graphPath}/marks/${address}`, mark, "PUT");

function markForm(address) {
  const name = field("The service's name", { name: "name", disabled: "" });
  const follow = ({ target }) => {
    name.hidden = target.value !== "service";
    name.control?.toggleAttribute("disabled", name.hidden);
  };
  const kinds = Object.entries(MARKS).map(([value, text]) => html("option", { value }, text));
  name.hidden = true;
  return form(
    "Mark it",
    (mark) => markAddress(address, mark),
    field("Mark", { name: "kind", onchange: follow }, "select", kinds),
    name,
    field("Note", { name: "note" }),
  );
}

const evidenceButton = (subject) =>
  action("Save the evidence", async () => {
    const reply = await request(`${graphPath}/evidence`, { query: { subject } });
    saveFile(`evidence-${subject}.zip`, await reply.blob());
  });

controls.service = ({ kind, owner }) => kind !== "innocent" && evidenceButton(owner);
controls.address = ({ address, stop }) =>
  html(
    "section",
    {},
    stop === "deposit" && evidenceButton(address),
    html("details", { class: "fold" }, html("summary", {}, "Mark this address"), markForm(address)),
    html("a", { class: "onward", href: linkTo("path", address) }, "Find a path from it"),
  );
controls.unmark = (address) =>
  action("Remove the mark", () => startJob(`${graphPath}/marks/${address}`, undefined, "DELETE"));
controls.lead = ({ target }) => action("Follow this lead", () => markAddress(target, { kind: "follow" }));

views.path = (from = "", to = "") => {
  const answer = async () => {
    const { path, in_words: said } = await ask("/path", { source: from, target: to });
    return [html("p", { class: "mark" }, said), path.legs.length > 0 && drawPath(path.legs)];
  };
  const find = (ends) => (location.hash = linkTo("path", wantedIn(ends.from), wantedIn(ends.to)));
  const end = (label, name, value) => field(label, { name, value, required: "", placeholder: "0x…" });
  return {
    title: "Find a path",
    content: [form("Find it", find, end("From", "from", from), end("To", "to", to)), to && later(answer)],
  };
};

views.rank = () => {
  const rank = async ({ known }) => {
    await request(`${graphPath}/ranking`, { method: "POST", body: { known: wordsIn(known) } });
    location.hash = "ranking";
    drawAnew(); // not awaited, since it waits for this form
  };
  const known = field("Addresses that you know to be scams (optional)", { name: "known", placeholder: "0x…" });
  const hint = note("It also learns from the seeds, the lists and your marks. A large graph takes a minute.");
  return { title: "Rank the addresses", content: form("Rank them", rank, known, hint) };
};

views.events = async () => {
  const { total, table } = await firstPage((skip, limit) => askPage("/events", {}, skip, limit), 50);
  const linked = (text) => text.split(/(0x[0-9a-f]{40,64})/).map((own, n) => (n % 2 ? hexLink(own) : own));
  const cells = ({ event, in_words: said }) => [moment(event.found_at), linked(said)];
  return {
    kicker: counted(total, "event"),
    title: "Events",
    content: total
      ? table("events", ["Found", "What happened"], cells)
      : muted("There are none yet. Run scamgraph refresh to look for new transfers."),
  };
};
