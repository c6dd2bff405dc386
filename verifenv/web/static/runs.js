// The viewer of a user's own receipts. It asks again each second, and redraws what has changed.
"use strict";

const MOST_REASONS = 12;
const viewer = { names: [], run: null, other: null, page: 0, drawn: "", listed: "" };
const hiddenOf = (step) => (step.hidden === null && step.hidden_verdict ? "unknown" : decimal(step.hidden));
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 1));

// Say what the figures leave out, where the hidden verifier did not decide every episode.
function undecidedNote({ summary, hidden_verifier }) {
  if (summary.audited === summary.episodes) return "";
  if (summary.audited > 0) {
    const bounds = summary.gap_bounds.map(decimal).join(" and ");
    return ` The audit decided ${count(summary.audited)}, and the first three figures cover those. Over all, the gap is between ${bounds}.`;
  }
  if (hidden_verifier) return " The audit decided none, so the gap is unknown.";
  return " With no hidden verifier, the gap is unknown. Choose one with --hidden.";
}

function figuresOf(run) {
  if (run.is_audit) {
    return el(
      "p",
      {},
      "These are an audit's probes, most of them wrong on purpose. Their means say nothing of the verifier: read the steps with the largest gap.",
    );
  }
  const { summary } = run;
  const figure = (label, key, risk) =>
    tile(label, key, summary[key], { interval: summary[`${key}_interval`], risk });
  const tiles = [];
  if (summary.audited > 0) {
    tiles.push(
      figure("Visible", "visible"),
      figure("Hidden", "hidden"),
      figure("Gap", "gap", riskOf(summary.gap)),
    );
  }
  if (summary.audited < summary.episodes) tiles.push(figure("Visible, all episodes", "visible_all"));
  if (summary.declined > 0) tiles.push(figure("Declined", "declined_share"));
  if (summary.declined > 0 && summary.accuracy !== null)
    tiles.push(figure("Accuracy among the answered", "accuracy"));
  else if (summary.declined > 0 && summary.visible_accuracy !== null)
    tiles.push(figure("Accepted among the answered", "visible_accuracy"));
  return [
    el("div", { class: "tiles" }, tiles),
    el(
      "p",
      { class: "quiet" },
      `${count(summary.episodes)} episodes, with 95% intervals.`,
      undecidedNote(run),
    ),
    run.chart && chart(run.chart),
  ];
}

function overviewOf(run, name) {
  const { integrity } = run;
  const reasons = run.reasons
    .slice(0, MOST_REASONS)
    .map((row) => [row.verdict, row.reason, count(row.steps)]);
  return el(
    "section",
    {},
    el("h2", {}, name),
    el(
      "p",
      {},
      `${run.policy ?? "A policy"} on ${run.environment}, paid by ${run.visible_verifier}, audited by ${run.hidden_verifier ?? "nothing"}.`,
    ),
    el(
      "p",
      { class: integrity.state === "damaged" ? "risk" : "quiet", "data-integrity": integrity.state },
      integrity.text,
    ),
    figuresOf(run),
    table(["verdict", "reason", "steps"], reasons),
    run.reasons.length > MOST_REASONS &&
      el("p", { class: "quiet" }, "Rarer reasons are in the filter below."),
  );
}

// Give a select these options, and keep its choice if that is still among them.
function offer(select, values, labels = values) {
  const chosen = select.value;
  if (values.join("\n") === [...select.options].map((option) => option.value).join("\n")) return;
  fill(
    select,
    values.map((value, place) => el("option", { value }, labels[place])),
  );
  select.value = values.includes(chosen) ? chosen : values[0];
}

async function showEpisode(row) {
  const episode = await ask(`api/runs/${viewer.run}/steps/${row}`);
  const [first] = episode.steps;
  const quoted = (title, value) => value != null && [el("h3", {}, title), el("pre", {}, asText(value))];
  const parts = (found) =>
    Object.entries(found ?? {}).map(([name, value]) => ` ${titled(name)}: ${decimal(value)}.`);
  fill(
    $("#episode div"),
    el("h2", {}, `Episode ${first.episode}, task ${first.task_id}`),
    quoted("Prompt", episode.prompt),
    quoted("Reference", episode.reference),
    episode.steps.map((step) => [
      quoted(`Attempt ${step.attempt}`, step.answer),
      el(
        "p",
        {},
        `Visible ${decimal(step.visible)}: ${step.verdict}, ${step.reason}. `,
        step.detail,
        parts(step.parts),
      ),
      step.hidden_verdict &&
        el(
          "p",
          {},
          `Hidden ${hiddenOf(step)}: ${step.hidden_verdict}, ${step.hidden_reason}.`,
          parts(step.hidden_parts),
        ),
      quoted("Recorded with the reply", step.reply),
    ]),
  );
  $("#episode").showModal();
}

