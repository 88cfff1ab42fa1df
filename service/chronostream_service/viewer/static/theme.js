// Light and dark: the system's choice, until the user makes another.

import { byId, element } from "./dom.js";
import { keep, recall } from "./storage.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;
const resolved = new Map();
const listeners = [];

export const onThemeChange = (listener) => listeners.push(listener);

/** The colour that one of base.css's variables now has, for a canvas. */
export function tone(name) {
  if (!resolved.has(name)) {
    const probe = document.body.appendChild(element("span"));
    probe.style.color = `var(--${name})`;
    resolved.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return resolved.get(name);
}

function changed() {
  resolved.clear();
  for (const listener of listeners) listener();
}

export function startTheme() {
  root.dataset.theme = recall("localStorage", "theme") ?? "";
  system.addEventListener("change", changed);
  byId("theme").addEventListener("click", () => {
    const usual = system.matches ? "dark" : "light";
    const chosen = (root.dataset.theme || usual) === "dark" ? "light" : "dark";
    root.dataset.theme = chosen === usual ? "" : chosen;
    keep("localStorage", "theme", root.dataset.theme);
    changed();
  });
}
