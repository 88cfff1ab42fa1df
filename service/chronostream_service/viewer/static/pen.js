// Drawing on a 2D canvas: lines in the scene, and tags that keep clear of each other.

import { between, clamp } from "./geometry.js";
import { tone } from "./theme.js";

const TAG_HEIGHT_PX = 20;
const MAX_TAG_CHARS = 40;
/** A thing this wide carries its tag in its middle, since its sides may be far from its outline. */
const ROOMY_PX = 130;

/** A cleared context whose units are CSS pixels. */
export function freshContext(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  const font = `550 12px ${getComputedStyle(canvas).fontFamily}`;
  return Object.assign(context, { font, lineCap: "round", lineJoin: "round", textBaseline: "middle" });
}

export class Pen {
  #context;
  #view;

  constructor(canvas, view) {
    this.#context = freshContext(canvas, view.width, view.height);
    this.#view = view;
  }

  /** Null for a point behind the eye. */
  pixel(point) {
    const seen = this.#view.toEye(point);
    return seen[2] < this.#view.near_m ? null : this.#view.toPixel(seen);
  }

  /** Each line is a list of points. `halo` sets it off from whatever lies behind. */
  lines(lines, { tone: name, width = 1, dash = [], alpha = 1, halo = false }) {
    const context = this.#context;
    context.beginPath();
    for (const line of lines) this.#trace(line.map(this.#view.toEye));
    context.setLineDash(dash);
    if (halo) {
      Object.assign(context, { strokeStyle: tone("panel"), lineWidth: width + 2, globalAlpha: 0.6 * alpha });
      context.stroke();
    }
    Object.assign(context, { strokeStyle: tone(name), lineWidth: width, globalAlpha: alpha });
    context.stroke();
  }

