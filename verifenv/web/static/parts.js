// What every view is built from. Text only ever enters the page as text nodes, and nothing here scores.
"use strict";

const $ = (selector) => document.querySelector(selector);
const RISKY_GAP = 0.15; // from here a gap is drawn in red

// Control characters, and the marks that reorder text, would hide what an answer says.
const UNSAFE = /[\u0000-\u0008\u000b\u000c\u000e-\u001f\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;
const printable = (text) =>
  String(text).replace(UNSAFE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

// Replace a node's children. Lists are flattened, null and false are skipped, and strings become text.
function fill(node, ...children) {
  const shown = children.flat(Infinity).filter((child) => child != null && child !== false);
  node.replaceChildren(...shown.map((child) => (child instanceof Node ? child : printable(child))));
  return node;
}

// Make an element. An attribute that is a function listens for the event of that name.
function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  return fill(node, children);
}

// Scores run from 0 to 1, as in the terminal and the receipts. Rounding first leaves no "-0.00".
const decimal = (value) => (value == null ? "–" : (Math.round(value * 100) / 100).toFixed(2));
const percent = (share) => `${Math.round(share * 100)}%`;
const excerptOf = (text) => (text.length > 160 ? `${text.slice(0, 160)}…` : text);
const count = (value) => value.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const titled = (id) => (id[0].toUpperCase() + id.slice(1)).replace(/[-_]/g, " ");
const riskOf = (gap) => (gap > RISKY_GAP ? "risk" : null);

// One large figure under its label, perhaps with its interval.
function tile(label, name, value, { interval, risk } = {}) {
  const shown = typeof value === "string" ? value : decimal(value);
  const range = interval && el("small", {}, `${decimal(interval[0])} to ${decimal(interval[1])}`);
  return el("div", {}, label, el("b", { "data-figure": name, class: risk }, shown), range);
}

function table(headers, rows) {
  const head = el(
    "tr",
    {},
    headers.map((header) => el("th", { scope: "col" }, header)),
  );
  const asCell = (content) => (content?.tagName === "TD" ? content : el("td", {}, content));
  const body = rows.map((row) => el("tr", {}, row.map(asCell)));
  return el("div", { class: "wide", tabindex: 0 }, el("table", { class: "figures" }, head, body));
}

// A row of buttons. They are made once, so that the one in focus stays there.
function choices(node, labels, chosen, choose) {
  if (!node.children.length) {
    const button = ([id, label]) => el("button", { "data-id": id, click: () => choose(id) }, label);
    fill(node, Object.entries(labels).map(button));
  }
  for (const button of node.children)
    button.setAttribute("aria-pressed", button.dataset.id === String(chosen));
}

// The page's state, which is what follows the # in its address.
const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// Write the state. With `inPlace`, Back skips what the address was before.
function setAddress(state, { inPlace = false } = {}) {
  const hash = `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
  if (hash !== location.hash) history[inPlace ? "replaceState" : "pushState"](null, "", hash);
}

// The package draws each chart, and sends it as SVG.
const chart = (source) => new DOMParser().parseFromString(source, "text/html").querySelector("svg");

// An exported page has no server, and holds its data itself.
const isExported = Boolean($("#data-bench"));

async function ask(route, options) {
  const response = await fetch(route, options).catch(() => {
    throw new Error("The Lab's server does not answer. Start verifenv lab again.");
  });
  const answer = await response.json().catch(() => {
    throw new Error("The Lab's server broke off, or failed. Its terminal says why.");
  });
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function dataOf(name) {
  return isExported ? JSON.parse($(`#data-${name}`).textContent) : ask(`data/${name}.json`);
}

// Show an error for some seconds.
function complain(error) {
  fill($("#trouble"), error.message);
  clearTimeout(complain.timer);
  complain.timer = setTimeout(() => fill($("#trouble")), 8000);
}

// Runs one call at a time. What is asked for meanwhile is done once, afterwards, so the latest always shows.
function oneAtATime(work, onError) {
  let busy = false;
  let again = false;
  return async function run() {
    again = busy;
    if (busy) return;
    busy = true;
    await work().catch(onError);
    busy = false;
    if (again) run();
  };
}
