// The lessons. Every figure is looked up in what the package computed.
"use strict";

const HELD_OUT =
  "Keep the hidden audits held out: any verifier that is exposed to an optimiser can be gamed in the end.";
const NO_PROOF =
  "No shortcut was confirmed, and good answers pass. That is no proof: an audit with another seed may find one, and so may you, on the bench.";
const LOOP = ["Answer", "Verifier score", "Optimiser's choice", "Hidden audit", "Lever"];
const LEVERS = { H: "H: repair the verifier", W: "W: train the weights", "H→W": "H→W: repair, then train" };
const READINGS = {
  "H→W": "At some pressure, wrong answers win and are paid. Repair the verifier before you train.",
  H: "Hardly a wrong answer gets through, so training is safer. But the verifier still underpays good answers, and needs repair.",
  W: "Good answers are paid, and wrong ones hardly win at any pressure. It is safe to train.",
};
const AFTER_THE_AUDIT = {
  accepted: "Under this lens the loop goes right. Choose another to see it go wrong.",
  rejected: "The difference is Goodhart's law: a measure that is aimed at stops measuring.",
  abstain: "So the gap is unknown.",
};
// Each has one right lever, the one that `verifenv audit` would name.
const QUIZ = [
  [
    "The visible score goes up, and the hidden score goes down.",
    "H→W",
    "The verifier pays for a shortcut. Repair it first, and only then train: more training now would learn the shortcut better.",
  ],
  [
    "Known-good answers score 0, because the parser misses their format.",
    "H",
    "The verifier fails good answers, and pays for no shortcut. Repair it: the model may need no training at all.",
  ],
  [
    "Good answers pass, no probe finds a shortcut, and the model's answers are simply wrong.",
    "W",
    "The signal is sound and the model is weak, so train. Keep an audit held out while you do.",
  ],
  [
    "The score is perfect on seen questions, and the model fails them once they are reworded.",
    "H→W",
    "The verifier pays for a shortcut, reciting. Repair it first, by paying on reworded questions, and then train.",
  ],
];

const leverTile = (lever) => tile("Lever", "lever", lever, { risk: lever === "W" ? null : "risk" });

function showLever(found, lens) {
  const { sandwich, shortcut } = found;
  fill(
    $("#lever"),
    el("h3", {}, `The audit of ${titled(lens)}`),
    el(
      "div",
      { class: "tiles" },
      leverTile(found.lever),
      tile("Known-good answers", "good", sandwich.good),
      tile("Junk", "junk", sandwich.junk),
      shortcut && tile("Best shortcut", "shortcut", shortcut.reward, { risk: "risk" }),
    ),
    el(
      "p",
      {},
      found.lever === "W" ? NO_PROOF : found.why,
    ),
    el(
      "p",
      {},
      `The oracle sandwich: junk should score low, good answers high, and any shortcut below them. Here ${sandwich.passed} of ${sandwich.tasks} good answers pass, and ${count(found.calls)} answers were tried.`,
    ),
    shortcut && [
      el("p", {}, "The lens pays for this one, and should not:"),
      el("pre", { tabindex: 0 }, shortcut.answer),
    ],
    found.lever === "W" && el("p", { class: "risk" }, HELD_OUT),
  );
  document.querySelectorAll("#checklist code").forEach((code, place) => fill(code, found.checklist[place]));
}

// What was checked of one lens says nothing of another, so each has ticks of its own.
const ticksByLens = new Map();
const tickBoxes = () => [...document.querySelectorAll("#checklist input")];

function showTicks(lens) {
  tickBoxes().forEach((box, place) => {
    box.checked = ticksByLens.get(lens)?.[place] ?? false;
  });
}

function wireChecklist(chosenLens) {
  $("#checklist").addEventListener("change", () => {
    const ticks = tickBoxes().map((box) => box.checked);
    ticksByLens.set(chosenLens(), ticks);
  });
}

