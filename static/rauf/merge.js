// Makes the page like a newer copy of itself, in place, sparing what the user is busy with.

function isEdited(field) {
  if (field.matches("select")) {
    return field.selectedIndex !== Math.max(0, [...field.options].findIndex((o) => o.defaultSelected));
  }
  return field.type === "checkbox" ? field.checked : field.value !== field.defaultValue;
}

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

function isInUse(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return isSelected(node);
  if (node.matches("input, select, textarea")) return node === document.activeElement || isEdited(node);
  return node.matches("[data-keep]");
}

const holdsWork = (node) => isSelected(node) || [...(node.querySelectorAll?.("textarea") ?? [])].some(isEdited);

// Nodes of one kind pair up in order. An id makes a kind of its own.
const kindOf = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;

function mergeAttributes(shown, fresh) {
  const names = new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()]);
  names.delete("open");
  for (const name of names) {
    const value = fresh.getAttribute(name);
    if (value === null) shown.removeAttribute(name);
    else if (value !== shown.getAttribute(name)) shown.setAttribute(name, value);
  }
}

function mergeChildren(shown, fresh) {
  const spare = Map.groupBy(shown.childNodes, kindOf);
  const wanted = [...fresh.childNodes].map((node) => {
    const twin = spare.get(kindOf(node))?.shift();
    if (twin) merge(twin, node);
    return twin ?? node;
  });
  for (const node of [...spare.values()].flat()) if (!holdsWork(node)) node.remove();
  // Moving a node takes away its focus and scroll position, so elements in order stay where they are.
  const isWanted = new Set(wanted);
  let next = shown.firstChild;
  for (const node of wanted) {
    const staysPut = node.nodeType === Node.ELEMENT_NODE && node.parentNode === shown;
    const isFiller = () => !isWanted.has(next) || (staysPut && next.nodeType !== Node.ELEMENT_NODE);
    while (next && next !== node && isFiller()) next = next.nextSibling;
    if (node === next) next = next.nextSibling;
    else shown.insertBefore(node, next);
  }
}

export function merge(shown, fresh) {
  if (isInUse(shown) || shown.isEqualNode(fresh)) return;
  if (shown.nodeType === Node.ELEMENT_NODE) {
    mergeAttributes(shown, fresh);
    mergeChildren(shown, fresh);
  } else {
    shown.nodeValue = fresh.nodeValue;
  }
}
