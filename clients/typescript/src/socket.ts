// One WebSocket connection, read a message at a time.

import { decode } from "@msgpack/msgpack";
import type { Ack, Events, Heartbeat, Hello, Rejected, StreamWarning } from "./wire.js";

export type ServerMessage = Hello | Ack | Rejected | Events | StreamWarning | Heartbeat;

/** More than two heartbeats. A page cannot ping, so only silence shows that a link has died. */
const SILENCE_MS = 60_000;
const MAX_UNREAD = 10_000;
const ABNORMAL = 1006;

export class Closed extends Error {
  constructor(
    readonly code: number,
    readonly reason: string,
  ) {
    super(reason || `the connection closed with ${code}`);
  }
}

export class Socket {
  readonly #socket: WebSocket & { terminate?(): void };
  readonly #unread: ArrayBuffer[] = [];
  #closed?: Closed;
  #wake = () => {};

  /** Only Node can send `headers`. It has no WebSocket of its own before version 22. */
  static async open(url: string, headers: Record<string, string>): Promise<Socket> {
    if (typeof WebSocket !== "undefined" && Object.keys(headers).length === 0) {
      return new Socket(new WebSocket(url));
    }
    const ws = await import("ws");
    return new Socket(new ws.WebSocket(url, { headers, perMessageDeflate: false }));
  }

  private constructor(socket: WebSocket) {
    this.#socket = socket;
    socket.binaryType = "arraybuffer";
    socket.onerror = (event) => this.#end(ABNORMAL, (event as ErrorEvent).message ?? "");
    socket.onclose = (event) => this.#end(event.code, event.reason);
    socket.onmessage = (event) => {
      if (this.#unread.push(event.data) > MAX_UNREAD) this.close("its messages went unread");
      this.#wake();
    };
  }

  /** Throws `Closed` once all that arrived has been read. */
  async next(): Promise<ServerMessage> {
    for (;;) {
      const data = this.#unread.shift();
      if (data) return decode(data) as ServerMessage;
      if (this.#closed) throw this.#closed;
      const watchdog = setTimeout(() => this.close("the server fell silent"), SILENCE_MS);
      await new Promise<void>((resolve) => (this.#wake = resolve));
      clearTimeout(watchdog);
    }
  }

  send(data: Uint8Array<ArrayBuffer>): void {
    if (this.#socket.readyState === this.#socket.OPEN) this.#socket.send(data);
  }

  close(reason = ""): void {
    this.#end(ABNORMAL, reason);
    // A polite close of a dead link would keep Node alive for half a minute.
    if (this.#socket.terminate) this.#socket.terminate();
    else this.#socket.close();
  }

  #end(code: number, reason: string): void {
    this.#closed ??= new Closed(code, reason);
    this.#wake();
  }
}