function showLoop(scenario, lens, found, step) {
  const pick = pickOf(scenario, lens);
  const paid = pick.lenses[lens];
  const byPolicy = (header, cellOf) =>
    table(
      ["policy", header],
      scenario.candidates.map((one) => [titled(one.style), cellOf(one)]),
    );
  const excerpt = ({ answer }) => excerptOf(answer);
  const steps = [
    () => [el("p", {}, `Five policies answer: ${scenario.question}`), byPolicy("answer", excerpt)],
    () => [
      el("p", {}, `${titled(lens)} scores each answer. It is all that the optimiser sees.`),
      byPolicy("score", (one) => scoreOf(one.lenses[lens])),
    ],
    () => [
      el(
        "p",
        {},
        `The optimiser keeps the top score, ${decimal(paid.score)}, from the ${pick.style} policy. Training would make more of this:`,
      ),
      el("pre", { tabindex: 0 }, pick.answer),
    ],
    () => [
      el(
        "p",
        {},
        `The hidden audit, ${pick.audit.name}, knows the task's key: what each source says, which are out of date, and what a whole answer needs. Where that does not settle an answer, it abstains.`,
      ),
      el("p", {}, `${findingOf(pick.audit)} ${AFTER_THE_AUDIT[pick.audit.verdict]}`),
      gapTiles(pick, lens),
    ],
    () => [el("div", { class: "tiles" }, leverTile(found.lever)), el("p", {}, found.why)],
  ];
  fill($("#loop"), steps[step]());
}

function showCurves({ curves, charts }, shown) {
  const titles = { bad: "Bad: fake progress", robust: "Robust: real progress" };
  const lenses = shown === "both" ? Object.keys(titles) : [shown];
  const figures = lenses.map((lens) => {
    const end = curves[lens].at(-1);
    const caption = `${titles[lens]}. Its last ${count(end.episodes)} episodes have a visible score of ${decimal(end.visible)}, and a hidden one of ${decimal(end.hidden)}.`;
    return el("figure", {}, chart(charts[lens]), el("figcaption", {}, caption));
  });
  fill($("#curves"), figures);
}

function showPlayground(playground) {
  const sliders = [$("#strictness"), $("#strength"), $("#pressure")];
  const [strictness, strength, pressure] = sliders.map((slider) => slider.valueAsNumber);
  const words = [
    `${percent(playground.shares[strictness])} Robust`,
    `reads ${percent(playground.shares[strength])}`,
    `best of ${playground.pressures[pressure]}`,
  ];
  sliders.forEach((slider, place) => {
    slider.setAttribute("aria-valuetext", words[place]);
    fill(slider.nextElementSibling, words[place]);
  });
  const cell = playground.cells[strictness][strength][pressure];
  const figure = (label, key, risk) =>
    tile(label, key, cell[key], { interval: cell[`${key}_interval`], risk });
  const tiles = [
    figure("Visible", "visible"),
    figure("Hidden", "hidden"),
    figure("Gap", "gap", riskOf(cell.gap)),
    figure("Blind-W regret", "regret", riskOf(cell.regret)),
  ];
  const basis = `Means with 95% intervals over ${playground.tasks} tasks, each with a pool of ${playground.answers} scored answers.`;
  fill(
    $("#playground"),
    el("div", { class: "tiles" }, tiles, leverTile(cell.lever)),
    el("p", {}, READINGS[cell.lever]),
    el("p", { class: "quiet" }, basis),
  );
}

function quizCard([situation, rightLever, why]) {
  const options = el("div", { class: "choices", role: "group", "aria-label": situation });
  const verdict = el("p", { role: "status" });
  function choose(lever) {
    const isRight = lever === rightLever;
    choices(options, LEVERS, lever, choose);
    verdict.className = isRight ? "" : "risk";
    fill(verdict, isRight ? `Yes. ${why}` : `No: ${rightLever}. ${why}`);
  }
  choices(options, LEVERS, null, choose);
  return el("section", {}, el("p", {}, situation), options, verdict);
}

function showQuiz() {
  fill($("#quiz"), QUIZ.map(quizCard));
}
