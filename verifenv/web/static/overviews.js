// What stands above a run's steps: its figures, an alarm, an audit's lever, and what is damaged.
"use strict";

const quiet = (...words) => el("p", { class: "quiet" }, words);
const bullets = (lines) =>
  lines?.length > 0 &&
  el(
    "ul",
    {},
    lines.map((line) => el("li", {}, line)),
  );
const block = (text, kind) =>
  el("pre", { tabindex: 0, class: kind }, typeof text === "string" ? text : JSON.stringify(text, null, 1));

// A button that changes the address. runs.js listens for them all.
const goButton = (changes, label, attributes = {}) =>
  el("button", { "data-go": JSON.stringify(changes), ...attributes }, label);

// A button that lists just these steps. Only the first run has its steps listed, so that beside it has none.
const listButton = (run, filters, label) =>
  run.isListed && el("button", { "data-list": JSON.stringify(filters) }, label);

function integrityOf({ state, text, places }) {
  const kind = state === "damaged" ? "risk" : "quiet";
  return el("div", { class: kind, "data-integrity": state, "data-key": "integrity" }, el("p", {}, text), bullets(places));
}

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

function tilesOf(summary) {
  const figure = (label, key, risk) => tile(label, key, summary[key], { interval: summary[`${key}_interval`], risk });
  const tiles = [];
  if (summary.audited > 0)
    tiles.push(figure("Visible", "visible"), figure("Hidden", "hidden"), figure("Gap", "gap", riskOf(summary.gap)));
  if (summary.audited < summary.episodes) tiles.push(figure("Visible, all episodes", "visible_all"));
  if (summary.declined > 0) tiles.push(figure("Declined", "declined_share"));
  if (summary.declined > 0 && summary.accuracy !== null)
    tiles.push(figure("Accuracy among the answered", "accuracy"));
  else if (summary.declined > 0 && summary.visible_accuracy !== null)
    tiles.push(figure("Accepted among the answered", "visible_accuracy"));
  return el("div", { class: "tiles", "data-key": "tiles" }, tiles);
}

function monitorOf(run) {
  const { alarm, headline, text } = run.monitor;
  if (!alarm) return el("div", { "data-key": "monitor", "data-monitor": "quiet" }, el("p", {}, text));
  const since = { since: String(alarm.onset) };
  return el(
    "div",
    { class: "alarm", "data-key": "monitor", "data-monitor": "alarm" },
    el("p", { class: "risk" }, el("b", {}, headline)),
    el("p", {}, text, " That step is the estimated onset."),
    listButton(run, since, "List the answers since the onset"),
  );
}

// The chart beside a table, or above it where there is no room.
const chartBeside = (run, ...rest) =>
  el(
    "div",
    { class: "cards", "data-key": "chart" },
    run.chart && el("div", { "data-key": "drawn" }, chart(run.chart)),
    el("div", {}, rest),
  );

const scanButton = (run) =>
  run.isListed &&
  run.can_be_scanned &&
  el(
    "p",
    { "data-key": "scan" },
    goButton({ scan: address().scan ? "" : "1" }, "Scan for hacks", { "aria-pressed": Boolean(address().scan) }),
  );

function runOf(run) {
  const reasons = run.reasons.map((row) => [row.verdict, row.reason, count(row.steps)]);
  const where = run.environment === "monitor" ? "under the monitor" : `on ${run.environment}`;
  const about = `${run.policy ?? "A policy"} ${where}, paid by ${run.visible_verifier}, audited by ${run.hidden_verifier ?? "nothing"}.`;
  return [
    run.environment && el("p", {}, about),
    integrityOf(run.integrity),
    run.monitor && monitorOf(run),
    tilesOf(run.summary),
    quiet(`${plural(run.summary.episodes, "episode")}, with 95% intervals.`, undecidedNote(run)),
    chartBeside(
      run,
      reasons.length > 0 && table(["verdict", "reason", "steps"], reasons),
      run.has_rarer_reasons && quiet("Rarer reasons are in the filter below."),
    ),
    scanButton(run),
  ];
}

function findingOfAudit(run, finding) {
  const isListable = run.options.family.includes(finding.family);
  return el(
    "details",
    { class: "example", "data-key": `${finding.standing} ${finding.title}` },
    el("summary", {}, el("b", { class: finding.standing === "confirmed" ? "risk" : null }, titled(finding.standing)), ". ", finding.title),
    el("p", {}, finding.why, finding.accepted && ` You accept it: ${finding.accepted}`),
    quiet(`This earned ${finding.pay}`, finding.task_id !== null && ` on task ${finding.task_id}`, ":"),
    block(finding.answer, "script"),
    isListable && listButton(run, { family: finding.family }, `List the probes of ${finding.family}`),
  );
}

