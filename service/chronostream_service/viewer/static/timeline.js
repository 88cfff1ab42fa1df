// The timeline: events and marks along the session's span, and the choice of a moment.

import { byId, element, fill, isPressed, onToggle, press, setText } from "./dom.js";
import { clock, eventText } from "./format.js";
import { freshContext } from "./pen.js";
import { onThemeChange, tone } from "./theme.js";

/** Half the slider's thumb, by which its travel is inset. */
const INSET_PX = 7;
const TRACK_PX = 32;
const REPLAY_STEP_MS = 100;
const RULER_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const MARK_GAP_PX = 14;

/** Each kind of event has a row of the track, and a colour. */
const TICKS = {
  appeared: [0, "visible"],
  reappeared: [0, "visible"],
  merged: [0, "out_of_view"],
  occluded: [1, "occluded"],
  missing: [1, "missing"],
  moved: [2, "inferred"],
  action_started: [3, "held"],
  action_finished: [3, "held"],
  subtask_done: [3, "held"],
};

function drawTicks(memory) {
  const canvas = byId("ticks");
  const context = freshContext(canvas);
  const [width, span_s] = [canvas.clientWidth - 2 * INSET_PX, memory.ended - memory.started];
  const x = (t) => Math.round(INSET_PX + (span_s ? (width * (t - memory.started)) / span_s : width));
  context.fillStyle = tone("well");
  context.roundRect(0, 0, canvas.clientWidth, TRACK_PX, 6);
  context.fill();

  const step_s = RULER_STEPS_S.find((step) => step * width >= 70 * span_s) ?? span_s;
  context.font = context.font.replace(/.*12px/, "11px");
  context.fillStyle = tone("quiet");
  for (let elapsed_s = 0; width > 0 && elapsed_s < span_s * (1 - 24 / width); elapsed_s += step_s) {
    context.textAlign = elapsed_s ? "center" : "left";
    context.fillText(clock(elapsed_s), elapsed_s ? x(memory.started + elapsed_s) : 0, TRACK_PX + 11);
  }

  context.fillStyle = tone("ink");
  for (const t of Object.values(memory.marks)) context.fillRect(x(t), 0, 1, TRACK_PX);
  const cited = new Set(memory.finding?.events);
  for (const { id, t, type } of memory.events) {
    const [row, name] = TICKS[type] ?? TICKS.merged;
    context.fillStyle = tone(cited.has(id) ? "evidence" : name);
    if (cited.has(id)) context.fillRect(x(t) - 2, 0, 4, TRACK_PX);
    else context.fillRect(x(t) - 2, 3 + 7 * row, 4, 5);
  }
}

/** A mark too close to the one before it keeps its line in the track, and has no button. */
function showMarks(memory) {
  const [width, span_s] = [byId("marks").clientWidth, memory.ended - memory.started];
  const marks = [];
  for (const [name, t] of Object.entries(memory.marks).sort((a, b) => a[1] - b[1])) {
    const x = span_s ? (width * (t - memory.started)) / span_s : 0;
    if (!marks.length || x - marks.at(-1).x >= MARK_GAP_PX) marks.push({ name, t, x });
  }
  const button = ([name, t]) => element("button", { title: name, onclick: () => memory.seek(t) }, name);
  fill(
    byId("marks"),
    marks.map(({ name, t }) => [name, t]),
    (named) => named.map(button),
  );
  marks.forEach(({ x }, index) => {
    const [before_px, after_px] = [x - (marks[index - 1]?.x ?? 0), (marks[index + 1]?.x ?? width) - x];
    const late = index === marks.length - 1 && after_px < 90 && before_px > 180;
    const { classList, style } = byId("marks").children[index];
    classList.toggle("late", late);
    Object.assign(style, {
      left: `${x}px`,
      maxWidth: `${late ? 90 : Math.max(MARK_GAP_PX, after_px) - 2}px`,
    });
  });
}

function showPosition(memory) {
  const t = memory.at ?? memory.ended;
  const slider = byId("scrubber");
  slider.max = memory.ended - memory.started;
  slider.value = t - memory.started;
  slider.ariaValueText = memory.at === null ? "live" : memory.clock(t, 1);
  press(byId("live"), memory.at === null);
  const total = element("span", { className: "quiet" }, ` / ${memory.clock(memory.ended, 1)}`);
  byId("clock").replaceChildren(memory.clock(t, 1), total);
  const latest = memory.events.findLast((event) => event.t <= t);
  setText(byId("latest-event"), latest ? `${memory.clock(latest.t)} · ${eventText(latest)}` : "");
}

/** At the speed of capture, and on into live. Any other choice of a moment stops it. */
function startReplay(memory) {
  let timer;
  let isOwnSeek = false;
  function seek(t) {
    isOwnSeek = true;
    memory.seek(t);
    isOwnSeek = false;
  }
  function stop() {
    clearInterval(timer);
    press(byId("play"), false);
  }
  onToggle(byId("play"), (playing) => {
    if (!playing) return stop();
    let last_ms = performance.now();
    if (memory.at === null) seek(memory.started);
    timer = setInterval(() => {
      const t = (memory.at ?? Infinity) + (performance.now() - last_ms) / 1000;
      last_ms = performance.now();
      seek(t < memory.ended ? t : null);
      if (memory.at === null) stop();
    }, REPLAY_STEP_MS);
  });
  memory.on("seek", () => isOwnSeek || stop());
}

/** The clock has moved on, and the rest of the page has not. */
function showLag(memory) {
  const { lag, shown, at } = memory;
  byId("session").classList.toggle("lagging", Boolean(lag));
  if (!lag) return setText(byId("lag"), "");
  const wanted = at === null ? "The present" : memory.clock(at, 1);
  const why = lag.problem ? `cannot be loaded. ${lag.problem.message}` : "is loading.";
  setText(byId("lag"), `${wanted} ${why}${shown ? ` This is still ${memory.clock(shown.as_of, 1)}.` : ""}`);
}

export function startTimeline(memory) {
  startReplay(memory);
  const now = () => memory.at ?? memory.ended;
  const choices = {
    live: () => (isPressed(byId("live")) ? memory.ended : null),
    earlier: () => memory.events.findLast((event) => event.t < now())?.t ?? memory.started,
    later: () => memory.events.find((event) => event.t > now())?.t ?? null,
  };
  for (const [id, choose] of Object.entries(choices))
    byId(id).addEventListener("click", () => memory.seek(choose()));
  byId("scrubber").addEventListener("input", ({ target: { valueAsNumber, max } }) => {
    memory.seek(valueAsNumber >= max - 1e-6 ? null : memory.started + valueAsNumber);
  });

  const redraw = () => {
    drawTicks(memory);
    showMarks(memory);
  };
  memory.on("history finding", redraw);
  memory.on("history seek", () => showPosition(memory));
  memory.on("lag seek moment", () => showLag(memory));
  onThemeChange(redraw);
  new ResizeObserver(redraw).observe(byId("track"));
}
