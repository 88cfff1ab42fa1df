// Chooses the page: a session, the list of them, or why neither can be shown.

import { Problem, credential, keepCredential } from "./api.js";
import { byId } from "./dom.js";
import { showSession } from "./session.js";
import { showSessions } from "./sessions.js";
import { showState } from "./status.js";
import { startTheme } from "./theme.js";

const address = new URL(location.href);

function showGate(problem) {
  const gone = problem.status === 404;
  const untried = problem.status === 401 && !credential;
  for (const page of document.querySelectorAll("main")) page.hidden = page.id !== "gate";
  showState(byId("connection"), "");
  byId("gate-title").textContent = gone ? "There is no such session" : "Sign in";
  byId("gate-detail").textContent = untried
    ? "This server needs a key, or a ticket for one session."
    : problem.message;
  byId("gate-back").hidden = !gone;
  byId("gate-form").hidden = gone;
  byId("credential").focus();
}

byId("gate-form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!keepCredential(byId("credential").value.trim())) {
    byId("gate-detail").textContent =
      "This browser blocks site data. Allow it, or open an address with ?ticket=.";
    return;
  }
  address.searchParams.delete("ticket");
  history.replaceState(null, "", address);
  location.reload();
});

startTheme();
const session = address.searchParams.get("session");
(session ? showSession(session) : showSessions()).catch((error) => {
  if (!(error instanceof Problem)) throw error;
  showGate(error);
});
