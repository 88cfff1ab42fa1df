// The 3D view: three stacked canvases, redrawn only when something has changed.

import { getBytes } from "./api.js";
import { Cloud } from "./cloud.js";
import { byId, element, isPressed, onToggle, setText } from "./dom.js";
import { drawFloor, drawMemory } from "./drawing.js";
import { counted, length } from "./format.js";
import { bounds, subtract, transform } from "./geometry.js";
import { steer } from "./gestures.js";
import { LOOKS, swatch } from "./looks.js";
import { Orbit } from "./orbit.js";
import { coalesced, pause } from "./pacing.js";
import { Pen, contains } from "./pen.js";
import { onThemeChange } from "./theme.js";

const SCALES = {
  room: { least_span_m: 3, camera_m: 0.35, aside_rad: 0.5 },
  tabletop: { least_span_m: 0.55, camera_m: 0.06, aside_rad: 0.3 },
};

class Stage {
  #memory;
  #orbit = new Orbit();
  #cloud = new Cloud(byId("points"), () => {
    this.#drawnCloud = null;
    this.redraw();
  });
  #cloudKey = "";
  #drawnCloud = null;
  #targets = [];
  #isDue = false;
  /** The view keeps fitting the live scene until the user moves it. */
  #isFitting = true;
  #hasFaced = false;
  #grid = element("li", { className: "quiet" });

  constructor(memory) {
    this.#memory = memory;
    const looks = Object.values(LOOKS).map((look) => element("li", {}, swatch(look), look.word));
    byId("legend").append(...looks, this.#grid);
    if (!this.#cloud.isSupported) Object.assign(byId("show-points"), { disabled: true, title: "Points need WebGL 2" });
    steer(byId("overlay"), this.#orbit, {
      moved: () => {
        this.#isFitting = false;
        this.redraw();
      },
      tapped: (x, y) => memory.pick(this.#targets.find(({ place }) => contains(place, x, y))?.thing.id ?? null),
      shortcuts: { t: () => byId("top-down").click(), f: () => this.fit() },
    });
  }

  get #scale() {
    return SCALES[this.#memory.info.profile];
  }

  showMoment() {
    const { as_of, objects, scene } = this.#memory.shown;
    const isBare = !objects.length && !scene.cameras.length;
    const note = as_of === null ? "Waiting for the first frame." : "Nothing has a place yet: that takes poses and depth.";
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
    this.redraw();
  }

  lookFromAbove(above) {
    this.#orbit.isAbove = above;
    this.fit();
  }

  loadPoints = coalesced(async () => {
    const { at, scene } = this.#memory.shown;
    const key = scene.feeds.flatMap((feed) => feed.keyframe?.number ?? []).join();
    if (key === this.#cloudKey || !this.#cloud.isSupported || !isPressed(byId("show-points"))) return;
    const began_ms = performance.now();
    this.#cloud.load(await getBytes(`${this.#memory.path}/viewer/points`, { at, wait_s: 0 }));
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

  #fitNow(width, height) {
    const { objects, scene } = this.#memory.shown;
    const [camera] = scene.cameras;
    if (camera && !this.#hasFaced) {
      const [x, y] = subtract(transform(camera, [0, -0.3, 1]), camera.position);
      this.#orbit.heading_rad = Math.atan2(y, x) + this.#scale.aside_rad;
      this.#hasFaced = true;
    }
    const points = objects.flatMap((thing) => thing.corners);
    if (this.#memory.info.profile === "room" || !points.length) {
      points.push(...this.#cloud.sample(), ...scene.cameras.flatMap(({ path }) => path));
    }
    if (points.length) this.#orbit.fit(points, width, height, this.#scale.least_span_m);
  }

  #draw(width, height) {
    const { objects, scene } = this.#memory.shown;
    if (this.#isFitting) this.#fitNow(width, height);
    const view = this.#orbit.view(width, height);
    const lowest_m = () => (objects.length ? bounds(objects.flatMap((thing) => thing.corners))[0][2] : 0);
    const step_m = drawFloor(new Pen(byId("floor"), view), this.#orbit, scene.ground_z_m ?? lowest_m());
    setText(this.#grid, `grid ${length(step_m).replace(".00", "")}`);

    const cloudView = JSON.stringify([view, this.#cloudKey]);
    if (cloudView !== this.#drawnCloud) this.#cloud.draw(view, { cutaway: this.#memory.info.profile === "room" });
    this.#drawnCloud = cloudView;

    const options = { reach_m: this.#scale.camera_m, labels: isPressed(byId("show-labels")) };
    this.#targets = drawMemory(new Pen(byId("overlay"), view), this.#memory, view, options);
    const contents = `${counted(objects.length, "object")} and ${counted(this.#cloud.count, "point")}`;
    byId("overlay").ariaLabel = `3D view of ${contents}`;
  }
}

export function startStage(memory) {
  const stage = new Stage(memory);
  const redraw = () => stage.redraw();
  memory.on("moment", () => stage.showMoment());
  memory.on("seek", () => stage.hold());
  memory.on("pick finding", redraw);
  onThemeChange(redraw);
  new ResizeObserver(redraw).observe(byId("stage"));
  byId("fit").addEventListener("click", () => stage.fit());
  onToggle(byId("top-down"), (above) => stage.lookFromAbove(above));
  onToggle(byId("show-labels"), redraw);
  onToggle(byId("show-points"), (shown) => {
    byId("points").hidden = !shown;
    if (memory.shown) stage.loadPoints();
  });
}
