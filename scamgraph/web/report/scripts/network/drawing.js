// Draws the network: a card for each address, and an arrow for each flow.

import { linkTo, source } from "../context.js";
import { svg } from "../dom.js";
import { clipped, counted, describe, ownName, rounded, shortAddress } from "../words.js";
import { CARD, dollarsOf, isTraced } from "./layout.js";

const WIDEST_ARROW = 7;
const SIDES = { payers: "payer", recipients: "recipient" };

const toneOf = (/** @type {Pick<Party, "role" | "stop">} */ { role, stop }) =>
  stop ? ({ deposit: "exchange", exchange: "exchange", mixer: "mixer", bridge: "bridge" }[stop] ?? "other") : role;

/** @param {Party} party */
function titleOf({ address, name, stop, owner }) {
  if (ownName(address)) return clipped(ownName(address), 19, 1);
  if (stop === "deposit" && owner) return `${clipped(owner, 8, 0)} ${shortAddress(address)}`;
  return name ? clipped(name, 19, 4) : shortAddress(address);
}

const short = (number) => (number >= 1e15 ? d3.format(".2~e") : d3.format(".3~s"))(number).replace("G", "B");

/** NFTs go by their collection and ID. Anything else with no price goes by its amount. */
function labelOf(/** @type {Flow} */ flow) {
  const [nft, ...more] = flow.amounts.filter(({ asset }) => asset.includes(":"));
  if (nft) return `${clipped(nft.symbol.replace(/ \(0x\w+\)$/, ""), 13, 6)}${more[0] ? ` +${more.length}` : ""}`;
  const usd = dollarsOf(flow);
  if (usd !== null) return usd < 1 ? "<$1" : `$${short(usd)}`;
  const { symbol, amount, traced } = flow.amounts.find((each) => +each.traced) ?? flow.amounts[0];
  const units = +traced || +amount;
  return `${units < 1 ? rounded(units) : short(units)} ${clipped(symbol, 6, 0)}`;
}

function describeFlow(/** @type {Flow} */ flow) {
  const said = ({ amount, traced, symbol }) => `${rounded(amount)} ${symbol}, of which ${rounded(traced)} traced`;
  return [
    `${counted(flow.transfers, "transfer")} from ${flow.source} to ${flow.target}`,
    ...flow.amounts.slice(0, 5).map(said),
  ].join("\n");
}

function drawHead({ at, way }, width) {
  const [long, wide] = [-way * (6 + width), 3 + width * 0.7];
  return svg("path", { class: "head", d: `M${at}l${long},${-wide}v${2 * wide}z` });
}

/**
 * Gives the arrow and its label, which goes above all arrows.
 * @type {(route: Route, width: number) => Content[]}
 */
function drawArrow({ flow, back, path, label, tips }, width) {
  const tone = isTraced(flow) ? toneOf(source.party(flow.target) ?? { role: "relay" }) : "payer untraced";
  const said = [flow, back].flatMap((own) => (own ? describeFlow(own) : [])).join("\n\n");
  const link = (name, ...content) =>
    svg(
      "a",
      {
        class: `${name} ${tone}`,
        href: linkTo("flow", flow.source, flow.target),
        tabindex: -1,
        "data-source": flow.source,
        "data-target": flow.target,
      },
      svg("title", {}, said),
      content,
    );
  return [
    link(
      "arrow",
      svg("path", { class: "shaft", d: path, "stroke-width": width }),
      drawHead(tips[1], width),
      back && drawHead(tips[0], 0),
    ),
    label && link("sum", svg("text", { x: label[0], y: label[1] + 4 }, labelOf(flow))),
  ];
}

/** @type {(card: Card, folded: Record<Side, number>) => SVGElement} */
function drawCard({ party, x, y }, folded) {
  const { address, standing, complete } = party;
  const fold = (side, at) =>
    folded[side] > 0 &&
    svg(
      "g",
      { class: "folded", "data-side": side, transform: `translate(${at},${CARD.height + 2})` },
      svg("title", {}, `Open the largest of ${counted(folded[side], `more ${SIDES[side]}`)}`),
      svg("rect", { x: -19, y: -9, width: 38, height: 17, rx: 8.5 }),
      svg("text", { y: 3.5 }, `+${short(folded[side])}`),
    );
  return svg(
    "g",
    {
      class: `card ${toneOf(party)}${complete ? "" : " incomplete"}`,
      transform: `translate(${x},${y})`,
      "data-address": address,
      tabindex: 0,
      role: "button",
    },
    svg("title", {}, `${describe(address)}\n${address}${complete ? "" : "\nIts history is not fully read."}`),
    svg("rect", { class: "face", ...CARD, rx: 7 }),
    svg("circle", { cx: 13, cy: 15, r: 4.5 }),
    svg("text", { class: "name", x: 23, y: 19 }, titleOf(party)),
    svg("text", { class: "standing", x: 9, y: 33 }, clipped(standing, 28, 0)),
    fold("payers", 22),
    fold("recipients", CARD.width - 22),
  );
}

/** @type {(layout: Layout, foldedAt: (address: string) => Record<Side, number>) => Content} */
export function drawLayout({ cards, routes }, foldedAt) {
  const size = ({ flow }) => (isTraced(flow) ? (flow.traced_usd ?? 0) : 0);
  const width = d3.scaleSqrt([0, d3.max(routes, size) || 1], [1.2, WIDEST_ARROW]);
  const arrows = routes.toReversed().map((route) => drawArrow(route, width(size(route))));
  const inOrder = d3.sort(
    cards,
    (card) => card.x,
    (card) => card.y,
  );
  return [
    ...arrows.map(([line]) => line),
    ...arrows.map(([, sum]) => sum),
    ...inOrder.map((card) => drawCard(card, foldedAt(card.party.address))),
  ];
}

export const drawHeadings = (/** @type {Layout} */ { headings }) =>
  headings.map(({ text, x }) => svg("text", { class: "column", x: x + CARD.width / 2, y: 17 }, text));
