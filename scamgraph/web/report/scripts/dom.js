// Builds elements. Strings only ever become text nodes or attribute values, never markup.

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {any[]} children
 */
export function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, attributes?: Attributes, ...children: Content[]) => HTMLElementTagNameMap[K]} */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {<K extends keyof SVGElementTagNameMap>(tag: K, attributes?: Attributes, ...children: Content[]) => SVGElementTagNameMap[K]} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {<T extends Element>(node: T, ...children: Content[]) => T} */
export function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

/** For an element that the template always has. */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
export const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));

export const button = (text, onclick) => html("button", { type: "button", onclick }, text);
export const muted = (...content) => html("p", { class: "muted" }, content);
export const note = (...content) => html("p", { class: "note" }, content);
export const warning = (...content) => html("p", { class: "alert" }, content);
export const failure = (error) => html("p", { class: "alert", role: "alert" }, error.message);
export const part = (title, ...content) => html("section", {}, html("h3", {}, title), content);

export function saveFile(name, blob) {
  html("a", { href: URL.createObjectURL(blob), download: name.replace(/[^\w.-]+/g, "-") }).click();
}
