import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { InputError, ServerUnreachable, Session } from "chronostream-client";
import { box, newLink, newSession, until } from "./support.mjs";

const pose = { position: [0, 0, 1], quaternion_xyzw: [0, 0, 0, 1] };
const at = (t, more) => ({ t, pose, axes: "opencv", ...more });
const depth = (width, height) => ({
  data: new Uint16Array(width * height).fill(1000),
  encoding: "u16",
  scale_m: 0.001,
  intrinsics: { fx: width, fy: width, cx: width / 2, cy: height / 2, width, height },
});
const storeAway = () => Response.json({ code: "store_unavailable", detail: "away" }, { status: 503 });

test("frames whose answers were lost are sent again, and applied once", async (t) => {
  const link = await newLink(t);
  const session = await newSession(t, { url: link.url });
  await session.send(at(0));
  await session.flush();
  link.deaf = true;
  for (let i = 1; i <= 5; i++) await session.send(at(i));
  await until(async () => (await new Session(session.id).info()).frames.stored === 6);
  link.deaf = false;
  link.cut();
  await Promise.all(Array.from({ length: 200 }, (_, i) => session.send(at(6 + i))));

  const { frames } = await session.settle();
  assert.deepEqual([frames.stored, frames.applied, frames.rejected], [206, 206, 0]);
  assert.deepEqual([session.stats.acknowledged, session.stats.reconnects], [206, 1]);
});

test("an outage longer than the patience fails the call and loses nothing", async (t) => {
  const link = await newLink(t);
  const session = await newSession(t, { url: link.url, patience_s: 0.2 });
  link.down = true;
  await session.send(at(0));
  await assert.rejects(session.flush(), ServerUnreachable);
  link.down = false;

  assert.equal((await session.settle()).frames.applied, 1);
});

test("a live session keeps the newest frame of each camera, each keyframe, and the order of marks", async (t) => {
  const session = await newSession(t, { live: true });
  session.send(at(0, { keyframe: true }));
  session.send(at(0, { camera: "wrist" }));
  for (let i = 1; i <= 10; i++) session.send(at(i));
  session.mark("half way");
  for (let i = 11; i <= 20; i++) session.send(at(i));

  assert.equal((await session.settle()).frames.applied, 4);
  assert.equal(session.stats.dropped, 18);
  assert.equal((await session.graph({ at: "half way" })).observer.t, 10);
  assert.equal((await session.graph()).observer.t, 20);
});

test("a live send outlives an outage, with a warning", async (t) => {
  const [link, warnings] = [await newLink(t), []];
  const onWarning = ({ code }) => warnings.push(code);
  const session = await newSession(t, { url: link.url, live: true, patience_s: 0.1, onWarning });
  link.down = true;
  await until(async () => (await session.send(at(0)), warnings.includes("unreachable")));
  link.down = false;

  assert.equal((await session.settle()).frames.applied, 1);
});

test("what is unsent at a close, or when Node exits, is told of", async (t) => {
  const link = await newLink(t);
  const session = await newSession(t, { url: link.url });
  link.down = true;
  await session.send(at(0));
  await session.close({ flush: false });
  assert.equal(session.stats.abandoned, 1);

  const program = `import { Session } from "chronostream-client";
    await new Session("${session.id}").send({ t: 0 });
    process.exit();`;
  const { stderr } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program]);
  assert.match(stderr, /1 inputs were not acknowledged/);
});

test("a read rides out the store's absence, for as long as its patience", async (t) => {
  const session = await newSession(t);
  const fetched = t.mock.method(globalThis, "fetch", storeAway, { times: 3 });
  assert.equal((await new Session(session.id).info()).id, session.id);
  assert.equal(fetched.mock.callCount(), 3);

  t.mock.method(globalThis, "fetch", storeAway);
  await assert.rejects(new Session(session.id, { patience_s: 0.1 }).info(), { code: "store_unavailable" });
});

test("so does a watch", async (t) => {
  const session = await newSession(t);
  await session.send({ t: 0, detections: [box("cup", [0, 0, 0])] });
  await session.settle();
  const fetched = t.mock.method(globalThis, "fetch", storeAway, { times: 3 });
  assert.match((await session.watch().next()).value.text, /cup/);
  assert.equal(fetched.mock.callCount(), 3);
});

test("a full session stops its sender", async (t) => {
  const session = await newSession(t, { url: process.env.CRAMPED_URL });
  const filling = async () => {
    for (let t = 0; t < 10_000; t++) await session.mark(`mark ${t}`.padEnd(200, "!"), { t });
  };
  await assert.rejects(filling, { name: "Rejected", code: "session_full" });
});

