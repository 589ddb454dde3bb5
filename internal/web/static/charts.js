// Draws each element that has a data-chart attribute (the chart of chart.go) with uPlot.

const plots = new Map();
const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const figure = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, maximumFractionDigits: 0, roundingPriority: "morePrecision" });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const utc = (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC");
const [stamp, date, dayOfMonth, clock, weekClock] = ["{WWW} {D} {MMM} {HH}:{mm}", "{WWW} {D}", "{D} {MMM}", "{HH}:{mm}", "{WWW} {HH}:{mm}"].map((form) => uPlot.fmtDate(form));
const steps = uPlot.paths.stepped({ align: 1 });

const looks = {
  load: { stroke: "ink", width: 1.25 },
  expected: { stroke: "forecast", width: 1.75 },
  high: { stroke: "forecast-edge", width: 1 },
  floor: { stroke: "accent", fill: "accent-wash", width: 2, paths: steps },
  planned: { stroke: "accent", fill: "accent-faint", width: 1.25, dash: [4, 3], paths: steps },
  ready: { stroke: "ready", width: 1.25, paths: steps },
  maximum: { stroke: "failing", width: 1, dash: [2, 4], auto: false },
};

// alone finds the points that have no neighbour, and so no line.
const alone = (u, line) => u.data[line].flatMap((v, i, values) => (v != null && values[i - 1] == null && values[i + 1] == null ? [i] : []));

// Without a cursor, the legend gives the values at the index "resting".
function series({ look, label, values }, resting) {
  const { stroke, fill, dash, ...rest } = looks[look];
  return {
    points: { show: false, filter: alone, size: 5, fill: color(stroke) },
    ...rest, label, stroke: color(stroke), fill: fill && color(fill), dash: dash?.map((length) => length * devicePixelRatio),
    value: (_, __, ___, i) => (values[i ?? resting] == null ? "–" : figure.format(values[i ?? resting])),
  };
}

// The axis starts at zero. It takes in a maximum unless that would flatten the other lines.
function valueRange(lines, peak) {
  const limits = lines.filter((line) => line.look === "maximum").map((line) => line.values[0]);
  return [0, 1.08 * Math.max(peak ?? 0, ...limits.filter((limit) => limit <= 3 * peak)) || 1];
}

function markNow(u, now) {
  const { ctx, bbox } = u;
  const x = Math.max(bbox.left, Math.round(u.valToPos(now, "x", true)));
  if (x >= bbox.left + bbox.width) return;
  ctx.save();
  ctx.fillStyle = color("future");
  ctx.fillRect(x, bbox.top, bbox.left + bbox.width - x, bbox.height);
  if (now >= u.scales.x.min) {
    Object.assign(ctx, { fillStyle: color("quiet"), font: u.axes[0].font[0], textAlign: "center", textBaseline: "bottom" });
    ctx.fillRect(x, bbox.top, devicePixelRatio, bbox.height);
    ctx.fillText("now", x, bbox.top - 2 * devicePixelRatio);
  }
  ctx.restore();
}

function size(element) {
  return { width: element.clientWidth, height: element.clientWidth < 600 ? 180 : 210 };
}

// local returns a time by the workload's own clock, with the weekday if that differs from UTC's.
function local(zones, t, withDay) {
  const { offset, name } = zones.findLast((zone) => zone.from <= t) ?? zones[0], shifted = utc(t + offset);
  return [(withDay && shifted.getDay() !== utc(t).getDay() ? weekClock : clock)(shifted), name];
}

function timeAxis(zones) {
  const label = (t, span) => (t % 86400 ? clock : span > 14 * 86400 ? dayOfMonth : date)(utc(t));
  return {
    size: zones ? 40 : 26, space: zones ? 64 : 56, lineGap: 1.25,
    values: (_, ticks) => ticks.map((t) => label(t, ticks.at(-1) - ticks[0]) + (zones ? `\n${local(zones, t, t % 86400 === 0)[0]}` : "")),
  };
}

// draw takes what was being looked at in the chart that this one replaces.
function draw(element, was) {
  const { start, step, now, lines, zones } = JSON.parse(element.dataset.chart);
  const times = lines[0].values.map((_, i) => start + i * step);
  const resting = Math.max(0, times.findLastIndex((t, i) => t <= now && lines[0].values[i] != null));
  const position = (look) => 1 + lines.findIndex((line) => line.look === look);
  const axis = {
    stroke: color("quiet"), font: `11px ${getComputedStyle(element).fontFamily}`,
    grid: { stroke: color("grid"), width: 1 }, ticks: { show: false },
  };
  const whole = position("floor") || position("planned") || position("ready");
  const when = (t) => `${stamp(utc(t))} UTC${zones ? ` (${local(zones, t, true).join(" ")})` : ""}`;
  const u = new uPlot({
    ...size(element), tzDate: utc, padding: [16, 18, 0, 0], drawOrder: ["series", "axes"],
    series: [{ label: "Time", value: (_, t) => when(t ?? times[resting]) }, ...lines.map((line) => ({ ...series(line, resting), show: !was?.hidden.includes(line.label) }))],
    bands: position("high") ? [{ series: [position("high"), position("expected")], fill: color("forecast-wash") }] : [],
    scales: { y: { range: (_, __, peak) => valueRange(lines, peak) } },
    axes: [
      { ...axis, ...timeAxis(zones) },
      { ...axis, size: 46, values: (_, ticks) => ticks.map((v) => (whole && v % 1 ? "" : compact.format(v))) },
    ],
    cursor: { y: false, sync: { key: element.closest("section").id }, points: { size: 7 } },
    legend: { markers: { dash: (u, i) => (u.series[i].dash ? "dashed" : "solid") } },
    hooks: {
      // Each thing is drawn behind the last, so that no forecast hides the load.
      drawClear: [(u) => (u.ctx.globalCompositeOperation = "destination-over")],
      draw: [(u) => now < times.at(-1) - step && markNow(u, now)],
      setScale: [(u) => element.classList.toggle("zoomed", u.scales.x.min > times[0] || u.scales.x.max < times.at(-1))],
      ready: [(u) => was?.reading && u.setCursor({ left: u.valToPos(was.reading, "x"), top: 10 })],
    },
  }, [times, ...lines.map((line) => line.values)], element);
  if (was?.zoom) u.setScale("x", was.zoom);
  return u;
}

// point puts the cursor of a chart, and of those beside it, at a distance from its left edge.
function point(element, left) {
  plots.get(element).setCursor({ left, top: 10 }, true, true);
}

// zoom shows a span in all the charts of a section or, given none, all that they have.
function zoom(section, span) {
  for (const [element, u] of plots) {
    if (!section.contains(element)) continue;
    u.setCursor({ left: -10, top: -10 });
    u.setScale("x", span ?? { min: u.data[0][0], max: u.data[0].at(-1) });
  }
}

function onKey(event) {
  const element = event.currentTarget, u = plots.get(element);
  const [first, last] = u.series[0].idxs;
  const at = u.cursor.idx ?? u.valToIdx(JSON.parse(element.dataset.chart).now);
  const stride = event.shiftKey ? 12 : 1;
  const to = { ArrowLeft: at - stride, ArrowRight: at + stride, Home: first, End: last }[event.key];
  if (to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  element.querySelector(".u-legend").ariaLive = "polite";
  point(element, u.valToPos(u.data[0][Math.max(first, Math.min(last, to))], "x"));
}

const holdTime = 350, leastDrag = 12;

// A finger that drags at once selects a span to zoom to. One that taps, or rests first, reads the values.
// uPlot itself follows a mouse.
function onPress(press) {
  const element = press.currentTarget, u = plots.get(element), held = new AbortController();
  const on = (type, listener) => document.addEventListener(type, listener, { signal: held.signal });
  element.classList.add("pressed");
  for (const type of ["pointerup", "pointercancel"]) on(type, () => setTimeout(() => (held.abort(), element.classList.remove("pressed"))));
  if (press.pointerType !== "touch" || !press.isPrimary || press.target.closest(".u-legend")) return;

  press.preventDefault(); // or mouse events would follow
  const area = u.over.getBoundingClientRect(), x = (event) => Math.max(0, Math.min(area.width, event.clientX - area.left));
  const select = (left, width) => u.setSelect({ left, width, top: 0, height: area.height }, false);
  let gesture;
  point(element, x(press));
  on("pointermove", (event) => {
    const width = Math.abs(x(event) - x(press));
    if (width >= leastDrag) gesture ??= event.timeStamp - press.timeStamp < holdTime ? "zoom" : "read";
    point(element, x(event));
    if (gesture === "zoom") select(Math.min(x(event), x(press)), width);
  });
  on("pointercancel", () => select(0, 0));
  on("pointerup", () => {
    const { left, width } = u.select;
    select(0, 0);
    if (width >= leastDrag) zoom(element.closest("section"), { min: u.posToVal(left, "x"), max: u.posToVal(left + width, "x") });
  });
}

const resizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const u = plots.get(target);
    if (u && u.width !== target.clientWidth) requestAnimationFrame(() => u.setSize(size(target)));
  }
});

