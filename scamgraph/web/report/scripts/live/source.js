// The source of the live page: its server, which asks the store.

import { graphPath, request } from "./server.js";

const MOST_ROWS = 1000; // in one reply
const MOST_PARTIES = 200; // in one request
let parties = new Map();
let charts;

async function learn(addresses, known) {
  const unknown = [...new Set(addresses)].filter((address) => !known.has(address));
  while (unknown.length) {
    const asked = unknown.splice(0, MOST_PARTIES);
    const reply = await request(`${graphPath}/parties`, { query: asked.map((a) => ["address", a]) });
    const found = d3.index(await reply.json(), (party) => party.address);
    for (const address of asked) known.set(address, found.get(address));
  }
}

/** Also learns who each address in the answer is. */
export async function ask(path, query) {
  const text = await (await request(graphPath + path, { query })).text();
  await learn(text.match(/(?<=")0x[0-9a-f]{40}(?=")/g) ?? [], parties);
  return JSON.parse(text);
}

export async function askPage(path, query, skip, limit) {
  const items = [];
  for (;;) {
    const wanted = Math.min(limit - items.length, MOST_ROWS);
    const page = await ask(path, { ...query, skip: skip + items.length, limit: wanted });
    items.push(...page.items);
    if (items.length === limit || page.items.length < wanted) return { items, total: page.total };
  }
}

/** So that the next reader asks again. */
function forgetCharts(error) {
  charts = undefined;
  throw error;
}

export function forgetAnswers() {
  [parties, charts] = [new Map(), undefined];
}

/** @type {Source} */
export const liveSource = {
  isWhole: true,
  party: (address) => parties.get(address),
  charts: () => (charts ??= ask("/charts").catch(forgetCharts)),
  list: (name, skip, limit) => askPage("/lists", { list: name }, skip, limit),
  search: (q, skip, limit) => askPage("/search", { q }, skip, limit),
  network: (addresses = []) =>
    ask(
      "/network",
      addresses.map((address) => ["address", address]),
    ),
  flowsOf: ({ address, side }, skip, limit) => askPage(`/addresses/${address}/flows`, { side }, skip, limit),
  transfersBetween: ({ from, to }, skip, limit) => askPage(`/addresses/${from}/payments/${to}`, {}, skip, limit),
  pathOf: ({ target, position }) => ask(`/addresses/${target}/transfers/${position}/path`),
  pathBetween: ({ seed, address }) => ask(`/addresses/${address}/seeds/${seed}/path`),
  endings: (wanted, skip, limit) => askPage("/endings", wanted, skip, limit),
  seedEndings: (wanted, skip, limit) => askPage("/seed-endings", wanted, skip, limit),
  async address(address) {
    await learn([address], parties);
    return parties.get(address) && ask(`/addresses/${address}`);
  },
  transfersOf: (address, skip, limit) => askPage(`/addresses/${address}/transfers`, {}, skip, limit),
  transfersIn: (hash, skip, limit) => askPage(`/transactions/${hash}`, {}, skip, limit),
  transfersInto: ({ kind, owner }, skip, limit) => askPage("/exits/transfers", { kind, owner }, skip, limit),
};
