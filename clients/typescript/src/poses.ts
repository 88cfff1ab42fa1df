import { InputError } from "./errors.js";
import type { Pose } from "./wire.js";

/** A pose from the 16 numbers of WebGL, WebXR, glMatrix or three.js, whose position is in 12, 13 and 14. */
export function poseFromColumnMajor(matrix: ArrayLike<number>): Pose {
  if (matrix.length !== 16) throw new InputError(`a pose has 16 numbers, not ${matrix.length}`);
  const row = (i: number): [number, number, number, number] => [
    matrix[i]!,
    matrix[i + 4]!,
    matrix[i + 8]!,
    matrix[i + 12]!,
  ];
  return { matrix: [row(0), row(1), row(2), row(3)] };
}
