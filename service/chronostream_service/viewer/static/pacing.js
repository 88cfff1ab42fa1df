// When to ask the server: again and again, or once more when the last reply is in.

import { Problem } from "./api.js";
import { notify } from "./dom.js";

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 5000;

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

async function untilShown() {
  while (document.hidden) {
    await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
  }
}

/** Repeats `step` while it returns how many ms to wait. It outlasts an outage, and throws a final problem. */
export async function poll(step, onOutage) {
  for (let retry_ms = FIRST_RETRY_MS; ; await untilShown()) {
    try {
      const wait_ms = await step();
      if (wait_ms === undefined) return;
      await pause(wait_ms);
      retry_ms = FIRST_RETRY_MS;
    } catch (error) {
      if (!(error instanceof Problem) || error.isFinal) throw error;
      onOutage(error);
      await pause(retry_ms);
      retry_ms = Math.min(2 * retry_ms, LAST_RETRY_MS);
    }
  }
}

/**
 * Gives a function that runs `load`, one run at a time. Calls during a run become one more run, so a fast
 * drag never queues requests. A run that meets an outage is tried again, and a server's fault is announced.
 */
export function coalesced(load) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      try {
        await load();
      } catch (error) {
        if (!(error instanceof Problem)) reportError(error);
        else if (error.status === 0 || error.status === 429 || error.status > 500) {
          wanted = true;
          await pause(LAST_RETRY_MS / 2);
        } else if (error.status === 500) notify(error.message);
      }
    }
    running = false;
  };
}
