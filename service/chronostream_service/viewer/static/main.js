// Chooses the page: a session, the list of them, or why neither can be shown.

import { Problem, get } from "./api.js";
import { byId } from "./dom.js";
import { showGate, startSigning } from "./gate.js";
import { poll } from "./pacing.js";
import { showSession } from "./session.js";
import { showSessions } from "./sessions.js";
import { showState } from "./status.js";
import { startTheme } from "./theme.js";

startTheme();
startSigning();
const address = new URL(location.href);
const onOutage = () => showState(byId("connection"), "Reconnecting");
let caller = null;
try {
  await poll(async () => void (caller = await get("viewer/caller")), onOutage);
  if (caller.session && !address.searchParams.get("session")) {
    address.searchParams.set("session", caller.session);
    history.replaceState(null, "", address);
  }
  const id = address.searchParams.get("session");
  await poll(id ? showSession(id, caller) : showSessions(caller), onOutage);
} catch (error) {
  if (!(error instanceof Problem)) throw error;
  showGate(error, caller);
}
