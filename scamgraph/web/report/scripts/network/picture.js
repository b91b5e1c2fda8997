// Saves the network as a picture that stands alone: all that is unfolded, whatever is in sight.

import { data } from "../context.js";
import { fill, html, saveFile, svg } from "../dom.js";

const BORDER = { side: 20, top: 44, bottom: 44 };
const STYLES =
  "fill fill-opacity stroke stroke-width stroke-opacity stroke-dasharray stroke-linejoin paint-order opacity font-family font-size font-weight text-anchor".split(
    " ",
  );
const MOST_PIXELS = 16e6; // some browsers draw no larger canvas

/** A copy that carries its own styles, and has no link into the page. */
function styledCopy(/** @type {Element} */ node) {
  const copy = svg(/** @type {"g"} */ (node.tagName === "a" ? "g" : node.tagName));
  for (const { name, value } of node.attributes) {
    if (!["class", "href", "tabindex", "role", "aria-pressed"].includes(name)) copy.setAttribute(name, value);
  }
  const style = getComputedStyle(node);
  if (node.tagName !== "title") for (const name of STYLES) copy.setAttribute(name, style.getPropertyValue(name));
  return fill(
    copy,
    {},
    [...node.childNodes].map((child) => (child instanceof Element ? styledCopy(child) : child.textContent)),
  );
}

/** @type {(viewport: {world: Element, headings: Element}, layout: Layout) => {markup: string, width: number, height: number}} */
function drawPicture({ world, headings }, layout) {
  const width = Math.ceil(Math.max(layout.width, 640) + 2 * BORDER.side);
  const height = Math.ceil(layout.height + BORDER.top + BORDER.bottom);
  const placed = (node, y) => fill(styledCopy(node), { transform: `translate(${BORDER.side},${y})` }, []);
  const caption = `${data.graph}: traced dollars, of each transfer's day. Dashed arrows are not traced. +n: neighbours left out.`;
  const picture = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}` },
    svg("rect", { width, height, fill: "#fff" }),
    placed(headings, 8),
    placed(world, BORDER.top),
    svg(
      "text",
      { x: BORDER.side, y: height - 14, fill: "#5c6878", "font-family": "sans-serif", "font-size": 11 },
      caption,
    ),
  );
  // A name from the chain may hold characters that XML cannot.
  const markup = new XMLSerializer().serializeToString(picture).replace(/[^\t\n\P{Cc}]|[\p{Cs}\ufffe\uffff]/gu, "");
  return { markup, width, height };
}

export function saveSvg(viewport, layout) {
  saveFile(`${data.graph}-network.svg`, new Blob([drawPicture(viewport, layout).markup], { type: "image/svg+xml" }));
}

export async function savePng(viewport, layout) {
  const { markup, width, height } = drawPicture(viewport, layout);
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(markup)}` });
  await image.decode();
  const scale = Math.min(2, Math.sqrt(MOST_PIXELS / (width * height)), 16_000 / Math.max(width, height));
  const canvas = html("canvas", { width: Math.floor(width * scale), height: Math.floor(height * scale) });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  saveFile(`${data.graph}-network.png`, await new Promise((resolve) => canvas.toBlob(resolve)));
}
