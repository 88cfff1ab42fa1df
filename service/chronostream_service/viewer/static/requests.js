// The boxes for a question, a search and a goal. Each asks at the timeline's moment, and one reply stands at a time.

import { Problem, post } from "./api.js";
import { byId, element } from "./dom.js";
import { capitalized, length, plainWords } from "./format.js";
import { distance } from "./geometry.js";
import { search } from "./search.js";

const MAX_CHIPS = 8;
/** Less than this, or than a share of its size, is only a box being refined. */
const MOVED = { least_m: 0.02, share: 0.25 };
const STATUSES = {
  answered: "Answered",
  unknown: "Not known",
  ambiguous: "Ambiguous",
  unsupported: "Not understood",
  action: "Next move",
  observe: "Needs another look",
  done: "Already met",
  blocked: "Blocked",
};

const isPoint = (value) => Array.isArray(value) && value.length === 3 && value.every(Number.isFinite);

async function ask(memory, question) {
  const { status, text, value, engine, evidence, details, as_of } = await post(`${memory.path}/query`, {
    question,
    ...memory.standpoint,
    at: memory.at,
    wait_s: 0,
  });
  const { ends, waypoints, length_m } = details;
  const finding = {
    ...evidence,
    line: ends ?? waypoints,
    label: (ends || waypoints) && length(ends ? distance(...ends) : length_m),
    place: isPoint(value) && value,
  };
  return { paragraphs: [text], notes: [STATUSES[status], engine], as_of, finding };
}

async function preview(memory, instruction) {
  const { status, reason, action, look_at, as_of } = await post(`${memory.path}/tasks/preview`, {
    goal: { instruction },
    origin: memory.standpoint.origin,
    at: memory.at,
    wait_s: 0,
  });
  const why = plainWords(reason);
  if (!action)
    return { paragraphs: [why], notes: [STATUSES[status]], as_of, finding: { objects: [], place: look_at } };
  const { object, targets, waypoints, grasp, release, description } = action;
  return {
    paragraphs: [element("strong", {}, capitalized(description)), why],
    notes: [STATUSES[status], `${length(grasp.width_m)} grip`, "not issued"],
    as_of,
    finding: {
      objects: [object, ...targets],
      line: waypoints.map(({ position }) => position),
      grasp,
      release,
    },
  };
}

function replyParts(memory, { paragraphs, gallery, notes, as_of, finding }) {
  const things = finding.objects
    .map((id) => memory.find(id))
    .filter(Boolean)
    .slice(0, MAX_CHIPS);
  const chip = (thing) =>
    element("button", { type: "button", onclick: () => memory.pick(thing.id) }, memory.nameOf(thing));
  const when = as_of === null ? [] : [`as of ${memory.clock(as_of, 1)}`];
  return [
    ...paragraphs.map((text) => element("p", {}, text)),
    gallery ?? element("div", { className: "chips" }, ...things.map(chip)),
    element("p", { className: "quiet" }, [...notes, ...when].join(" · ")),
  ];
}

/** Gives a function that names the first of a reply's objects to have left where it was at the reply. */
function watchMoves(memory, { as_of, finding }) {
  const then = new Map();
  return () => {
    if (memory.shown.as_of < as_of) return null;
    const hasEvent = (id) =>
      memory.events.some((event) => event.t > as_of && event.type === "moved" && event.object === id);
    for (const id of finding.objects) {
      const thing = memory.find(id);
      if (thing && !then.has(id)) then.set(id, thing);
      const before = then.get(id);
      if (!before) continue;
      const slack_m = Math.max(MOVED.least_m, MOVED.share * Math.min(...before.box.size));
      const isGone = !thing || (thing.state === "missing" && before.state !== "missing");
      if (isGone || hasEvent(id) || distance(before.box.center, thing.box.center) > slack_m) return before.name;
    }
    return null;
  };
}

/** Examples in the scene's own words: of a table's smallest things, or a room's largest. */
function suggest({ info, shown: { objects } }) {
  const present = objects.filter(({ state }) => state !== "missing");
  const counts = new Map();
  for (const { name } of present) counts.set(name, (counts.get(name) ?? 0) + 1);
  const isTable = info.profile === "tabletop";
  const volume = ({
    box: {
      size: [x, y, z],
    },
  }) => x * y * z;
  present.sort((a, b) => (isTable ? 1 : -1) * (volume(a) - volume(b)));
  const [first, second] = present.map(({ name }) => name).filter((name) => counts.get(name) === 1);
  if (first) byId("question").placeholder = `Where is the ${first}?`;
  if (second && isTable) byId("goal").placeholder = `Put the ${first} beside the ${second}`;
}

export function startRequests(memory) {
  const kinds = [
    [byId("question"), byId("answer"), ask],
    [byId("sought"), byId("matches"), search],
    [byId("goal"), byId("preview"), preview],
  ];
  let turn = 0;
  /** The reply that is shown, while what it drew still holds: {box, moved}. */
  let standing = null;

  function clear({ keepsMatches = false } = {}) {
    turn++;
    standing = null;
    for (const [, box] of kinds) if (!(keepsMatches && box.querySelector(".matches"))) box.replaceChildren();
    if (memory.finding) memory.present(null);
  }

  function dropIfOutdated() {
    const name = standing?.moved();
    if (!name) return;
    standing.box.append(element("p", { className: "outdated" }, `Out of date: ${name} has moved since.`));
    standing = null;
    memory.present({ objects: memory.finding.objects });
  }

  for (const [input, box, send] of kinds) {
    input.form.addEventListener("submit", async (event) => {
      event.preventDefault();
      clear();
      const [ownTurn, text] = [turn, input.value.trim()];
      if (!text) return;
      box.replaceChildren(element("p", { className: "quiet" }, "Working…"));
      try {
        const reply = await send(memory, text);
        if (ownTurn !== turn) return;
        box.replaceChildren(...replyParts(memory, reply));
        box.scrollIntoView({ block: "nearest" });
        memory.present(reply.finding);
        standing = reply.gallery ? null : { box, moved: watchMoves(memory, reply) };
        dropIfOutdated();
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        if (ownTurn === turn) box.replaceChildren(element("p", {}, plainWords(error.message)));
      }
    });
  }
  // Matches outlast a change of moment, since a matching frame leads to its own.
  memory.on("seek", () => clear({ keepsMatches: true }));
  memory.on("erased view", clear);
  memory.on("moment", () => {
    suggest(memory);
    dropIfOutdated();
  });
}
