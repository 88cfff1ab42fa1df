// The 3D view: three stacked canvases, redrawn only when something has changed.

import { getBytes } from "./api.js";
import { Cloud } from "./cloud.js";
import { byId, element, isPressed, onToggle, setText } from "./dom.js";
import { drawFloor, drawMemory } from "./drawing.js";
import { onFloor } from "./floors.js";
import { counted, length } from "./format.js";
import { between, bounds, clamp, subtract, transform } from "./geometry.js";
import { steer } from "./gestures.js";
import { LOOKS, swatch } from "./looks.js";
import { Orbit } from "./orbit.js";
import { coalesced, pause } from "./pacing.js";
import { Pen, contains } from "./pen.js";
import { onThemeChange } from "./theme.js";

const SCALES = {
  room: { least_span_m: 3, camera_m: 0.35, aside_rad: 0.5, tilt_rad: 0.85, cutaway: true },
  tabletop: { least_span_m: 0.55, camera_m: 0.04, aside_rad: 0.45, tilt_rad: 0.5, cutaway: false },
};
/** Points end this far above a room's highest camera or object, and this far below a table's top. */
const MARGIN_M = { above: 0.3, below: 0.08 };
const GLIDE_MS = 70;
/** The picked object is kept this share of the open part's size from its edges. */
const OPEN_INSET = 0.3;

function placeOnStage(panel) {
  const { x, y } = byId("stage").getBoundingClientRect();
  const { left, top, right, bottom } = panel.getBoundingClientRect();
  return [left - x, top - y, right - x, bottom - y];
}

/** The parts of the stage that the page's own controls lie over. */
const coveredPlaces = () => [...document.querySelectorAll(".tools, #legend, #detail, #apart")].map(placeOnStage);

/** What the card leaves of the stage. It lies on the left, or on a phone along the bottom. */
function openPlace() {
  const [[, , width, height], [, top, right]] = ["stage", "detail"].map(byId).map(placeOnStage);
  return right < width ? [right, 0, width, height] : [0, 0, width, Math.min(height, top)];
}

