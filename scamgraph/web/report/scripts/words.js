// Figures, times and addresses as people read them.

import { data, source } from "./context.js";
import { html } from "./dom.js";

export const whole = (number) => number.toLocaleString("en-US");
export const counted = (number, noun) =>
  `${whole(number)} ${noun}${number === 1 ? "" : /(s|ch)$/.test(noun) ? "es" : "s"}`;

/** Rounded for the eye. What is not zero never shows as zero. */
export function rounded(amount) {
  const value = +amount;
  if (value < 0.0001) return value ? "<0.0001" : "0";
  const digits = value < 1 ? 4 : 2;
  return value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export const figure = (exact) => html("data", { value: exact, title: exact }, rounded(exact));
export const withSymbol = (exact, symbol) =>
  html("span", { class: "amount" }, figure(exact), " ", html("small", {}, symbol));

/** A missing price never shows as zero, and neither does a sum above it. */
export function dollars(usd) {
  if (usd === null) return html("span", { class: "muted unpriced" }, "no price");
  const text = usd > 0 && usd < 0.01 ? "<$0.01" : d3.format(usd >= 1000 || !usd ? "$,.0f" : "$,.2f")(usd);
  return html("data", { value: usd }, text);
}

/** The dollars, above the largest few of the amounts that they stand for. */
export function worth({ usd, amounts }) {
  const shown = d3
    .sort(amounts, (each) => -each.usd)
    .slice(0, 3)
    .map((each) => withSymbol(each.amount, each.symbol));
  const more = amounts.length > 3 && html("small", {}, `+ ${counted(amounts.length - 3, "asset")}`);
  if (usd === null && shown.length) return [shown, more];
  return [html("strong", {}, dollars(usd)), html("span", { class: "assets" }, shown, more)];
}

export const moment = (time) => d3.utcFormat("%Y-%m-%d %H:%M UTC")(new Date(time));
/** It keeps `last` letters of the end, which are what tells Fake_Phishing34 from its kin. */
export const clipped = (text, most, last) =>
  text.length > most ? `${text.slice(0, Math.max(most - 1 - last, 1))}…${text.slice(text.length - last)}` : text;
export const shortAddress = (address) => `${address.slice(0, 6)}…${address.slice(-4)}`;
export const hex = (text) => html("span", { class: "hex" }, text);
export const hexLink = (text) => html("a", { class: "hex", href: `#${text}` }, text);
export const badge = (text, kind = "") => html("span", { class: `badge ${kind}` }, text);

/** In quotes, as it is the author's and no list's. */
export const ownName = (address) => data.notes[address]?.name && `“${data.notes[address].name}”`;

/** Its name and its part in the graph. */
export function describe(address) {
  const party = source.party(address);
  if (!party) return "";
  return [ownName(address), party.name, party.stop !== "deposit" && party.standing].filter(Boolean).join(" · ");
}

/** Always whole: look-alike addresses share their first and last digits. */
export const namedAddress = (address) => [
  hexLink(address),
  source.party(address)?.complete === false && [" ", badge("incomplete", "warning")],
  html("div", { class: "muted" }, describe(address)),
];
