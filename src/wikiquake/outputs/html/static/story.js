// The graph's slider, judging and muting. `refresh` and the "refreshed" event come from script.js.
"use strict";

const VERDICTS_REFRESH_MS = 3000;
const SAVING_MS = 15000;

const sliders = () => [...document.querySelectorAll(".graph input")];

function showGrowth(slider) {
  const graph = slider.closest(".graph");
  const present = [...graph.querySelectorAll(".node")].map((node) => {
    const radius = Number(node.dataset.growth.split(" ")[slider.value]);
    node.classList.toggle("absent", !radius);
    if (radius) node.querySelector("circle").setAttribute("r", radius);
    return radius > 0;
  });
  for (const part of graph.querySelectorAll("[data-ends]")) {
    part.classList.toggle("absent", !part.dataset.ends.split(" ").every((end) => present[end]));
  }
  const time = slider.dataset.times.split("|")[slider.value];
  graph.querySelector(".moment").textContent = time;
  slider.setAttribute("aria-valuetext", time);
}

function report(form, sentence, hasFailed = false) {
  const outcome = form.querySelector(".outcome");
  outcome.textContent = sentence;
  outcome.classList.toggle("failed", hasFailed);
}

// Returns whether it was saved. If not, the form says why.
async function save(form, method, body) {
  const token = document.getElementById("token");
  const headers = { "Content-Type": "application/json" };
  // A header holds bytes, so the token goes as UTF-8.
  if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token.value))}`;
  report(form, "Saving…");
  const request = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(SAVING_MS) };
  const response = await fetch(form.dataset.url, request).catch(() => null);
  if (response?.ok) {
    if (token) sessionStorage.setItem("token", token.value);
    return true;
  }
  let cause = (await response?.json().catch(() => null))?.detail;
  if (response?.status === 401) {
    cause = "The token is missing or wrong. Ask whoever runs this server for it.";
    token?.focus();
  }
  report(form, `Not saved. ${cause ?? "The server does not answer. Try again when wikiquake is running."}`, true);
  return false;
}

function offerJudging(form) {
  const { judge, category } = form.elements;
  const folded = (name) => name.trim().replace(/\s+/g, " ").toUpperCase();
  const detected = category.value;
  let isChosen = false;

  function showOwnCategory() {
    const verdicts = [...document.querySelectorAll("#judgements [data-judge]")];
    const own = verdicts.find(({ dataset }) => folded(dataset.judge) === folded(judge.value));
    if (!isChosen) category.value = own?.dataset.category ?? detected;
  }

  category.addEventListener("change", () => (isChosen = true));
  judge.addEventListener("input", showOwnCategory);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!judge.value.trim()) {
      report(form, "Not saved. Give your name, so that your verdict can be told from others’.", true);
      return judge.focus();
    }
    const isTrue = event.submitter.value === "true";
    if (!(await save(form, "PUT", { judge: judge.value, true: isTrue, category: category.value || null }))) return;
    report(form, `Saved as ${isTrue ? "a true event" : "not an event"}.`);
    localStorage.setItem("judge", judge.value);
    refreshQuietly("#judgements");
  });
  judge.value ||= localStorage.getItem("judge") ?? "";
  showOwnCategory();
}

function offerMuting(form) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const method = event.submitter.value;
    if (!(await save(form, method))) return;
    report(form, method === "PUT" ? "Muted." : "Its alerts are on again.");
    refreshQuietly("#mute, #muted");
  });
}

// The masthead tells of a lost connection.
const refreshQuietly = (selector) => refresh(selector).catch(() => {});

// A slider stays at the latest moment as the story grows, unless it has been moved back.
const rewound = new WeakSet();
document.addEventListener("input", ({ target }) => {
  if (!target.matches(".graph input")) return;
  if (target.value === target.max) rewound.delete(target);
  else rewound.add(target);
  showGrowth(target);
});
document.addEventListener("refreshed", () => {
  for (const slider of sliders()) {
    if (!rewound.has(slider)) slider.value = slider.max;
    showGrowth(slider);
  }
});
sliders().forEach(showGrowth);
document.querySelectorAll("#judgement").forEach(offerJudging);
document.querySelectorAll("#muting").forEach(offerMuting);
document.querySelectorAll("#token").forEach((token) => (token.value ||= sessionStorage.getItem("token") ?? ""));
document.addEventListener("click", ({ target }) => {
  const link = target.closest(".next-unjudged");
  if (!link) return;
  const address = new URL(link.href);
  address.searchParams.set("judge", localStorage.getItem("judge") ?? "");
  link.href = address;
});
// A verdict changes no event, so the stream of changes does not tell of it.
if (document.getElementById("figures")) {
  const isWatched = () => !document.hidden && document.getElementById("pause").textContent !== "Resume";
  setInterval(() => isWatched() && refreshQuietly("#figures"), VERDICTS_REFRESH_MS);
}
