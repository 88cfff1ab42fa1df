// Messages that wait for their turn on the socket.

import { encode } from "@msgpack/msgpack";
import { InputError } from "./errors.js";

export interface Message {
  type: string;
  t: number;
}

export interface Outgoing {
  seq: number;
  t: number;
  data: Uint8Array<ArrayBuffer>;
  /** A newer message of the same stream makes this one stale. Without one, it is never stale. */
  stream?: string;
}

const MAX_WAITING_BYTES = 256 * 2 ** 20;

export class Outbox {
  readonly waiting: Outgoing[] = [];
  lastSeq = 0;
  dropped = 0;
  #bytes = 0;

  /** A stale message gives its place to the new one, so that a fast camera cannot starve a slow one. */
  add(message: Message, stream?: string): void {
    // A mark or a correction divides time: nothing may overtake it.
    const nearest = stream ? this.waiting.findLast((old) => !old.stream || old.stream === stream) : undefined;
    const stale = nearest?.stream ? nearest : undefined;
    const seq = stale?.seq ?? this.lastSeq + 1;
    const outgoing = { seq, t: message.t, data: packed({ ...message, seq }), stream };
    const bytes = this.#bytes + outgoing.data.length - (stale?.data.length ?? 0);
    if (bytes > MAX_WAITING_BYTES) {
      if (!stream) throw new InputError("256 MiB wait for the server already: await each send");
      this.dropped++;
      return;
    }
    this.#bytes = bytes;
    if (stale) {
      Object.assign(stale, outgoing);
      this.dropped++;
    } else {
      this.waiting.push(outgoing);
      this.lastSeq = seq;
    }
  }

  take(): Outgoing | undefined {
    const outgoing = this.waiting.shift();
    this.#bytes -= outgoing?.data.length ?? 0;
    return outgoing;
  }

  clear(): void {
    this.waiting.length = this.#bytes = 0;
  }
}

function packed(message: object): Uint8Array<ArrayBuffer> {
  try {
    return encode(message, { ignoreUndefined: true }).slice();
  } catch (error) {
    throw new InputError(`a message holds only plain values and bytes: ${(error as Error).message}`);
  }
}
