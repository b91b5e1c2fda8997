// The section of the network: its buttons, and what a click on an address does.

import { controls, source } from "../context.js";
import { all, button, fill, html, muted, note, refill } from "../dom.js";
import { kept, load } from "../loading.js";
import { pathsOf } from "../transfers.js";
import { namedAddress, whole } from "../words.js";
import { drawHeadings, drawLayout } from "./drawing.js";
import { CARD, layOut } from "./layout.js";
import { Picked } from "./picked.js";
import { savePng, saveSvg } from "./picture.js";
import { Viewport } from "./viewport.js";

const HINT =
  "Choose an address to open its neighbours or light up its path. Drag to pan; zoom with Ctrl and the wheel, or two fingers.";

/** @type {NetworkSection | undefined} */
let current;

class NetworkSection {
  #picked = new Picked();
  #viewport = new Viewport();
  #tools = html("div", { class: "tabs" });
  #bar = html("div", { class: "chosen" });
  /** @type {Layout} */
  #layout = { cards: [], routes: [], headings: [], width: 1, height: 1 };

  constructor(/** @type {HTMLElement} */ section) {
    this.section = section;
    section.classList.toggle("enlarged", !!kept.isEnlarged);
    section.firstElementChild?.append(this.#tools);
    const caption = note(
      "Arrows give traced dollars, of each transfer's day. A dashed one is not traced, and a small head means that some came back. +n folds smaller flows.",
    );
    fill(section, { onkeydown: (event) => event.key === "Escape" && kept.isEnlarged && this.#enlarge() }, [
      this.#viewport.node,
      this.#bar,
      caption,
    ]);
    fill(
      this.#viewport.node,
      {
        onclick: (event) => this.#click(event),
        ondblclick: (event) =>
          !event.target.closest(".folded") && addressAt(event) && (location.hash = addressAt(event)),
        onkeydown: (event) => ["Enter", " "].includes(event.key) && addressAt(event) && this.#pressCard(event),
      },
      [],
    );
    // On the section, since an SVG element with such a listener takes the keyboard's focus itself.
    section.addEventListener("focusin", (event) => {
      if (addressAt(event) && section.querySelector(".card:focus-visible"))
        this.#viewport.reveal(this.#boxOf([addressAt(event)]));
    });
    this.#change(
      () => this.#picked.read(),
      () => (kept.network && kept.viewport ? this.#viewport.moveTo(kept.viewport) : this.#fitLegibly()),
    );
  }

  /** Changes what is shown, draws it, and then lets `look` move the view. */
  #change(work, look = () => {}) {
    this.section.querySelector("[role=alert]")?.remove();
    return load(this.section, async () => {
      const hadFocus = this.section.contains(document.activeElement);
      const [chosen, before] = [kept.chosen, this.#cardOf(kept.chosen)];
      await work();
      this.#layout = layOut(this.#picked.parties, this.#picked.network.flows);
      refill(
        this.#viewport.world,
        drawLayout(this.#layout, (address) => this.#picked.foldedAt(address)),
      );
      refill(this.#viewport.headings, drawHeadings(this.#layout));
      this.#drawTools();
      this.#choose(kept.chosen, kept.lit);
      const [after, { k }] = [this.#cardOf(chosen), this.#viewport.place];
      if (before && after) this.#viewport.panBy((before.x - after.x) * k, (before.y - after.y) * k); // it holds still
      look();
      if (hadFocus && !this.section.contains(document.activeElement)) this.#focusBar();
    });
  }

  #cardOf(address) {
    return this.#layout.cards.find((card) => card.party.address === address);
  }

  #boxOf(addresses) {
    const cards = addresses.flatMap((address) => this.#cardOf(address) ?? []);
    const [[x = 0, right = 0], [y = 0, low = 0]] = [
      d3.extent(cards.map((card) => card.x).map(Number)),
      d3.extent(cards.map((card) => card.y).map(Number)),
    ];
    return { x: +x, y: +y, width: +right - +x + CARD.width, height: +low - +y + CARD.height + 10 };
  }

  #fitLegibly() {
    this.#viewport.fit(
      this.#layout,
      this.#layout.cards.find((card) => card.party.role === "seed") ?? this.#layout.cards[0],
    );
  }

  #enlarge() {
    kept.isEnlarged = this.section.classList.toggle("enlarged");
    this.#drawTools();
    this.#fitLegibly();
    this.#viewport.node.focus();
  }

