// Following a session's events as they happen.

import { Closed } from "./socket.js";
import type { Transport } from "./transport.js";
import type { EventPage, MemoryEvent } from "./wire.js";

/** The socket's events are best effort, so it serves as a doorbell and the events are read by cursor. */
export async function* follow(
  transport: Transport,
  path: string,
  pageAfter: (cursor: number) => Promise<EventPage>,
  cursor: number,
  signal: AbortSignal,
): AsyncGenerator<MemoryEvent, void> {
  const backoff = transport.backoff();
  while (!signal.aborted) {
    try {
      const [socket] = await transport.connect(path);
      const hangUp = () => socket.close();
      signal.addEventListener("abort", hangUp);
      try {
        while (!signal.aborted) {
          const page = await pageAfter(cursor);
          cursor = page.cursor;
          backoff.reset();
          for (const event of page.events) if (!signal.aborted) yield event;
          if (!page.more) await socket.next();
        }
      } finally {
        signal.removeEventListener("abort", hangUp);
        hangUp();
      }
    } catch (error) {
      if (!(error instanceof Closed)) throw error;
      if (!signal.aborted) await backoff.pause(error);
    }
  }
}
