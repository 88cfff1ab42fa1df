// Building the page. Strings only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Leaves an unchanged node alone, so that a selection in it lasts and a screen reader does not repeat it. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** A line above the session, which stays until it is closed or another takes its place. */
export function notify(text) {
  setText(byId("notice-text"), text);
  byId("notice").hidden = !text;
}

const drawnFrom = new WeakMap();

/** Rebuilds the children only when `data` differs from the last, so that focus within them lasts. */
export function fill(node, data, build) {
  const json = JSON.stringify(data);
  if (drawnFrom.get(node) === json) return;
  drawnFrom.set(node, json);
  node.replaceChildren(...build(data));
}

export const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
export const press = (button, pressed) => button.setAttribute("aria-pressed", pressed);

export function onToggle(button, changed) {
  button.addEventListener("click", () => {
    press(button, !isPressed(button));
    changed(isPressed(button));
  });
}
