// Steers the trace: marks, leads and dead ends.

import { drawMark, markOf } from "../address.js";
import { controls, linkTo, source, views } from "../context.js";
import { button, fill } from "../dom.js";
import { describe } from "../words.js";
import { action, choice, field, foldedForm, form } from "./forms.js";
import { startJob } from "./jobs.js";
import { graphPath } from "./server.js";

const MARKS = {
  follow: "Follow: take the trail on through it",
  stop: "Stop: end the trail here",
  innocent: "Innocent: end the trail, and clear it",
  service: "Service: end the trail at a named service",
};

const markAddress = (address, mark) => startJob(`${graphPath}/marks/${address}`, mark, "PUT");

/** It starts from the mark that the address has. */
function markForm(address) {
  const { kind = "follow", note: said = "", name: called = "" } = markOf(address) ?? {};
  const name = field("The service's name", { name: "name", value: called });
  const node = form(
    "Mark it",
    (mark) => markAddress(address, mark),
    choice("Mark", { name: "kind" }, MARKS, kind),
    name,
    field("Note", { name: "note", value: said }),
  );
  const follow = () => {
    name.hidden = new FormData(node).get("kind") !== "service";
    name.control?.toggleAttribute("disabled", name.hidden);
  };
  follow();
  return fill(node, { onchange: follow }, []);
}

export const markFold = (address) =>
  foldedForm(markOf(address) ? "Change the mark" : "Mark this address", `mark/${address}`, markForm(address));

views.mark = async (address = "") => {
  await source.address(address);
  return {
    kicker: describe(address),
    title: "Mark an address",
    subject: address,
    content: [drawMark(address), markForm(address)],
  };
};

controls.card = (address) => button("Mark…", () => (location.hash = linkTo("mark", address)));
controls.unmark = (address) =>
  action("Remove the mark", () => startJob(`${graphPath}/marks/${address}`, undefined, "DELETE"));
controls.lead = ({ target }) =>
  action("Follow this lead", () => markAddress(target, { kind: "follow", note: markOf(target)?.note }));
controls.deadEnd = ({ address, outcome }) =>
  action("Follow this dead end", () => startJob(`${graphPath}/dead-ends/${address}/${outcome}`));
