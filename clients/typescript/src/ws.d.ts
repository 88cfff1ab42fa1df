// The little that is used of it. Its full types would bring in all of Node's.
declare module "ws" {
  export const WebSocket: new (
    url: string,
    options: { headers: Record<string, string>; perMessageDeflate: boolean },
  ) => globalThis.WebSocket & { terminate(): void };
}