  #drawTools() {
    const [picked, viewport] = [this.#picked, this.#viewport];
    const anew = (work) => () => this.#change(work, () => this.#fitLegibly());
    const named = (text, name, work) => fill(button(text, work), { "aria-label": name, title: name }, []);
    refill(
      this.#tools,
      picked.foldedSeeds > 0 &&
        button(
          `More seeds (${whole(picked.foldedSeeds)})`,
          anew(() => picked.openSeeds()),
        ),
      picked.earlier.length > 0 &&
        button(
          "Undo",
          anew(() => picked.undo()),
        ),
      kept.network &&
        button(
          "Reset",
          anew(() => picked.reset()),
        ),
      named("−", "Zoom out", () => viewport.zoomBy(0.8)),
      named("+", "Zoom in", () => viewport.zoomBy(1.25)),
      button("Fit", () => viewport.fit(this.#layout)),
      button(kept.isEnlarged ? "Shrink" : "Enlarge", () => this.#enlarge()),
      named("SVG", "Save as SVG", () => saveSvg(viewport, this.#layout)),
      named("PNG", "Save as PNG", () => load(this.section, () => savePng(viewport, this.#layout))),
    );
  }

  #click(event) {
    if (event.target.closest("a")) return;
    const [address, side] = [addressAt(event), event.target.closest(".folded")?.dataset.side];
    this.#choose(address);
    if (side) this.#open(address, side);
  }

  #pressCard(event) {
    event.preventDefault();
    this.#choose(addressAt(event));
    this.#focusBar();
  }

  #focusBar() {
    (this.#bar.querySelector("button") ?? this.#viewport.node).focus({ preventScroll: true });
  }

  /** `lit` holds the two ends of each arrow on a path. Without it, the address's own stand out. */
  #choose(address, /** @type {string[][] | undefined} */ lit = undefined) {
    const party = this.#cardOf(address)?.party;
    [kept.chosen, kept.lit] = party ? [address, lit] : [];
    const isLit = ({ source: from, target: to }) =>
      lit ? lit.some((ends) => ends.includes(from) && ends.includes(to)) : [from, to].includes(address);
    for (const node of all(".arrow, .sum", this.section))
      node.classList.toggle("faint", !!party && !isLit(/** @type {any} */ (node.dataset)));
    for (const node of all(".card", this.section)) {
      node.ariaPressed = String(node.dataset.address === address);
      node.classList.toggle("faint", !!party && !!lit && !lit.flat().includes(node.dataset.address ?? ""));
    }
    refill(this.#bar, party ? this.#actions(party) : muted(HINT));
  }

  #actions({ address, role }) {
    const folded = this.#picked.foldedAt(address);
    const opening = (side) =>
      folded[side] > 0 && button(`Open ${side} (${whole(folded[side])})`, () => this.#open(address, side));
    return [
      html("div", {}, namedAddress(address)),
      html(
        "div",
        { class: "tabs" },
        opening("recipients"),
        opening("payers"),
        role !== "seed" && button("Light up its path", () => this.lightUp(address)),
        button("Hide", () => this.#change(() => this.#picked.hide(address))),
        controls.card?.(address),
      ),
    ];
  }

  #open(address, side) {
    const before = new Set(this.#picked.network.addresses);
    const added = () => this.#picked.network.addresses.filter((own) => !before.has(own));
    this.#change(
      () => this.#picked.open(address, side),
      () => this.#viewport.reveal(this.#boxOf([address, ...added()])),
    );
  }

  /** Shows the path that the address's panel shows first. */
  lightUp(address) {
    const work = async () => {
      const details = await source.address(address);
      const [legs = []] = details ? [...pathsOf(details), ...details.paths_to_seeds] : [];
      [kept.chosen, kept.lit] = [address, legs.length ? legs.map((leg) => [leg.source, leg.target]) : undefined];
      await this.#picked.add([address, ...(kept.lit?.flat() ?? [])]);
    };
    return this.#change(work, () =>
      this.#viewport.fit(this.#boxOf([address, ...(kept.lit?.flat() ?? [])]), this.#cardOf(address)),
    );
  }
}

const addressAt = (event) => event.target.closest(".card")?.dataset.address;

export function drawNetwork() {
  const section = document.getElementById("network");
  current = section ? new NetworkSection(section) : undefined;
}

export const showInNetwork = (address) =>
  current &&
  html("a", { class: "onward", href: "#network", onclick: () => current?.lightUp(address) }, "Show it in the network");
