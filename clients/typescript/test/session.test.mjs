import assert from "node:assert/strict";
import { test } from "node:test";
import { InputError, ServerUnreachable, Session } from "chronostream-client";
import { box, newLink, newSession } from "./support.mjs";

async function tabletop(t) {
  const session = await newSession(t, {}, { profile: "tabletop" });
  const detections = [
    box("cube", [0, 0, 0.02], [0.04, 0.04, 0.04]),
    box("tray", [0.3, 0, 0.01], [0.16, 0.16, 0.02]),
  ];
  await session.send({ t: 1, detections });
  await session.settle();
  return session;
}

test("the memory is read by names that a URL would mangle", async (t) => {
  const session = await tabletop(t);
  await session.label("cube", "Zoë's #1?");
  await session.mark("before & after?");

  assert.equal((await session.object("Zoë's #1?", { at: "before & after?" })).label, "cube");
  assert.equal((await session.events({ type: "appeared" })).length, 2);
  assert.equal((await session.ask("How many trays are there?", { options: ["2", "1"] })).choice, 1);
  assert.equal(new TextDecoder().decode((await session.mapPng()).subarray(1, 4)), "PNG");
  assert.ok((await session.operations()).some(({ name }) => name === "distance"));
  await assert.rejects(session.object(".."), InputError);
});

test("an object is reclassified, deleted or forgotten", async (t) => {
  const session = await tabletop(t);
  await session.reclassify("cube", "die");
  assert.equal((await session.object("o1")).label, "die");
  await session.deleteObject("o1");

  assert.equal((await session.forget({ label: "tray" })).objects, 1);
  assert.deepEqual((await session.graph()).objects, []);
});

test("a writer of notes alone follows the clock of the camera", async (t) => {
  const camera = await tabletop(t);
  const controller = new Session(camera.id);
  t.after(() => controller.close());
  await controller.mark("first");
  await controller.flush();
  await camera.send({ t: 60 });
  await camera.flush();
  await controller.mark("second");

  assert.deepEqual((await controller.graph()).marks, { first: 1, second: 60 });
});

test("bytes in a JSON body arrive as base64", async (t) => {
  const session = await tabletop(t);
  const png = await session.mapPng();
  await session.send({ t: 2, color: { data: png } });

  for (const image of [png, Buffer.from(png)]) {
    const answer = await session.ask("How many trays are there?", { options: ["2", { text: "1", image }] });
    assert.equal(answer.choice, 1);
  }
  const [{ number }] = await session.frames();
  assert.deepEqual([...(await session.frameJpeg(number)).subarray(0, 2)], [0xff, 0xd8]);
});

test("a task gives an action, which is started and finished", async (t) => {
  const session = await tabletop(t);
  const goal = "put the cube on the tray";
  const task = await session.createTask(goal);
  const { action } = await session.nextAction(task.id);

  assert.equal((await session.preview(goal)).action.object, action.object);
  assert.equal((await session.startAction(action.id)).status, "started");
  await session.finishAction(action.id, "failed", { t: 2, reason: "it slipped" });
  assert.equal((await session.task(task.id)).attempts[0].reason, "it slipped");
  await assert.rejects(session.finishAction(action.id, "succeeded", { t: 2 }), { status: 409 });
  await session.deleteTask(task.id);
  await assert.rejects(session.task(task.id), { status: 404 });
});

test("obstacles are those of a region, less the objects that are left out", async (t) => {
  const session = await tabletop(t);
  const asked = { voxel_m: 0.02, region: { min: [-0.1, -0.1, 0], max: [0.1, 0.1, 0.1] } };
  const cube = await session.object("cube");

  assert.equal((await session.obstacles(asked)).centers.length, 8);
  assert.deepEqual((await session.obstacles({ ...asked, without: [cube.id] })).centers, []);
});

test("a POST whose reply was lost is sent again, and takes effect once", async (t) => {
  const [link, owner] = [await newLink(t), await tabletop(t)];
  const session = new Session(owner.id, { url: link.url });
  await session.info();
  link.deaf = true;
  const started = session.startOwnAction("wipe the table", { t: 2 });
  for await (const _ of owner.watch({ type: "action_started" })) break;
  link.deaf = false;
  link.cut();

  assert.equal((await started).status, "started");
  assert.equal((await owner.events({ type: "action_started" })).length, 1);
});

test("sessions are listed and changed", async (t) => {
  const session = await newSession(t);
  await session.update({ name: "hall" });

  assert.equal((await Session.all()).find(({ id }) => id === session.id).name, "hall");
});

test("a wrong key, field, URL or server is named at once", async (t) => {
  const link = await newLink(t);
  link.down = true;

  await assert.rejects(Session.create({}, { apiKey: "wrong" }), { name: "ApiError", status: 401 });
  await assert.rejects(Session.create({ profil: "room" }), { status: 422, detail: /profil/ });
  await assert.rejects(Session.create({}, { url: "ftp://127.0.0.1" }), InputError);
  await assert.rejects(Session.create({}, { url: link.url }), ServerUnreachable);
  await assert.rejects(new Session("a", { ticket: () => ({ ticket: "x" }) }).info(), InputError);
});
