// WebXR's depth sensing, as frames. Create the session with `up: [0, 1, 0]`.

import { InputError } from "./errors.js";
import { poseFromColumnMajor } from "./poses.js";
import type { Frame, Session } from "./session.js";
import type { Depth, Intrinsics } from "./wire.js";

/** What to ask `requestSession` for. Depth that stays on the GPU cannot be sent. */
export const DEPTH_SENSING: XRSessionInit = {
  requiredFeatures: ["depth-sensing"],
  depthSensing: { usagePreference: ["cpu-optimized"], dataFormatPreference: ["luminance-alpha", "float32"] },
};

/** Where one axis of the view, from 0 to 1, falls on a picture of `size` pixels, also from 0 to 1. */
interface Span {
  size: number;
  scale: number;
  offset: number;
}

/**
 * The first view's pose and depth, or null while the device has no pose. Call it within the animation
 * frame, with that callback's `time`. Its `t` is Unix time. With no depth yet, it is the pose alone.
 */
export function xrFrame(time: number, frame: XRFrame, space: XRReferenceSpace): Frame | null {
  const viewer = frame.getViewerPose(space);
  const view = viewer?.views[0];
  if (!viewer || !view) return null;
  const sensed = frame.getDepthInformation(view);
  return {
    t: (performance.timeOrigin + time) / 1000,
    pose: poseFromColumnMajor(view.transform.matrix),
    axes: "opengl",
    tracking: viewer.emulatedPosition ? "lost" : "ok",
    depth: sensed ? depthOf(view, sensed) : undefined,
  };
}

/** The intrinsics of a picture that fills the view, as that of WebXR's camera access does. */
export function xrIntrinsics(view: XRView, width: number, height: number): Intrinsics {
  const whole = (size: number) => ({ size, scale: 1, offset: 0 });
  return intrinsicsOf(view.projectionMatrix, whole(width), whole(height));
}

/**
 * Tells the session whenever the space's origin jumps, as on recentring. Returns a function that stops it.
 * `origin` is the one that your frames name, if they name one.
 */
export function followResets(
  space: XRReferenceSpace,
  session: Session,
  onError: (error: unknown) => void = console.error,
  origin?: string,
) {
  const onReset = ({ transform: old_from_new }: XRReferenceSpaceEvent) => {
    if (!old_from_new)
      return onError(new InputError("the origin jumped by an unknown amount: name a new `origin`"));
    session.correct(poseFromColumnMajor(old_from_new.inverse.matrix), origin ? { origin } : {}).catch(onError);
  };
  space.addEventListener("reset", onReset);
  return () => space.removeEventListener("reset", onReset);
}

/**
 * The buffer lies as the sensor does: it may be turned, mirrored, and wider than the view. Its pixels are
 * put in the view's order and the rest goes into the intrinsics, so that none is resampled or cut off.
 */
function depthOf(view: XRView, sensed: XRCPUDepthInformation): Depth {
  const [across, down] = [bufferAxis(sensed, 0), bufferAxis(sensed, 1)];
  const Values = sensed.data.byteLength === 4 * sensed.width * sensed.height ? Float32Array : Uint16Array;
  const source = new Values(sensed.data);
  const data = new Values(across.size * down.size);
  for (let row = 0, i = 0; row < down.size; row++) {
    const start = across.first + down.first + row * down.step;
    for (let column = 0; column < across.size; column++) data[i++] = source[start + column * across.step]!;
  }
  const own = sensed.transform?.matrix;
  return {
    data,
    encoding: Values === Float32Array ? "f32" : "u16",
    scale_m: sensed.rawValueToMeters,
    intrinsics: intrinsicsOf(sensed.projectionMatrix ?? view.projectionMatrix, across, down),
    pose: own?.some((value, i) => value !== view.transform.matrix[i]) ? poseFromColumnMajor(own) : undefined,
  };
}

/** How to walk the buffer along the view's x (0) or y (1), from the index `first` in steps of `step`. */
function bufferAxis(sensed: XRCPUDepthInformation, viewAxis: 0 | 1): Span & { first: number; step: number } {
  const matrix = sensed.normDepthBufferFromNormView.matrix;
  const [x, y] = [Math.abs(matrix[4 * viewAxis]!), Math.abs(matrix[4 * viewAxis + 1]!)];
  if (!(Math.min(x, y) < 1e-3 * Math.max(x, y))) {
    throw new InputError("this device's depth buffer is askew to its view: only quarter turns are handled");
  }
  const [axis, size, step] = x > y ? [0, sensed.width, 1] : [1, sensed.height, sensed.width];
  const [scale, offset] = [matrix[4 * viewAxis + axis]!, matrix[12 + axis]!];
  return scale > 0
    ? { size, scale, offset, first: 0, step }
    : { size, scale: -scale, offset: 1 - offset, first: (size - 1) * step, step: -step };
}

/** View coordinates start at the top left corner, and ours at the centre of that pixel. */
function intrinsicsOf(projection: Float32Array, across: Span, down: Span): Intrinsics {
  const focal = (span: Span, zoom: number) => (span.size * span.scale * zoom) / 2;
  const centre = (span: Span, shift: number) =>
    span.size * ((span.scale * (1 + shift)) / 2 + span.offset) - 0.5;
  return {
    fx: focal(across, projection[0]!),
    fy: focal(down, projection[5]!),
    cx: centre(across, -projection[8]!),
    cy: centre(down, projection[9]!),
    width: across.size,
    height: down.size,
  };
}
