// A WebXR device that plays captures. Its depth buffer is turned a quarter, as a phone's is when held upright.
window.playXr = (captures, { fx, fy, cx, cy, width, height }, jumpAt, jump) => {
  const [xr, space] = [new EventTarget(), new EventTarget()];
  const skew = [1 - (2 * cx + 1) / width, (2 * cy + 1) / height - 1];
  const projectionMatrix = [
    (2 * fx) / width,
    0,
    0,
    0,
    0,
    (2 * fy) / height,
    0,
    0,
    ...skew,
    -1,
    -1,
    0,
    0,
    -0.2,
    0,
  ];
  const new_from_old = new DOMMatrix(jump);
  const rigid = (matrix) => ({
    matrix: matrix.toFloat32Array(),
    inverse: { matrix: matrix.inverse().toFloat32Array() },
  });
  let index = 0;

  function play(callback) {
    const capture = captures[index];
    if (!capture) return xr.dispatchEvent(new Event("end"));
    if (index === jumpAt) {
      space.dispatchEvent(Object.assign(new Event("reset"), { transform: rigid(new_from_old.inverse()) }));
    }
    const pose = (index < jumpAt ? new DOMMatrix() : new_from_old).multiply(new DOMMatrix(capture.pose));
    const depth = {
      width: height,
      height: width,
      data: Uint8Array.from(atob(capture.depth), (byte) => byte.charCodeAt(0)).buffer,
      rawValueToMeters: 0.0005,
      normDepthBufferFromNormView: { matrix: [0, -1, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1] },
    };
    const views = [{ transform: rigid(pose), projectionMatrix }];
    callback(500 * index++, { getViewerPose: () => ({ views }), getDepthInformation: () => depth });
  }

  Object.assign(xr, {
    updateRenderState() {},
    requestReferenceSpace: async () => space,
    requestAnimationFrame: (callback) => setTimeout(play, 150, callback),
  });
  Object.defineProperty(navigator, "xr", { value: { requestSession: async () => xr } });
  window.XRWebGLLayer = class {};
};
