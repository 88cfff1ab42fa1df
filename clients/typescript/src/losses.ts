// Keeping count of what a stream did not deliver, and seeing that its caller hears of it.

import { Rejected } from "./errors.js";

export interface Warning {
  code: string;
  message: string;
}

export interface Rejection {
  t: number;
  code: string;
  detail: string;
}

export interface StreamStats {
  acknowledged: number;
  /** Stale in a live session, and never sent. */
  dropped: number;
  /** Unanswered when the session was closed. Some may have been stored. */
  abandoned: number;
  reconnects: number;
  /** By code. */
  rejected: Record<string, number>;
  /** The latest thousand. */
  rejections: Rejection[];
}

const FULL = "session_full";
const MAX_REJECTIONS = 1000;

export class Losses {
  #unthrown = 0;
  #gravest?: Rejection;

  constructor(
    private readonly stats: StreamStats,
    private readonly warn: (warning: Warning) => void,
  ) {}

  reject(rejection: Rejection): void {
    const { t, code, detail } = rejection;
    const count = (this.stats.rejected[code] = (this.stats.rejected[code] ?? 0) + 1);
    if (this.stats.rejections.push(rejection) > MAX_REJECTIONS) this.stats.rejections.shift();
    this.#unthrown++;
    if (!this.#gravest || (code === FULL && this.#gravest.code !== FULL)) this.#gravest = rejection;
    // The 1st, 2nd, 4th…: a camera repeats a fault.
    if ((count & (count - 1)) === 0)
      this.warn({ code, message: `the message at t=${t} was rejected: ${detail}` });
  }

  abandon(count: number): void {
    this.stats.abandoned += count;
    const message = `${count} inputs were not acknowledged when the session closed, and may be lost`;
    if (count) this.warn({ code: "abandoned", message });
  }

  /** One bad frame does not stop a stream, but a full session would refuse all the rest. */
  throwIfFull(): void {
    if (this.#gravest?.code === FULL) this.throwIfAny();
  }

  /** Each rejection is thrown once. */
  throwIfAny(): void {
    const [count, first] = [this.#unthrown, this.#gravest];
    this.forgive();
    if (!first) return;
    const others = count > 1 ? `, and ${count - 1} more` : "";
    const detail = `the message at t=${first.t} was rejected${others}: ${first.detail}`;
    throw new Rejected([FULL, "too_large"].includes(first.code) ? 413 : 422, first.code, detail);
  }

  forgive(): void {
    this.#unthrown = 0;
    this.#gravest = undefined;
  }
}

const exitHooks = new Set<() => void>();
const runExitHooks = () => exitHooks.forEach((hook) => hook());
(globalThis as { process?: { on?(event: string, hook: () => void): void } }).process?.on?.("exit", runExitHooks);
globalThis.addEventListener?.("pagehide", ({ persisted }) => persisted || runExitHooks());

/** These run when a page is left for good, and when Node is told to exit or an error goes uncaught. */
export function hookExit(hook: () => void, wanted: boolean): void {
  if (wanted) exitHooks.add(hook);
  else exitHooks.delete(hook);
}
