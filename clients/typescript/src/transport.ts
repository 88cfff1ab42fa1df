// Reaching a server over HTTP and WebSockets, with a key or a ticket.

import { Backoff } from "./backoff.js";
import { ApiError, InputError } from "./errors.js";
import { Closed, Socket } from "./socket.js";
import type { Hello } from "./wire.js";

export interface Connection {
  /** In Node, the default is CHRONOSTREAM_URL; otherwise this machine's port 8400. */
  url?: string;
  /** A tenant's key, for Node alone. The default is CHRONOSTREAM_API_KEY. */
  apiKey?: string;
  /** A ticket, or a function that fetches one. The function is called again when its ticket expires. */
  ticket?: string | (() => string | Promise<string>);
  /** How long a lost server is tried again. The default is 60. */
  patience_s?: number;
}

export type Parameters = Record<string, string | number | null | undefined>;

const DEFAULT_URL = "http://127.0.0.1:8400";
const PROTOCOL = 1;
/** Above the longest `wait_s` and a slow model's answer together. */
const REPLY_MS = 600_000;
const PASSING = ["store_unavailable", "overloaded", "rate_limited"];
const FINAL_CLOSES: Record<number, [status: number, code: string]> = {
  1008: [400, "invalid_request"],
  4401: [401, "unauthorized"],
  4404: [404, "session_not_found"],
};

interface NodeProcess {
  env: Record<string, string | undefined>;
  versions?: { node?: string };
}
const process = (globalThis as { process?: NodeProcess }).process;
const environment = process?.versions?.node ? process.env : undefined;

/** Another try may work. */
class Away extends Error {}

export class Transport {
  readonly url: string;
  /** A server that has never answered is more likely a wrong URL than an outage. */
  reached = false;
  readonly #apiKey?: string;
  readonly #source: Connection["ticket"];
  readonly #patienceS: number;
  #ticket?: Promise<string | undefined>;

  constructor({ url, apiKey, ticket, patience_s = 60 }: Connection) {
    if (apiKey && !environment) {
      throw new InputError("a tenant's key must not reach a browser: give the page a ticket");
    }
    this.url = checkedUrl(url || environment?.CHRONOSTREAM_URL || DEFAULT_URL);
    this.#apiKey = ticket ? undefined : checkedToken(apiKey || environment?.CHRONOSTREAM_API_KEY);
    this.#source = ticket;
    this.#patienceS = patience_s;
  }

