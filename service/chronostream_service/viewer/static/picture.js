// The camera's picture, with the masks of a keyframe.

import { get, getPicture } from "./api.js";
import { byId, element, fill, isPressed, onToggle, setText } from "./dom.js";
import { bounds } from "./geometry.js";
import { coalesced } from "./pacing.js";
import { drawTags, freshContext } from "./pen.js";
import { onThemeChange } from "./theme.js";

const MAX_TAGS = 6;
/** As a share of the window's. */
const MAX_HEIGHT = 0.3;
/** These lie on a photograph, so they are the same in light and dark. */
const MASKS = {
  plain: { color: "#3ddbb4", fill: 0.15, width: 1.5 },
  unconfirmed: { color: "#d5d9e2", fill: 0, width: 1.25, dash: [3, 4] },
  related: { color: "#f2e25c", fill: 0.2, width: 2 },
  accent: { color: "#86a8ff", fill: 0.3, width: 2.5 },
  evidence: { color: "#ff7ad1", fill: 0.3, width: 2.5 },
};

function drawMask(context, rings, kind) {
  const { color, fill, width, dash = [] } = MASKS[kind];
  const path = new Path2D(rings.map((ring) => `M${ring.join("L")}Z`).join(""));
  const isPlainBox = kind === "plain" && rings.length === 1 && rings[0].length === 4;
  Object.assign(context, { fillStyle: color, globalAlpha: isPlainBox ? 0 : fill }).fill(path, "evenodd");
  context.setLineDash(dash);
  Object.assign(context, { strokeStyle: color, globalAlpha: 1, lineWidth: width }).stroke(path);
}

function draw(memory, { bitmap, outlines }) {
  const canvas = byId("picture");
  const room_px = canvas.previousElementSibling.clientWidth;
  const scale = Math.min(room_px / bitmap.width, (MAX_HEIGHT * innerHeight) / bitmap.height);
  const size = { width: Math.round(scale * bitmap.width), height: Math.round(scale * bitmap.height) };
  canvas.style.width = `${size.width}px`;
  const context = freshContext(canvas, size.width, size.height);
  const cited = new Set(memory.finding?.objects.map((id) => memory.find(id)));
  context.drawImage(bitmap, 0, 0, size.width, size.height);
  const related = new Set(memory.related);
  const litAs = (thing) =>
    thing === memory.picked ? "accent" : cited.has(thing) ? "evidence" : related.has(thing) && "related";
  const tags = outlines
    .filter(({ rings }) => rings.length)
    .map(({ label, object, rings }) => {
      const thing = memory.find(object);
      const lit = thing && litAs(thing);
      const pixels = rings.map((ring) => ring.map(([x, y]) => [x * size.width, y * size.height]));
      drawMask(context, pixels, thing ? lit || "plain" : "unconfirmed");
      const isUnder = memory.shown.relations.some(({ type, object: id }) => type === "on" && id === thing?.id);
      return {
        label: thing?.label ?? label,
        text: thing?.label ?? `${label}?`,
        tone: thing ? lit || "visible" : "out_of_view",
        strong: Boolean(lit),
        faint: !thing,
        around: bounds(pixels.flat()).flat(),
        prefer: isUnder ? "beside" : "above",
      };
    });
  tags.sort((a, b) => b.strong - a.strong || a.faint - b.faint);
  const telling = tags.filter(({ faint, label }) => !faint || label !== "object");
  drawTags(context, telling, MAX_TAGS, size);
  const listed = (heading, faint) => {
    const labels = tags.filter((tag) => tag.faint === faint).map(({ label }) => label);
    return labels.length ? `, ${heading}: ${labels.join(", ")}` : "";
  };
  canvas.ariaLabel = `The camera's picture${listed("with masks", false)}${listed("unconfirmed", true)}`;
  byId("unconfirmed").hidden = !tags.some(({ faint }) => faint);
}

export function startPicture(memory) {
  const choice = byId("feed");
  let shown = null;
  const redraw = () => shown && draw(memory, shown);

  const load = coalesced(async () => {
    const { feeds } = memory.shown.scene;
    const feed = feeds.find(({ camera }) => camera === choice.value) ?? feeds[0];
    byId("camera").hidden = !feed;
    if (!feed) return;
    const options = (names) =>
      names.map((name) => element("option", { value: name, selected: name === feed.camera }, name));
    fill(
      choice,
      feeds.map(({ camera }) => camera),
      options,
    );
    choice.hidden = feeds.length < 2;

    const masked = isPressed(byId("show-masks")) && feed.keyframe !== null;
    const { number, t } = masked ? feed.keyframe : feed.frame;
    if (number !== shown?.number || masked !== shown.masked) {
      const path = `${memory.path}/viewer/frames/${number}`;
      const [bitmap, outlines] = await Promise.all([
        getPicture(`${path}.jpg`),
        masked ? get(`${path}/outlines`) : [],
      ]);
      shown?.bitmap.close();
      shown = { number, masked, bitmap, outlines };
    }
    setText(byId("picture-time"), `${masked ? "keyframe" : "frame"} at ${memory.clock(t, 1)}`);
    redraw();
  });

  memory.on("moment", load);
  memory.on("pick finding", redraw);
  memory.on("erased", () => {
    shown = null;
    byId("picture").getContext("2d").reset();
  });
  onToggle(byId("show-masks"), load);
  choice.addEventListener("change", load);
  onThemeChange(redraw);
  addEventListener("resize", redraw);
}
