// How each state of an object looks. Each has a word and a line of its own, so none rests on colour alone.

import { element } from "./dom.js";

export const LOOKS = {
  visible: { tone: "visible", word: "visible", width: 1.75, dash: [], usual: true },
  out_of_view: { tone: "out_of_view", word: "out of view", width: 0.9, dash: [], usual: true },
  held: { tone: "held", word: "held", width: 3, dash: [] },
  occluded: { tone: "occluded", word: "hidden", width: 2, dash: [5, 5] },
  inferred: { tone: "inferred", word: "inferred", width: 2.6, dash: [0, 5] },
  missing: { tone: "missing", word: "missing", width: 1.2, dash: [], crossed: true },
};

export function lookOf({ state, inferred }) {
  return LOOKS[inferred && state !== "missing" && state !== "held" ? "inferred" : state];
}

export function stateInWords({ state, inferred }) {
  return LOOKS[state].word + (inferred ? ", inferred" : "");
}

export function stateText(thing) {
  const text = element("span", { className: "state" }, stateInWords(thing));
  text.style.setProperty("--tone", `var(--${thing.look.tone})`);
  return text;
}

export function swatch(look) {
  const [picture, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  picture.setAttribute("viewBox", "0 0 13 13");
  picture.setAttribute("aria-hidden", "true");
  picture.classList.add("swatch");
  path.setAttribute("d", `M1.5 1.5h10v10h-10z${look.crossed ? "l10 10m0-10-10 10" : ""}`);
  Object.assign(path.style, {
    fill: "none",
    stroke: `var(--${look.tone})`,
    strokeWidth: Math.min(look.width, look.dash.length ? 1.8 : 3),
    strokeDasharray: look.dash[0] ? "5 5" : look.dash.length ? "0 3.33" : "none",
    strokeDashoffset: look.dash[0] / 2 || 0,
  });
  picture.append(path);
  return picture;
}