// drawCharts draws the charts that are new to the page, and drops those that have left it.
// A chart keeps the zoom and the reading of the one whose place it takes.
export function drawCharts(anew = false) {
  const views = new Map();
  for (const [element, u] of plots) {
    if (element.isConnected && !anew) continue;
    const { min, max } = u.scales.x;
    views.set(element.dataset.place, {
      zoom: element.matches(".zoomed") && { min, max }, reading: u.data[0][u.cursor.idx], hidden: u.series.filter((s) => !s.show).map((s) => s.label),
    });
    u.destroy();
    plots.delete(element);
    resizes.unobserve(element);
  }
  for (const element of document.querySelectorAll("[data-chart]")) {
    if (plots.has(element)) continue;
    const section = element.closest("section");
    element.dataset.place = section.id + [...section.querySelectorAll(".chart")].indexOf(element);
    plots.set(element, draw(element, views.get(element.dataset.place)));
    resizes.observe(element);
    element.addEventListener("keydown", onKey);
    element.addEventListener("pointerdown", onPress);
  }
}

document.addEventListener("click", ({ target }) => target.matches(".zoom-out") && zoom(target.closest("section")));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawCharts(true));

// A canvas does not follow the style sheet, so it is drawn again in the colours and the width of paper.
for (const type of ["beforeprint", "afterprint"]) {
  addEventListener(type, () => {
    document.documentElement.classList.toggle("paper", type === "beforeprint");
    drawCharts(true);
  });
}
