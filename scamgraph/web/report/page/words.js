// Figures, times and addresses as people read them.

const whole = (number) => number.toLocaleString("en-US");
const counted = (number, noun) =>
  `${whole(number)} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;

/** Rounded for the eye. What is not zero never shows as zero. */
function rounded(amount) {
  const value = +amount;
  if (value < 0.0001) return value ? "<0.0001" : "0";
  return d3.format(value < 1 ? ".4f" : ",.2f")(value);
}

const figure = (exact) => html("data", { value: exact, title: exact }, rounded(exact));
const withSymbol = (exact, asset) =>
  html("span", { class: "amount" }, figure(exact), " ", html("small", {}, assets[asset].symbol));

const moment = (seconds) => d3.utcFormat("%Y-%m-%d %H:%M")(new Date(seconds * 1000));
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const shortAddress = (address) => `${address.slice(0, 6)}…${address.slice(-4)}`;
const hex = (text) => html("span", { class: "hex" }, text);
const badge = (text, kind = "") => html("span", { class: `badge ${kind}` }, text);

/** Always whole: look-alike addresses share their first and last digits. */
function addressLink(index) {
  const { address, incomplete } = nodes[index];
  const link = html("a", { class: "hex", href: `#${address}` }, address);
  return incomplete ? html("span", {}, link, " ", badge("incomplete", "warning")) : link;
}

const describe = (node) =>
  node.stop === "deposit" ? node.name : [node.name, standingOf(node).title].filter(Boolean).join(" · ");

const namedAddress = (index) => [
  addressLink(index),
  html("div", { class: "muted" }, describe(nodes[index])),
];