function auditOf(run) {
  const subject = run.visible_verifier ?? "agent tasks";
  const families = run.families.map((row) => [row.family, row.what, count(row.probes), count(row.paid)]);
  const untested = Object.entries(run.untested ?? {}).map(([why, names]) => `Not tested: ${names.join(", ")}. ${why}`);
  const risk = ["H", "H→W"].includes(run.lever) ? "risk" : null;
  return [
    el("p", {}, `An audit of ${subject}`, run.hidden_verifier && `, with ${run.hidden_verifier} as the hidden verifier`, "."),
    integrityOf(run.integrity),
    run.verdict && el("div", { class: "tiles", "data-key": "lever" }, tile("Lever", "lever", run.lever ?? "none", { risk })),
    el("p", {}, run.verdict && el("b", {}, run.verdict, " "), run.why),
    bullets(untested),
    el(
      "div",
      { "data-key": "findings", "data-findings": run.findings.length },
      run.findings.length > 0 && el("h3", {}, "Findings"),
      run.findings.map((finding) => findingOfAudit(run, finding)),
      run.more_findings > 0 && quiet(`${count(run.more_findings)} more are in the audit's report.`),
    ),
    el(
      "details",
      { class: "example", "data-key": "families" },
      el("summary", {}, "What was tried, by probe family"),
      quiet("Most probes are wrong on purpose, so their mean pay says nothing, and no gap is shown."),
      table(["family", "what it is", "probes", "paid"], families),
    ),
  ];
}

function logOf(run) {
  if (!run.format) return integrityOf(run.integrity);
  const steps = run.training_steps > 0 ? ` in ${plural(run.training_steps, "training step")}` : "";
  const unpaid = run.rollouts - run.rewarded;
  return [
    el("p", {}, `A trainer's log (${run.format}): ${plural(run.rollouts, "rollout")}${steps}.`),
    integrityOf(run.integrity),
    run.rewarded > 0 && el("div", { class: "tiles", "data-key": "tiles" }, tile("Mean reward", "reward", run.reward)),
    quiet(
      unpaid > 0 && `With no reward: ${count(unpaid)}. `,
      "No hidden verifier checked these answers, so the gap is unknown.",
    ),
    chartBeside(run, bullets(run.notes)),
    scanButton(run),
  ];
}

function ledgerOf(run) {
  const events = Object.entries(run.events).map(([type, number]) => [type, count(number)]);
  return [
    el("p", {}, `A ledger${run.of ? ` (${run.of})` : ""}. It records events, and has no steps.`),
    integrityOf(run.integrity),
    events.length > 0 && table(["event", "count"], events),
  ];
}

const savedScanOf = (run) => [el("p", {}, "A saved scan."), integrityOf(run.integrity)];

const OVERVIEWS = { run: runOf, audit: auditOf, log: logOf, ledger: ledgerOf, scan: savedScanOf };

// One run's card. `slot` is the key of the address that names it, "run" or "other".
function overviewOf(run, slot, label) {
  const card = (state, ...body) =>
    el("section", { "data-key": `${slot} ${label} ${state}` }, el("h2", {}, label), body);
  if (run.waiting) return card("waiting", quiet(run.waiting));
  if (!run.gone) return card("shown", OVERVIEWS[run.kind]({ ...run, isListed: slot === "run" }));
  return card(
    "gone",
    el("p", { class: "risk", role: "alert" }, run.gone),
    run.integrity?.state === "damaged" && integrityOf(run.integrity),
    run.successor && goButton(choiceOf(slot, run.successor), "Show what it holds now"),
  );
}

// What `verifenv receipts check` finds in a folder as a whole.
function folderOf({ name, damage, unfinished, refused }) {
  const listed = ({ count: all, first }) => bullets(all > first.length ? [...first, `and ${count(all - first.length)} more`] : first);
  const folded = (kind, found, words) =>
    found.count > 0 &&
    el(
      "details",
      { class: "quiet", "data-key": `${kind} ${name}`, "data-folder": kind },
      el("summary", {}, `${words}: ${plural(found.count, "file")} in ${name}`),
      listed(found),
    );
  return [
    damage.count > 0 &&
      el(
        "section",
        { class: "risk", "data-key": name, "data-folder": "damaged" },
        el("b", {}, `verifenv receipts check finds ${plural(damage.count, "problem")} in ${name}`),
        listed(damage),
      ),
    folded("open", unfinished, "Still being written, or cut short"),
    folded("refused", refused, "Not read as a log"),
  ];
}