test("an escape in a warning stays text in the console", async (t) => {
  const warned = t.mock.method(console, "warn", () => {});
  const session = await newSession(t, { onWarning: undefined });
  await session.send({ t: 0, "\x1b[2J": 1 });
  await session.flush({ check: false });
  assert.match(warned.mock.calls[0].arguments[0], /^[^\x1b]*\\u\{1b\}\[2J/);
});

test("a bad or huge frame is reported, and the stream goes on", async (t) => {
  const warnings = [];
  const session = await newSession(t, { onWarning: ({ message }) => warnings.push(message) });
  await session.send({ t: 0, pose });
  await session.send(at(1, { depth: depth(4000, 3000) }));
  await session.send(at(2, { depth: depth(32, 24) }));
  await assert.rejects(session.send({ pose }), InputError);
  await assert.rejects(session.send(at(3, { camera: () => {} })), InputError);

  await assert.rejects(session.settle(), { name: "Rejected", message: /and 1 more/ });
  assert.equal((await session.settle()).frames.applied, 1);
  assert.deepEqual(session.stats.rejections.map(({ t }) => t).sort(), [0, 1]);
  assert.match(warnings.join(), /axes is required/);
  assert.match(warnings.join(), /smaller pictures/);
});

test("an expired ticket is renewed, on the stream and for reads", async (t) => {
  const owner = await newSession(t);
  const short = (await owner.ticket({ scopes: ["read", "stream"], ttl_s: 0.01 })).ticket;
  const expired = new Session(owner.id, { ticket: short });
  await until(() =>
    expired.info().then(
      () => false,
      ({ status }) => status === 401,
    ),
  );
  const renewing = () => {
    const tickets = [short];
    const ticket = async () => tickets.pop() ?? (await owner.ticket({ scopes: ["read", "stream"] })).ticket;
    return new Session(owner.id, { ticket });
  };

  const writer = renewing();
  await writer.send(at(0));
  await writer.close();
  assert.equal((await renewing().info()).frames.stored, 1);
  await expired.send(at(1));
  await assert.rejects(expired.close(), { status: 401, code: "unauthorized" });
});

test("a deleted session and a missing scope end the stream with their own errors", async (t) => {
  const session = await newSession(t);
  const reader = new Session(session.id, { ticket: (await session.ticket()).ticket });
  await reader.send(at(0));
  await assert.rejects(reader.close(), { detail: /scope `stream`/ });
  await new Session(session.id).delete();
  await session.send(at(0));

  await assert.rejects(session.flush(), { status: 404, code: "session_not_found" });
});

test("watch gives each event once across a cut, and ends when the session closes", async (t) => {
  const [link, session] = [await newLink(t), await newSession(t)];
  const reader = new Session(session.id, { url: link.url });
  const things = ["cup", "bowl", "book"].map((label, i) => box(label, [i, 0, 0]));
  const places = [];
  await session.send({ t: 0, detections: things.slice(0, 1) });

  for await (const event of reader.watch({ type: "appeared" })) {
    const count = places.push(event.position[0]);
    link.cut();
    if (count < 3) await session.send({ t: count, detections: things.slice(0, count + 1) });
    else setTimeout(() => reader.close(), 200);
  }
  assert.deepEqual(places, [0, 1, 2]);
});

test("distortion, rows that run upwards and depth along the ray are undone", async (t) => {
  const session = await newSession(t, {}, { pace: "every_frame" });
  const [width, height, f, k1] = [160, 120, 100, -0.13];
  const data = new Float32Array(width * height);
  // A wall 2 m ahead, and on it a box that stands out by 0.3 m, at x = 0.9 and y = 0.5.
  const seen = [];
  for (let i = 0; i < data.length; i++) {
    const [column, row] = [i % width, Math.floor(i / width)];
    const bent = [(column - 79.5) / f, (row - 59.5) / -f];
    let [x, y] = bent;
    for (let step = 0; step < 10; step++) [x, y] = bent.map((value) => value / (1 + k1 * (x * x + y * y)));
    const onBox = Math.abs(1.7 * x - 0.9) < 0.2 && Math.abs(1.7 * y - 0.5) < 0.2;
    data[i] = (onBox ? 1.7 : 2) * Math.hypot(x, y, 1);
    if (onBox) seen.push([column, row]);
  }
  const [columns, rows] = [0, 1].map((axis) => seen.map((pixel) => pixel[axis]));
  const box = [Math.min(...columns), Math.min(...rows), Math.max(...columns) + 1, Math.max(...rows) + 1];
  const intrinsics = { fx: f, fy: -f, cx: 79.5, cy: 59.5, width, height, distortion: [k1] };
  const depth = { data, encoding: "f32", scale_m: 1, along: "ray", intrinsics };
  for (let i = 0; i < 4; i++) await session.send(at(i, { depth, detections: [{ label: "box", box }] }));
  await session.settle();

  const [x, y, z] = (await session.graph()).objects[0].box.center;
  assert.ok(Math.hypot(x - 0.9, y - 0.5) < 0.03 && Math.abs(z - 2.8) < 0.12, `${[x, y, z]}`);
});
