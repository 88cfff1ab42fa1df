// Requests to the server that served this page.

import { keep, recall } from "./storage.js";

const READ_TIMEOUT_MS = 60_000;
/** Above the longest that the server waits for a change to be applied. */
const WRITE_TIMEOUT_MS = 330_000;

export const serverUrl = new URL("..", location.href);
export const credential =
  new URLSearchParams(location.search).get("ticket") || recall("sessionStorage", "credential");
export const keepCredential = (text) => keep("sessionStorage", "credential", text);

export class Problem extends Error {
  /** `status` is 0 where no reply came. */
  constructor(status, code, detail) {
    super(detail);
    Object.assign(this, { status, code });
  }

  static unreachable() {
    return new Problem(0, "unreachable", "The server cannot be reached.");
  }

  /** The body may be a proxy's page. */
  static async of(reply) {
    const { code, detail } = await reply.json().catch(() => ({}));
    return new Problem(reply.status, code, detail ?? `The server answered ${reply.status}.`);
  }

  /** Trying again will not help. */
  get isFinal() {
    return this.status === 401 || this.status === 403 || this.code === "session_not_found";
  }
}

function urlOf(path, query) {
  const url = new URL(`v1/${path}`, serverUrl);
  for (const [name, value] of Object.entries(query)) {
    if (value !== null) url.searchParams.set(name, value);
  }
  return url;
}

async function request(method, path, { query = {}, body, read = (reply) => reply.json() }) {
  if (credential && /[^ -~]/.test(credential)) throw new Problem(401, "unauthorized", "");
  const headers = {
    ...(credential && { Authorization: `Bearer ${credential}` }),
    ...(body && { "Content-Type": "application/json" }),
  };
  try {
    const signal = AbortSignal.timeout(method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS);
    const reply = await fetch(urlOf(path, query), { method, headers, signal, body: JSON.stringify(body) });
    if (!reply.ok) throw await Problem.of(reply);
    return reply.status === 204 ? null : await read(reply);
  } catch (error) {
    throw error instanceof Problem ? error : Problem.unreachable();
  }
}

const asBytes = (reply) => reply.arrayBuffer();
const asPicture = async (reply) => createImageBitmap(await reply.blob());

export const get = (path, query) => request("GET", path, { query });
export const getBytes = (path, query) => request("GET", path, { query, read: asBytes });
export const getPicture = (path, query) => request("GET", path, { query, read: asPicture });
export const post = (path, body, query) => request("POST", path, { body, query });
export const remove = (path, query) => request("DELETE", path, { query });

/**
 * `sent` hears the share of the file that has gone, and `heard` the reply's latest line of JSON. `fetch`
 * cannot tell the first. It resolves when the reply ends, or `signal` aborts it.
 */
export function postFile(path, query, file, { sent, heard, signal }) {
  const call = new XMLHttpRequest();
  call.open("POST", urlOf(path, query));
  if (credential) call.setRequestHeader("Authorization", `Bearer ${credential}`);
  signal.addEventListener("abort", () => call.abort());
  call.upload.onprogress = ({ loaded, total }) => sent(loaded / total);
  call.onprogress = () => {
    const { status, responseText: text } = call;
    const end = text.lastIndexOf("\n");
    if (status === 200 && end > 0) heard(JSON.parse(text.slice(text.lastIndexOf("\n", end - 1) + 1, end)));
  };
  return new Promise((resolve, reject) => {
    call.onabort = resolve;
    call.onerror = () => reject(Problem.unreachable());
    call.onload = async () => {
      const { status, responseText } = call;
      if (status === 200) resolve();
      else reject(await Problem.of(new Response(responseText, { status })));
    };
    call.send(file);
  });
}
