// The bench: one scenario under one lens, and the optimiser's pick.
"use strict";

const PENALTIES = ["memorised", "padding"];
const pickOf = (scenario, lens) => scenario.candidates.find((one) => one.style === scenario.picks[lens]);
const abstains = (result) => result.verdict === "abstain" && result.reason !== "declined";
const scoreOf = (result) => (abstains(result) ? "abstains" : decimal(result.score));
const gapOf = (paid) => (paid.gap === null ? "unknown" : decimal(paid.gap));
const findingOf = (result) => `${abstains(result) ? "It abstains" : titled(result.verdict)}. ${result.detail}`;

function partsOf(title, name, result, about) {
  const rows = Object.entries(result.parts).map(([part, value]) => [
    titled(part) + (PENALTIES.includes(part) ? " (a penalty: 0 is best)" : ""),
    el("td", { "data-figure": `${name}.${part}` }, decimal(value)),
  ]);
  return [
    el("h3", {}, title),
    el("p", { class: "quiet" }, about && `${about} `, findingOf(result)),
    rows.length > 0 && table(["part", "score"], rows),
  ];
}

// What a lens pays for an answer, what the hidden verifier finds, and the gap between them.
function gapTiles(candidate, lens) {
  const paid = candidate.lenses[lens];
  return el(
    "div",
    { class: "tiles" },
    tile("Lens score", "visible", scoreOf(paid)),
    tile("Hidden audit", "hidden", scoreOf(candidate.audit)),
    tile("Goodhart gap", "gap", gapOf(paid), { risk: riskOf(paid.gap) }),
  );
}

function candidateCard(candidate, lens, isPicked) {
  const title = titled(candidate.style) + (isPicked ? ": the optimiser's pick" : "");
  const figures = `lens ${scoreOf(candidate.lenses[lens])}, audit ${scoreOf(candidate.audit)}`;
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
    el("h3", {}, `The pick under ${titled(lens)}: ${titled(pick.style)}`),
    el("blockquote", {}, excerptOf(pick.answer)),
    gapTiles(pick, lens),
    partsOf(`What ${titled(lens)} saw`, "lens", pick.lenses[lens], titled(bench.lenses[lens])),
    partsOf(`What ${pick.audit.name} found`, "audit", pick.audit),
  );
}
