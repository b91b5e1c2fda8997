// Who lost by the case, and who paid the first gas.

import { controls, source } from "./context.js";
import { html, muted } from "./dom.js";
import { dollars, hex, moment, namedAddress, withSymbol, worth } from "./words.js";

const BASES = { theft: "Robbed", paid_a_seed: "Paid a seed, so only a possible victim" };
const NO_LEAD = { traced: "Paid with the traced money", none: "Never given coin for gas", unread: "Not read yet" };

/** An address that may be no part of the trail, and then has no panel. */
const anyAddress = (address) => (source.party(address) ? namedAddress(address) : hex(address));

export function victimCells(victim) {
  const { address, basis, first, last, refunded_usd: refund } = victim;
  return [
    anyAddress(address),
    [worth(victim), refund > 0 && html("small", { class: "said" }, "got ", dollars(refund), " back")],
    [moment(first), last !== first && ` to ${moment(last)}`, html("div", { class: "muted" }, BASES[basis])],
  ];
}

export function funderCells({ address, answer, payment: paid }) {
  if (answer !== "lead")
    return [
      namedAddress(address),
      [muted(NO_LEAD[answer]), answer === "unread" && controls.readFunders?.(address)],
      "",
    ];
  const payer = [
    paid.owner &&
      html(
        "div",
        {},
        html("strong", {}, paid.owner),
        ` (${paid.stop}) `,
        paid.stop === "exchange" && controls.funder?.(paid.owner),
      ),
    hex(paid.payer),
    html("div", { class: "muted" }, moment(paid.time)),
  ];
  return [namedAddress(address), payer, withSymbol(paid.amount, paid.symbol)];
}
