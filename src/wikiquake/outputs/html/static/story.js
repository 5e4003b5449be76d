// The graph's slider and judging. `refresh` and the "refreshed" event come from script.js.
"use strict";

const sliders = () => [...document.querySelectorAll(".graph input")];

function showGrowth(slider) {
  const graph = slider.closest(".graph");
  const present = [...graph.querySelectorAll(".node")].map((node) => {
    const radius = Number(node.dataset.growth.split(" ")[slider.value]);
    node.classList.toggle("absent", !radius);
    if (radius) node.querySelector("circle").setAttribute("r", radius);
    return radius > 0;
  });
  for (const edge of graph.querySelectorAll(".edge")) {
    edge.classList.toggle("absent", !edge.dataset.ends.split(" ").every((end) => present[end]));
  }
  const time = slider.dataset.times.split("|")[slider.value];
  graph.querySelector(".moment").textContent = time;
  slider.setAttribute("aria-valuetext", time);
}

function offerJudging(form) {
  const { judge, category, token } = form.elements;
  const verdict = document.getElementById("verdict");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const isTrue = event.submitter.value === "true";
    verdict.textContent = "Saving…";
    verdict.className = "";
    try {
      const response = await fetch(form.dataset.url, {
        method: "PUT",
        headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token.value}` }) },
        body: JSON.stringify({ judge: judge.value.trim(), true: isTrue, category: category.value || null }),
      });
      if (!response.ok) throw new Error((await response.json()).detail);
    } catch (error) {
      verdict.textContent = `Not saved: ${error.message}`;
      verdict.className = "failed";
      return;
    }
    verdict.textContent = `Saved as ${isTrue ? "a true event" : "not an event"}.`;
    refresh("#judgements");
    localStorage.setItem("judge", judge.value);
    if (token) sessionStorage.setItem("token", token.value);
  });
  judge.value ||= localStorage.getItem("judge") ?? "";
  if (token) token.value ||= sessionStorage.getItem("token") ?? "";
}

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
