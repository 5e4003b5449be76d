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

async function fetchPage() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(SILENCE_MS) });
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

async function refresh(selector = "[data-live]") {
  const page = await fetchPage();
  const focused = document.activeElement;
  for (const region of document.querySelectorAll(selector)) patch(region, page.getElementById(region.id));
  document.dispatchEvent(new Event("refreshed"));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function followChanges() {
  const story = byId("story")?.dataset.event;
  const pause = byId("pause");
  let isPaused = false;
  let source, watchdog, lastStatus;
  let isStale = false;
  let isOver = false;
  let isBusy = false;

  // While the page stands still, the server's state gives way to the page's own, and ages to times.
  function showHalt(state, detail = "") {
    const halted = byId("halted");
    halted.hidden = !state;
    halted.firstElementChild.textContent = state;
    halted.lastElementChild.textContent = detail;
    if (state) for (const time of document.querySelectorAll("time[title]")) time.textContent = time.title;
  }

  async function countWaiting() {
    const cards = [...(await fetchPage()).querySelectorAll("[id^=card-]")];
    const count = cards.filter((card) => !byId(card.id)).length;
    if (isPaused) showHalt("Paused", count ? `${count} new ${count > 1 ? "stories wait" : "story waits"}` : "");
  }

  function showConnection(isLost) {
    if (byId("connection-lost").hidden !== isLost) return;
    byId("connection-lost").hidden = !isLost;
    showHalt(isLost ? "Not connected" : isPaused ? "Paused" : "");
  }

  async function update() {
    isStale = true;
    if (isBusy) return;
    isBusy = true;
    while (isStale && !document.hidden && !isOver) {
      isStale = false;
      const work = isPaused ? [refresh("header [data-live]"), countWaiting()] : [refresh()];
      await Promise.all(work).catch(reconnect);
      if (isOver) showHalt("Replay ended");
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
    if (isOver) return;
    showConnection(true);
    watchdog = setTimeout(connect, RETRY_MS);
  }

  function connect() {
    disconnect();
    // Browsers allow a host only six connections, so a hidden tab gives its own up.
    if (document.hidden || isOver) return;
    lastStatus = null;
    watchdog = setTimeout(reconnect, SILENCE_MS);
    source = new EventSource(document.querySelector("[data-level=tip]") ? "/api/changes?level=tip" : "/api/changes");
    source.addEventListener("error", reconnect);
    source.addEventListener("ended", () => {
      isOver = pause.hidden = true;
      disconnect();
      showHalt("Replay ended");
      byId("replay-over").hidden = false;
      if (byId("title")?.dataset.stopped) byId("title").textContent = byId("title").dataset.stopped;
    });
    source.addEventListener("change", ({ data }) => {
      if (!story || JSON.parse(data).id === story) update();
    });
    source.addEventListener("status", ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(reconnect, SILENCE_MS);
      showConnection(false);
      const { counts, clock, ...rest } = JSON.parse(data);
      const status = JSON.stringify([clock?.slice(0, 16), new Date().getMinutes(), rest]);
      if (status !== lastStatus) update();
      lastStatus = status;
    });
  }

  pause.hidden = byId("health").dataset.state === "archive";
  pause.addEventListener("click", () => {
    isPaused = !isPaused;
    pause.textContent = isPaused ? "Resume" : "Pause";
    if (byId("connection-lost").hidden) showHalt(isPaused ? "Paused" : "");
    update();
  });
  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", disconnect);
  addEventListener("pageshow", connect);
}

// Going back, a browser restores the controls as they were left, which is not what the address says.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const form of document.querySelectorAll("form[autocomplete=off]")) form.reset();
});
if (byId("health")) followChanges();
