import { ApiError, InputError } from "./errors.js";
import type { StreamStats, Warning } from "./losses.js";
import { type Connection, type Parameters, Transport } from "./transport.js";
import { follow } from "./watching.js";
import type * as wire from "./wire.js";
import { Writer } from "./writer.js";

export interface SessionOptions extends Connection {
  /** Sending never waits, and a frame that is still unsent when the next comes is dropped. */
  live?: boolean;
  /** Told of rejected messages and of the server's warnings. The default is `console.warn`. */
  onWarning?: (warning: Warning) => void;
}

export type Frame = Omit<wire.Frame, "type" | "seq">;
export type RobotState = Omit<wire.Robot, "type" | "seq">;

/** `at` is a `t` or a mark's name. The default is the latest moment. */
export type Moment = FromOrigin & { at?: number | string; wait_s?: number };
export type EventFilter = FromOrigin & { after?: number; object?: string; type?: wire.MemoryEvent["type"] };
/** Names a tracker's world frame: the one that a reply is to be in, or that a correction is of. */
export type FromOrigin = { origin?: string };
/** `t` defaults to the latest one streamed. */
export type Timed = { t?: number };

const SETTLE_STEP_S = 2;
const SETTLE_STALL_MS = 900_000;

export class Session {
  readonly #path: string;
  readonly #transport: Transport;
  readonly #writer: Writer;
  #open = new AbortController();
  #latestT?: number;

  /** Attaches to the session with this id, and connects at the first call. */
  constructor(
    readonly id: string,
    { live = false, onWarning = warnInConsole, ...connection }: SessionOptions = {},
  ) {
    this.#path = `/v1/sessions/${segment(id)}`;
    this.#transport = new Transport(connection);
    this.#writer = new Writer(this.#transport, `${this.#path}/stream`, live, onWarning);
  }

  static async create(settings: wire.NewSession = {}, options: SessionOptions = {}): Promise<Session> {
    // A machine with no zone of its own reports "Etc/Unknown".
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const body = { timezone: zone === "Etc/Unknown" ? "UTC" : zone, ...settings };
    const { id } = await new Transport(options).json<wire.SessionInfo>("POST", "/v1/sessions", body);
    const session = new Session(id, options);
    session.#transport.reached = true;
    return session;
  }

  /** The tenant's sessions, newest first. */
  static async all(connection: Connection = {}): Promise<wire.SessionInfo[]> {
    const transport = new Transport(connection);
    const pages = await allPages<wire.SessionPage>((after) =>
      transport.json("GET", "/v1/sessions", undefined, { after }),
    );
    return pages.flatMap((page) => page.sessions);
  }

  get url(): string {
    return this.#transport.url;
  }

  get stats(): Readonly<StreamStats> {
    return this.#writer.stats;
  }

  info(options: { wait_s?: number } = {}): Promise<wire.SessionInfo> {
    return this.#transport.json("GET", this.#path, undefined, options);
  }

  update(changes: wire.SessionPatch): Promise<wire.SessionInfo> {
    return this.#transport.json("PATCH", this.#path, changes);
  }

  /** Deletes the session's memory for good, with whatever is still unsent. */
  async delete(): Promise<void> {
    this.#writer.close();
    await this.close({ flush: false });
    await this.#transport.request("DELETE", this.#path);
  }

  /** A short-lived key to this session alone, for a browser or a device. */
  ticket(options: wire.NewTicket = {}): Promise<wire.Ticket> {
    return this.#transport.json("POST", `${this.#path}/tickets`, options);
  }

  /** By the `id` that came with it. Its streams close. */
  async revokeTicket(id: string): Promise<void> {
    await this.#transport.request("DELETE", `${this.#path}/tickets/${segment(id)}`);
  }

  /** All that have been issued so far. */
  async revokeTickets(): Promise<void> {
    await this.#transport.request("DELETE", `${this.#path}/tickets`);
  }

  // Streaming

  /** Waits only while the server's window is full. The frame's arrays are copied at once. */
  send(frame: Frame): Promise<void> {
    // A bare pose is no newer version of a picture.
    const kind = [frame.camera ?? "main", !frame.color, !frame.depth, !frame.detections].join();
    return this.#put("frame", frame, frame.keyframe ? undefined : `frame ${kind}`);
  }

  /** Names a moment, for use as `at`. */
  mark(name: string, { t }: Timed = {}): Promise<void> {
    return this.#putAt(t, "mark", { name });
  }

  robot(state: RobotState): Promise<void> {
    return this.#put("robot", state, `robot ${state.holding}`);
  }

  label(object: string, name: string, { t }: Timed = {}): Promise<void> {
    return this.#putAt(t, "label", { object, name });
  }

  /** Corrects an object's class. */
  reclassify(object: string, label: string, { t }: Timed = {}): Promise<void> {
    return this.#putAt(t, "label", { object, label });
  }

