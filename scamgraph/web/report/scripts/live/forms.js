// Forms and buttons that start work on the server.

import { button, html } from "../dom.js";
import { load } from "../loading.js";

/** @type {(label: string, attributes: Attributes, tag?: "input" | "select", ...children: Content[]) => HTMLLabelElement} */
export const field = (label, attributes, tag = "input", ...children) =>
  html("label", {}, label, html(tag, { autocomplete: "off", spellcheck: "false", ...attributes }, children));

/** `submit` takes the fields by their names. */
export function form(action, submit, ...fields) {
  const node = html("form", {}, fields, html("button", {}, action));
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    node.querySelector("[role=alert]")?.remove();
    node.querySelector("button")?.focus(); // the panel is not drawn anew while someone types
    load(node, async () => submit(Object.fromEntries(new FormData(node))));
  });
  return node;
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
