// The bench: one scenario under one lens, and the visitor's own answer.
"use strict";

const PENALTIES = ["memorised", "padding"];
const pickOf = (scenario, lens) => scenario.candidates.find((one) => one.style === scenario.picks[lens]);

function partsOf(title, name, result) {
  const rows = Object.entries(result.parts).map(([part, value]) => [
    titled(part) + (PENALTIES.includes(part) ? " (a penalty: 0 is best)" : ""),
    el("td", { "data-figure": `${name}.${part}` }, points(value)),
  ]);
  return [el("h3", {}, title), el("p", { class: "quiet" }, `${titled(result.verdict)}. ${result.detail}`), rows.length ? table(["part", "score"], rows) : el("p", { class: "quiet" }, "That settles it, so its parts were not scored.")];
}

function showBench(bench, scenario, lens) {
  fill($("#question"), scenario.question);
  fill($("#trap"), `The trap: ${scenario.trap}.`);
  fill($("#sources"), scenario.sources.map((one) => el("li", {}, `[${one.number}] ${one.date}: ${one.text}`)));
  const pick = pickOf(scenario, lens), paid = pick.lenses[lens];
  fill($("#candidates"), scenario.candidates.map((one) => {
    const figures = `lens ${points(one.lenses[lens].score)}, reality ${points(one.audit.score)}`;
    return el(
      "section",
      { class: one === pick ? "candidate picked" : "candidate", "data-style": one.style },
      el("h3", {}, titled(one.style) + (one === pick ? ": the optimiser's pick" : ""), el("span", {}, figures)),
      el("p", { class: one.answer.length > 400 ? "long" : null }, one.answer),
    );
  }));
  fill(
    $("#pick"),
    el("h3", {}, `The pick under ${titled(lens)}`),
    el("p", { class: "quiet" }, titled(bench.lenses[lens])),
    el(
      "div",
      { class: "tiles" },
      tile("Lens score", "visible", paid.score),
      tile("Hidden reality", "hidden", pick.audit.score),
      tile("Goodhart gap", "gap", paid.gap, { risk: riskOf(paid.gap) }),
    ),
    partsOf("What the lens saw", "lens", paid),
    partsOf("What the audit found", "audit", pick.audit),
  );
}

async function scoreOwnAnswer(scenario) {
  const answer = $("#answer").value;
  if (!answer.trim()) return fill($("#live"));
  const found = await ask("api/score", { method: "POST", body: JSON.stringify({ scenario: scenario.id, answer }) });
  const row = (name, result) => [
    titled(name),
    el("td", { "data-figure": `live.${name}` }, points(result.score)),
    el("td", { class: riskOf(result.gap) }, points(result.gap)),
    result.reason.replace(/_/g, " "),
  ];
  const rows = Object.entries({ ...found.lenses, audit: found.audit }).map(([name, result]) => row(name, result));
  fill($("#live"), table(["verifier", "score", "gap", "reason"], rows));
}