  #trace(seen) {
    const { near_m, toPixel } = this.#view;
    const clipped = (a, b) => (a[2] < near_m ? between(a, b, (near_m - a[2]) / (b[2] - a[2])) : a);
    for (let index = 1; index < seen.length; index++) {
      const [from, to] = [seen[index - 1], seen[index]];
      if (from[2] < near_m && to[2] < near_m) continue;
      if (index === 1 || from[2] < near_m) this.#context.moveTo(...toPixel(clipped(from, to)));
      this.#context.lineTo(...toPixel(clipped(to, from)));
    }
  }

  face(points, color, alpha) {
    const pixels = points.map((point) => this.pixel(point));
    if (pixels.includes(null)) return;
    const context = Object.assign(this.#context, { fillStyle: color, globalAlpha: alpha });
    context.beginPath();
    for (const pixel of pixels) context.lineTo(...pixel);
    context.fill();
  }

  dot(point, name) {
    const pixel = this.pixel(point);
    if (!pixel) return;
    const style = { fillStyle: tone(name), strokeStyle: tone("panel"), lineWidth: 1.5, globalAlpha: 1 };
    const context = Object.assign(this.#context, style);
    context.setLineDash([]);
    context.beginPath();
    context.arc(...pixel, 4.5, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }

  tags(tags, most, spared) {
    return drawTags(this.#context, tags, most, this.#view, spared);
  }
}

export const contains = ([left, top, right, bottom], x, y) =>
  left <= x && x <= right && top <= y && y <= bottom;
const isRoomy = ([left, top, right, bottom]) => right - left > ROOMY_PX && bottom - top > ROOMY_PX / 2;
const overlap = (a, b) => a[0] < b[2] + 2 && b[0] < a[2] + 2 && a[1] < b[3] + 2 && b[1] < a[3] + 2;

function shared_px2(a, b) {
  const across = Math.min(a[2], b[2]) - Math.max(a[0], b[0]);
  return Math.max(0, across) * Math.max(0, Math.min(a[3], b[3]) - Math.max(a[1], b[1]));
}

/** Of the free places, the first that lies least on small things. A tag on a large one misleads nobody. */
function placeFor(tag, width, small, isFree) {
  const cover = (place) => small.reduce((sum, { around }) => sum + shared_px2(place, around), 0);
  const free = placesAround(tag, width).filter(isFree);
  const covers = free.map(cover);
  return free[covers.indexOf(Math.min(...covers))];
}

/** From the tag's edge to its thing's middle. */
function drawLeader(context, { place: [left, top, right, bottom], anchor, around, tone: name }) {
  const [x, y] = anchor ?? [(around[0] + around[2]) / 2, (around[1] + around[3]) / 2];
  if (contains([left, top, right, bottom], x, y)) return;
  context.beginPath();
  context.moveTo(clamp(x, left + 6, right - 6), clamp(y, top + 6, bottom - 6));
  context.lineTo(x, y);
  Object.assign(context, { strokeStyle: tone("panel"), lineWidth: 3, globalAlpha: 0.7 }).stroke();
  Object.assign(context, { strokeStyle: tone(name), lineWidth: 1.25, globalAlpha: 1 }).stroke();
  context.beginPath();
  context.arc(x, y, 2.5, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: tone(name) }).fill();
}

function drawTag(context, { place: [left, top, right], text, tone: name, strong, faint }) {
  context.beginPath();
  context.roundRect(left + 0.5, top + 0.5, right - left, TAG_HEIGHT_PX, 6);
  Object.assign(context, { fillStyle: tone(strong ? name : "panel"), globalAlpha: faint ? 0.8 : 1 }).fill();
  Object.assign(context, { strokeStyle: tone(name), lineWidth: 1, globalAlpha: 1 });
  if (!faint) context.stroke();
  context.fillStyle = tone(strong ? "on-accent" : faint ? "quiet" : "ink");
  context.fillText(text, left + 7.5, top + TAG_HEIGHT_PX / 2 + 1);
}

/**
 * Sets each {text, tone, strong, faint, around, anchor} by its rectangle `around`, the first ones first, and
 * leaves out those that find no room. None meets a rectangle in `spared`. Gives those drawn, with their `place`.
 */
export function drawTags(context, tags, most, { width: stage_width, height: stage_height }, spared = []) {
  const drawn = [];
  const isFree = (place) =>
    place[0] >= 0 &&
    place[1] >= 0 &&
    place[2] <= stage_width &&
    place[3] <= stage_height &&
    !drawn.some((other) => overlap(place, other.place)) &&
    !spared.some((other) => overlap(place, other));
  const small = tags.filter(({ around }) => !isRoomy(around));
  for (const tag of tags) {
    if (drawn.length >= most) break;
    const text = tag.text.length > MAX_TAG_CHARS ? `${tag.text.slice(0, MAX_TAG_CHARS - 1)}…` : tag.text;
    const place = placeFor(tag, Math.ceil(context.measureText(text).width) + 14, small, isFree);
    if (place) drawn.push({ ...tag, text, place });
  }
  context.setLineDash([]);
  for (const tag of drawn) drawLeader(context, tag);
  for (const tag of drawn) drawTag(context, tag);
  return drawn;
}

/** `prefer` is "above", "below" or "beside": above a tower's lower block, a tag would seem to name the upper. */
function placesAround({ around, prefer = "above" }, width) {
  const [left, top, right, bottom] = around;
  const [x, y] = [(left + right - width) / 2, (top + bottom - TAG_HEIGHT_PX) / 2];
  const sides = {
    above: [[x, top - TAG_HEIGHT_PX - 4]],
    beside: [
      [right + 4, y],
      [left - width - 4, y],
    ],
    below: [[x, bottom + 4]],
  };
  const diagonals = [right + 4, left - width - 4].flatMap((x0) => [
    [x0, top - TAG_HEIGHT_PX - 4],
    [x0, bottom + 4],
  ]);
  const within = isRoomy(around) ? [[x, y]] : [];
  const corners = [...within, ...sides[prefer], ...Object.values(sides).flat(), ...diagonals, [x, y]].map(
    (corner) => corner.map(Math.round),
  );
  return corners.map(([x0, y0]) => [x0, y0, x0 + width, y0 + TAG_HEIGHT_PX]);
}
