// Which addresses the network shows. The reader's choice outlasts a reload and a change of graph.

import { data, source } from "../context.js";
import { kept } from "../loading.js";

const OPENED_AT_ONCE = 6;
const MOST_SHOWN = 300; // beyond this the layout takes seconds, and nobody can read it
const FAR_END = { payers: "source", recipients: "target" };

export class Picked {
  /** @type {Network} */
  network = { addresses: [], flows: [], payers: {}, recipients: {} };
  /** @type {string[][]} */
  earlier = [];

  get parties() {
    return this.network.addresses.flatMap((address) => source.party(address) ?? []);
  }

  async read() {
    this.network = await source.network(kept.network);
  }

  /** With no addresses, those of the largest flows. */
  async #show(addresses) {
    if (addresses?.length > MOST_SHOWN)
      throw new Error(`The network holds up to ${MOST_SHOWN} addresses. Hide some first.`);
    this.earlier.push(kept.network);
    kept.network = addresses;
    await this.read();
  }

  add(addresses) {
    return this.#show([...new Set([...this.network.addresses, ...addresses])]);
  }

  reset() {
    kept.hidden = [];
    return this.#show(undefined);
  }

  undo() {
    kept.network = this.earlier.pop();
    return this.read();
  }

  /** How many of its neighbours are not shown. */
  foldedAt(address) {
    const { flows, payers, recipients } = this.network;
    const drawn = (end) => flows.filter((flow) => flow[end] === address).length;
    return {
      payers: (payers[address] ?? 0) - drawn("target"),
      recipients: (recipients[address] ?? 0) - drawn("source"),
    };
  }

  get foldedSeeds() {
    return data.seeds - this.parties.filter(({ role }) => role === "seed").length;
  }

  /** @type {(address: string, side: Side) => Promise<void>} */
  open(address, side) {
    return this.#addLargest(async (most) =>
      (await source.flowsOf({ address, side }, 0, most)).items.map((flow) => flow[FAR_END[side]]),
    );
  }

  openSeeds() {
    return this.#addLargest(async (most) => (await source.list("seeds", 0, most)).items.map((seed) => seed.address));
  }

  /** Those that the reader has hidden come last. */
  async #addLargest(read) {
    const [shown, hidden] = [this.network.addresses, kept.hidden ?? []];
    const isNew = (address) => !shown.includes(address);
    let found = [];
    for (let most = 4 * OPENED_AT_ONCE, before = -1; found.length > before; most *= 4) {
      [before, found] = [found.length, await read(most)];
      if (found.length < most || found.filter((one) => isNew(one) && !hidden.includes(one)).length >= OPENED_AT_ONCE)
        break;
    }
    if (!found.some(isNew)) throw new Error("This file lacks the rest, which scamgraph serve has.");
    await this.add(d3.sort(found.filter(isNew), (one) => hidden.includes(one)).slice(0, OPENED_AT_ONCE));
  }

  /** Also hides those that were joined to the seeds through it alone. */
  hide(address) {
    const before = this.#joinedToSeeds();
    const after = this.#joinedToSeeds(address);
    kept.hidden = [...(kept.hidden ?? []), address];
    const left = this.network.addresses.filter((own) => own !== address && (after.has(own) || !before.has(own)));
    if (!left.length) throw new Error("That would leave nothing to show.");
    return this.#show(left);
  }

  #joinedToSeeds(without = "") {
    const found = new Set(
      this.parties.filter((one) => one.role === "seed" && one.address !== without).map((one) => one.address),
    );
    for (const address of found) {
      for (const { source: from, target: to } of this.network.flows) {
        const other = from === address ? to : to === address && from;
        if (other && other !== without) found.add(other);
      }
    }
    return found;
  }
}
