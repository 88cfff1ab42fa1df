import { ApiError, ServerUnreachable } from "./errors.js";

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;

/** Pauses between tries, until patience runs out. */
export class Backoff {
  #since?: number;
  #pauseMs = FIRST_PAUSE_MS;

  constructor(
    private readonly url: string,
    private readonly patienceS: number,
  ) {}

  reset(): void {
    this.#since = undefined;
    this.#pauseMs = FIRST_PAUSE_MS;
  }

  async pause(cause: Error): Promise<void> {
    this.#since ??= performance.now();
    if (performance.now() - this.#since >= this.patienceS * 1000) {
      if (cause instanceof ApiError) throw cause;
      const why = cause.cause instanceof Error ? cause.cause.message : cause.message;
      // A browser hides why a request failed, and a refused origin looks like no server at all.
      const origin = globalThis.location ? `, with ${location.origin} in CHRONOSTREAM_CORS_ORIGINS` : "";
      const fix = `Check the URL, or start a server with \`chronostream serve\`${origin}`;
      throw new ServerUnreachable(`no answer from ${this.url} (${why}). ${fix}`, { cause });
    }
    await new Promise((resolve) => setTimeout(resolve, this.#pauseMs * (0.5 + Math.random())));
    this.#pauseMs = Math.min(2 * this.#pauseMs, LONGEST_PAUSE_MS);
  }
}
