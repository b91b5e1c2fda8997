// Builds elements. Strings only ever become text nodes or attribute values, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
/** Buttons and forms that the live page adds to what the file shows. */
const controls = {};
const button = (text, onclick) => html("button", { type: "button", onclick }, text);
const muted = (...content) => html("p", { class: "muted" }, content);
const note = (...content) => html("p", { class: "note" }, content);
const warning = (...content) => html("p", { class: "alert" }, content);
const failure = (error) => html("p", { class: "alert", role: "alert" }, error.message);
const part = (title, ...content) => html("section", {}, html("h3", {}, title), content);

const loading = new Map(); // the node that each piece of work fills

/** Runs work that fills a node, and shows in it what goes wrong. */
function load(node, work) {
  const done = work()
    .catch((error) => node.append(failure(error)))
    .finally(() => {
      loading.delete(done);
      node.classList.remove("loading");
    });
  loading.set(done, node);
  node.classList.add("loading");
  return done;
}

async function allLoaded(within) {
  const pending = () => [...loading.keys()].filter((done) => within.contains(loading.get(done)));
  while (pending().length) await Promise.all(pending());
}

/** A node that gets its content when that has come. */
function later(draw) {
  const node = html("div");
  load(node, async () => fill(node, {}, [await draw()]));
  return node;
}

/** How far each list is shown and what is unfolded, so that Back and a reload find it so. */
const kept = { ...history.state?.kept };

/** Draws a details element's content when it is first opened. */
function whenOpen(details, key, draw) {
  let isDrawn = false;
  const follow = () => {
    kept[key] = details.open;
    if (details.open && !isDrawn) details.append(later(draw));
    isDrawn ||= details.open;
  };
  details.open = kept[key] ?? details.open;
  details.addEventListener("toggle", follow);
  follow();
  return details;
}

function saveFile(name, blob) {
  html("a", { href: URL.createObjectURL(blob), download: name.replace(/[^\w.-]+/g, "-") }).click();
}
