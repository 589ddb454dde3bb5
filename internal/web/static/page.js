// Keeps a page current, and searches the fleet as one types. Links and forms work without it.
import { drawCharts } from "./charts.js";

const refreshEvery = 15_000;
const adviceEvery = 300_000;
const patience = 10_000;
const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const offline = byId("offline");
let latest = 0;

// Ages are counted by the service's clock, so that a wrong one here does not matter.
let skew = 0;
const setClock = () => (skew = document.querySelector("[data-now]").dataset.now - Date.now() / 1000);

// roughly is the function of that name in words.go.
function roughly(seconds) {
  const [size, unit, digits] = seconds < 60 ? [1, "s", 0] : seconds < 3600 ? [60, "min", 0] : seconds < 172_800 ? [3600, "h", seconds < 36_000 ? 1 : 0] : [86_400, "days", 1];
  return `${+(Math.max(0, seconds) / size).toFixed(digits)} ${unit}`;
}

function countAges() {
  for (const age of all("[data-since]")) {
    const text = roughly(Date.now() / 1000 + skew - age.dataset.since);
    if (age.textContent !== text) age.textContent = text;
  }
}

async function fetchPage(url, signal) {
  const reply = await fetch(url, { signal, headers: { Accept: "text/html" } });
  if (reply.status === 401) location.reload(); // which asks for a token
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const gone = reply.status === 404 && page.getElementById("as-of");
  if (!reply.ok && !gone) throw new Error(`it answers with status ${reply.status}`);
  return page;
}

// A part that someone is reading closely is left alone until they have finished.
function inUse(part) {
  const selection = getSelection();
  return part.querySelector("details[open], .chart.pressed") || (!selection.isCollapsed && selection.containsNode(part, true));
}

function replace(part, fresh) {
  const stops = () => all("a, button, summary, .chart", part);
  const identity = (stop) => stop.href ?? stop.form?.elements.id?.value ?? stop.ariaLabel ?? stop.textContent;
  const focused = stops().find((stop) => stop === document.activeElement);
  const was = focused && identity(focused);
  part.replaceChildren(...fresh.childNodes);
  if (focused) stops().find((stop) => identity(stop) === was)?.focus({ preventScroll: true });
}

// A page has other parts once its workload has been enforced or removed, or a fleet has loaded.
const outline = (page) => all("[data-live], #advice", page).map((part) => part.id).join();

function show(page, whatever) {
  if (outline(page) !== outline(document)) {
    for (const id of ["as-of", "main"]) replace(byId(id), page.getElementById(id));
    loadAdvice();
    return;
  }
  const parts = all("[data-live]"), free = parts.filter((part) => whatever || part.id === "as-of" || !inUse(part));
  for (const part of free) replace(part, page.getElementById(part.id));
  if (free.length < parts.length) byId("as-of").prepend("partly paused · ");
}

// lapse takes back what the page can no longer vouch for.
function lapse(error) {
  const made = document.querySelector("[data-now]"), age = document.createElement("time");
  age.dataset.since = made.dataset.now;
  const cause = error.name === "Error" ? error.message : "it does not answer";
  offline.lastChild.replaceChildren("It is ", age, ` old, from ${made.textContent}. floorcast has not renewed it, since ${cause}. The page keeps trying.`);
  offline.hidden = false;
  for (const claim of all("[data-lapses]")) claim.textContent = claim.dataset.lapses;
  countAges();
}

async function refresh(asked) {
  const turn = ++latest;
  try {
    const page = await fetchPage(location.origin + location.pathname + location.search, AbortSignal.timeout(patience));
    if (turn !== latest) return;
    const top = scrollY;
    show(page, asked || !offline.hidden);
    setClock();
    offline.hidden = true;
    await drawCharts(); // uPlot sizes a chart in a microtask, and the page is shorter until then
    if (scrollY !== top) scrollTo({ top });
  } catch (error) {
    if (turn === latest) lapse(error);
  }
}

async function loadAdvice() {
  const part = document.querySelector("#advice[data-from]");
  if (!part || part.querySelector("details[open]")) return;
  try {
    const fresh = (await fetchPage(location.origin + part.dataset.from)).getElementById("advice");
    if (fresh && fresh.textContent !== part.textContent) replace(part, fresh);
  } catch {
    // The part keeps its link, and refresh tells of a service that does not answer.
  }
}

drawCharts();

if (byId("summary")) {
  const refreshIfSeen = () => document.hidden || refresh(false);
  setClock();
  loadAdvice();
  setInterval(countAges, 1000);
  setInterval(refreshIfSeen, refreshEvery);
  setInterval(() => document.hidden || loadAdvice(), adviceEvery);
  document.addEventListener("visibilitychange", refreshIfSeen);
}

let pause;
document.addEventListener("input", ({ target: { form } }) => {
  if (form?.getAttribute("id") !== "search") return;
  clearTimeout(pause);
  pause = setTimeout(() => {
    history.replaceState(null, "", `/?${new URLSearchParams(new FormData(form))}`);
    refresh(true);
  }, 120);
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select") || !byId("search")) return;
  event.preventDefault();
  byId("search").elements.q.select();
});