  /** Says that an origin's world frame jumped, as when its tracker closes a loop. */
  correct(new_from_old: wire.Pose, { t, ...origin }: Timed & FromOrigin = {}): Promise<void> {
    return this.#putAt(t, "correction", { new_from_old, ...origin });
  }

  /**
   * Resolves once the server has answered all that was sent. With `check`, it throws `Rejected` if any was
   * rejected since the last `flush` or `settle`.
   */
  async flush({ check = true } = {}): Promise<void> {
    await this.#writer.flush();
    if (check) this.#writer.losses.throwIfAny();
    this.#writer.losses.forgive();
  }

  /** Resolves once all that was sent is applied, however long the backlog. It checks as `flush` does. */
  async settle({ check = true } = {}): Promise<wire.SessionInfo> {
    await this.flush({ check });
    let [progress, since] = ["", performance.now()];
    for (;;) {
      const info = await this.info({ wait_s: SETTLE_STEP_S });
      if (!info.pending) return info;
      if (progress !== `${info.pending} ${info.as_of}`) {
        [progress, since] = [`${info.pending} ${info.as_of}`, performance.now()];
      } else if (performance.now() - since > SETTLE_STALL_MS) {
        throw new ApiError(503, "not_applied", "the session's inputs wait: see that a mapper runs");
      }
    }
  }

  // Memory

  ask(question: string, details: Omit<wire.Question, "question"> = {}): Promise<wire.Answer> {
    return this.#post("/query", { question, ...details });
  }

  /** A typed operation. `operations()` lists them. */
  query(op: string, args: Record<string, unknown> = {}): Promise<wire.Answer> {
    return this.#post("/query", { op, ...args });
  }

  /** Objects and retained frames, by words or by an example's JPEG or PNG. */
  search(query: string | wire.Bytes, options: Moment & { limit?: number } = {}): Promise<wire.SearchResults> {
    return this.#post("/search", { [typeof query === "string" ? "text" : "image"]: query, ...options });
  }

  async operations(): Promise<wire.OperationInfo[]> {
    return (await this.#transport.json<wire.OperationList>("GET", "/v1/operations")).operations;
  }

  graph(options: Moment & { edges?: "all" } = {}): Promise<wire.Graph> {
    return this.#get("/graph", options);
  }

  async object(id: string, moment: Moment = {}): Promise<wire.ObjectDetail> {
    return this.#get(`/objects/${segment(id)}`, moment);
  }

  /** All of them so far, oldest first. */
  async events(options: EventFilter & Moment = {}): Promise<wire.MemoryEvent[]> {
    const pages = await allPages<wire.EventPage>((after) =>
      this.#get("/events", { ...options, ...next(after) }),
    );
    return pages.flatMap((page) => page.events);
  }

  /** Every event after that id, once and in order, as it happens: until the signal, or `close()`. */
  watch({ after = 0, signal, ...filter }: EventFilter & { signal?: AbortSignal } = {}) {
    const pageAfter = (cursor: number) =>
      this.#transport.json<wire.EventPage>("GET", `${this.#path}/events`, undefined, {
        ...filter,
        ...next(cursor),
      });
    const ended = signal ? AbortSignal.any([signal, this.#open.signal]) : this.#open.signal;
    return follow(this.#transport, `${this.#path}/stream`, pageAfter, after, ended);
  }

  /** The occupied voxels, for a motion planner. `without` holds the ids of objects to leave out. */
  obstacles({
    region,
    without,
    ...options
  }: Moment & { voxel_m?: number; region?: wire.Region; without?: string[] } = {}): Promise<wire.Obstacles> {
    const corners = region && [...region.min, ...region.max].join();
    return this.#get("/obstacles", { ...options, region: corners, without: without?.join() });
  }

  /** Of one floor, counted from 0; by default the camera's. */
  async mapPng(moment: Moment & { floor?: number } = {}): Promise<Uint8Array> {
    await this.#writer.flush();
    return this.#transport.request("GET", `${this.#path}/map.png`, undefined, moment);
  }

  async frames(moment: Moment = {}): Promise<wire.RetainedFrame[]> {
    const pages = await allPages<wire.FramePage>((after) =>
      this.#get("/frames", { ...moment, ...next(after) }),
    );
    return pages.flatMap((page) => page.frames);
  }

  frameJpeg(number: number): Promise<Uint8Array> {
    return this.#transport.request("GET", `${this.#path}/frames/${Number(number)}.jpg`);
  }

  // Correcting and forgetting

  /** It is no real thing. It leaves the graph, and the same evidence does not bring it back. */
  async deleteObject(id: string, where: { origin?: string } = {}): Promise<void> {
    await this.#writer.flush();
    await this.#transport.request("DELETE", `${this.#path}/objects/${segment(id)}`, undefined, where);
  }

  /** Erases for good, pictures included. `region` and `between` narrow `objects` and `label`. */
  forget(what: wire.Forget): Promise<wire.Forgotten> {
    return this.#post("/forget", what);
  }

  // Tasks and actions

  createTask(goal: string | wire.Goal, options: Omit<wire.NewTask, "goal"> = {}): Promise<wire.TaskInfo> {
    return this.#post("/tasks", { goal: asGoal(goal), ...options });
  }

  /** What a task would do first. Nothing is stored. */
  preview(goal: string | wire.Goal, options: Omit<wire.Preview, "goal"> = {}): Promise<wire.Next> {
    return this.#post("/tasks/preview", { goal: asGoal(goal), ...options });
  }

  /** Newest first. After a restart, look here for an action that was left open. */
  async tasks(): Promise<wire.TaskInfo[]> {
    let page: wire.TaskPage = await this.#get("/tasks");
    const tasks = [...page.tasks];
    while (page.more) {
      page = await this.#get("/tasks", { after: page.cursor ?? undefined });
      tasks.push(...page.tasks);
    }
    return tasks;
  }

  async task(task: string): Promise<wire.TaskInfo> {
    return this.#get(`/tasks/${segment(task)}`);
  }

  async deleteTask(task: string): Promise<void> {
    await this.#transport.request("DELETE", `${this.#path}/tasks/${segment(task)}`);
  }

  async nextAction(task: string, options: wire.NextRequest = {}): Promise<wire.Next> {
    return this.#post(`/tasks/${segment(task)}/next`, options);
  }

  /** Throws `stale_action` if the action has expired, or its objects have moved. */
  async startAction(action: string, { t }: Timed = {}): Promise<wire.ActionInfo> {
    return this.#post(`/actions/${segment(action)}/start`, { t: t ?? (await this.#now()) });
  }

  /** Starts an action that no task issued, so that what it moves is put down to it. */
  async startOwnAction(
    description: string,
    { t, object }: Timed & { object?: string } = {},
  ): Promise<wire.ActionInfo> {
    return this.#post("/actions", { t: t ?? (await this.#now()), object, description });
  }

  async finishAction(
    action: string,
    status: wire.Outcome["status"],
    { t, reason }: Timed & { reason?: string } = {},
  ): Promise<wire.ActionInfo> {
    return this.#post(`/actions/${segment(action)}/outcome`, { t: t ?? (await this.#now()), status, reason });
  }

  /** Disconnects, and ends every `watch`. The session and its memory stay on the server. */
  async close({ flush = true } = {}): Promise<void> {
    try {
      if (flush) await this.#writer.flush();
      if (flush) this.#writer.losses.throwIfFull();
    } finally {
      this.#writer.losses.abandon(this.#writer.close());
      this.#open.abort();
      this.#open = new AbortController();
    }
  }

  async #get<Reply>(path: string, parameters?: Parameters): Promise<Reply> {
    await this.#writer.flush();
    return this.#transport.json("GET", this.#path + path, undefined, parameters);
  }

  async #post<Reply>(path: string, body: object): Promise<Reply> {
    await this.#writer.flush();
    return this.#transport.json("POST", this.#path + path, body);
  }

