// The visitor's own answer, scored by the server as it is typed. No score outlives its answer or the server.
"use strict";

const HEARTBEAT = 1500; // milliseconds
const live = { scenario: null, lens: null, found: null, error: null, audit: null };

function showLive() {
  const { found, error, audit } = live;
  const wasEmpty = !$("#live").hasChildNodes();
  // Scores of an earlier draft are greyed out until the new ones come.
  $("#live").setAttribute("aria-busy", Boolean(found) && found.answer !== $("#answer").value);
  fill($("#audit-note"), (found?.audit ?? audit)?.note);
  if (error) return fill($("#live"), el("p", { class: "risk" }, error.message));
  if (!found) return fill($("#live"));
  const rows = Object.entries(found.lenses).map(([lens, paid]) => [
    el("td", { class: lens === live.lens ? "chosen" : null }, titled(lens)),
    el("td", { "data-figure": `live.${lens}` }, scoreOf(paid)),
    el("td", { "data-figure": `live.${lens}.gap`, class: riskOf(paid.gap) }, gapOf(paid)),
    paid.reason.replace(/_/g, " ") + (abstains(paid) ? ", so it pays 0" : ""),
  ]);
  fill(
    $("#live"),
    el(
      "p",
      {},
      `Hidden audit, by ${found.audit.name}: `,
      el("b", { "data-figure": "live.audit" }, scoreOf(found.audit)),
      `. ${found.audit.detail}`,
      abstains(found.audit) && " That is no verdict on your answer, so no gap is known.",
    ),
    table(["lens", "score", "gap", "reason"], rows),
  );
  if (wasEmpty && document.activeElement === $("#answer")) $("#try").scrollIntoView({ block: "nearest" });
}

function failLive(error) {
  Object.assign(live, { found: null, error, audit: null });
  showLive();
}

const scoreLive = oneAtATime(async () => {
  const asked = { scenario: live.scenario, answer: $("#answer").value };
  if (!asked.answer.trim()) return;
  const found = await ask("api/score", { method: "POST", body: JSON.stringify(asked) });
  if (asked.scenario !== live.scenario || !$("#answer").value.trim()) return;
  Object.assign(live, { found: { ...found, answer: asked.answer }, error: null });
  showLive();
}, failLive);

// Learn that the server has stopped or is back, and that another audit has taken over.
const checkServer = oneAtATime(async () => {
  const audit = await ask("api/audit");
  const isAsShown = live.audit?.note === audit.note && (live.found?.audit ?? audit).note === audit.note;
  if (isAsShown) return;
  Object.assign(live, { audit, error: null });
  showLive();
  scoreLive();
}, failLive);

function turnLiveTo(scenario, lens) {
  if (scenario !== live.scenario) live.found = null;
  Object.assign(live, { scenario, lens });
  showLive();
  checkServer();
  if (!live.found) scoreLive();
}

function wireLive() {
  $("#answer").addEventListener("input", () => {
    if (!$("#answer").value.trim()) live.found = null;
    if (live.found) $("#live").setAttribute("aria-busy", true);
    else showLive();
    scoreLive();
  });
  setInterval(() => {
    if (!$("#view-bench").hidden && !document.hidden) checkServer();
  }, HEARTBEAT);
}
