// The question box and the goal box. Each asks at the timeline's moment, and one reply stands at a time.

import { Problem, post } from "./api.js";
import { byId, element } from "./dom.js";
import { capitalized, length } from "./format.js";
import { distance } from "./geometry.js";

const MAX_CHIPS = 8;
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
  const why = capitalized(reason);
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

function replyParts(memory, { paragraphs, notes, as_of, finding }) {
  const things = finding.objects
    .map((id) => memory.find(id))
    .filter(Boolean)
    .slice(0, MAX_CHIPS);
  const chip = ({ id, name }) => element("button", { type: "button", onclick: () => memory.pick(id) }, name);
  const when = as_of === null ? [] : [`as of ${memory.clock(as_of, 1)}`];
  return [
    ...paragraphs.map((text) => element("p", {}, text)),
    ...(things.length ? [element("div", { className: "chips" }, ...things.map(chip))] : []),
    element("p", { className: "quiet" }, [...notes, ...when].join(" · ")),
  ];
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
  let turn = 0;

  function clear() {
    turn++;
    for (const id of ["answer", "preview"]) byId(id).replaceChildren();
    if (memory.finding) memory.present(null);
  }

  for (const [input, box, send] of [
    [byId("question"), byId("answer"), ask],
    [byId("goal"), byId("preview"), preview],
  ]) {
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
        memory.present(reply.finding);
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        if (ownTurn === turn) box.replaceChildren(element("p", {}, error.message));
      }
    });
  }
  memory.on("seek", clear);
  memory.on("moment", () => suggest(memory));
}
