// One writer's stream: a window of unanswered messages, sent again after every reconnect.

import type { Backoff } from "./backoff.js";
import { ServerUnreachable } from "./errors.js";
import { hookExit, Losses, type StreamStats, type Warning } from "./losses.js";
import { type Message, Outbox, type Outgoing } from "./outbox.js";
import { Closed, type Socket } from "./socket.js";
import { randomId, type Transport } from "./transport.js";
import type { Hello } from "./wire.js";

const READY_AHEAD = 2;
/** Whatever is on its way can no longer be dropped, so a live writer keeps little there. */
const LIVE_WINDOW = 4;
const STALL_MS = 900_000;
const TOO_BIG = 1009;

export class Writer {
  readonly stats: StreamStats = {
    acknowledged: 0,
    dropped: 0,
    abandoned: 0,
    reconnects: 0,
    rejected: {},
    rejections: [],
  };
  readonly losses: Losses;
  readonly #onExit = () => this.losses.abandon(this.close());
  readonly #run = randomId();
  readonly #outbox = new Outbox();
  readonly #unanswered = new Map<number, Outgoing>();
  readonly #waiters = new Set<() => void>();
  #link?: [Socket, Hello];
  #pump?: AbortController;
  #failure?: unknown;

  constructor(
    private readonly transport: Transport,
    private readonly path: string,
    private readonly live: boolean,
    private readonly warn: (warning: Warning) => void,
  ) {
    this.losses = new Losses(this.stats, warn);
  }

  /** The message is copied and takes its place in line before this returns its promise. */
  async put(message: Message, stream?: string): Promise<void> {
    this.losses.throwIfFull();
    hookExit(this.#onExit, true);
    this.#outbox.add(message, this.live ? stream : undefined);
    this.stats.dropped = this.#outbox.dropped;
    this.#fillWindow();
    this.#keepPumping();
    const seq = this.#outbox.lastSeq;
    if (!this.live) await this.#until(() => (this.#outbox.waiting[0]?.seq ?? Infinity) > seq - READY_AHEAD);
  }

  /** Waits for the answers to what was put before now, however much is put meanwhile. */
  async flush(): Promise<void> {
    const seq = this.#outbox.lastSeq;
    await this.#until(() => (this.#oldestUnanswered() ?? this.#outbox.waiting[0]?.seq ?? Infinity) > seq);
  }

  /** Gives up whatever is unanswered, and says how many those were. */
  close(): number {
    const count = this.#unanswered.size + this.#outbox.waiting.length;
    hookExit(this.#onExit, false);
    this.#pump?.abort();
    this.#link?.[0].close();
    this.#pump = this.#link = this.#failure = undefined;
    this.#outbox.clear();
    this.#unanswered.clear();
    this.#notify();
    return count;
  }

  #oldestUnanswered(): number | undefined {
    return this.#unanswered.keys().next().value;
  }

  #notify(): void {
    for (const waiter of this.#waiters) waiter();
  }

  /** Rejects with whatever stops the pump meanwhile. */
  #until(done: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      if (done()) return resolve();
      this.#keepPumping();
      const end = (failure?: unknown) => {
        clearTimeout(stall);
        this.#waiters.delete(check);
        if (failure) reject(failure);
        else resolve();
      };
      const stalled = () =>
        end(
          new ServerUnreachable(`${this.transport.url} has stored nothing for 900 s: see that a mapper runs`),
        );
      let stall = setTimeout(stalled, STALL_MS);
      const check = () => {
        clearTimeout(stall);
        stall = setTimeout(stalled, STALL_MS);
        if (this.#failure || done()) end(this.#failure);
      };
      this.#waiters.add(check);
    });
  }

  /** Throws what stopped the pump unnoticed, once. Nothing is lost: the next call starts it again. */
  #keepPumping(): void {
    const failure = this.#failure;
    this.#failure = undefined;
    // A render loop must outlive its memory's outage.
    if (failure instanceof ServerUnreachable) this.warn({ code: "unreachable", message: failure.message });
    else if (failure) throw failure;
    if (this.#pump) return;
    const pump = (this.#pump = new AbortController());
    this.#stayConnected(pump.signal).catch((error) => {
      if (pump.signal.aborted) return;
      const noticed = this.#waiters.size > 0;
      this.#pump = undefined;
      this.#failure = error;
      this.#notify();
      if (noticed) this.#failure = undefined;
    });
  }

  async #stayConnected(stopped: AbortSignal): Promise<void> {
    const backoff = this.transport.backoff();
    while (!stopped.aborted) {
      try {
        await this.#converse(await this.transport.connect(this.path, { run: this.#run }), backoff, stopped);
      } catch (error) {
        if (!(error instanceof Closed) || stopped.aborted) throw error;
        if (error.code === TOO_BIG) this.#dropLargest();
        await backoff.pause(error);
      }
    }
  }

  async #converse(link: [Socket, Hello], backoff: Backoff, stopped: AbortSignal): Promise<void> {
    const [socket] = link;
    if (stopped.aborted) return socket.close();
    this.#link = link;
    try {
      if (this.#unanswered.size === 0) backoff.reset();
      for (const { data } of this.#unanswered.values()) socket.send(data);
      for (;;) {
        this.#fillWindow();
        const message = await socket.next();
        if (message.type === "warning") this.warn({ code: message.code, message: message.message });
        if (message.type !== "ack" && message.type !== "rejected") continue;
        // Answers come in order, so one that could not name its message is of the oldest.
        const answered = this.#unanswered.get(message.seq ?? this.#oldestUnanswered() ?? 0);
        if (!answered) continue;
        this.#unanswered.delete(answered.seq);
        if (message.type === "ack") this.stats.acknowledged++;
        else this.#reject(answered, message.code, message.detail);
        backoff.reset();
        this.#notify();
      }
    } finally {
      socket.close();
      if (!stopped.aborted) {
        this.#link = undefined;
        this.stats.reconnects++;
      }
    }
  }

  #fillWindow(): void {
    if (!this.#link) return;
    const [socket, { window, max_message_bytes }] = this.#link;
    while (this.#unanswered.size < (this.live ? Math.min(window, LIVE_WINDOW) : window)) {
      const outgoing = this.#outbox.take();
      if (!outgoing) return;
      if (outgoing.data.length > max_message_bytes) {
        const sizes = `it is ${outgoing.data.length} bytes, and the server takes ${max_message_bytes}`;
        this.#reject(outgoing, "too_large", `${sizes}: send smaller pictures`);
      } else {
        this.#unanswered.set(outgoing.seq, outgoing);
        socket.send(outgoing.data);
      }
      this.#notify();
    }
  }

  /** A proxy's limit may be lower than the server's, and then the largest message is surely over it. */
  #dropLargest(): void {
    const [largest] = [...this.#unanswered.values()].sort((a, b) => b.data.length - a.data.length);
    if (!largest) return;
    this.#unanswered.delete(largest.seq);
    this.#reject(largest, "too_large", `${largest.data.length} bytes were refused on the way`);
    this.#notify();
  }

  #reject({ t }: Outgoing, code: string, detail: string): void {
    this.losses.reject({ t, code, detail });
  }
}