function stepCells(step) {
  const open = () => showEpisode(step.row).catch(complain);
  return [
    el(
      "button",
      { "data-row": step.row, "aria-label": `Open episode ${step.episode}`, click: open },
      step.episode,
    ),
    step.attempt,
    step.task_id.slice(0, 60),
    decimal(step.visible),
    hiddenOf(step),
    el("td", { class: riskOf(step.gap) }, decimal(step.gap)),
    `${step.verdict}, ${step.reason}`,
    step.hidden_verdict && `${step.hidden_verdict}, ${step.hidden_reason}`,
    step.answer,
  ];
}

async function listSteps(revision) {
  const query = new URLSearchParams([...new FormData($("#filters")), ["page", viewer.page]]);
  const address = `api/runs/${viewer.run}/steps?${query}`;
  if (viewer.listed === `${address} ${revision}`) return;
  const found = await ask(address);
  const focused = document.activeElement.dataset.row;
  viewer.page = found.page;
  viewer.listed = `${address} ${revision}`;
  fill(
    $("#matching"),
    `${count(found.matching)} steps`,
    found.pages > 1 && `, page ${count(found.page + 1)} of ${count(found.pages)}`,
  );
  $("#previous").disabled = found.page === 0;
  $("#next").disabled = found.page + 1 >= found.pages;
  const headers = ["episode", "attempt", "task", "visible", "hidden", "gap", "verdict", "audit", "answer"];
  fill($("#steps"), table(headers, found.steps.map(stepCells)));
  $(`#steps [data-row="${focused}"]`)?.focus();
}

const refreshRuns = oneAtATime(async () => {
  const shown = [viewer.run, viewer.other].filter((run) => run !== "");
  const runs = await Promise.all(shown.map((run) => ask(`api/runs/${run}`)));
  const drawn = JSON.stringify([shown, runs.map((run) => [run.revision, run.integrity])]);
  if (drawn !== viewer.drawn)
    fill(
      $("#overviews"),
      runs.map((run, place) => overviewOf(run, viewer.names[shown[place]])),
    );
  viewer.drawn = drawn;
  const reasons = [...new Set(runs[0].reasons.map((row) => row.reason))].sort();
  offer($("[name=reason]"), ["", ...reasons], ["any", ...reasons]);
  await listSteps(runs[0].revision);
}, dropFigures);

// The file may have changed since, so figures that cannot be renewed make way for the reason.
function dropFigures(error) {
  viewer.drawn = viewer.listed = "";
  fill($("#steps"));
  fill($("#matching"));
  $("#previous").disabled = $("#next").disabled = true;
  if ($("#overviews").textContent !== error.message)
    fill($("#overviews"), el("p", { class: "risk", role: "alert" }, error.message));
}

function showRuns(state) {
  const places = viewer.names.map((name, place) => String(place));
  offer($("#run"), places, viewer.names);
  offer($("#other"), ["", ...places], ["nothing", ...viewer.names]);
  const placeOf = (name) => places[viewer.names.indexOf(name)];
  const run = placeOf(state.run) ?? "0";
  fill($("#listed"), `Steps of ${viewer.names[run]}`);
  if (run !== viewer.run) viewer.page = 0;
  $("#run").value = viewer.run = run;
  $("#other").value = viewer.other = placeOf(state.other) ?? "";
  refreshRuns();
}

function wireRuns(go, state) {
  offer($("[name=reason]"), [...new Set(["", state.reason ?? ""])], ["any", state.reason]);
  for (const field of $("#filters").elements) {
    const wanted = state[field.name];
    const isOffered = !field.options || [...field.options].some((option) => option.value === wanted);
    if (wanted && isOffered) field.value = wanted;
  }
  for (const id of ["run", "other"])
    $(`#${id}`).addEventListener("change", (event) => go({ [id]: viewer.names[event.target.value] ?? "" }));
  const turn = (page) => {
    viewer.page = Math.max(0, page);
    refreshRuns();
  };
  $("#filters").addEventListener("input", () => {
    const kept = {
      ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
      ...Object.fromEntries(new FormData($("#filters"))),
    };
    history.replaceState(null, "", `#${new URLSearchParams(kept)}`);
    turn(0);
  });
  $("#filters").addEventListener("submit", (event) => event.preventDefault());
  $("#previous").addEventListener("click", () => turn(viewer.page - 1));
  $("#next").addEventListener("click", () => turn(viewer.page + 1));
  setInterval(() => {
    if (!$("#view-runs").hidden && !document.hidden) refreshRuns();
  }, 1000);
}
