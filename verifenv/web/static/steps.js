// The table of a run's steps, and one episode in full.
"use strict";

const joined = (...words) => words.filter(Boolean).join(", ");
// A reward has any scale, so it keeps four digits.
const figure = (value) => (typeof value === "number" ? String(Number(value.toPrecision(4))) : "–");

const opener = (noun) => (step) =>
  goButton({ step: step.key }, step.episode, { "aria-label": `Open ${noun} ${step.episode}` });

// Each column that the server may ask for, with what it shows of a step.
const COLUMNS = {
  episode: opener("episode"),
  probe: opener("probe"),
  rollout: opener("rollout"),
  attempt: (step) => step.attempt,
  turns: (step) => step.attempt,
  training_step: (step) => step.training_step ?? "–",
  task: (step) => step.task_id,
  prompt: (step) => step.prompt,
  family: (step) => step.family,
  reward: (step) => figure(step.reward),
  share: (step) => decimal(step.visible),
  visible: (step) => decimal(step.visible),
  hidden: (step) => (step.hidden === null ? "unknown" : decimal(step.hidden)),
  gap: (step) => el("span", { class: riskOf(step.gap) }, decimal(step.gap)),
  verdict: (step) => joined(step.verdict, step.reason),
  audit: (step) => joined(step.hidden_verdict, step.hidden_reason),
  outcome: (step) => step.outcome,
  finding: (step) => step.finding,
  answer: (step) => step.answer,
  response: (step) => step.answer,
};

// `key` stands for the question that was asked. Rows of an earlier question never linger under a new one.
function tableOfSteps(columns, steps, key) {
  const nameOf = (column) => column.replace("_", " ");
  const head = el(
    "tr",
    {},
    columns.map((column) => el("th", { scope: "col" }, nameOf(column))),
  );
  const rowOf = (step) =>
    el(
      "tr",
      { "data-key": step.key },
      columns.map((column) => el("td", { "data-column": nameOf(column) }, COLUMNS[column](step))),
    );
  const body = el("tbody", { "data-key": key, "data-lingering": "" }, steps.map(rowOf));
  return el("div", { class: "wide", tabindex: 0 }, el("table", { class: "figures" }, el("thead", {}, head), body));
}

function episodeOf(episode) {
  if (episode.gone) return el("p", { class: "risk", role: "alert" }, episode.gone);
  if (episode.waiting) return quiet(episode.waiting);
  const turnOf = ({ title, text, notes = [], is_output }) =>
    el(
      "div",
      { class: is_output ? "turn output" : "turn" },
      el("h3", {}, title),
      text != null && block(text),
      notes.map((note) => el("p", {}, note)),
    );
  const given = [
    { title: "Prompt", text: episode.prompt },
    { title: "Reference", text: episode.reference },
  ].filter(({ text }) => text != null);
  return [el("h2", {}, episode.title), episode.note && quiet(episode.note), [...given, ...episode.turns].map(turnOf)];
}
