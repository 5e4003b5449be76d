// Live updates. Everything else works without a script.
"use strict";

const REFRESH_MS = 2000;
// The server sends its status every two seconds.
const SILENCE_MS = 8000;
const RETRY_MS = 3000;

const byId = (id) => document.getElementById(id);

// Changes only what differs, so that focus, selection and open details survive.
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const spare = [...node.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const index = spare.findIndex((old) => old.nodeName === child.nodeName && old.id === child.id);
    if (index < 0) return child;
    const [old] = spare.splice(index, 1);
    patch(old, child);
    return old;
  });
  for (const old of spare) old.remove();
  children.forEach((child, index) => {
    if (node.childNodes[index] !== child) node.insertBefore(child, node.childNodes[index] ?? null);
  });
}

async function refresh(selector = "[data-live]") {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(SILENCE_MS) });
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const focused = document.activeElement;
  for (const region of document.querySelectorAll(selector)) patch(region, page.getElementById(region.id));
  document.dispatchEvent(new Event("refreshed"));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function followChanges() {
  const story = byId("story")?.dataset.event;
  const pause = byId("pause");
  const isPaused = () => pause.getAttribute("aria-pressed") === "true";
  let source, watchdog, lastStatus;
  let isStale = false;
  let isBusy = false;

  function showConnection(isLost) {
    byId("connection-lost").hidden = !isLost;
    document.body.classList.toggle("disconnected", isLost);
  }

  async function update() {
    isStale = true;
    if (isBusy) return;
    isBusy = true;
    while (isStale && !document.hidden) {
      isStale = false;
      await refresh(isPaused() ? "header [data-live]" : undefined).catch(reconnect);
      await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    }
    isBusy = false;
  }

  function disconnect() {
    source?.close();
    clearTimeout(watchdog);
  }

  function reconnect() {
    disconnect();
    showConnection(true);
    watchdog = setTimeout(connect, RETRY_MS);
  }

  function connect() {
    disconnect();
    // Browsers allow a host only six connections, so a hidden tab gives its own up.
    if (document.hidden) return;
    lastStatus = null;
    watchdog = setTimeout(reconnect, SILENCE_MS);
    source = new EventSource(document.querySelector("[data-level=tip]") ? "/api/changes?level=tip" : "/api/changes");
    source.addEventListener("error", reconnect);
    source.addEventListener("change", ({ data }) => {
      if (!story || JSON.parse(data).id === story) update();
    });
    source.addEventListener("status", ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(reconnect, SILENCE_MS);
      showConnection(false);
      const { counts, clock, ...rest } = JSON.parse(data);
      const status = JSON.stringify([clock?.slice(0, 16), rest]);
      if (status !== lastStatus) update();
      lastStatus = status;
    });
  }

  pause.hidden = false;
  pause.addEventListener("click", () => {
    pause.setAttribute("aria-pressed", !isPaused());
    if (!isPaused()) update();
  });
  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", disconnect);
  addEventListener("pageshow", connect);
}

if (byId("health")) followChanges();
