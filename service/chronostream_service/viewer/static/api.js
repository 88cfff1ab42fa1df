// Requests to the server that served this page.

import { keep, recall } from "./storage.js";

const TIMEOUT_MS = { GET: 60_000, POST: 300_000 };

export const serverUrl = new URL("..", location.href);
export const ticket = new URLSearchParams(location.search).get("ticket");
export const credential = ticket || recall("sessionStorage", "credential");
export const keepCredential = (text) => keep("sessionStorage", "credential", text);

export class Problem extends Error {
  /** `status` is 0 where no reply came. */
  constructor(status, code, detail) {
    super(detail);
    Object.assign(this, { status, code });
  }

  /** Trying again will not help. */
  get isFinal() {
    return this.status === 401 || this.status === 403 || this.code === "session_not_found";
  }
}

async function request(path, query, body, read) {
  const url = new URL(`v1/${path}`, serverUrl);
  for (const [name, value] of Object.entries(query)) {
    if (value !== null) url.searchParams.set(name, value);
  }
  if (credential && /[^ -~]/.test(credential)) {
    throw new Problem(
      401,
      "unauthorized",
      "That holds a character which no key or ticket has. Copy it again.",
    );
  }
  const method = body ? "POST" : "GET";
  const headers = {
    ...(credential && { Authorization: `Bearer ${credential}` }),
    ...(body && { "Content-Type": "application/json" }),
  };
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS[method]);
    const reply = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body) });
    if (reply.ok) return await read(reply);
    const { code, detail } = await reply.json().catch(() => ({}));
    throw new Problem(reply.status, code, detail ?? `The server answered ${reply.status}.`);
  } catch (error) {
    throw error instanceof Problem ? error : new Problem(0, "unreachable", "The server cannot be reached.");
  }
}

const asJson = (reply) => reply.json();
const asPicture = async (reply) => (reply.status === 204 ? null : createImageBitmap(await reply.blob()));

export const get = (path, query = {}) => request(path, query, null, asJson);
export const getBytes = (path, query) => request(path, query, null, (reply) => reply.arrayBuffer());
export const getPicture = (path, query = {}) => request(path, query, null, asPicture);
export const post = (path, body) => request(path, {}, body, asJson);
