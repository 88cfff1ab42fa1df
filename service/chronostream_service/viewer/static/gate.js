// Signing in and out, and what stands in place of a session that cannot be shown.

import { credential, keepCredential } from "./api.js";
import { byId } from "./dom.js";
import { showState } from "./status.js";

const isTicket = (text) => text.startsWith("cst1.");

/** In a guest's words: the API's own are for whoever writes a client or runs the server. */
function explain({ status, code, message }, caller) {
  if (code === "session_not_found" && !caller)
    return ["This ticket's session is gone", "It was deleted, or it expired."];
  if (code === "session_not_found") {
    const other = caller.session ? "This ticket is for another one" : "It may belong to another key";
    const gone = "It was deleted, or it expired";
    return ["There is no such session", `${gone}, or the address is wrong.${credential ? ` ${other}.` : ""}`];
  }
  if (code === "forbidden") return ["Sign in", "That ticket does not allow looking. Ask for a share link."];
  if (status !== 401) return ["The viewer cannot be used from here", message];
  if (!credential) return ["Sign in", "This server needs a key, or a ticket for one session."];
  const unknown = "That key or ticket is not known here. Check that you copied all of it.";
  return ["Sign in", (isTicket(credential) && message) || unknown];
}

export function showGate(problem, caller) {
  const [title, detail] = explain(problem, caller);
  for (const page of document.querySelectorAll("main")) page.hidden = page.id !== "gate";
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const id of ["share", "forget"]) byId(id).hidden = true;
  showState(byId("connection"), "");
  byId("gate-title").textContent = title;
  byId("gate-detail").textContent = detail;
  Object.assign(byId("gate-back"), { hidden: !caller }, caller?.session && {
    textContent: "Open the ticket's session",
    href: `?${new URLSearchParams({ ticket: credential })}`,
  });
  byId("gate-form").hidden = problem.status !== 401 && !credential;
  byId("credential").focus();
}

export function startSigning() {
  byId("gate-form").addEventListener("submit", (event) => {
    event.preventDefault();
    if (!keepCredential(byId("credential").value.trim())) {
      byId("gate-detail").textContent = "This browser blocks site data. Allow it, or open a share link.";
      return;
    }
    const address = new URL(location.href);
    address.searchParams.delete("ticket");
    history.replaceState(null, "", address);
    location.reload();
  });

  byId("sign-out").hidden = !credential;
  byId("sign-out").addEventListener("click", () => {
    keepCredential("");
    location.replace("./");
  });
  // Back would otherwise bring up a page that still holds the key.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}