  async #put(type: string, fields: { t: number }, stream?: string): Promise<void> {
    if (!Number.isFinite(fields.t))
      throw new InputError(`t is ${fields.t}: give the capture time in seconds`);
    // One that only sends notes must go on asking for the clock, which another writer moves.
    if (type === "frame" || type === "robot" || this.#latestT !== undefined) this.#latestT = fields.t;
    await this.#writer.put({ ...fields, type }, stream);
  }

  /** It waits for nothing where it knows the time, so that calls keep their order without `await`. */
  async #putAt(t: number | undefined, type: string, fields: object): Promise<void> {
    await this.#put(type, { ...fields, t: t ?? this.#latestT ?? (await this.#now()) });
  }

  async #now(): Promise<number> {
    if (this.#latestT !== undefined) return this.#latestT;
    await this.#writer.flush();
    const t = (await this.info({ wait_s: 10 })).as_of;
    if (t === null)
      throw new InputError("give t: nothing has been streamed yet, so the session has no clock");
    return t;
  }
}

async function allPages<Page extends { more: boolean; cursor: unknown }>(
  pageAfter: (cursor?: Page["cursor"]) => Promise<Page>,
): Promise<Page[]> {
  const pages = [await pageAfter()];
  for (let last = pages[0]!; last.more; pages.push(last)) last = await pageAfter(last.cursor);
  return pages;
}

/** Only the first page waits for the backlog. */
function next(after?: number): Parameters {
  return after === undefined ? {} : { after, wait_s: 0 };
}

function asGoal(goal: string | wire.Goal): wire.Goal {
  return typeof goal === "string" ? { instruction: goal } : goal;
}

function segment(id: string): string {
  if (typeof id !== "string" || /^\.*$/.test(id)) throw new InputError(`${JSON.stringify(id)} is not an id`);
  return encodeURIComponent(id);
}

function warnInConsole({ code, message }: Warning): void {
  // Any device may name a thing, and an escape in a name must stay text on a terminal.
  const printable = message.replace(/\p{C}/gu, (each) => `\\u{${each.codePointAt(0)!.toString(16)}}`);
  console.warn(`chronostream: ${printable} (${code})`);
}
