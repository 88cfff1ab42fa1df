// Searching by text, with a picture of each match.

import { Problem, getPicture, post } from "./api.js";
import { element } from "./dom.js";
import { clamp } from "./geometry.js";

const MAX_MATCHES = 6;
const MAX_POOR_MATCHES = 3;
/** For text, as the API defines its scores. */
const MATCH = 0.5;
const THUMBNAIL_PX = { width: 240, height: 180 };
const MARGIN = 1.3;

/** The thumbnail's shape about the match's box, as far as the picture reaches. */
function windowOf([x0, y0, x1, y1], { width, height }) {
  const aspect = THUMBNAIL_PX.width / THUMBNAIL_PX.height;
  const wanted = MARGIN * Math.max((x1 - x0) * width, (y1 - y0) * height * aspect);
  const [across, down] = [Math.min(wanted, width), Math.min(wanted / aspect, height)];
  const left = clamp(((x0 + x1) * width - across) / 2, 0, width - across);
  return [left, clamp(((y0 + y1) * height - down) / 2, 0, height - down), across, down];
}

async function paint(canvas, memory, { frame, box }) {
  try {
    const bitmap = await getPicture(`${memory.path}/viewer/frames/${frame}.jpg`);
    const window = windowOf(box ?? [0, 0, 1, 1], bitmap);
    canvas.height = Math.round((canvas.width * window[3]) / window[2]);
    canvas.getContext("2d").drawImage(bitmap, ...window, 0, 0, canvas.width, canvas.height);
    bitmap.close();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    canvas.replaceWith(noPicture());
  }
}

const noPicture = () => element("span", { className: "thumbnail quiet" }, "no picture");

function matchButton(memory, match) {
  const { object, frame, t, score } = match;
  const name = object ? (memory.find(object)?.name ?? object) : `frame at ${memory.clock(t)}`;
  const picture = frame === null ? noPicture() : element("canvas", { className: "thumbnail", ...THUMBNAIL_PX });
  if (frame !== null) paint(picture, memory, match);
  const onclick = () => (object ? memory.pick(object) : memory.seek(t));
  const caption = [element("span", {}, name), element("span", { className: "quiet" }, score.toFixed(2))];
  return element("button", { type: "button", title: name, onclick }, picture, ...caption);
}

export async function search(memory, text) {
  const { matches, complete, as_of } = await post(`${memory.path}/search`, {
    text,
    limit: MAX_MATCHES,
    origin: memory.standpoint.origin,
    at: memory.at,
    wait_s: 0,
  });
  const good = matches.filter(({ score }) => score >= MATCH);
  const listed = good.length ? good : matches.slice(0, MAX_POOR_MATCHES);
  const none = listed.length ? "Nothing matches well. These come closest:" : "Nothing matches.";
  const grid = element("div", { className: "matches" }, ...listed.map((match) => matchButton(memory, match)));
  return {
    paragraphs: [good.length ? `The best ${good.length > 1 ? "matches" : "match"} for “${text}”:` : none],
    gallery: grid,
    notes: complete ? [] : ["Search again to look through more pictures"],
    as_of,
    finding: { objects: good.flatMap(({ object }) => object ?? []) },
  };
}
