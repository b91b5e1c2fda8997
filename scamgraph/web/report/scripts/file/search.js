// Searches the graph that the file carries.

import { carried } from "./carried.js";

/** As the store's search does it, which a test holds it to. */
export function searchFile(typed) {
  const FITS = ["exact", "words", "digits", "part"];
  const text = typed.toLowerCase();
  const [, mark, start = "", end = ""] = text.match(/^(0x)?([0-9a-f]{0,64})(?:(?:…|\.{2,})([0-9a-f]+))?$/) ?? [];
  const digits = start.length + end.length;
  const hasDigits = (id) =>
    mark || end ? id.startsWith(start, 2) && id.endsWith(end) : digits >= 4 && id.includes(start, 2);
  const words = new RegExp(`(^|[^a-z0-9])${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}($|[^a-z0-9])`);
  const fitOf = (name) => (name === text ? 0 : words.test(name) ? 1 : 3);

  const found = carried.nodes.flatMap(({ address, name, owner, listings = [] }) => {
    const names = digits < 40 ? [name, owner, ...listings.map((each) => each.name)] : [];
    const ways = names
      .filter((own) => own?.toLowerCase().includes(text))
      .map((own) => ({ id: address, name: own, fit: fitOf(own.toLowerCase()) }));
    if (hasDigits(address)) ways.push({ id: address, name: null, fit: 2 });
    return d3
      .sort(
        ways,
        (way) => way.fit,
        (way) => way.name?.length,
        (way) => way.name,
      )
      .slice(0, 1);
  });
  const hashes = found.length || !text ? [] : d3.sort(new Set(carried.edges.tx_hash.filter(hasDigits)));
  return [
    ...d3.sort(
      text ? found : [],
      (way) => way.fit,
      (way) => way.name?.length ?? 0,
    ),
    ...hashes.map((id) => ({ id, name: null, fit: 2 })),
  ].map((way) => ({ ...way, fit: FITS[way.fit] }));
}