  backoff(): Backoff {
    return new Backoff(this.url, this.#patienceS);
  }

  async json<Reply>(method: string, path: string, body?: object, parameters?: Parameters): Promise<Reply> {
    const reply = parsed(await this.request(method, path, body, parameters));
    if (reply === undefined) throw notOurs(200);
    return reply as Reply;
  }

  /**
   * Tries again while a server that has answered before is away, or says that its store is, or is busy.
   * A key makes that safe for a POST.
   */
  async request(method: string, path: string, body?: object, parameters?: Parameters): Promise<Uint8Array> {
    const headers: Record<string, string> = body ? { "Content-Type": "application/json" } : {};
    if (method === "POST") headers["Idempotency-Key"] = randomId();
    const init = { method, body: body && JSON.stringify(body, bytesAsBase64) };
    const backoff = this.backoff();
    for (;;) {
      try {
        const reply = await this.#withTicket((ticket) =>
          fetchBytes(this.url + path + query(parameters), {
            ...init,
            headers: { ...headers, ...bearer(ticket ?? this.#apiKey) },
          }),
        );
        this.reached = true;
        return reply;
      } catch (error) {
        if (error instanceof ApiError && PASSING.includes(error.code)) this.reached = true;
        else if (!(error instanceof Away)) throw error;
        await (this.reached ? backoff : new Backoff(this.url, 0)).pause(error);
      }
    }
  }

  /** Throws `Closed` where another try may work. */
  connect(path: string, parameters?: Parameters): Promise<[Socket, Hello]> {
    return this.#withTicket(async (ticket) => {
      const url = this.url.replace(/^http/, "ws") + path + query({ ...parameters, ticket });
      const socket = await Socket.open(url, bearer(this.#apiKey));
      try {
        return [socket, await greeting(socket)];
      } catch (error) {
        socket.close();
        const final = error instanceof Closed && FINAL_CLOSES[error.code];
        throw final ? new ApiError(...final, error.reason) : error;
      }
    });
  }

  async #withTicket<Result>(attempt: (ticket?: string) => Promise<Result>): Promise<Result> {
    const ticket = this.#currentTicket();
    try {
      return await attempt(await ticket);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 401 && typeof this.#source === "function")) {
        throw error;
      }
      // Calls that fail together share one new ticket.
      if (this.#ticket === ticket) this.#ticket = undefined;
      return attempt(await this.#currentTicket());
    }
  }

  #currentTicket(): Promise<string | undefined> {
    const source = this.#source;
    this.#ticket ??= Promise.resolve()
      .then(() => (typeof source === "function" ? source() : source))
      .then(checkedToken)
      .catch((error) => {
        this.#ticket = undefined;
        throw error;
      });
    return this.#ticket;
  }
}

/** `crypto.randomUUID` is missing from pages that are served over plain HTTP. */
export function randomId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function greeting(socket: Socket): Promise<Hello> {
  const hello = await socket.next();
  if (hello.type !== "hello") throw notOurs(101);
  if (hello.protocol !== PROTOCOL) {
    const detail = `the server speaks protocol ${hello.protocol} and this client ${PROTOCOL}: upgrade the older`;
    throw new ApiError(426, "protocol_mismatch", detail);
  }
  return hello;
}

async function fetchBytes(url: string, init: RequestInit): Promise<Uint8Array> {
  let response: Response, data: Uint8Array;
  try {
    response = await fetch(url, { ...init, signal: AbortSignal.timeout(REPLY_MS) });
    data = new Uint8Array(await response.arrayBuffer());
  } catch (error) {
    throw new Away((error as Error).message, { cause: (error as Error).cause });
  }
  if (response.ok) return data;
  const problem = parsed(data) as { code?: unknown; detail?: unknown } | undefined;
  if (typeof problem?.code === "string" && typeof problem.detail === "string") {
    throw new ApiError(response.status, problem.code, problem.detail);
  }
  // A gateway error that is no problem document comes from a proxy, whose server is away.
  throw [502, 503, 504].includes(response.status)
    ? new Away(`HTTP ${response.status}`)
    : notOurs(response.status);
}

function notOurs(status: number): ApiError {
  return new ApiError(status, "unexpected_reply", `HTTP ${status}, and not from Chronostream: check the URL`);
}

function parsed(data: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(data));
  } catch {
    return undefined;
  }
}

function bearer(token?: string): Record<string, string> {
  return token ? { Authorization: `Bearer ${token}` } : {};
}

function query(parameters: Parameters = {}): string {
  const given = Object.entries(parameters).flatMap(([name, value]) =>
    value == null ? [] : [[name, `${value}`]],
  );
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** It looks the value up again, since a Node Buffer has turned itself into JSON by now. */
function bytesAsBase64(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const view = this[key];
  if (!ArrayBuffer.isView(view)) return value;
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

function checkedToken(token: unknown): string | undefined {
  if (token === undefined) return undefined;
  if (typeof token === "string" && /^[\x20-\x7e]*$/.test(token.trim())) return token.trim() || undefined;
  throw new InputError(
    "a key or a ticket is a string of plain ASCII: of a ticket's reply, give its `ticket`",
  );
}

function checkedUrl(text: string): string {
  const whole = text.includes("://") ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new InputError(`${JSON.stringify(text)} is not a server's URL, such as ${DEFAULT_URL}`);
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}
