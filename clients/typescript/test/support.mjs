// pytest starts a real server with keys, and passes CHRONOSTREAM_URL and CHRONOSTREAM_API_KEY.
// At CRAMPED_URL is another, whose sessions are soon full.

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout } from "node:timers/promises";
import { Session } from "chronostream-client";

export const box = (label, center, size = [0.1, 0.1, 0.1]) => ({ label, box3d: { center, size } });

export async function newSession(test, options = {}, settings = {}) {
  const session = await Session.create({ perception: "client", ...settings }, { onWarning() {}, ...options });
  test.after(() => session.close({ flush: false }));
  return session;
}

export async function until(done) {
  while (!(await done())) await setTimeout(50);
}

/** A TCP relay to the server. When `down` it closes new connections, and when `deaf` it loses the replies. */
export async function newLink(test) {
  const { hostname, port } = new URL(process.env.CHRONOSTREAM_URL);
  const sockets = [];
  const link = {
    down: false,
    deaf: false,
    cut: () => sockets.splice(0).forEach((socket) => socket.destroy()),
  };
  const relay = createServer((client) => {
    if (link.down) return client.resetAndDestroy();
    const server = connect(port, hostname);
    sockets.push(client, server);
    client.on("error", () => {}).pipe(server);
    server.on("error", () => {}).on("end", () => client.end());
    server.on("data", (data) => link.deaf || client.write(data));
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  test.after(() => relay.close() && link.cut());
  return Object.assign(link, { url: `http://127.0.0.1:${relay.address().port}` });
}
