// Vectors as arrays, and poses as the API has them.

export const add = (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
export const subtract = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
export const scale = (a, by) => [a[0] * by, a[1] * by, a[2] * by];
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const cross = (a, b) => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];
export const between = (a, b, share) => add(a, scale(subtract(b, a), share));
export const distance = (a, b) => Math.hypot(...subtract(a, b));
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export function transform({ position, quaternion_xyzw: turn }, point) {
  const twice = scale(cross(turn, point), 2);
  return add(position, add(point, add(scale(twice, turn[3]), cross(turn, twice))));
}

/** Bits 0, 1 and 2 of a corner's index are its side along the box's x, y and z. */
export function boxCorners({ center, size, quaternion_xyzw }) {
  const corner = (index) => size.map((side, axis) => side * (((index >> axis) & 1) - 0.5));
  return Array.from({ length: 8 }, (_, index) =>
    transform({ position: center, quaternion_xyzw }, corner(index)),
  );
}

export const BOX_FACES = [
  [0, 1, 3, 2],
  [4, 5, 7, 6],
  [0, 1, 5, 4],
  [2, 3, 7, 6],
  [0, 2, 6, 4],
  [1, 3, 7, 5],
];
export const BOX_STROKES = [
  [0, 1, 3, 2, 0, 4, 5, 7, 6, 4],
  [1, 5],
  [2, 6],
  [3, 7],
];

/** The least and the greatest of each coordinate. */
export function bounds(points) {
  const each = (pick) => points.reduce((best, point) => best.map((value, axis) => pick(value, point[axis])));
  return [each(Math.min), each(Math.max)];
}
