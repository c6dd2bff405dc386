// The viewer of a user's own runs. The address alone says what is shown. It asks again each second, and patches the page.
"use strict";

const LABELS = ["family", "outcome", "tool", "verdict", "reason", "hidden_verdict", "hidden_reason"];
const FILTERS = [...LABELS, "since", "until", "search"];
const NO_FILTERS = Object.fromEntries([...FILTERS, "page"].map((name) => [name, ""]));
const ID_OF = { run: "id", other: "other_id" }; // where the address keeps what tells a run from any other of its name
const NOUNS = { run: "step", audit: "probe", log: "rollout" };

// What was last drawn, to tell what a new address makes stale. None of it decides what is shown.
const drawn = { state: {}, listing: { runs: [] }, ids: new Set(), run: null, steps: null, scan: null };
const hands = { isPressing: false, typingIn: null };

const isViewing = () => !$("#view-runs").hidden;
const digitsOf = (text) => (/^\d{1,12}$/.test(text ?? "") ? text : "");

// The changes of the address that choose a run afresh.
function choiceOf(slot, name) {
  const rest = slot === "run" && { page: "", step: "", scan: "" };
  return { [slot]: name, [ID_OF[slot]]: "", ...rest };
}

function goInViewer(changes, how) {
  setAddress({ ...address(), view: "runs", ...changes }, how);
  showRuns();
}

// Complete the address with what the server has settled, such as the run's id. Nothing on the page goes stale by it.
function settle(changes) {
  setAddress({ ...address(), view: "runs", ...changes }, { inPlace: true });
  drawn.state = address();
}

function askAbout(question, state, slot, more = {}) {
  const query = new URLSearchParams({ id: state[ID_OF[slot]] ?? "", ...more });
  return ask(`api/${question}/${encodeURIComponent(state[slot])}?${query}`);
}

function queryOf(state, run) {
  const query = Object.fromEntries(FILTERS.map((name) => [name, state[name] ?? ""]));
  const order = Object.hasOwn(run.orders, state.order) ? state.order : "gap";
  return { ...query, since: digitsOf(state.since), until: digitsOf(state.until), order, page: digitsOf(state.page) };
}

function drawChoices(state) {
  const { runs } = drawn.listing;
  for (const slot of ["run", "other"]) {
    const chosen = state[slot] ?? "";
    const options = runs.map(({ name, label }) => [name, label]);
    if (chosen && !runs.some(({ name }) => name === chosen)) options.unshift([chosen, chosen]);
    if (slot === "other" || !chosen) options.unshift(["", "nothing"]);
    offer($(`#${slot}`), options, chosen);
  }
}

// A filter shows if the run has something to filter by, and always if the address sets it.
function drawFilters(state, run) {
  const query = queryOf(state, run);
  for (const field of $("#filters").elements) {
    const chosen = query[field.name];
    let applies = true;
    if (LABELS.includes(field.name)) {
      const values = [...new Set([...run.options[field.name], chosen])].filter(Boolean).sort();
      offer(field, [["", "any"], ...values.map((value) => [value, value])], chosen);
      applies = values.length > 0;
    } else if (field.name === "order") {
      offer(field, Object.entries(run.orders), chosen);
    } else {
      if (field.value !== chosen) field.value = chosen;
      applies = field.name === "search" || run.has_training_steps || Boolean(chosen);
    }
    field.closest("label").hidden = !applies;
  }
  $("#clear").disabled = FILTERS.every((name) => !query[name]);
}

function drawSteps(run, found, label) {
  $("#list").hidden = !found;
  $("#steps").removeAttribute("aria-busy");
  if (!found) {
    fill($("#steps"));
    fill($("#matching"));
    return;
  }
  const noun = NOUNS[run.kind];
  const pages = found.pages > 1 ? `, page ${count(found.page)} of ${count(found.pages)}` : "";
  patch($("#listed"), `${titled(noun)}s of ${label}`);
  patch($("#matching"), plural(found.matching, noun) + pages);
  $("#previous").disabled = found.page <= 1;
  $("#next").disabled = found.page >= found.pages;
  patch($("#steps"), tableOfSteps(run.columns, found.steps, found.asked));
}

// The package writes a scan's page with all text escaped, as it draws the charts.
function drawScan(scan) {
  const shown = scan?.html ?? scan?.text ?? scan?.gone ?? scan?.waiting ?? null;
  if (shown === drawn.scan) return;
  drawn.scan = shown;
  if (!scan?.html) return patch($("#scan"), shown && el("p", { role: "status" }, shown));
  const { body } = new DOMParser().parseFromString(scan.html, "text/html");
  // A link within that page would overwrite the address.
  for (const link of body.querySelectorAll('a[href^="#"]'))
    link.replaceWith(el("button", { "data-target": link.getAttribute("href").slice(1) }, link.textContent));
  patch($("#scan"), [...body.childNodes]);
}

// Ask for the steps, unless neither the question nor the run has changed.
async function stepsOf(state, run) {
  const query = queryOf(state, run);
  const asked = JSON.stringify([run.name, query]);
  const version = `${run.id} ${run.revision} ${run.integrity.state}`;
  if (drawn.steps?.asked === asked && drawn.steps.version === version) return drawn.steps;
  const found = await askAbout("steps", state, "run", query);
  return found.steps ? { ...found, asked, version } : null;
}

