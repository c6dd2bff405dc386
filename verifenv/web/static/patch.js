// Bring a part of the page up to date and leave the rest of it be, so that clicks, focus, selections and scroll survive.
// Nodes that are patched have no listeners of their own.
"use strict";

const keyOf = (node) => node.dataset?.key ?? "";
const isAlike = (one, other) => one.nodeName === other.nodeName && keyOf(one) === keyOf(other);

// Whether the focus or a part of the selection is in a node.
function isInUse(node) {
  const selection = getSelection();
  return node.contains(document.activeElement) || (!selection.isCollapsed && selection.containsNode(node, true));
}

// Like fill(), but a child that is there already stays, and is changed only where it differs.
function patch(node, ...children) {
  patchChildren(node, fill(document.createDocumentFragment(), children));
}

function patchChildren(node, model) {
  const left = [...node.childNodes];
  // Each wanted child, with the next of the old ones that is like it. So none ever has to move.
  let from = 0;
  const pairs = [...model.childNodes].map((wanted) => {
    let place = from;
    while (place < left.length && !isAlike(left[place], wanted)) place += 1;
    if (place === left.length) return [null, wanted];
    from = place + 1;
    return [left[place], wanted];
  });
  const kept = new Set(pairs.map(([old]) => old));
  // A row that newer ones have pushed off the page stays for as long as it is in use.
  const lingers = (old) => node.dataset?.lingering !== undefined && keyOf(old) && isInUse(old);
  for (const old of left) if (!kept.has(old) && !lingers(old)) old.remove();
  let previous = null;
  for (const [old, wanted] of pairs) {
    if (old) patchNode(old, wanted);
    else node.insertBefore(wanted, previous ? previous.nextSibling : node.firstChild);
    previous = old ?? wanted;
  }
}

function patchNode(node, model) {
  if (node.isEqualNode(model)) return;
  if (node instanceof CharacterData) {
    node.data = model.data;
    return;
  }
  const isOurs = (name) => name !== "open"; // The reader opens and closes details.
  for (const name of node.getAttributeNames().filter(isOurs))
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  for (const name of model.getAttributeNames().filter(isOurs))
    if (node.getAttribute(name) !== model.getAttribute(name)) node.setAttribute(name, model.getAttribute(name));
  if (node instanceof SVGElement) node.replaceChildren(...model.childNodes);
  else patchChildren(node, model);
}

// Give a select these options, as pairs of a value and a label, and choose one.
function offer(select, options, chosen) {
  patch(
    select,
    options.map(([value, label]) => el("option", { value, "data-key": `=${value}` }, label)),
  );
  if (select.value !== chosen) select.value = chosen;
}
