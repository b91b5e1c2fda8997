// Parts of the page that get their content later.

import { failure, fill, html } from "./dom.js";

const loading = new Map(); // the node that each piece of work fills

/** Runs work that fills a node, and shows in it what goes wrong. */
export function load(node, work) {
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

export async function allLoaded(within) {
  const pending = () => [...loading.keys()].filter((done) => within?.contains(loading.get(done)));
  while (pending().length) await Promise.all(pending());
}

/** A node that gets its content when that has come. */
export function later(draw) {
  const node = html("div");
  load(node, async () => fill(node, {}, [await draw()]));
  return node;
}

/** How far each list is shown and what is unfolded, so that Back and a reload find it so. */
export const kept = { ...history.state?.kept };

/** Draws a details element's content when it is first opened. */
export function whenOpen(details, key, draw) {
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
