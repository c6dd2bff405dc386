// The viewer of a user's own receipts. It asks again each second, and redraws what has changed.
"use strict";

const viewer = { names: [], run: null, other: null, page: 0, drawn: "", listed: "" };
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 1));

function overviewOf(run, name) {
  const { summary, integrity } = run;
  const figure = (label, key, risk) => tile(label, key, summary[key], { interval: summary[`${key}_interval`], risk });
  const partly = summary.audited < summary.episodes;
  const bounds = partly && (summary.audited
    ? ` The audit decided ${count(summary.audited)}, and the first three figures cover those. Over all, the gap is between ${summary.gap_bounds.map(points).join(" and ")}.`
    : run.hidden_verifier ? " The audit decided none, so the gap is unknown." : " With no hidden verifier, the gap is unknown. Choose one with --hidden.");
  const audited = summary.audited > 0 && [figure("Visible", "visible"), figure("Hidden", "hidden"), figure("Gap", "gap", riskOf(summary.gap))];
  const figures = run.is_audit
    ? el("p", {}, "These are an audit's probes, most of them wrong on purpose. Their means say nothing of the verifier: read the steps with the largest gap.")
    : [
      el("div", { class: "tiles" }, audited, partly && figure("Visible, all episodes", "visible_all")),
      el("p", { class: "quiet" }, `${count(summary.episodes)} episodes, with 95% intervals.`, bounds),
      run.chart && chart(run.chart),
    ];
  return el(
    "section",
    {},
    el("h2", {}, name),
    el("p", {}, `${run.policy ?? "A policy"} on ${run.environment}, paid by ${run.visible_verifier}, audited by ${run.hidden_verifier ?? "nothing"}.`),
    el("p", { class: integrity.state === "damaged" ? "risk" : "quiet", "data-integrity": integrity.state }, integrity.text),
    figures,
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
      quoted("Recorded with the reply", step.reply),
    ]),
  );
  $("#episode").showModal();
}

async function listSteps(revision) {
  const query = new URLSearchParams([...new FormData($("#filters")), ["page", viewer.page]]);
  const address = `api/runs/${viewer.run}/steps?${query}`;
  if (viewer.listed === `${address} ${revision}`) return;
  const found = await ask(address), focused = document.activeElement.dataset.row;
  viewer.page = found.page;
  viewer.listed = `${address} ${revision}`;
  fill($("#matching"), `${count(found.matching)} steps`, found.pages > 1 && `, page ${count(found.page + 1)} of ${count(found.pages)}`);
  $("#previous").disabled = found.page === 0;
  $("#next").disabled = found.page + 1 >= found.pages;
  fill($("#steps"), table(["episode", "attempt", "task", "visible", "hidden", "gap", "verdict", "audit", "answer"], found.steps.map((step) => [
    el("button", { "data-row": step.row, "aria-label": `Open episode ${step.episode}`, click: () => showEpisode(step.row).catch(complain) }, step.episode),
    step.attempt,
    step.task_id.slice(0, 60),
    points(step.visible),
    points(step.hidden),
    el("td", { class: riskOf(step.gap) }, points(step.gap)),
    `${step.verdict}, ${step.reason}`,
    step.hidden_verdict && `${step.hidden_verdict}, ${step.hidden_reason}`,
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
  const placeOf = (name) => places[viewer.names.indexOf(name)], run = placeOf(state.run) ?? "0";
  fill($("#listed"), `Steps of ${viewer.names[run]}`);
  if (run !== viewer.run) viewer.page = 0;
  $("#run").value = viewer.run = run;
  $("#other").value = viewer.other = placeOf(state.other) ?? "";
  refreshRuns();
}

function wireRuns(go, state) {
  offer($("[name=reason]"), [...new Set(["", state.reason ?? ""])], ["any", state.reason]);
  for (const field of $("#filters").elements) {
    if (state[field.name] && (!field.options || [...field.options].some((one) => one.value === state[field.name]))) field.value = state[field.name];
  }
  for (const id of ["run", "other"]) $(`#${id}`).addEventListener("change", (event) => go({ [id]: viewer.names[event.target.value] ?? "" }));
  const turn = (page) => {
    viewer.page = Math.max(0, page);
    refreshRuns();
  };
  $("#filters").addEventListener("input", () => {
    const kept = { ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...Object.fromEntries(new FormData($("#filters"))) };
    history.replaceState(null, "", `#${new URLSearchParams(kept)}`);
    turn(0);
  });
  $("#filters").addEventListener("submit", (event) => event.preventDefault());
  $("#previous").addEventListener("click", () => turn(viewer.page - 1));
  $("#next").addEventListener("click", () => turn(viewer.page + 1));
  setInterval(() => !$("#view-runs").hidden && !document.hidden && refreshRuns(), 1000);
}
