export const byId = (id) => document.getElementById(id);

/** Strings among the children become text, never HTML. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function button(text, onclick, properties = {}) {
  return element("button", { type: "button", onclick, ...properties }, text);
}

/** Leaves the children that are the same already, so that they keep the focus and the selection. */
export function setChildren(parent, nodes, isSame = (old, node) => old === node) {
  const old = [...parent.childNodes];
  let kept = 0;
  while (kept < old.length && kept < nodes.length && isSame(old[kept], nodes[kept])) ++kept;
  for (const node of old.slice(kept)) node.remove();
  parent.append(...nodes.slice(kept));
}

/** Handles an event in place of the browser. */
export function on(target, type, handle) {
  target.addEventListener(type, (event) => {
    event.preventDefault();
    handle(event);
  });
}

/** `crypto.randomUUID` is missing on plain http. */
export function newId() {
  return [...crypto.getRandomValues(new Uint32Array(2))].map((number) => number.toString(36)).join("");
}
