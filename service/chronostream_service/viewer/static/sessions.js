// The list of sessions.

import { credential, get, serverUrl } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { clock, date } from "./format.js";
import { factsOf, showState, stateOf, warningItems } from "./status.js";
import { startUpload } from "./upload.js";

const PAGE = 50;
const REFRESH_MS = 2000;

async function newest(pages) {
  const all = { sessions: [], cursor: null, more: true };
  for (let page = 0; page < pages && all.more; page++) {
    const { sessions, cursor, more } = await get("sessions", { after: all.cursor, limit: PAGE });
    Object.assign(all, { sessions: [...all.sessions, ...sessions], cursor, more });
  }
  return all;
}

function newCard(info) {
  const link = element(
    "a",
    { href: `?${new URLSearchParams({ session: info.id })}` },
    element("h3"),
    element("span", { className: "pill" }),
    element("span", { className: "quiet" }),
    element("time", { className: "quiet" }, date(info.created_at)),
  );
  return element("li", { className: "card" }, link, element("ul", { className: "warnings" }));
}

function update(card, info) {
  const [name, pill, facts] = card.firstChild.children;
  name.textContent = info.name || info.id;
  showState(pill, stateOf(info));
  facts.textContent = factsOf(info) + (info.as_of === null ? "" : ` · ${clock(info.as_of - info.started)}`);
  fill(card.lastChild, info.warnings, warningItems);
}

/** Gives the step that keeps it up to date. */
export function showSessions(caller) {
  const list = byId("session-list");
  let pages = 1;
  const key = credential ? "CHRONOSTREAM_API_KEY=YOUR_KEY " : "";
  const command = (words) => `${key}chronostream ${words} --url ${serverUrl.href.slice(0, -1)}`;
  byId("how-to-stream").textContent = command("stream RECORDING");
  byId("how-to-demo").textContent = command("demo");
  if (caller.uploads) startUpload(caller.uploads);
  byId("more-sessions").addEventListener("click", () => pages++);

  async function refresh() {
    const { sessions, more } = await newest(pages);
    fill(
      list,
      sessions.map((info) => info.id),
      () => sessions.map(newCard),
    );
    sessions.forEach((info, index) => update(list.children[index], info));
    byId("sessions").hidden = false;
    byId("no-sessions").hidden = sessions.length > 0;
    if (!sessions.length) byId("adding").open = true;
    byId("more-sessions").hidden = !more;
    showState(byId("connection"), "");
    return REFRESH_MS;
  }

  return refresh;
}
