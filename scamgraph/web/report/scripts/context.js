// What the page was given, and the parts in which the file and the live page differ.

import { byId } from "./dom.js";

/** @type {PageData} */
export const data = JSON.parse(byId("data").textContent);

/** Where the graph is read from. Each page's main.js fills it. */
export const source = /** @type {Source} */ ({});

/**
 * Buttons and forms that the live page adds to what the file shows.
 * @type {Record<string, ((subject: any) => Content) | undefined>}
 */
export const controls = {};

/**
 * What the panel can show. Each takes the rest of a fragment such as #box/ETH/2-relay.
 * @type {Record<string, (...words: string[]) => View | Promise<View>>}
 */
export const views = {};

/** @param {string[]} words */
export const linkTo = (...words) => `#${words.map(encodeURIComponent).join("/")}`;
