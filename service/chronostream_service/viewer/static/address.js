// The address names the moment and the picked object, so that a reload or a copy of it shows the same.

import { notify } from "./dom.js";
import { parseClock } from "./format.js";

/** Browsers limit how often the address may change. */
const INTERVAL_MS = 400;

export function addressOf({ id, at, pickedId }) {
  const address = new URL(location.href);
  for (const [name, value] of Object.entries({ session: id, at, object: pickedId })) {
    if (value === null) address.searchParams.delete(name);
    else address.searchParams.set(name, value);
  }
  return address;
}

function seekTo(memory, text) {
  const t = Object.hasOwn(memory.marks, text)
    ? memory.marks[text]
    : text.includes(":")
      ? memory.started + parseClock(text)
      : Number(text);
  if (!Number.isFinite(t)) notify(`This session has no mark named “${text}”, so it is shown live.`);
  else if (t < memory.started) notify(`The session begins after ${text}, so its start is shown.`);
  else if (t > memory.ended) notify(`The session has not reached ${text}, so its end is shown.`);
  memory.seek(Number.isFinite(t) ? t : null);
}

function pick(memory, id) {
  if (memory.find(id)) memory.pick(id);
  else notify(`The memory holds no object “${id}” at this moment.`);
}

export function startAddress(memory) {
  const [at, object] = ["at", "object"].map((name) => new URLSearchParams(location.search).get(name));
  if (at) memory.on("history", () => seekTo(memory, at), { once: true });
  if (object) memory.on("moment", () => pick(memory, object), { once: true });

  let timer = null;
  memory.on("seek pick", () => {
    timer ??= setTimeout(() => {
      timer = null;
      if (memory.shown) history.replaceState(null, "", addressOf(memory));
    }, INTERVAL_MS);
  });
}
