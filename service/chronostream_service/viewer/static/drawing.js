// What the stage shows besides the points: the floor, cameras, boxes, and what an answer found.

import { BOX_FACES, BOX_STROKES, between, bounds, distance, transform } from "./geometry.js";
import { LOOKS, stateInWords } from "./looks.js";
import { tone } from "./theme.js";

const GRID_CELLS = 12;
const MAX_HALOS = 60;
const PX2_A_TAG = 60_000;
const MAX_LIT_TAGS = 40;
const SPARED_PIXELS = 100;
const UNUSUAL_WEIGHT = 3;
const FINGER_M = 0.05;
const RANKS = { accent: 6000, evidence: 4000, related: 2000 };

/** Gives the grid's spacing, in metres. */
export function drawFloor(pen, { target, span_m }, z_m) {
  const decade = 10 ** Math.floor(Math.log10(span_m / 5));
  const step_m = span_m / 5 >= 5 * decade ? 5 * decade : decade;
  const reach = Math.max(GRID_CELLS, Math.ceil((1.5 * span_m) / step_m));
  const [x, y] = target.map((value) => Math.round(value / step_m));
  const at = (column, row) => [(x + column) * step_m, (y + row) * step_m, z_m];
  const lines = [];
  for (let line = -reach; line <= reach; line++) {
    lines.push([at(line, -reach), at(line, reach)], [at(-reach, line), at(reach, line)]);
  }
  pen.lines(lines, { tone: "rule" });
  return step_m;
}

function around(pen, points) {
  const pixels = points.map((point) => pen.pixel(point));
  return pixels.includes(null) ? null : bounds(pixels).flat();
}

function tagAt(pen, point, tag) {
  const pixel = pen.pixel(point);
  return pixel ? [{ ...tag, around: [pixel[0] - 6, pixel[1] - 6, pixel[0] + 6, pixel[1] + 6] }] : [];
}

function drawCamera(pen, camera, reach_m, ground_z_m) {
  const [x, y] = camera.half_view ?? [0.6, 0.45];
  const rim = [
    [-x, -y],
    [x, -y],
    [x, y],
    [-x, y],
  ].map(([u, v]) => transform(camera, [u * reach_m, v * reach_m, reach_m]));
  if (ground_z_m !== null) {
    pen.lines([[camera.position, camera.position.with(2, ground_z_m)]], {
      tone: "accent",
      dash: [2, 4],
      alpha: 0.7,
    });
  }
  pen.face(rim, tone("accent"), 0.2);
  pen.lines([[...rim, rim[0]], ...rim.map((corner) => [camera.position, corner])], {
    tone: "accent",
    width: 1.5,
    halo: true,
  });
  pen.dot(camera.position, "accent");
  return tagAt(pen, camera.position, {
    text: camera.name === "main" ? "camera" : camera.name,
    tone: "accent",
  });
}

/** The origin is between the fingertips, +z is the approach, and the fingers close along y. */
function gripperLines(pose, width_m) {
  const y = width_m / 2 + 0.004;
  const fork = [
    [0, -y, 0],
    [0, -y, -FINGER_M],
    [0, y, -FINGER_M],
    [0, y, 0],
  ];
  const wrist = [
    [0, 0, -FINGER_M],
    [0, 0, -1.7 * FINGER_M],
  ];
  return [fork, wrist].map((line) => line.map((point) => transform(pose, point)));
}

function drawGripper(pen, pose, width_m) {
  const lines = gripperLines(pose, width_m);
  pen.lines(lines, { tone: "held", width: 3, halo: true });
  return tagAt(pen, lines[1][1], { text: "gripper", tone: "held", prefer: "beside" });
}

function boxLines({ corners, look }) {
  const strokes = look.crossed ? [...BOX_STROKES, [0, 7], [1, 6], [2, 5], [3, 4]] : BOX_STROKES;
  return strokes.map((stroke) => stroke.map((index) => corners[index]));
}

/** Boxes of one look go in one stroke, which keeps hundreds of them quick. */
function drawBoxes(pen, objects, lit) {
  const halo = objects.length <= MAX_HALOS;
  const fill = ({ corners }, color, alpha) => {
    for (const face of BOX_FACES)
      pen.face(
        face.map((index) => corners[index]),
        color,
        alpha,
      );
  };
  // What is hidden has no points, so it is given a ghost of its own colour.
  for (const thing of halo ? objects : []) {
    if (thing.state === "occluded" && thing.rgb) fill(thing, `rgb(${thing.rgb})`, 0.45);
  }
  for (const look of Object.values(LOOKS)) {
    const alike = objects.filter((thing) => thing.look === look && !lit.has(thing));
    pen.lines(alike.flatMap(boxLines), { ...look, halo, alpha: lit.size ? 0.75 : 1 });
  }
  for (const [thing, name] of lit) {
    if (lit.size <= MAX_HALOS) fill(thing, tone(name), 0.07);
    pen.lines(boxLines(thing), {
      ...thing.look,
      tone: name,
      width: Math.max(2, thing.look.width),
      halo: true,
    });
  }
}

