// What the page knows of a session, and what the user has chosen in it.

import { Problem, get } from "./api.js";
import { clock } from "./format.js";
import { boxCorners, transform } from "./geometry.js";
import { floorAt } from "./floors.js";
import { lookOf } from "./looks.js";
import { coalesced } from "./pacing.js";

const EVENTS_PER_PAGE = 5000;
const MAX_EVENTS = 50_000;
const SLOW_MS = 500;

/**
 * It announces `history` (the span, events or marks), `seek` (the user chose a moment), `moment` (one has
 * loaded), `lag`, `erased` (something was forgotten, so nothing read before may be shown), `view` (another
 * camera's), `floor`, `pick` and `finding`.
 */
export class Memory {
  info = null;
  events = [];
  marks = {};
  /** The chosen `t`; null follows the stream. */
  at = null;
  /** The moment that is shown, which lags `at` while it loads: {at, origin, as_of, objects, relations, scene}. */
  shown = null;
  /** Set while `shown` is kept waiting: {problem}, which is null where the server is only slow. */
  lag = null;
  pickedId = null;
  /** What an answer or a preview has to show, in the client's frame: {objects, events, ...shapes}. */
  finding = null;

  /** The origin that reads are made from, and the camera whose floor is shown; null for the first camera's. */
  #view = { origin: null, camera: null };
  /** A number; null for all floors; undefined to follow the camera. */
  #floor;
  #listeners = new EventTarget();
  #version = null;
  #byId = new Map();
  #generation = null;
  #slowTimer = null;
  #isFinal = false;

  constructor(id) {
    this.id = id;
    this.path = `sessions/${encodeURIComponent(id)}`;
  }

  on(names, listener, options) {
    for (const name of names.split(" ")) this.#listeners.addEventListener(name, () => listener(), options);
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

  /** What the picked object touches or is hidden by. */
  get related() {
    const { picked } = this;
    if (!picked) return [];
    const pairs = this.shown.relations.map(({ subject, object }) => [subject, object]);
    const ids = [picked.hidden_by, ...pairs.filter((pair) => pair.includes(picked.id)).flat()];
    return ids.map((id) => this.find(id)).filter((thing) => thing && thing !== picked);
  }

  get camera() {
    const { cameras } = this.shown.scene;
    return cameras.find(({ name }) => name === this.#view.camera) ?? cameras[0];
  }

  /** Who asks, and in which frame the reply is wanted. */
  get standpoint() {
    return this.shown?.origin ? { observer: this.camera?.name, origin: this.shown.origin } : {};
  }

  /** The floor that is shown; null for all. */
  get floor() {
    const count = this.shown.scene.floors_z_m.length;
    const floor = this.#floor === undefined ? (this.camera?.floor ?? null) : this.#floor;
    return count > 1 && floor !== null ? Math.min(floor, count - 1) : null;
  }

  chooseFloor(floor) {
    this.#floor = floor;
    this.#tell("floor");
  }

  viewFrom(origin, camera) {
    this.#view = { origin, camera };
    this.#floor = undefined;
    this.#tell("view");
    this.#load();
  }

  /** Turns to the floor of what the user wants to see, or to all floors if that lies on several. */
  #reveal(floors) {
    if (this.floor === null || floors.every((floor) => floor === this.floor)) return;
    this.chooseFloor(new Set(floors).size === 1 ? floors[0] : null);
  }

  find(idOrAlias) {
    return this.#byId.get(idOrAlias);
  }

  /** With its id, where others bear the same name. */
  nameOf({ id, name }) {
    return this.shown.objects.some((other) => other.name === name && other.id !== id) ? `${name} ${id}` : name;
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
    const { marks, generation } = await get(`${this.path}/viewer/timeline`, { wait_s: 0 });
    const isErased = this.#generation !== null && generation !== this.#generation;
    const events = await this.#eventsAfter(isErased ? [] : this.events);
    if (generation < this.#generation) return; // A later call has overtaken this one.
    Object.assign(this, { info, marks, events });
    [this.#version, this.#generation] = [version, generation];
    if (isErased) this.#tell("erased");
    this.#tell("history");
    if (isErased || !this.#isFinal) this.#load();
  }

  async #eventsAfter(known) {
    const query = { after: known.at(-1)?.id ?? 0, limit: EVENTS_PER_PAGE, wait_s: 0 };
    const page = await get(`${this.path}/events`, query);
    const events = known.concat(page.events).slice(-MAX_EVENTS);
    return page.more ? this.#eventsAfter(events) : events;
  }

  seek(t) {
    this.at = t === null ? null : Math.min(Math.max(t, this.started), this.ended);
    this.#isFinal = false;
    this.#tell("seek");
    this.#slowTimer ??= setTimeout(() => this.#lags(this.lag?.problem ?? null), SLOW_MS);
    this.#load();
  }

  pick(id) {
    this.pickedId = id;
    if (this.picked) this.#reveal([this.picked.floor]);
    this.#tell("pick");
  }

  present(finding) {
    this.finding = finding;
    if (finding && this.shown) {
      const things = finding.objects.flatMap((id) => this.find(id)?.floor ?? []);
      const points = (finding.line ?? []).map((point) => floorAt(this.shown.scene, this.inMap(point)));
      this.#reveal([...things, ...points]);
    }
    this.#tell("finding");
  }

  #lags(problem) {
    this.lag = { problem };
    this.#tell("lag");
  }

  async #read(at, origin) {
    try {
      const [graph, scene] = await Promise.all([
        get(`${this.path}/graph`, { at, origin, wait_s: 0, edges: "none" }),
        get(`${this.path}/viewer/scene`, { at, origin, wait_s: 0 }),
      ]);
      return { origin, graph, scene };
    } catch (error) {
      // The timeline has gone back to before the chosen device began.
      if (error.code === "origin_not_found") return this.#read(at, null);
      if (error instanceof Problem) this.#lags(error);
      throw error;
    }
  }

  #load = coalesced(async () => {
    const at = this.at;
    const { origin, graph, scene } = await this.#read(at, this.#view.origin);
    const inMap = (point) => transform(scene.map_from_client, point);
    const objects = graph.objects.map((thing) => ({
      ...thing,
      look: lookOf(thing),
      middle: inMap(thing.box.center),
      corners: boxCorners(thing.box).map(inMap),
    }));
    this.#byId = new Map(objects.flatMap((thing) => [thing.id, ...thing.aliases].map((id) => [id, thing])));
    this.#isFinal = graph.final && at === this.at;
    this.shown = { at, origin, as_of: graph.as_of, objects, relations: graph.relations, scene };
    clearTimeout(this.#slowTimer);
    this.#slowTimer = at === this.at ? null : setTimeout(() => this.#lags(null), SLOW_MS);
    this.lag = null;
    this.#tell("moment");
  });
}
