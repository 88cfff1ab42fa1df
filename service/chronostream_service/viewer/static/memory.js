// What the page knows of a session, and what the user has chosen in it.

import { get } from "./api.js";
import { clock } from "./format.js";
import { boxCorners, transform } from "./geometry.js";
import { lookOf } from "./looks.js";
import { coalesced } from "./pacing.js";

const EVENTS_PER_PAGE = 5000;
const MAX_EVENTS = 50_000;

/**
 * It announces `history` (the span, events or marks), `seek` (the user chose a moment), `moment` (one has
 * loaded), `pick` and `finding`.
 */
export class Memory {
  info = null;
  events = [];
  marks = {};
  /** The chosen `t`; null follows the stream. */
  at = null;
  /** The moment that is shown, which lags `at` while it loads: {at, as_of, objects, relations, scene}. */
  shown = null;
  pickedId = null;
  /** What an answer or a preview has to show, in the client's frame: {objects, events, ...shapes}. */
  finding = null;

  #listeners = new EventTarget();
  #version = null;
  #byId = new Map();
  #wanted;
  #isFinal = false;

  /** `at` is the text of a `t` or a mark's name, or null. */
  constructor(id, at) {
    this.path = `sessions/${encodeURIComponent(id)}`;
    this.#wanted = at;
  }

  on(names, listener) {
    for (const name of names.split(" ")) this.#listeners.addEventListener(name, () => listener());
  }

  #tell(name) {
    this.#listeners.dispatchEvent(new Event(name));
  }

  get started() {
    return this.info?.started ?? 0;
  }

  get ended() {
    return this.info?.as_of ?? 0;
  }

  get picked() {
    return this.find(this.pickedId);
  }

  find(idOrAlias) {
    return this.#byId.get(idOrAlias);
  }

  clock(t, decimals) {
    return clock(t - this.started, decimals);
  }

  inMap(clientPoint) {
    return transform(this.shown.scene.map_from_client, clientPoint);
  }

  /** Takes the session's latest report, and reads whatever that shows to be out of date. */
  async follow(info) {
    const version = [info.as_of, info.pending, info.stored_bytes, info.frames.applied].join();
    if (version === this.#version) return;
    [this.marks] = await Promise.all([get(`${this.path}/viewer/marks`, { wait_s: 0 }), this.#readEvents()]);
    this.info = info;
    this.#version = version;
    this.#tell("history");
    if (this.#wanted) this.#seekWanted();
    if (!this.#isFinal) this.#load();
  }

  #seekWanted() {
    const t = Object.hasOwn(this.marks, this.#wanted) ? this.marks[this.#wanted] : Number(this.#wanted);
    this.#wanted = null;
    this.seek(Number.isFinite(t) ? t : null);
  }

  async #readEvents() {
    for (let more = true; more;) {
      const query = { after: this.events.at(-1)?.id ?? 0, limit: EVENTS_PER_PAGE, wait_s: 0 };
      const page = await get(`${this.path}/events`, query);
      this.events = this.events.concat(page.events).slice(-MAX_EVENTS);
      more = page.more;
    }
  }

  seek(t) {
    this.at = t === null ? null : Math.min(Math.max(t, this.started), this.ended);
    this.#isFinal = false;
    this.#tell("seek");
    this.#load();
  }

  pick(id) {
    this.pickedId = id;
    this.#tell("pick");
  }

  present(finding) {
    this.finding = finding;
    this.#tell("finding");
  }

  #load = coalesced(async () => {
    const at = this.at;
    const [graph, scene] = await Promise.all([
      get(`${this.path}/graph`, { at, wait_s: 0, edges: "none" }),
      get(`${this.path}/viewer/scene`, { at, wait_s: 0 }),
    ]);
    const inMap = (point) => transform(scene.map_from_client, point);
    const objects = graph.objects.map((thing) => ({
      ...thing,
      look: lookOf(thing),
      middle: inMap(thing.box.center),
      corners: boxCorners(thing.box).map(inMap),
    }));
    this.#byId = new Map(objects.flatMap((thing) => [thing.id, ...thing.aliases].map((id) => [id, thing])));
    this.#isFinal = graph.final && at === this.at;
    this.shown = { at, as_of: graph.as_of, objects, relations: graph.relations, scene };
    this.#tell("moment");
  });
}