function drawFinding(pen, memory) {
  const { line, label, place, grasp, release } = memory.finding;
  const style = { tone: "evidence", width: 3, halo: true };
  const tag = (text) => ({ text, tone: "evidence", strong: true });
  const tags = [];
  if (line?.length) {
    const points = line.map((point) => memory.inMap(point));
    const half = (points.length - 1) / 2;
    pen.lines([points], grasp ? { ...style, width: 2, dash: [6, 6] } : style);
    for (const end of [points[0], points.at(-1)]) pen.dot(end, "evidence");
    if (label)
      tags.push(...tagAt(pen, between(points[Math.floor(half)], points[Math.ceil(half)], 0.5), tag(label)));
  }
  if (place) pen.dot(memory.inMap(place), "evidence");
  for (const [text, pose] of grasp
    ? [
        ["grasp", grasp],
        ["release", release],
      ]
    : []) {
    const lines = gripperLines(pose, grasp.width_m).map((points) =>
      points.map((point) => memory.inMap(point)),
    );
    pen.lines(lines, { ...style, tone: "ink", width: 4 });
    tags.push(...tagAt(pen, lines[1][1], { ...tag(text), tone: "ink", prefer: "beside" }));
  }
  return tags;
}

/** Pixels along a finding's line, which no tag should cover. */
function pixelsAlong(pen, memory) {
  const points = (memory.finding?.line ?? []).map((point) => memory.inMap(point));
  const steps = Array.from({ length: Math.ceil(SPARED_PIXELS / (points.length || 1)) }, (_, index) => index);
  const leg = (to, from) => steps.map((step) => pen.pixel(between(points[from], to, step / steps.length)));
  return points.slice(1).flatMap(leg).filter(Boolean);
}

/** The picked object comes first, then what is lit, then those that look largest or are in an unusual state. */
function objectTags(pen, memory, { objects, relations }, lit, eye) {
  const looming = ({ corners, middle }) => distance(corners[0], corners[7]) / distance(middle, eye);
  const below = new Set(relations.filter(({ type }) => type === "on").map(({ object }) => object));
  const tags = objects.map((thing) => ({
    thing,
    around: around(pen, thing.corners),
    anchor: pen.pixel(thing.middle),
    text:
      (lit.get(thing) === "related" ? memory.nameOf(thing) : thing.name) +
      (thing.look.usual ? "" : ` · ${stateInWords(thing)}`),
    tone: lit.get(thing) ?? thing.look.tone,
    strong: lit.has(thing),
    prefer: thing.hidden_by ? "below" : below.has(thing.id) ? "beside" : "above",
    rank: (RANKS[lit.get(thing)] ?? 0) + (thing.look.usual ? 1 : UNUSUAL_WEIGHT) * looming(thing),
  }));
  return tags.filter((tag) => tag.around).sort((a, b) => b.rank - a.rank);
}

/** Gives what can be tapped, as {thing, place}: tags, then boxes from the smallest. */
export function drawMemory(pen, memory, view, { storey, reach_m, labels, covered }) {
  const { scene } = memory.shown;
  const { objects, cameras, paths } = storey;
  const lit = new Map(memory.related.map((thing) => [thing, "related"]));
  for (const id of memory.finding?.objects ?? []) lit.set(memory.find(id), "evidence");
  lit.set(memory.picked, "accent");
  const here = new Set(objects);
  for (const thing of lit.keys()) if (!here.has(thing)) lit.delete(thing);

  pen.lines(paths, { tone: "accent", width: 1.5, alpha: 0.8 });
  const groundOf = (camera) => scene.floors_z_m[camera.floor] ?? null;
  const cameraTags = cameras.flatMap((camera) => drawCamera(pen, camera, reach_m, groundOf(camera)));
  const gripperTags = scene.gripper ? drawGripper(pen, scene.gripper, scene.gripper_width_m) : [];
  drawBoxes(pen, objects, lit);
  const findingTags = memory.finding ? drawFinding(pen, memory) : [];
  const tags = objectTags(pen, memory, storey, lit, view.eye);
  const [strong, plain] = [true, false].map((wanted) => tags.filter((tag) => tag.strong === wanted));
  const most = Math.max(6, (view.width * view.height) / PX2_A_TAG, Math.min(strong.length, MAX_LIT_TAGS));
  const drawn = pen.tags(
    [...findingTags, ...strong, ...(labels ? [...cameraTags, ...gripperTags, ...plain] : [])],
    most,
    [...covered, ...pixelsAlong(pen, memory).map(([x, y]) => [x, y, x, y])],
  );

  const breadth = ({ place: [left, top, right, bottom] }) => right - left + bottom - top;
  const boxes = tags
    .map(({ thing, around: place }) => ({ thing, place }))
    .sort((a, b) => breadth(a) - breadth(b));
  return [...drawn.filter((tag) => tag.thing), ...boxes];
}
