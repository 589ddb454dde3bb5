// Draws each element that has a data-chart attribute (the chart of chart.go) with uPlot.

const plots = new Map();
const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const figure = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, maximumFractionDigits: 0, roundingPriority: "morePrecision" });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const utc = (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC");
const [stamp, date, clock] = ["{WWW} {D} {MMM} {HH}:{mm}", "{WWW} {D}", "{HH}:{mm}"].map((form) => uPlot.fmtDate(form));
const steps = uPlot.paths.stepped({ align: 1 });

const looks = {
  load: { stroke: "ink", width: 1.5 },
  expected: { stroke: "forecast", width: 1.5 },
  high: { stroke: "forecast-edge", width: 1 },
  floor: { stroke: "accent", fill: "accent-wash", width: 2, paths: steps },
  planned: { stroke: "accent", fill: "accent-faint", width: 1.25, dash: [4, 3], paths: steps },
  ready: { stroke: "ready", width: 1.25, paths: steps },
  maximum: { stroke: "failing", width: 1, dash: [2, 4], auto: false },
};

// Without a cursor, the legend gives the values at the index "resting".
function series({ look, label, values }, resting) {
  const { stroke, fill, dash, ...rest } = looks[look];
  return {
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

const size = (element) => ({ width: element.clientWidth, height: element.clientWidth < 600 ? 170 : 200 });

function draw(element) {
  const { start, step, now, lines } = JSON.parse(element.dataset.chart);
  const times = lines[0].values.map((_, i) => start + i * step);
  const resting = Math.max(0, times.findLastIndex((t, i) => t <= now && lines[0].values[i] != null));
  const position = (look) => 1 + lines.findIndex((line) => line.look === look);
  const axis = {
    stroke: color("quiet"), font: `11px ${getComputedStyle(element).fontFamily}`,
    grid: { stroke: color("grid"), width: 1 }, ticks: { show: false },
  };
  const whole = position("floor") || position("planned") || position("ready");
  return new uPlot({
    ...size(element), tzDate: utc, padding: [16, 18, 0, 0],
    series: [{ label: "UTC", value: (_, t) => stamp(utc(t ?? times[resting])) }, ...lines.map((line) => series(line, resting))],
    bands: position("high") ? [{ series: [position("high"), position("expected")], fill: color("forecast-wash") }] : [],
    scales: { y: { range: (_, __, peak) => valueRange(lines, peak) } },
    axes: [
      { ...axis, size: 26, space: 56, values: (_, ticks) => ticks.map((t) => (t % 86400 ? clock : date)(utc(t))) },
      { ...axis, size: 46, values: (_, ticks) => ticks.map((v) => (whole && v % 1 ? "" : compact.format(v))) },
    ],
    cursor: { y: false, sync: { key: element.closest("section").id }, points: { size: 7 } },
    legend: { markers: { dash: (u, i) => (u.series[i].dash ? "dashed" : "solid") } },
    hooks: {
      drawClear: [(u) => now < times.at(-1) - step && markNow(u, now)],
      setScale: [(u) => element.classList.toggle("zoomed", u.scales.x.min > times[0] || u.scales.x.max < times.at(-1))],
    },
  }, [times, ...lines.map((line) => line.values)], element);
}

// point puts the cursor of a chart, and of those beside it, at a distance from its left edge.
function point(element, left) {
  plots.get(element).setCursor({ left, top: 10 }, true, true);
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

function onTouch(event) {
  const element = event.currentTarget, area = plots.get(element).over.getBoundingClientRect();
  point(element, Math.max(0, Math.min(area.width, event.touches[0].clientX - area.left)));
}

const resizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const u = plots.get(target);
    if (u && u.width !== target.clientWidth) requestAnimationFrame(() => u.setSize(size(target)));
  }
});

// drawCharts draws the charts that are new to the page, and drops those that have left it.
export function drawCharts(anew = false) {
  for (const [element, u] of plots) {
    if (element.isConnected && !anew) continue;
    u.destroy();
    plots.delete(element);
    resizes.unobserve(element);
  }
  for (const element of document.querySelectorAll("[data-chart]")) {
    if (plots.has(element)) continue;
    plots.set(element, draw(element));
    resizes.observe(element);
    element.addEventListener("keydown", onKey);
    element.addEventListener("touchmove", onTouch, { passive: true });
  }
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawCharts(true));