class Stage {
  #memory;
  #orbit = new Orbit();
  #cloud = new Cloud(byId("points"), () => {
    this.#drawnCloud = null;
    this.redraw();
  });
  #cloudKey = "";
  #cloudAt = null;
  #drawnCloud = null;
  #targets = [];
  #isDue = false;
  /** The view keeps fitting the live scene until the user moves it. */
  #isFitting = true;
  #fittedTo = null;
  #hasFaced = false;
  /** The objects' corners, the cameras' paths and the gripper; and the bounds of those. */
  #landmarks = [];
  #extent;
  /** What is shown of the moment, on the chosen floor. */
  #storey;
  #shift = { goal_m: [0, 0], now_m: [0, 0], at_ms: null };
  #isRevealing = false;
  #grid = element("li", { className: "quiet" });

  constructor(memory) {
    this.#memory = memory;
    const looks = Object.values(LOOKS).map((look) => element("li", {}, swatch(look), look.word));
    byId("legend").append(...looks, this.#grid);
    if (!this.#cloud.isSupported)
      Object.assign(byId("show-points"), { disabled: true, title: "Points need WebGL 2" });
    steer(byId("overlay"), this.#orbit, {
      moved: () => {
        this.#isFitting = false;
        this.redraw();
      },
      tapped: (x, y) =>
        memory.pick(this.#targets.find(({ place }) => contains(place, x, y))?.thing.id ?? null),
      shortcuts: { t: () => byId("top-down").click(), f: () => this.fit() },
    });
  }

  get #scale() {
    return SCALES[this.#memory.info.profile];
  }

  showMoment() {
    const { as_of, scene } = this.#memory.shown;
    this.#storey = onFloor(this.#memory.shown, this.#memory.floor);
    const { objects, paths } = this.#storey;
    const gripper = scene.gripper ? [transform(scene.gripper, [0, 0, -0.05])] : [];
    this.#landmarks = [...objects.map((thing) => thing.corners), ...paths, gripper].flat();
    const isBare = !this.#landmarks.length;
    this.#extent = bounds(isBare ? [[0, 0, 0]] : this.#landmarks);
    const note =
      as_of === null
        ? "Waiting for the first frame."
        : "Nothing has a place yet: that takes poses and depth.";
    setText(byId("stage-note"), isBare ? note : "");
    this.loadPoints();
    this.redraw();
  }

  /** Holds the view still while the user goes back in time, so that what changes is the scene. */
  hold() {
    this.#isFitting &&= this.#memory.shown === null;
  }

  fit() {
    this.#isFitting = true;
    this.#fittedTo = null;
    this.redraw();
  }

  lookFromAbove(above) {
    this.#orbit.isAbove = above;
    this.fit();
  }

  dropPoints() {
    this.#cloud.load(new ArrayBuffer(0));
    this.#cloudKey = "";
  }

  loadPoints = coalesced(async () => {
    const { at, origin, scene } = this.#memory.shown;
    const keyframes = scene.feeds.flatMap((feed) => feed.keyframe?.number ?? []);
    const key = keyframes.length ? [origin, ...scene.cameras.map(({ name }) => name), ...keyframes].join() : "";
    if (key === this.#cloudKey) byId("points").classList.remove("awaited");
    if (key === this.#cloudKey || !this.#cloud.isSupported || !isPressed(byId("show-points"))) return;
    const began_ms = performance.now();
    // Live points are at worst a little old. Those of another moment would be wrong.
    if (at !== null || this.#cloudAt !== null) byId("points").classList.add("awaited");
    this.#cloud.load(await getBytes(`${this.#memory.path}/viewer/points`, { at, origin, wait_s: 0 }));
    byId("points").classList.remove("awaited");
    this.#cloudAt = at;
    this.#cloudKey = key;
    this.redraw();
    // A live page rests for twice as long as the server worked.
    if (at === null) await pause(2 * (performance.now() - began_ms));
  });

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      const { clientWidth: width, clientHeight: height } = byId("stage");
      if (this.#memory.shown && width && height) this.#draw(width, height);
    });
  }

  /** Only for something new or out of sight, or else the view would sway with whatever moves. */
  #keepFitted(width, height) {
    const { origin, scene } = this.#memory.shown;
    const { objects, heights_m } = this.#storey;
    const view = this.#orbit.view(width, height);
    const isInSight = (point) => contains([0, 0, width, height], ...view.toPixel(view.toEye(point)));
    const counts = [objects.length, scene.cameras.length, this.#cloud.count > 0];
    const contents = [width, height, origin, this.#memory.floor, ...counts].join();
    if (contents === this.#fittedTo && this.#landmarks.every(isInSight)) return;
    this.#fittedTo = contents;
    this.#shift.goal_m = [0, 0];
    this.#isRevealing = true;
    const [camera] = scene.cameras;
    if (camera && !this.#hasFaced) {
      const [x, y] = subtract(transform(camera, [0, -0.3, 1]), camera.position);
      this.#orbit.heading_rad = Math.atan2(y, x) + this.#scale.aside_rad;
      this.#orbit.tilt_rad = this.#scale.tilt_rad;
      this.#hasFaced = true;
    }
    // A table's points run on far beyond what stands on it.
    const sample = this.#memory.info.profile === "room" || !objects.length ? this.#cloud.sample() : [];
    const points = [...this.#landmarks, ...sample.filter(([, , z_m]) => z_m > heights_m[0] && z_m < heights_m[1])];
    if (points.length) this.#orbit.fit(points, width, height, this.#scale.least_span_m);
  }

  /** After a pick or a resize, the scene glides just so far that the picked object stands well in the open. */
  reveal() {
    this.#isRevealing = true;
    this.redraw();
  }

  #shiftThatReveals(width, height) {
    const { picked } = this.#memory;
    if (!picked) return [0, 0];
    const view = this.#orbit.view(width, height, this.#shift.goal_m);
    const seen = view.toEye(picked.middle);
    if (seen[2] < view.near_m) return [0, 0];
    const open = openPlace();
    return view.toPixel(seen).map((at_px, axis) => {
      const inset_px = OPEN_INSET * (open[axis + 2] - open[axis]);
      const wanted_px = clamp(at_px, open[axis] + inset_px, open[axis + 2] - inset_px);
      return this.#shift.goal_m[axis] + ((wanted_px - at_px) * seen[2]) / view.focal_px;
    });
  }

  #shifted_m(width, height) {
    const goal_m = this.#isRevealing ? this.#shiftThatReveals(width, height) : this.#shift.goal_m;
    this.#isRevealing = false;
    const now_ms = performance.now();
    const isCalm = matchMedia("(prefers-reduced-motion)").matches;
    const left = isCalm ? 0 : Math.exp(((this.#shift.at_ms ?? now_ms) - now_ms) / GLIDE_MS);
    const now_m = between([...goal_m, 0], [...this.#shift.now_m, 0], left).slice(0, 2);
    const isThere = Math.hypot(now_m[0] - goal_m[0], now_m[1] - goal_m[1]) < this.#orbit.span_m / height;
    this.#shift = { goal_m, now_m: isThere ? goal_m : now_m, at_ms: isThere ? null : now_ms };
    if (!isThere) this.redraw();
    return this.#shift.now_m;
  }

  #drawCloud(view) {
    const { scene } = this.#memory.shown;
    const { cutaway } = this.#scale;
    const [[, , lowest_m], [, , highest_m]] = this.#extent;
    const [bottom_m, top_m] = this.#storey.heights_m;
    const heights_m = cutaway
      ? [bottom_m, Math.min(top_m, highest_m + MARGIN_M.above)]
      : [scene.ground_z_m === null ? -1e9 : Math.min(scene.ground_z_m, lowest_m) - MARGIN_M.below, 1e9];
    const drawn = JSON.stringify([view, heights_m, this.#cloudKey]);
    if (drawn !== this.#drawnCloud) this.#cloud.draw(view, { cutaway, heights_m });
    this.#drawnCloud = drawn;
  }

  #draw(width, height) {
    const storey = this.#storey;
    if (this.#isFitting) this.#keepFitted(width, height);
    const view = this.#orbit.view(width, height, this.#shifted_m(width, height));
    const step_m = drawFloor(
      new Pen(byId("floor"), view),
      this.#orbit,
      storey.ground_z_m ?? this.#extent[0][2],
    );
    setText(this.#grid, `grid ${length(step_m).replace(".00", "")}`);

    this.#drawCloud(view);
    byId("points").classList.toggle(
      "faded",
      Boolean(this.#memory.finding?.objects.length || this.#memory.picked),
    );
    const labels = isPressed(byId("show-labels"));
    const options = { storey, reach_m: this.#scale.camera_m, labels, covered: coveredPlaces() };
    this.#targets = drawMemory(new Pen(byId("overlay"), view), this.#memory, view, options);
    const contents = `${counted(storey.objects.length, "object")} and ${counted(this.#cloud.count, "point")}`;
    byId("overlay").ariaLabel = `3D view of ${contents}`;
  }
}

export function startStage(memory) {
  const stage = new Stage(memory);
  const redraw = () => stage.redraw();
  memory.on("moment floor", () => stage.showMoment());
  memory.on("seek", () => stage.hold());
  memory.on("finding", redraw);
  memory.on("erased", () => stage.dropPoints());
  memory.on("pick", () => {
    if (memory.picked) scrollTo(0, 0); // On a phone, the list lies far below the scene.
    stage.reveal();
  });
  onThemeChange(redraw);
  new ResizeObserver(() => stage.reveal()).observe(byId("stage"));
  new ResizeObserver(redraw).observe(byId("detail"));
  byId("fit").addEventListener("click", () => stage.fit());
  onToggle(byId("top-down"), (above) => stage.lookFromAbove(above));
  onToggle(byId("show-labels"), redraw);
  onToggle(byId("show-points"), (shown) => {
    byId("points").hidden = !shown;
    if (memory.shown) stage.loadPoints();
  });
}
