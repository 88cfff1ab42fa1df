// One session's page: its parts, each of which listens to one `Memory`, and the polling that feeds it.

import { startAddress } from "./address.js";
import { get } from "./api.js";
import { startCorrections } from "./corrections.js";
import { startDetail } from "./detail.js";
import { startDevices } from "./devices.js";
import { byId, fill, notify, setText } from "./dom.js";
import { startForgetting } from "./forgetting.js";
import { Memory } from "./memory.js";
import { startObjects } from "./objects.js";
import { startPicture } from "./picture.js";
import { startRequests } from "./requests.js";
import { startSharing } from "./sharing.js";
import { startStage } from "./stage.js";
import { factsOf, showState, stateOf, warningItems } from "./status.js";
import { startTimeline } from "./timeline.js";

const STREAMING_POLL_MS = 200;
const IDLE_POLL_MS = 1500;
const PARTS = [
  startDetail, // Before the stage, which makes room for its card.
  startStage,
  startTimeline,
  startDevices,
  startPicture,
  startObjects,
  startRequests,
  startCorrections,
  startForgetting,
  startSharing,
  startAddress,
];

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

/** Gives the step that keeps it up to date. */
export function showSession(id, caller) {
  const memory = new Memory(id);
  for (const start of PARTS) start(memory, caller);
  if (caller.session) byId("home").removeAttribute("href"); // A ticket cannot list sessions.
  byId("notice-close").addEventListener("click", () => notify(""));

  async function refresh() {
    const info = await get(memory.path);
    const state = showInfo(info);
    await memory.follow(info);
    return state === "Streaming" ? STREAMING_POLL_MS : IDLE_POLL_MS;
  }

  return refresh;
}
