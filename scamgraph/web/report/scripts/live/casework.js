// What only the live page can do with a graph: take notes, ask for paths, rank addresses and read events.

import { controls, data, linkTo, views } from "../context.js";
import { html, muted, note } from "../dom.js";
import { later } from "../loading.js";
import { wantedIn } from "../search.js";
import { firstPage } from "../tables.js";
import { drawPath } from "../transfers.js";
import { counted, hexLink, moment } from "../words.js";
import { action, field, foldedForm, form, wordsIn } from "./forms.js";
import { markFold } from "./marks.js";
import { drawAnew } from "./redraw.js";
import { evidenceButton } from "./saving.js";
import { graphPath, request, resolved } from "./server.js";
import { ask, askPage } from "./source.js";

/** It steers nothing, so the page is drawn anew at once. */
function noteFold(address) {
  const { name = "", note: said = "" } = data.notes[address] ?? {};
  const save = async (body) => {
    await request(`/api/notes/${address}`, { method: "PUT", body });
    drawAnew(); // not awaited, since it waits for this form
  };
  const fields = [
    field("Your name for it", { name: "name", value: name }),
    field("Your note", { name: "note", value: said }),
  ];
  return foldedForm("Name it, or add a note", `note/${address}`, form("Save the note", save, fields));
}

controls.address = ({ address, stop, holds }) => [
  holds && !stop && evidenceButton(address, "Save a letter about what it holds"),
  stop === "deposit" && evidenceButton(address),
  markFold(address),
  noteFold(address),
  html("a", { class: "onward", href: linkTo("path", address) }, "Find a path from it"),
  stop && html("a", { class: "onward", href: linkTo("link", address) }, "Link it to a payout"),
];

controls.readFunders = () =>
  action("Read all that are lacking", async () => {
    await request(`${graphPath}/funders`, { method: "POST", body: { max_calls: data.max_calls } });
    drawAnew();
  });

views.path = (from = "", to = "") => {
  const answer = async () => {
    const { path, in_words: said } = await ask("/path", { source: from, target: to });
    return [html("p", { class: "mark" }, said), path.legs.length > 0 && drawPath(path.legs)];
  };
  const find = async (ends) =>
    (location.hash = linkTo("path", await resolved(wantedIn(ends.from)), await resolved(wantedIn(ends.to))));
  const end = (label, name, value) => field(label, { name, value, required: "", placeholder: "0x…" });
  return {
    title: "Find a path",
    content: [
      muted(
        `It goes by the open graph, ${data.graph}: by its traced value, its stops and its marks. Another graph may answer otherwise.`,
      ),
      form("Find it", find, end("From", "from", from), end("To", "to", to)),
      to && later(answer),
    ],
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
