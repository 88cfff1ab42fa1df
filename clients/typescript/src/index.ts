// The TypeScript client: stream frames into a session, and ask it questions.

export { ApiError, ChronostreamError, InputError, Rejected, ServerUnreachable } from "./errors.js";
export type { Rejection, StreamStats, Warning } from "./losses.js";
export { poseFromColumnMajor } from "./poses.js";
export { type Frame, type RobotState, Session, type SessionOptions } from "./session.js";
export type { Connection } from "./transport.js";
export type * as wire from "./wire.js";
