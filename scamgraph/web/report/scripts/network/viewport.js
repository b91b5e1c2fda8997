// Pans and zooms the network, by pointer, fingers and keys.

import { svg } from "../dom.js";
import { kept } from "../loading.js";
import { CARD } from "./layout.js";

const MARGIN = { side: 14, top: 34, bottom: 16 };
const LEAST_LEGIBLE = 0.68;
const KEY_STEPS = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };
const KEY_ZOOMS = { "+": 1.25, "=": 1.25, "-": 0.8 };

export class Viewport {
  world = svg("g");
  headings = svg("g");
  node = svg(
    "svg",
    {
      class: "network",
      tabindex: 0,
      role: "group",
      "aria-label": "Addresses and their flows",
      onkeydown: (event) => this.#press(event),
    },
    this.world,
    svg("rect", { class: "ruler", width: "100%", height: 25 }),
    this.headings,
  );
  /** @type {import("d3-selection").Selection<any, unknown, null, undefined>} */
  #frame = d3.select(this.node);
  #zoom = d3
    .zoom()
    .scaleExtent([0.05, 3])
    .clickDistance(4)
    .extent(() => [[0, 0], this.#size])
    // A plain wheel scrolls the page, unless the network fills the window.
    .filter((event) =>
      event.type === "wheel" ? event.ctrlKey || event.metaKey || !!this.node.closest(".enlarged") : !event.button,
    )
    .wheelDelta((event) => Math.max(-0.3, Math.min(0.3, -event.deltaY * (event.deltaMode ? 0.05 : 0.01))))
    .on("zoom", ({ transform: { x, y, k } }) => {
      kept.viewport = { x, y, k };
      this.world.setAttribute("transform", `translate(${x},${y}) scale(${k})`);
      this.headings.setAttribute("transform", `translate(${x},${12.5 * (1 - k)}) scale(${k})`);
    });

  constructor() {
    this.#frame.call(this.#zoom).on("dblclick.zoom", null);
  }

  /** @returns {[number, number]} */
  get #size() {
    const { width, height } = this.node.getBoundingClientRect();
    return [width, height];
  }

  get place() {
    return d3.zoomTransform(this.node);
  }

  moveTo({ x, y, k }) {
    this.#frame.call(this.#zoom.transform, d3.zoomIdentity.translate(x, y).scale(k));
  }

  zoomBy(factor) {
    this.#frame.call(this.#zoom.scaleBy, factor);
  }

  panBy(dx, dy) {
    const { x, y, k } = this.place;
    this.moveTo({ x: x + dx, y: y + dy, k });
  }

  /** Shows all of a box. If `anchor` is given, it stays legible, and that point stays in sight. */
  fit({ x = 0, y = 0, width, height }, /** @type {{x: number, y: number} | undefined} */ anchor = undefined) {
    const [wide, high] = [this.#size[0] - 2 * MARGIN.side, this.#size[1] - MARGIN.top - MARGIN.bottom];
    const k = Math.max(Math.min(wide / width, high / height, 1), anchor ? LEAST_LEGIBLE : 0.05);
    const centred = (room, start, length, wanted) =>
      length * k <= room + 1
        ? (room - length * k) / 2 - start * k
        : Math.min(Math.max(wanted, room - (start + length) * k), -start * k);
    this.moveTo({
      x: MARGIN.side + centred(wide, x, width, Math.min(0, wide / 2 - ((anchor?.x ?? 0) + CARD.width) * k)),
      y: MARGIN.top + centred(high, y, height, high / 2 - (anchor?.y ?? 0) * k),
      k,
    });
  }

  /** Pans as little as it takes to bring a box into sight, its top left corner above all. */
  reveal({ x, y, width, height }) {
    const { x: left, y: top, k } = this.place;
    const [wide, high] = this.#size;
    const shift = (start, length, least, most) => Math.max(Math.min(0, most - start - length), least - start);
    this.panBy(
      shift(left + x * k, width * k, MARGIN.side, wide - MARGIN.side),
      shift(top + y * k, height * k, MARGIN.top, high - MARGIN.bottom),
    );
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [step, factor] = [KEY_STEPS[event.key], KEY_ZOOMS[event.key]];
    if (step) this.panBy(step[0], step[1]);
    if (factor) this.zoomBy(factor);
    if (step || factor) event.preventDefault();
  }
}
