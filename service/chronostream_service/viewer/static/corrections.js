// Correcting the picked object: its name, its class, or that it is no real thing.

import { get, post, remove } from "./api.js";
import { startDialog } from "./dialogs.js";
import { byId, notify } from "./dom.js";

const APPLY_WAIT_S = 20;

/** Each correction is a run of one message. `randomUUID` would need HTTPS. */
const newRun = () => `viewer-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;

function label(memory, object, fields) {
  const message = { type: "label", seq: 1, t: memory.ended, object, ...fields };
  return post(`${memory.path}/inputs`, message, { run: newRun() });
}

const CORRECTIONS = {
  rename: {
    title: ({ label }) => `Name this ${label}`,
    send: (memory, id, { name }) => label(memory, id, { name: name.trim() }),
  },
  reclassify: {
    title: ({ label }) => `What is this ${label} really?`,
    send: (memory, id, values) => label(memory, id, { label: values.label.trim() }),
  },
  dismiss: {
    title: ({ id, name }) => `Delete ${name} (${id})?`,
    send: (memory, id) =>
      remove(`${memory.path}/objects/${encodeURIComponent(id)}`, { origin: memory.shown.origin }),
  },
};

export function startCorrections(memory, caller) {
  if (!caller.scopes.includes("stream")) return;
  byId("corrections").hidden = false;
  for (const [kind, { title, send }] of Object.entries(CORRECTIONS)) {
    const dialog = byId(`${kind}-dialog`);
    let id; // Of the object that the dialog was opened for, whatever is picked meanwhile.
    const open = startDialog(dialog, async (values) => {
      await send(memory, id, values);
      const { pending } = await get(`${memory.path}/events`, { limit: 1, wait_s: APPLY_WAIT_S });
      if (pending) notify("It is stored, and shows once the session has caught up.");
      memory.seek(null);
    });
    byId(kind).addEventListener("click", () => {
      id = memory.picked.id;
      dialog.querySelector("h2").textContent = title(memory.picked);
      open();
    });
    // A correction is of the present, where an object of the past may no longer be.
    memory.on("seek", () => {
      const isPast = memory.at !== null;
      Object.assign(byId(kind), { disabled: isPast, title: isPast ? "Go Live to correct it" : "" });
    });
  }
}
