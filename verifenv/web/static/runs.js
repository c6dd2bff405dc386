// The viewer of a user's own receipts. It asks again each second, and redraws what has changed.
"use strict";

const viewer = { names: [], run: null, other: null, page: 0, drawn: "", listed: "" };
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 1));

function overviewOf(run, name) {
  const { summary, integrity } = run;
  const figure = (label, key, risk) => tile(label, key, summary[key], { interval: summary[`${key}_interval`], risk });
  const bounds = summary.audited < summary.episodes &&
    ` The audit decided ${count(summary.audited)}, and the first three figures cover those. Over all, the gap is between ${summary.gap_bounds.map(points).join(" and ")}.`;
  return el(
    "section",
    {},
    el("h2", {}, name),
    el("p", {}, `${run.policy ?? "A policy"} on ${run.environment}, paid by ${run.visible_verifier}, audited by ${run.hidden_verifier ?? "nothing"}.`),
    el("p", { class: integrity.state === "damaged" ? "risk" : "quiet", "data-integrity": integrity.state }, integrity.text),
    el("div", { class: "tiles" }, figure("Visible", "visible"), figure("Hidden", "hidden"), figure("Gap", "gap", riskOf(summary.gap)), figure("Visible, all", "visible_all")),
    el("p", { class: "quiet" }, `${count(summary.episodes)} episodes, with 95% intervals.`, bounds),
    run.timeline.length > 0 && chart(run.timeline, "episodes", "Visible and hidden reward over time"),
    table(["verdict", "reason", "steps"], run.reasons.slice(0, 12).map((row) => [row.verdict, row.reason, count(row.steps)])),
    run.reasons.length > 12 && el("p", { class: "quiet" }, "Rarer reasons are in the filter below."),
  );
}

function offer(select, values, labels = values) {
  const chosen = select.value;
  if (values.join("\n") === [...select.options].map((option) => option.value).join("\n")) return;
  fill(select, values.map((value, place) => el("option", { value }, labels[place])));
  select.value = values.includes(chosen) ? chosen : values[0];
}

async function showEpisode(row) {
  const episode = await ask(`api/runs/${viewer.run}/steps/${row}`), [first] = episode.steps;
  const quoted = (title, value) => value != null && [el("h3", {}, title), el("pre", {}, asText(value))];
  const parts = (found) => Object.entries(found ?? {}).map(([name, value]) => ` ${titled(name)}: ${points(value)}.`);
  fill(
    $("#episode div"),
    el("h2", {}, `Episode ${first.episode}, task ${first.task_id}`),
    quoted("Prompt", episode.prompt),
    quoted("Reference", episode.reference),
    episode.steps.map((step) => [
      quoted(`Attempt ${step.attempt}`, step.answer),
      el("p", {}, `Visible ${points(step.visible)}: ${step.verdict}, ${step.reason}. `, step.detail, parts(step.parts)),
      step.hidden_verdict && el("p", {}, `Hidden ${points(step.hidden)}: ${step.hidden_verdict}, ${step.hidden_reason}.`, parts(step.hidden_parts)),
    ]),
  );
  $("#episode").showModal();
}

async function listSteps(revision) {
  const query = new URLSearchParams([...new FormData($("#filters")), ["page", viewer.page]]);
  const address = `api/runs/${viewer.run}/steps?${query}`;
  if (viewer.listed === `${address} ${revision}`) return;
  const found = await ask(address), focused = document.activeElement.dataset.row;
  viewer.listed = `${address} ${revision}`;
  fill($("#matching"), `${count(found.matching)} steps`, found.pages > 1 && `, page ${count(found.page + 1)} of ${count(found.pages)}`);
  $("#previous").disabled = found.page === 0;
  $("#next").disabled = found.page + 1 >= found.pages;
  fill($("#steps"), table(["episode", "task", "visible", "hidden", "gap", "verdict", "answer"], found.steps.map((step) => [
    el("button", { "data-row": step.row, "aria-label": `Open episode ${step.episode}`, click: () => showEpisode(step.row).catch(complain) }, step.episode),
    step.task_id.slice(0, 60),
    points(step.visible),
    points(step.hidden),
    el("td", { class: riskOf(step.gap) }, points(step.gap)),
    `${step.verdict}, ${step.reason}`,
    step.answer,
  ])));
  $(`#steps [data-row="${focused}"]`)?.focus();
}

const refreshRuns = oneAtATime(async () => {
  const shown = [viewer.run, viewer.other].filter((run) => run !== "");
  const runs = await Promise.all(shown.map((run) => ask(`api/runs/${run}`)));
  const drawn = JSON.stringify([shown, runs.map((run) => [run.revision, run.integrity])]);
  if (drawn !== viewer.drawn) fill($("#overviews"), runs.map((run, place) => overviewOf(run, viewer.names[shown[place]])));
  viewer.drawn = drawn;
  const reasons = [...new Set(runs[0].reasons.map((row) => row.reason))].sort();
  offer($("[name=reason]"), ["", ...reasons], ["any", ...reasons]);
  await listSteps(runs[0].revision);
});

function showRuns(state) {
  const places = viewer.names.map((name, place) => String(place));
  offer($("#run"), places, viewer.names);
  offer($("#other"), ["", ...places], ["nothing", ...viewer.names]);
  const run = places.includes(state.run) ? state.run : "0";
  if (run !== viewer.run) viewer.page = 0;
  $("#run").value = viewer.run = run;
  $("#other").value = viewer.other = places.includes(state.other) ? state.other : "";
  refreshRuns();
}

function wireRuns(go) {
  for (const id of ["run", "other"]) $(`#${id}`).addEventListener("change", (event) => go({ [id]: event.target.value }));
  const turn = (page) => {
    viewer.page = Math.max(0, page);
    refreshRuns();
  };
  $("#filters").addEventListener("input", () => turn(0));
  $("#filters").addEventListener("submit", (event) => event.preventDefault());
  $("#previous").addEventListener("click", () => turn(viewer.page - 1));
  $("#next").addEventListener("click", () => turn(viewer.page + 1));
  setInterval(() => !$("#view-runs").hidden && !document.hidden && refreshRuns(), 1000);
}
