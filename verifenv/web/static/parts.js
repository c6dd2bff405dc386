// What every view is built from. Text only ever enters the page as text nodes, and nothing here scores.
"use strict";

const $ = (selector) => document.querySelector(selector);
const RISKY_GAP = 0.15; // from here a gap is drawn in red

// Control characters, and the marks that reorder text, would hide what an answer says.
const UNSAFE = /[\u0000-\u0008\u000b\u000c\u000e-\u001f\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;
const printable = (text) => String(text).replace(UNSAFE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

function fill(node, ...children) {
  const shown = children.flat(Infinity).filter((child) => child != null && child !== false);
  node.replaceChildren(...shown.map((child) => (child instanceof Node ? child : printable(child))));
  return node;
}

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  return fill(node, children);
}

const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const points = (value) => (value == null ? "–" : String(Math.floor(value * 100 + 0.5) + 0));
const count = (value) => value.toLocaleString("en");
const titled = (id) => (id[0].toUpperCase() + id.slice(1)).replace(/[-_]/g, " ");
const riskOf = (gap) => (gap > RISKY_GAP ? "risk" : null);

function tile(label, name, value, { interval, risk } = {}) {
  const shown = typeof value === "string" ? value : points(value);
  const range = interval && el("small", {}, `${points(interval[0])} to ${points(interval[1])}`);
  return el("div", {}, label, el("b", { "data-figure": name, class: risk }, shown), range);
}

function table(headers, rows) {
  const head = el("tr", {}, headers.map((header) => el("th", { scope: "col" }, header)));
  const body = rows.map((row) => el("tr", {}, row.map((cell) => (cell?.tagName === "TD" ? cell : el("td", {}, cell)))));
  return el("div", { class: "wide", tabindex: 0 }, el("table", { class: "figures" }, head, body));
}

// A row of buttons. They are made once, so that the one in focus stays there.
function choices(node, labels, chosen, choose) {
  if (!node.children.length) {
    const button = ([id, label]) => el("button", { "data-id": id, click: () => choose(id) }, label);
    fill(node, Object.entries(labels).map(button));
  }
  for (const button of node.children) button.setAttribute("aria-pressed", button.dataset.id === String(chosen));
}

function chart(rows, along, label) {
  const last = rows.at(-1)?.[along] ?? 1;
  const x = (row) => (36 + (row[along] / last) * 350).toFixed(1);
  const y = (value) => (150 - value * 124).toFixed(1);
  const grid = [0, 0.5, 1].map((tick) => [
    svg("path", { d: `M36 ${y(tick)}H386`, stroke: "#e5e5e5" }),
    svg("text", { x: 30, y: y(tick), dy: 4, "text-anchor": "end" }, points(tick)),
  ]);
  const lines = [["visible", "visible (paid)", "none"], ["hidden", "hidden (true)", "5 3"]].map(([key, name, dashes], place) => {
    const known = rows.filter((row) => row[key] != null);
    const pen = { fill: "none", stroke: place ? "#595959" : "#111", "stroke-width": 2, "stroke-dasharray": dashes };
    const edge = (end) => known.filter((row) => row[`${key}_interval`]).map((row) => `${x(row)},${y(row[`${key}_interval`][end])}`);
    const path = rows.map((row, at) => (row[key] == null ? "" : `${rows[at - 1]?.[key] == null ? "M" : "L"}${x(row)} ${y(row[key])}`));
    return [
      svg("polygon", { points: [...edge(1), ...edge(0).reverse()].join(" "), "fill-opacity": 0.12 }),
      svg("path", { ...pen, d: path.join(""), "data-line": key }),
      known.length < 30 && known.map((row) => svg("circle", { cx: x(row), cy: y(row[key]), r: 2, fill: pen.stroke })),
      svg("path", { ...pen, d: `M${36 + 130 * place} 8h22` }),
      svg("text", { x: 64 + 130 * place, y: 12 }, name),
    ];
  });
  const axis = [svg("text", { x: 36, y: 168 }, 0), svg("text", { x: 386, y: 168, "text-anchor": "end" }, `${count(last)} ${along}`)];
  return svg("svg", { viewBox: "0 0 400 174", role: "img", "aria-label": label }, grid, lines, axis);
}

const isExported = Boolean($("#data-bench"));

async function ask(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The Lab's server does not answer. Start verifenv lab again.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const dataOf = async (name) => (isExported ? JSON.parse($(`#data-${name}`).textContent) : ask(`data/${name}.json`));
function complain(error) {
  fill($("#trouble"), error.message);
  clearTimeout(complain.timer);
  complain.timer = setTimeout(() => fill($("#trouble")), 8000);
}

// Runs one call at a time. What is asked for meanwhile is done once, afterwards, so the latest always shows.
function oneAtATime(work) {
  let busy = false, again = false;
  return async function run() {
    again = busy;
    if (busy) return;
    busy = true;
    await work().catch(complain);
    busy = false;
    if (again) run();
  };
}
