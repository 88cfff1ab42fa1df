// The eye that looks at the scene, circling a target. The map frame has z up.

import { add, between, bounds, clamp, cross, distance, dot, scale, subtract } from "./geometry.js";

const STRAIGHT_DOWN_RAD = Math.PI / 2;
/** Focal lengths, in units of the stage's shorter side. From above it is long, so that the view is a plan. */
const FOCAL = { usual: 2, above: 12 };
const FILLED = 0.82;

export class Orbit {
  target = [0, 0, 0];
  /** What the stage's shorter side spans at the target. */
  span_m = 4;
  heading_rad = Math.PI / 2;
  /** Below the horizon. It is kept while the view is from above. */
  tilt_rad = 0.7;
  #above = false;

  get isAbove() {
    return this.#above;
  }

  set isAbove(above) {
    this.#above = above;
    if (above) this.heading_rad = (Math.round(this.heading_rad / (Math.PI / 2)) * Math.PI) / 2;
  }

  turn(right_rad, down_rad) {
    this.heading_rad -= right_rad;
    if (!this.#above) this.tilt_rad = clamp(this.tilt_rad + down_rad, -0.2, STRAIGHT_DOWN_RAD);
  }

  /** By shares of the stage's shorter side. */
  pan(right, down) {
    const axes = this.#axes();
    this.target = subtract(
      this.target,
      scale(add(scale(axes.right, right), scale(axes.down, down)), this.span_m),
    );
  }

  zoom(factor) {
    this.span_m = clamp(this.span_m / factor, 0.03, 5000);
  }

  fit(points, width, height, least_m) {
    const [low, high] = bounds(points);
    this.target = between(low, high, 0.5);
    this.span_m = Math.max(least_m, 1.5 * distance(low, high));
    // Perspective has no closed form for this, and a few rounds come close enough.
    for (let round = 0; round < 5; round++) {
      const view = this.view(width, height);
      const [[left, top], [right, bottom]] = bounds(points.map((point) => view.toPixel(view.toEye(point))));
      const side = Math.min(width, height);
      this.pan((width - left - right) / 2 / side, (height - top - bottom) / 2 / side);
      const share = Math.max((right - left) / width, (bottom - top) / height) / FILLED;
      this.span_m = Math.max(least_m, this.span_m * clamp(share, 0.7, 1.5));
    }
  }

  #axes() {
    const tilt_rad = this.#above ? STRAIGHT_DOWN_RAD : this.tilt_rad;
    const [level, x, y] = [Math.cos(tilt_rad), Math.cos(this.heading_rad), Math.sin(this.heading_rad)];
    const ahead = [level * x, level * y, -Math.sin(tilt_rad)];
    const right = [y, -x, 0];
    return { right, down: cross(ahead, right), ahead };
  }

  /** The projection for a stage of this size, in CSS pixels. The eye's axes are OpenCV's. The scene may be shifted. */
  view(width, height, [right_m, down_m] = [0, 0]) {
    const { right, down, ahead } = this.#axes();
    const focal = this.#above ? FOCAL.above : FOCAL.usual;
    const range_m = focal * this.span_m;
    const focal_px = focal * Math.min(width, height);
    const shift = add(scale(right, right_m), scale(down, down_m));
    const eye = subtract(this.target, add(scale(ahead, range_m), shift));
    return {
      width,
      height,
      right,
      down,
      ahead,
      eye,
      focal_px,
      near_m: range_m / 50,
      far_m: range_m * 4 + 200,
      toEye(point) {
        const offset = subtract(point, eye);
        return [dot(offset, right), dot(offset, down), dot(offset, ahead)];
      },
      toPixel: ([x, y, z]) => [width / 2 + (focal_px * x) / z, height / 2 + (focal_px * y) / z],
    };
  }
}
