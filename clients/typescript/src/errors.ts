/** Everything that the client throws descends from this. Its message names the cause and the fix. */
export class ChronostreamError extends Error {
  override name = "ChronostreamError";
}

/** An argument cannot be sent as it is. Nothing reached the server. */
export class InputError extends ChronostreamError {
  override name = "InputError";
}

/** No server answered within the session's patience. */
export class ServerUnreachable extends ChronostreamError {
  override name = "ServerUnreachable";
}

/** The server refused. `code` is stable, and `detail` is for people. */
export class ApiError extends ChronostreamError {
  override name = "ApiError";

  constructor(
    readonly status: number,
    readonly code: string,
    readonly detail: string,
  ) {
    super(`${detail} (${code})`);
  }
}

/** Inputs that were sent are not stored. `session.stats.rejections` lists them, and the stream goes on. */
export class Rejected extends ApiError {
  override name = "Rejected";
}
