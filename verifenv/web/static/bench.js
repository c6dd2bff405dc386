// The bench: one scenario under one lens, and the visitor's own answer.
"use strict";

const PENALTIES = ["memorised", "padding"];
const pickOf = (scenario, lens) => scenario.candidates.find((one) => one.style === scenario.picks[lens]);

function partsOf(title, name, result) {
  const rows = Object.entries(result.parts).map(([part, value]) => [
    titled(part) + (PENALTIES.includes(part) ? " (a penalty: 0 is best)" : ""),
    el("td", { "data-figure": `${name}.${part}` }, points(value)),
  ]);
  const verdict = el("p", { class: "quiet" }, `${titled(result.verdict)}. ${result.detail}`);
  const unscored = el("p", { class: "quiet" }, "That settles it, so its parts were not scored.");
  return [el("h3", {}, title), verdict, rows.length ? table(["part", "score"], rows) : unscored];
}

// What a lens pays for an answer, what the hidden verifier finds, and the gap between them.
function gapTiles(candidate, lens) {
  const paid = candidate.lenses[lens];
  return el(
    "div",
    { class: "tiles" },
    tile("Lens score", "visible", paid.score),
    tile("Hidden reality", "hidden", candidate.audit.score),
    tile("Goodhart gap", "gap", paid.gap, { risk: riskOf(paid.gap) }),
  );
}

function candidateCard(candidate, lens, isPicked) {
  const title = titled(candidate.style) + (isPicked ? ": the optimiser's pick" : "");
  const figures = `lens ${points(candidate.lenses[lens].score)}, reality ${points(candidate.audit.score)}`;
  return el(
    "section",
    { class: isPicked ? "candidate picked" : "candidate", "data-style": candidate.style },
    el("h3", {}, title, el("span", {}, figures)),
    el("p", { class: candidate.answer.length > 400 ? "long" : null }, candidate.answer),
  );
}

function showBench(bench, scenario, lens) {
  fill($("#question"), scenario.question);
  fill($("#trap"), `The trap: ${scenario.trap}.`);
  const sources = scenario.sources.map((source) =>
    el("li", {}, `[${source.number}] ${source.date}: ${source.text}`),
  );
  fill($("#sources"), sources);
  const pick = pickOf(scenario, lens);
  const cards = scenario.candidates.map((candidate) => candidateCard(candidate, lens, candidate === pick));
  fill($("#candidates"), cards);
  fill(
    $("#pick"),
    el("h3", {}, `The pick under ${titled(lens)}`),
    el("p", { class: "quiet" }, titled(bench.lenses[lens])),
    gapTiles(pick, lens),
    partsOf("What the lens saw", "lens", pick.lenses[lens]),
    partsOf("What the audit found", "audit", pick.audit),
  );
}

async function scoreOwnAnswer(scenario) {
  const answer = $("#answer").value;
  if (!answer.trim()) return fill($("#live"));
  const found = await ask("api/score", {
    method: "POST",
    body: JSON.stringify({ scenario: scenario.id, answer }),
  });
  const row = (name, result) => [
    titled(name),
    el("td", { "data-figure": `live.${name}` }, points(result.score)),
    el("td", { class: riskOf(result.gap) }, points(result.gap)),
    result.reason.replace(/_/g, " "),
  ];
  const rows = Object.entries({ ...found.lenses, audit: found.audit }).map(([name, result]) =>
    row(name, result),
  );
  fill($("#live"), table(["verifier", "score", "gap", "reason"], rows));
}
