// The user's own links, and the way to a case's graphs on other chains.

import { controls, views } from "../context.js";
import { html, muted } from "../dom.js";
import { action, field, form } from "./forms.js";
import { startJob } from "./jobs.js";
import { graphPath, pageOf } from "./server.js";

const addLink = (link) => startJob(`${graphPath}/links`, link);

views.link = (from = "") => ({
  title: "Link a payout",
  content: [
    muted(
      "Your own finding, such as a mixer's withdrawal or a swapper's payout, carries traced value on. Letters name it as yours.",
    ),
    form(
      "Link them",
      addLink,
      field("The transaction that took the money in, or the address that was paid", {
        name: "source",
        value: from,
        required: "",
        placeholder: "0x…",
      }),
      field("The transaction that paid it out, or its recipient", {
        name: "target",
        required: "",
        placeholder: "0x…, or arbitrum:0x…",
      }),
      field("Why", { name: "note" }),
    ),
  ],
});

controls.crossingLead = ({ source: from, target }) =>
  action("Follow this lead", () => addLink({ source: from, target }));
controls.unlink = ({ source: from, target }) =>
  action("Remove the link", () =>
    startJob(`${graphPath}/links?${new URLSearchParams({ source: from, target })}`, undefined, "DELETE"),
  );
controls.chainLink = ({ chain, graph, text }) =>
  html("a", { class: "chain", href: pageOf(graph, `/chains/${chain}`) }, text);
