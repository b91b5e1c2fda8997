// Forms and buttons that start work on the server.

import { button, html } from "../dom.js";
import { kept, load } from "../loading.js";

/** @type {(label: string, attributes: Attributes, tag?: "input" | "select", ...children: Content[]) => HTMLLabelElement} */
export const field = (label, attributes, tag = "input", ...children) =>
  html("label", {}, label, html(tag, { autocomplete: "off", spellcheck: "false", ...attributes }, children));

/** `options` gives the text for each value. */
export function choice(label, attributes, options, chosen = "") {
  const option = ([value, text]) => html("option", value === chosen ? { value, selected: "" } : { value }, text);
  return field(label, attributes, "select", Object.entries(options).map(option));
}

/** What has been typed and not sent, so that it outlasts a redraw. */
const drafts = new Map();

/** `submit` takes the fields by their names. */
export function form(action, submit, ...fields) {
  const node = html("form", {}, fields, html("button", {}, action));
  const [key, values] = [action + location.hash, () => Object.fromEntries(new FormData(node))];
  for (const [name, value] of Object.entries(drafts.get(key) ?? {})) node.elements[name].value = value;
  node.addEventListener("input", () => drafts.set(key, values()));
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    node.querySelector("[role=alert]")?.remove();
    node.querySelector("button")?.focus(); // the panel is not drawn anew while someone types
    load(node, async () => {
      await submit(values());
      drafts.delete(key);
    });
  });
  return node;
}

/** It stays unfolded through a redraw. */
export function foldedForm(title, key, node) {
  const details = html(
    "details",
    { class: "fold", ontoggle: () => (kept[key] = details.open) },
    html("summary", {}, title),
    node,
  );
  details.open = !!kept[key];
  return details;
}

export const wordsIn = (text) => text.split(/[\s,;]+/).filter(Boolean);

/** A button that says beside itself why its work failed. */
export function action(text, work) {
  const node = html(
    "span",
    {},
    button(text, () => {
      node.querySelector("[role=alert]")?.remove();
      load(node, work);
    }),
  );
  return node;
}