// Gather all that an address shows. Each question after the first names the very run that the first was about.
async function gather(asked) {
  const listing = await ask("api/runs");
  const state = { ...asked, run: asked.run || listing.runs[0]?.name };
  const slots = ["run", "other"].filter((slot) => state[slot]);
  const runs = await Promise.all(slots.map((slot) => askAbout("overview", state, slot)));
  slots.forEach((slot, place) => {
    if (runs[place].name) Object.assign(state, { [slot]: runs[place].name, [ID_OF[slot]]: runs[place].id });
  });
  const run = state.run && runs[0].kind ? runs[0] : null;
  const [steps, scan, episode] = await Promise.all([
    run?.columns && stepsOf(state, run),
    run && (run.kind === "scan" || state.scan) && askAbout("scan", state, "run"),
    state.step && state.run && askAbout("episode", state, "run", { step: state.step }),
  ]);
  if (steps && !run.is_reading) state.page = steps.page > 1 ? String(steps.page) : "";
  return { state, listing, slots, runs, run, steps, scan, episode };
}

const refreshRuns = oneAtATime(async () => {
  if (!isViewing()) return;
  const hash = location.hash;
  const { state, listing, slots, runs, run, steps, scan, episode } = await gather(address());
  // A row that moved between press and release would swallow the click.
  if (hash !== location.hash || !isViewing() || hands.isPressing) return;
  settle(state);
  Object.assign(drawn, { listing, run, steps });
  for (const one of runs) if (one.id) drawn.ids.add(one.id);
  const labelOf = (slot) => listing.runs.find(({ name }) => name === state[slot])?.label ?? state[slot];
  drawChoices(state);
  patch(
    $("#folders"),
    listing.folders.map(folderOf),
    listing.left_out > 0 && el("p", { class: "risk" }, `${plural(listing.left_out, "further run")} are not listed.`),
  );
  patch(
    $("#overviews"),
    slots.map((slot, place) => overviewOf(runs[place], slot, labelOf(slot))),
    !slots.length && el("p", { role: "status" }, "There is no run here yet. Receipts, logs and scans appear as they are written."),
  );
  drawScan(scan || null);
  if (run?.columns) drawFilters(state, run);
  drawSteps(run, steps, labelOf("run"));
  if (state.step) patch($("#episode div"), episodeOf(episode || { gone: "There is no run here." }));
}, dropFigures);

function clearRun() {
  Object.assign(drawn, { run: null, steps: null });
  drawn.ids.clear();
  drawSteps(null, null);
  drawScan(null);
}

// The files may have changed since, so figures that cannot be renewed make way for the reason.
function dropFigures(error) {
  const reason = () => el("p", { class: "risk", role: "alert" }, error.message);
  clearRun();
  patch($("#folders"));
  patch($("#overviews"), reason());
  patch($("#episode div"), reason());
}

// Make the page agree with the address at once, as far as that needs no server, and then ask.
function showRuns() {
  const state = address();
  const before = drawn.state;
  const differs = (...names) => names.some((name) => (state[name] ?? "") !== (before[name] ?? ""));
  drawn.state = state;
  const dialog = $("#episode");
  const isOpen = isViewing() && Boolean(state.step);
  if (isOpen && (!dialog.open || differs("run", "id", "step"))) fill($("#episode div"), quiet("Reading the step."));
  if (isOpen && !dialog.open) dialog.showModal();
  if (!isOpen && dialog.open) dialog.close();
  // A young run's id changes as it grows, so Back may lead to an earlier id of the run that is shown.
  const isStale = (slot) => differs(slot) || (differs(ID_OF[slot]) && !drawn.ids.has(state[ID_OF[slot]]));
  if (isStale("run")) clearRun();
  if (isStale("run") || isStale("other")) fill($("#overviews"), quiet("Reading."));
  if (differs("scan")) drawScan(null);
  if (differs(...FILTERS, "order", "page")) $("#steps").setAttribute("aria-busy", true);
  drawChoices(state);
  if (drawn.run?.columns) drawFilters(state, drawn.run);
  refreshRuns();
}

function wireRuns() {
  for (const slot of ["run", "other"])
    $(`#${slot}`).addEventListener("change", (event) => goInViewer(choiceOf(slot, event.target.value)));
  $("#filters").addEventListener("input", ({ target }) => {
    const value = target.inputMode === "numeric" ? target.value.replace(/\D/g, "") : target.value;
    // What is typed in one go is one step for Back.
    const inPlace = hands.typingIn === target;
    hands.typingIn = target.options ? null : target;
    goInViewer({ [target.name]: value, page: "" }, { inPlace });
  });
  for (const event of ["focusout", "popstate"]) addEventListener(event, () => (hands.typingIn = null));
  $("#filters").addEventListener("submit", (event) => event.preventDefault());
  const turn = (pages) => goInViewer({ page: String(Math.max(1, Number(digitsOf(address().page) || 1) + pages)) });
  $("#previous").addEventListener("click", () => turn(-1));
  $("#next").addEventListener("click", () => turn(1));
  $("#clear").addEventListener("click", () => goInViewer(NO_FILTERS));
  $("#view-runs").addEventListener("click", ({ target }) => {
    const { go, list, target: place } = target.closest("button")?.dataset ?? {};
    if (go) goInViewer(JSON.parse(go));
    if (place) document.getElementById(place).scrollIntoView();
    if (!list) return;
    goInViewer({ ...NO_FILTERS, ...JSON.parse(list) });
    $("#listed").focus();
    $("#listed").scrollIntoView();
  });
  $("#episode").addEventListener("close", ({ target }) => {
    if (!target.open && isViewing() && address().step) goInViewer({ step: "" });
  });
  $("#view-runs").addEventListener("pointerdown", (event) => {
    hands.isPressing = event.button === 0 && Boolean(event.target.closest("#steps, #overviews, #scan, dialog"));
  });
  for (const event of ["pointerup", "pointercancel", "blur"]) addEventListener(event, () => (hands.isPressing = false));
  setInterval(() => document.hidden || refreshRuns(), 1000);
}
