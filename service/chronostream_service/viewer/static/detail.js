// The picked object: its crop, what is believed of it, and its history with the causes.

import { get, getPicture } from "./api.js";
import { byId, element, fill, setText } from "./dom.js";
import * as format from "./format.js";
import { stateInWords } from "./looks.js";
import { coalesced } from "./pacing.js";

const MAX_HISTORY = 100;
const AS_SUBJECT = { on: "On", inside: "Inside", covers: "Covers" };
const AS_OBJECT = { on: "Carries", inside: "Holds", covers: "Under" };
const CAUSES = { action: "an action", external: "an outside agent", viewpoint: "the viewpoint changed" };
/** The text of any other event says its cause already. */
const CAUSE_UNTOLD = ["occluded", "reappeared"];

/** A value is text, or the objects that it names. */
function factsOf(memory, thing) {
  const named = (ids) =>
    ids.flatMap((id) => memory.find(id) ?? []).map((other) => ({ id: other.id, name: memory.nameOf(other) }));
  const related = (words, own, other) =>
    Object.entries(words).map(([type, word]) => {
      const relations = memory.shown.relations.filter(
        (relation) => relation.type === type && relation[own] === thing.id,
      );
      return [word, named(relations.map((relation) => relation[other]))];
    });
  const isUnderHider = memory.shown.relations.some(
    ({ type, subject, object }) => type === "covers" && subject === thing.hidden_by && object === thing.id,
  );
  return [
    ["Class", !thing.name.endsWith(thing.label) && thing.label],
    ["State", stateInWords(thing)],
    ["Hidden by", !isUnderHider && named([thing.hidden_by])],
    ...related(AS_SUBJECT, "subject", "object"),
    ...related(AS_OBJECT, "object", "subject"),
    ["Floor", memory.shown.scene.floors_z_m.length > 1 && String(thing.floor)],
    ["Position", format.position(thing.box.center)],
    ["Size", format.size(thing.box.size)],
    ["Measured", thing.observed < 0.75 && `${Math.round(100 * thing.observed)}%; the rest is estimated`],
    ["Posture", thing.posture],
    ["Last seen", memory.clock(thing.last_seen)],
    ["May be", thing.labels.length > 1 && thing.labels.map(chanceInWords).join(", ")],
    ["Confidence", `${Math.round(100 * thing.confidence)}%`],
  ].filter(([, value]) => value?.length);
}

function factParts(memory, [name, value]) {
  const link = ({ id, name }) => element("button", { onclick: () => memory.pick(id) }, name);
  const told = Array.isArray(value) ? element("dd", { className: "chips" }, ...value.map(link)) : element("dd", {}, value);
  return [element("dt", {}, name), told];
}

function chanceInWords({ label, score }) {
  return `${label} ${Math.round(100 * score)}%`;
}

/**
 * Newest first. An object appears in the log once it is confirmed, which is after it was first seen, and
 * again for each one that was merged into it.
 */
function historyOf(thing, events) {
  const first = events.find(({ type }) => type === "appeared");
  const later = events.filter(({ type }) => type !== "appeared").reverse();
  return first ? [...later, { ...first, seen: thing.first_seen }] : later;
}

function historyItem(memory, event) {
  const { t, type, seen = t } = event;
  const cause = CAUSE_UNTOLD.includes(type) ? event.cause : null;
  const culprit = memory.find(cause?.object)?.name;
  const why = cause && `Cause: ${CAUSES[cause.kind] ?? cause.kind}${culprit ? ` (${culprit})` : ""}`;
  const parts = [
    element("time", {}, memory.clock(seen)),
    // The log has the first guess at its name, which may since have changed.
    type === "appeared" ? "First seen." : format.eventText(event),
    why && element("span", { className: "quiet" }, why),
  ];
  return element(
    "li",
    {},
    element("button", { title: "Go to this moment", onclick: () => memory.seek(t) }, ...parts),
  );
}

export function startDetail(memory) {
  const crop = byId("crop");
  let shownId = null;
  let loadedKey = null;

  const load = coalesced(async () => {
    const {
      picked: thing,
      shown: { at, origin, as_of, scene },
    } = memory;
    if (!thing) return;
    const ids = [thing.id, ...thing.aliases];
    const own = memory.events.filter((event) => ids.includes(event.object) && event.t <= as_of);
    const key = JSON.stringify([
      thing.id,
      own.length,
      memory.events.length,
      scene.feeds.map((feed) => feed.keyframe),
    ]);
    if (key === loadedKey) return;
    // Read afresh, since an action that is reported late revises a cause.
    const after = own.at(-MAX_HISTORY - 1)?.id ?? 0;
    const [{ events }, bitmap] = await Promise.all([
      get(`${memory.path}/events`, { at, origin, object: thing.id, after, wait_s: 0 }),
      getPicture(`${memory.path}/viewer/objects/${encodeURIComponent(thing.id)}/crop.jpg`, {
        at,
        origin,
        wait_s: 0,
      }),
    ]);
    if (thing.id !== shownId) return;
    loadedKey = key;
    fill(byId("history"), historyOf(thing, events), (rows) => rows.map((row) => historyItem(memory, row)));
    crop.hidden = !bitmap;
    if (bitmap)
      Object.assign(crop, { width: bitmap.width, height: bitmap.height })
        .getContext("2d")
        .drawImage(bitmap, 0, 0);
  });

  function show() {
    const thing = memory.picked;
    byId("detail").hidden = !thing;
    if (!thing) return;
    if (thing.id !== shownId) {
      [shownId, loadedKey] = [thing.id, null];
      fill(byId("history"), [], () => []);
      crop.getContext("2d").reset();
    }
    setText(byId("detail-name"), thing.name);
    setText(byId("detail-id"), thing.id);
    const pair = (fact) => factParts(memory, fact);
    fill(byId("detail-facts"), factsOf(memory, thing), (facts) => facts.flatMap(pair));
    load();
  }

  memory.on("moment pick", show);
  memory.on("erased", () => (shownId = null));
  byId("unpick").addEventListener("click", () => {
    memory.pick(null);
    byId("object-list").focus({ preventScroll: true });
  });
  addEventListener("keydown", ({ key }) => {
    if (key === "Escape" && !document.querySelector("dialog[open]")) memory.pick(null);
  });
}
