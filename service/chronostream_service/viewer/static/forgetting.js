// Erasing for good: an object, a class, a span of time, or the session.

import { Problem, get, post, remove } from "./api.js";
import { startDialog } from "./dialogs.js";
import { byId, notify } from "./dom.js";
import { counted, parseClock } from "./format.js";

const refusal = (detail) => new Problem(422, "invalid_request", detail);

function requestFor(memory, thing, { what, label, from, to }) {
  if (what === "object") return { objects: [thing.id], origin: memory.shown.origin };
  if (what === "class") {
    if (!label.trim()) throw refusal("Say which class, such as person.");
    return { label: label.trim() };
  }
  const [start, end] = [from, to].map((text) => memory.started + parseClock(text));
  if (!(start <= end)) throw refusal("Give two times as the timeline shows them, such as 0:05 and 1:30.");
  return { between: [start, end] };
}

function receipt({ done, objects, events, frames }) {
  if (!done) return "It is stored, and will be erased in its turn.";
  if (!(objects || events || frames)) return "No object, event or picture matched.";
  return `Erased ${counted(objects, "object")}, ${counted(events, "event")} and ${counted(frames, "picture")}.`;
}

export function startForgetting(memory, caller) {
  if (caller.session) return;
  const dialog = byId("forget-dialog");
  const { elements } = dialog.querySelector("form");
  let thing;
  const open = startDialog(dialog, async (values) => {
    if (values.what === "session") {
      await remove(memory.path);
      return location.replace("./");
    }
    notify(receipt(await post(`${memory.path}/forget`, requestFor(memory, thing, values))));
    await memory.follow(await get(memory.path));
  });

  for (const id of ["forget", "forget-picked"]) {
    byId(id).hidden = false;
    byId(id).addEventListener("click", () => {
      thing = memory.picked;
      byId("forget-object").hidden = !thing;
      byId("forget-name").textContent = thing ? `${thing.name} (${thing.id})` : "";
      open();
      elements.what.value = thing ? "object" : "class";
      elements.label.value = thing?.label ?? "";
    });
  }
  // What is typed into must be what is erased.
  for (const choice of dialog.querySelectorAll(".choice"))
    choice.addEventListener("input", () => (choice.querySelector("[type=radio]").checked = true));
}
