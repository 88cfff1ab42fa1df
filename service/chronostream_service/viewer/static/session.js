// One session's page: its parts, each of which listens to one `Memory`, and the polling that feeds it.

import { get, ticket } from "./api.js";
import { startDetail } from "./detail.js";
import { startDevices } from "./devices.js";
import { byId, fill, setText } from "./dom.js";
import { Memory } from "./memory.js";
import { startObjects } from "./objects.js";
import { poll } from "./pacing.js";
import { startPicture } from "./picture.js";
import { startRequests } from "./requests.js";
import { startStage } from "./stage.js";
import { factsOf, showState, stateOf, warningItems } from "./status.js";
import { startTimeline } from "./timeline.js";

const STREAMING_POLL_MS = 200;
const IDLE_POLL_MS = 1500;
const ADDRESS_DELAY_MS = 300;

/** So that a reload, or a copied address, shows the same moment. Browsers limit how often it may change. */
function keepMomentInAddress(memory) {
  let timer;
  memory.on("seek", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const address = new URL(location.href);
      if (memory.at === null) address.searchParams.delete("at");
      else address.searchParams.set("at", memory.at);
      history.replaceState(null, "", address);
    }, ADDRESS_DELAY_MS);
  });
}

function showInfo(info) {
  const state = stateOf(info);
  document.title = `${info.name || info.id} · Chronostream`;
  setText(byId("title"), info.name || info.id);
  setText(byId("facts"), factsOf(info));
  showState(byId("connection"), state);
  fill(byId("warnings"), info.warnings, warningItems);
  byId("session").hidden = false;
  return state;
}

export function showSession(id) {
  const memory = new Memory(id, new URLSearchParams(location.search).get("at"));
  const parts = [startStage, startTimeline, startDevices, startPicture, startObjects, startDetail, startRequests];
  for (const start of parts) start(memory);
  keepMomentInAddress(memory);
  if (ticket) byId("home").removeAttribute("href"); // A ticket cannot list sessions.

  async function refresh() {
    const info = await get(memory.path);
    const state = showInfo(info);
    await memory.follow(info);
    return state === "Streaming" ? STREAMING_POLL_MS : IDLE_POLL_MS;
  }

  return poll(refresh, () => showState(byId("connection"), "Reconnecting"));
}
