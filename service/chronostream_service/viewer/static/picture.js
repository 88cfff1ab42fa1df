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
const MASK_COLORS = { plain: "#3ddbb4", accent: "#86a8ff", evidence: "#ff7ad1" };

function draw(memory, { bitmap, outlines }) {
  const canvas = byId("picture");
  const room_px = canvas.previousElementSibling.clientWidth;
  const scale = Math.min(room_px / bitmap.width, (MAX_HEIGHT * innerHeight) / bitmap.height);
  const size = { width: Math.round(scale * bitmap.width), height: Math.round(scale * bitmap.height) };
  canvas.style.width = `${size.width}px`;
  const context = freshContext(canvas, size.width, size.height);
  const cited = new Set(memory.finding?.objects.map((id) => memory.find(id)));
  context.drawImage(bitmap, 0, 0, size.width, size.height);
  const tags = outlines
    .filter(({ rings }) => rings.length)
    .map(({ label, object, rings }) => {
      const thing = memory.find(object);
      const lit = thing && (thing === memory.picked ? "accent" : cited.has(thing) && "evidence");
      const pixels = rings.map((ring) => ring.map(([x, y]) => [x * size.width, y * size.height]));
      const path = new Path2D(pixels.map((ring) => `M${ring.join("L")}Z`).join(""));
      const isBox = rings.length === 1 && rings[0].length === 4;
      const color = MASK_COLORS[lit || "plain"];
      Object.assign(context, { fillStyle: color, globalAlpha: lit ? 0.3 : isBox ? 0 : 0.15 }).fill(
        path,
        "evenodd",
      );
      Object.assign(context, { strokeStyle: color, globalAlpha: 1, lineWidth: lit ? 2.5 : 1.5 }).stroke(path);
      const isUnder = memory.shown.relations.some(
        ({ type, object: id }) => type === "on" && id === thing?.id,
      );
      const around = bounds(pixels.flat()).flat();
      return {
        text: label,
        tone: lit || "visible",
        strong: Boolean(lit),
        around,
        prefer: isUnder ? "beside" : "above",
      };
    });
  drawTags(
    context,
    tags.sort((a, b) => b.strong - a.strong),
    MAX_TAGS,
    size,
  );
  canvas.ariaLabel = `The camera's picture${tags.length ? `, with masks: ${tags.map((tag) => tag.text).join(", ")}` : ""}`;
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
  onToggle(byId("show-masks"), load);
  choice.addEventListener("change", load);
  onThemeChange(redraw);
  addEventListener("resize", redraw);
}
