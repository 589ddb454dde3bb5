// Keeps a page current, and searches the fleet as one types. Links and forms work without it.
import { drawCharts } from "./charts.js";

const refreshEvery = 15_000;
const patience = 10_000;
const offline = document.getElementById("offline");
const search = document.getElementById("search");
let latest = 0;

// A part that someone is reading closely is left alone until they have finished.
function inUse(part) {
  const selection = getSelection();
  return part.querySelector("details[open], .chart:focus-visible, .zoomed")
    || (matchMedia("(hover: hover)").matches && part.querySelector(".chart:hover"))
    || (!selection.isCollapsed && selection.containsNode(part, true));
}

function replace(part, fresh) {
  const stops = () => [...part.querySelectorAll("a, button, summary")];
  const identity = (stop) => stop.href ?? stop.form?.elements.id?.value ?? stop.textContent;
  const focused = stops().find((stop) => stop === document.activeElement);
  part.replaceChildren(...fresh.childNodes);
  if (focused) stops().find((stop) => identity(stop) === identity(focused))?.focus({ preventScroll: true });
}

async function refresh(asked) {
  const turn = ++latest;
  try {
    const reply = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(patience) });
    if (!reply.ok) throw new Error(`status ${reply.status}`);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (turn !== latest) return;
    const top = scrollY, parts = [...document.querySelectorAll("[data-live]")];
    const free = parts.filter((part) => asked || part.id === "as-of" || !inUse(part));
    for (const part of free) replace(part, page.getElementById(part.id));
    if (free.length < parts.length) document.getElementById("as-of").prepend("partly paused · ");
    offline.hidden = true;
    await drawCharts(); // uPlot sizes a chart in a microtask, and the page is shorter until then
    if (scrollY !== top) scrollTo({ top });
  } catch (error) {
    if (turn !== latest) return;
    offline.textContent = `This page is out of date: floorcast did not renew it (${error.message}). It keeps trying.`;
    offline.hidden = false;
  }
}

drawCharts();

if (document.getElementById("summary")) {
  const refreshIfSeen = () => document.hidden || refresh(false);
  setInterval(refreshIfSeen, refreshEvery);
  document.addEventListener("visibilitychange", refreshIfSeen);
}

if (search) {
  let pause;
  search.addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(() => {
      history.replaceState(null, "", `/?${new URLSearchParams(new FormData(search))}`);
      refresh(true);
    }, 120);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    search.elements.q.select();
  });
}
