import assert from "node:assert/strict";
import { test } from "node:test";
import { InputError } from "chronostream-client";
import { xrFrame, xrIntrinsics } from "chronostream-client/webxr";

const IDENTITY = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1];
const OFF_CENTRE = [1.9, 0, 0, 0, 0, 1.1, 0, 0, 0.13, -0.07, -1, -1, 0, 0, -0.2, 0];
const [WIDTH, HEIGHT] = [16, 9];
const view = { transform: { matrix: IDENTITY }, projectionMatrix: OFF_CENTRE };

/** A frame whose depth buffer counts from 1. A point (u, v) of the view lies at (a u + c v + e, b u + d v + f). */
function frameOf([a, b, c, d, e, f], Values = Uint16Array, more = {}) {
  const sensed = {
    width: WIDTH,
    height: HEIGHT,
    data: Values.from({ length: WIDTH * HEIGHT }, (_, i) => i + 1).buffer,
    rawValueToMeters: 0.001,
    normDepthBufferFromNormView: { matrix: [a, b, 0, 0, c, d, 0, 0, 0, 0, 1, 0, e, f, 0, 1] },
    ...more,
  };
  return xrFrame(0, { getViewerPose: () => ({ views: [view] }), getDepthInformation: () => sensed }, {});
}

/** Where the view shows the ray of one of our pixels, from 0 to 1. */
function inView(column, row, { fx, fy, cx, cy }, p) {
  const [x, y, z] = [(column - cx) / fx, -(row - cy) / fy, -1];
  return [((p[0] * x + p[8] * z) / -z + 1) / 2, (1 - (p[5] * y + p[9] * z) / -z) / 2];
}

const LAYOUTS = {
  "as the view": [1, 0, 0, 1, 0, 0],
  "upside down": [-1, 0, 0, -1, 1, 1],
  "bottom row first": [1, 0, 0, -1, 0, 1],
  "portrait and wider than the view": [0, -0.8, 1, 0, 0, 0.93],
  "portrait the other way": [0, 0.8, -0.9, 0, 0.97, 0.1],
};

for (const [name, layout] of Object.entries(LAYOUTS)) {
  test(`each pixel's ray meets the centre of its own cell in a buffer that is ${name}`, () => {
    const [a, b, c, d, e, f] = layout;
    const { data, intrinsics } = frameOf(layout).depth;

    assert.equal(new Set(data).size, WIDTH * HEIGHT);
    assert.ok(intrinsics.fx > 0 && intrinsics.fy > 0);
    data.forEach((value, i) => {
      const [u, v] = inView(i % intrinsics.width, Math.floor(i / intrinsics.width), intrinsics, OFF_CENTRE);
      assert.ok(Math.abs((a * u + c * v + e) * WIDTH - (((value - 1) % WIDTH) + 0.5)) < 1e-6);
      assert.ok(Math.abs((b * u + d * v + f) * HEIGHT - (Math.floor((value - 1) / WIDTH) + 0.5)) < 1e-6);
    });
  });
}

test("a sensor with its own pose and projection keeps them", () => {
  const own = { transform: { matrix: IDENTITY.with(12, 0.03) }, projectionMatrix: OFF_CENTRE.with(0, 1) };
  const { depth, pose } = frameOf(LAYOUTS["as the view"], Float32Array, own);

  assert.deepEqual([depth.encoding, depth.data[5], depth.intrinsics.fx], ["f32", 6, WIDTH / 2]);
  assert.deepEqual([depth.pose.matrix[0][3], pose.matrix[0][3]], [0.03, 0]);
});

test("a colour picture's corner is the view's corner", () => {
  const [u, v] = inView(639.5, -0.5, xrIntrinsics(view, 640, 480), OFF_CENTRE);

  assert.ok(Math.hypot(u - 1, v) < 1e-9);
});

test("no pose is no frame, an emulated one is lost, and a skewed buffer is refused", () => {
  const frame = (viewer) => xrFrame(0, { getViewerPose: () => viewer, getDepthInformation: () => null }, {});

  assert.equal(frame(null), null);
  assert.equal(frame({ views: [view], emulatedPosition: true }).tracking, "lost");
  assert.throws(() => frameOf([0.9, 0.4, -0.4, 0.9, 0, 0]), InputError);
});
