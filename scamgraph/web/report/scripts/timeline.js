// Running totals of one asset over time.

import { fill, html, refill, svg } from "./dom.js";
import { table } from "./tables.js";
import { figure, moment } from "./words.js";

const TIMELINE = { height: 250, left: 58, letter: 9, right: 36, legend: 320, top: 10, bars: 46, bottom: 24 };
const LINES = {
  paid: "Paid into the seeds",
  left: "Left the seeds",
  exchange: "Reached exchanges",
  mixer: "Went into mixers",
  bridge: "Left by bridges",
};

/** @type {(timeline: Timeline, symbol: string, room: number) => Element} */
export function drawTimeline(timeline, symbol, room) {
  const { times, lines, totals, relayed, is_cut: isCut } = timeline;
  const { height, right, top, bars, bottom } = TIMELINE;
  const width = room < 2.5 * TIMELINE.legend ? room : room - TIMELINE.legend;
  const dates = times.map((seconds) => new Date(seconds * 1000));
  const names = Object.keys(LINES).filter((name) => name in lines);
  const floor = height - bottom;
  const y = d3.scaleLinear([0, d3.max(Object.values(totals)) ?? 1], [floor - bars - 10, top]);
  y.nice(4);
  const tickText = (tick) =>
    d3
      .format(tick < 1 || tick >= 1e15 ? ".2~g" : "~s")(tick)
      .replace("G", "B");
  const left = Math.max(TIMELINE.left, ...y.ticks(4).map((tick) => (tickText(tick).length + 1) * TIMELINE.letter));
  const x = d3.scaleUtc([dates[0], dates[dates.length - 1]], [left, width - right]);
  const barHeight = d3.scaleSqrt([0, d3.max(relayed) || 1], [0, bars]);
  // A narrow screen leaves less than a pixel for a bar, and a hidden chart has no width at all.
  const barWidth = Math.max(x(dates[1]) - x(dates[0]), 1.5);
  const line = d3.line((_, step) => x(dates[step]), y).curve(d3.curveStepAfter);
  const days = (times[times.length - 1] - times[0]) / 86400;
  const dateText = d3.utcFormat(days > 240 ? "%b %Y" : days > 6 ? "%-d %b %Y" : "%-d %b %H:%M");

  const cursor = svg("line", { class: "cursor", y1: top, y2: floor });
  const legend = html("div", { class: "legend" });
  const point = (step) => {
    const isAt = step !== undefined;
    const at = isAt ? x(dates[step]) : -width;
    const key = (name, text) => html("span", { class: name }, html("i", { class: "swatch" }), text);
    /** @type {Content[][]} */
    const rows = names.map((name) => [key(name, LINES[name]), figure(isAt ? lines[name][step] : totals[name])]);
    if (relayed.some(Boolean)) rows.push([key("relay", "Moves between other addresses"), ""]);
    fill(cursor, { x1: at, x2: at }, []);
    refill(legend, table([isAt ? `By ${moment(dates[step])}` : "In all", `>${symbol}`], rows));
  };
  const follow = (event) => {
    const frame = event.currentTarget.getBoundingClientRect();
    point(d3.bisectCenter(dates, x.invert(((event.clientX - frame.left) / frame.width) * width)));
  };
  const rest = () => point(undefined);
  rest();

  const chart = svg(
    "svg",
    {
      class: "timeline",
      viewBox: `0 0 ${width} ${height}`,
      width,
      role: "img",
      "aria-label": `${symbol} over time`,
      onpointermove: follow,
      onpointerleave: rest,
    },
    y
      .ticks(4)
      .map((tick) => [
        svg("line", { class: "grid", x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
        svg("text", { class: "end value", x: left - 8, y: y(tick) + 4 }, tickText(tick)),
      ]),
    x
      .ticks(Math.min(width / 170, 5))
      .map((tick) => [
        svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: floor, y2: floor + 5 }),
        svg("text", { class: "middle value", x: x(tick), y: height - 5 }, dateText(tick)),
      ]),
    svg("line", { class: "grid", x1: left, x2: width - right, y1: floor, y2: floor }),
    relayed.map((value, step) => {
      const tall = barHeight(value);
      const bar = { x: x(dates[step]) - barWidth, y: floor - tall, width: barWidth - 1, height: tall };
      return value > 0 && svg("rect", { ...bar, class: "bar relay" });
    }),
    cursor,
    names.map((name) => svg("path", { class: `line ${name}`, d: line(lines[name]) })),
  );
  const cut = " The axis spans the time in which nearly all of it moved.";
  return html(
    "figure",
    {},
    html("h3", {}, "When it moved"),
    html("div", { class: "beside" }, chart, legend),
    html(
      "figcaption",
      { class: "note" },
      `Running totals in ${symbol}. Times are UTC. The bars have a scale of their own.`,
      isCut && cut,
    ),
  );
}
