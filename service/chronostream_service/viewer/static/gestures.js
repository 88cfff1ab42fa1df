// Mouse, touch and keys on the stage.

const TAP_PX = 5;
const TURN_RAD_A_SIDE = 4;
const KEY_STEP = 0.04;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOMS = { "+": 1.2, "=": 1.2, "-": 1 / 1.2 };

/** `moved` is called after each change to `orbit`, and `tapped` with a place in CSS pixels. */
export function steer(canvas, orbit, { moved, tapped, shortcuts }) {
  const pointers = new Map();
  let travelled_px = 0;

  /** From above, a plain drag pans, as on a map. */
  function drag(right, down, modified) {
    if (modified !== orbit.isAbove) orbit.pan(right, down);
    else orbit.turn(TURN_RAD_A_SIDE * right, TURN_RAD_A_SIDE * down);
  }

  canvas.addEventListener("pointerdown", (event) => {
    travelled_px = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    canvas.setPointerCapture(event.pointerId);
  });

  canvas.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), [event.clientX, event.clientY]];
    if (!before) return;
    const other = [...pointers.values()].find((place) => place !== before);
    const gap = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    const side = Math.min(canvas.clientWidth, canvas.clientHeight);
    const [right, down] = now.map((value, axis) => (value - before[axis]) / side);
    pointers.set(event.pointerId, now);
    travelled_px += gap(now, before);
    if (other) {
      orbit.zoom((gap(now, other) + 1) / (gap(before, other) + 1));
      orbit.pan(right / 2, down / 2);
    } else {
      drag(right, down, event.shiftKey || event.buttons > 1);
    }
    moved();
  });

  canvas.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travelled_px < TAP_PX) tapped(event.offsetX, event.offsetY);
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());

  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      orbit.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0015)));
      moved();
    },
    { passive: false },
  );

  canvas.addEventListener("keydown", (event) => {
    const { key, shiftKey } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    shortcuts[key.toLowerCase()]?.();
    if (key in ARROWS) drag(...ARROWS[key].map((sign) => sign * KEY_STEP), shiftKey);
    else if (key in ZOOMS) orbit.zoom(ZOOMS[key]);
    else return;
    event.preventDefault();
    moved();
  });
}
