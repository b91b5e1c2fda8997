// Running totals of one asset over time.

const TIMELINE = { width: 1180, height: 250, left: 70, right: 290, top: 10, bars: 46, bottom: 24 };
const LINES = {
  paid: "Paid into the seeds",
  left: "Left the seeds",
  exchange: "Reached exchanges",
  mixer: "Went into mixers",
  other: "Reached other stops",
};

function drawTimeline(asset) {
  const { times, lines, totals, relayed, is_cut: isCut } = data.timelines[asset];
  const { width, height, left, right, top, bars, bottom } = TIMELINE;
  const { symbol } = assets[asset];
  const dates = times.map((seconds) => new Date(seconds * 1000));
  const names = Object.keys(LINES).filter((name) => name in lines);
  const floor = height - bottom;
  const x = d3.scaleUtc(d3.extent(dates), [left, width - right]);
  const y = d3.scaleLinear([0, d3.max(Object.values(totals)) ?? 1], [floor - bars - 10, top]);
  y.nice(4);
  const barHeight = d3.scaleSqrt([0, d3.max(relayed) || 1], [0, bars]);
  const barWidth = x(dates[1]) - x(dates[0]);
  const line = d3.line((_, step) => x(dates[step]), y).curve(d3.curveStepAfter);
  const days = (times.at(-1) - times[0]) / 86400;
  const dateText = d3.utcFormat(days > 240 ? "%b %Y" : days > 6 ? "%-d %b %Y" : "%-d %b %H:%M");

  const cursor = svg("line", { class: "cursor", y1: top, y2: floor });
  const legend = svg("g", { transform: `translate(${width - right + 18}, ${top + 8})` });
  const point = (step) => {
    const isAt = step !== undefined;
    const at = isAt ? x(dates[step]) : -width;
    fill(cursor, { x1: at, x2: at }, []);
    legend.replaceChildren(
      svg("text", { class: "column" }, isAt ? `By ${moment(times[step])}` : "In all"),
      ...names.map((name, row) =>
        svg(
          "g",
          { class: name, transform: `translate(0, ${24 + row * 21})` },
          svg("path", { class: "line", d: "M0,-4h14" }),
          svg("text", { x: 20 }, LINES[name]),
          svg("text", { x: right - 20, class: "end name" }, rounded(isAt ? lines[name][step] : totals[name])),
        ),
      ),
    );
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
      "aria-label": `${symbol} over time`,
      onpointermove: follow,
      onpointerleave: rest,
    },
    y.ticks(4).map((tick) => [
      svg("line", { class: "grid", x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
      svg("text", { class: "end value", x: left - 8, y: y(tick) + 4 }, y.tickFormat(4)(tick)),
    ]),
    x.ticks(5).map((tick) => [
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: floor, y2: floor + 5 }),
      svg("text", { class: "middle value", x: x(tick), y: height - 5 }, dateText(tick)),
    ]),
    svg("line", { class: "grid", x1: left, x2: width - right, y1: floor, y2: floor }),
    relayed.map((value, step) => {
      const tall = barHeight(value);
      const bar = { x: x(dates[step]) - barWidth, y: floor - tall, width: barWidth - 1, height: tall };
      return value > 0 && svg("rect", { ...bar, class: "bar relay" });
    }),
    d3.max(relayed) > 0 &&
      svg(
        "g",
        { class: "relay", transform: `translate(${width - right + 18}, ${floor - 10})` },
        svg("rect", { class: "bar", y: -9, width: 14, height: 10 }),
        svg("text", { x: 20 }, "Moves between other addresses"),
      ),
    cursor,
    names.map((name) => svg("path", { class: `line ${name}`, d: line(lines[name]) })),
    legend,
  );
  const cut = " The axis spans the time in which nearly all of it moved.";
  return html(
    "figure",
    {},
    html("h3", {}, "When it moved"),
    html("div", { class: "scroll" }, chart),
    html("figcaption", { class: "note" }, `Running totals in ${symbol}. The bars have a scale of their own.`, isCut && cut),
  );
}
