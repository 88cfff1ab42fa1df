// How a session is doing, in the list and on its own page.

import { element, setText } from "./dom.js";
import { capitalized, counted } from "./format.js";

const QUIET_MS = 4000;
const heard = new Map();

/** Call it with each report of a session: it is streaming if its clock has lately moved between two. */
export function stateOf(info) {
  const last = heard.get(info.id) ?? { as_of: info.as_of, at_ms: -Infinity };
  const at_ms = last.as_of === info.as_of ? last.at_ms : performance.now();
  heard.set(info.id, { as_of: info.as_of, at_ms });
  if (performance.now() - at_ms < QUIET_MS) return "Streaming";
  if (info.pending) return "Catching up";
  return info.as_of === null ? "No input yet" : "Idle";
}

export function showState(pill, state) {
  setText(pill, state);
  pill.dataset.state = state;
  return pill;
}

export function factsOf({ profile, perception, frames }) {
  const lost = frames.rejected + frames.failed;
  const facts = [
    profile,
    `${perception === "none" ? "no" : perception} perception`,
    counted(frames.applied, "frame"),
  ];
  return [...facts, ...(lost ? [`${lost} unusable`] : [])].join(" · ");
}

export function warningItems(warnings) {
  const title = (code) => element("strong", {}, capitalized(code.replaceAll("_", " ")));
  return warnings.map(({ code, message }) => element("li", {}, title(code), message));
}
