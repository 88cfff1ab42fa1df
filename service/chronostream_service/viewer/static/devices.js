// The session's cameras, and the floors. Choosing a camera shows the memory in its frame and on its floor.

import { byId, element, fill, setText } from "./dom.js";

function deviceItem(memory, { camera, origin, aligned, floor, clock }, isChosen) {
  const whereabouts = [floor !== null && `floor ${floor}`, `last pose ${clock}`];
  const button = element(
    "button",
    {
      title: `Show what it shares a map with, in the frame of its origin, ${origin}`,
      ariaPressed: isChosen,
      onclick: () => memory.viewFrom(origin, camera),
    },
    element("span", { className: "name" }, camera),
    element("span", { className: "quiet" }, whereabouts.filter(Boolean).join(" · ")),
    !aligned && element("span", { className: "pill unaligned" }, "Not aligned yet"),
  );
  return element("li", {}, button);
}

function showDevices(memory) {
  const { devices } = memory.shown.scene;
  const chosen = memory.camera?.name;
  byId("devices").hidden = devices.length < 2 && devices.every(({ aligned }) => aligned);
  const rows = devices.map(({ t, ...device }) => ({ ...device, clock: memory.clock(t) }));
  fill(byId("device-list"), [rows, chosen], () =>
    rows.map((device) => deviceItem(memory, device, device.camera === chosen)),
  );
  const isApart = devices.some(({ camera, aligned }) => camera === chosen && !aligned);
  setText(byId("apart"), isApart ? `Only what ${chosen} has seen. It has not recognised the place yet.` : "");
}

function showFloors(memory) {
  const select = byId("storey");
  const { floors_z_m } = memory.shown.scene;
  select.hidden = floors_z_m.length < 2;
  fill(select, floors_z_m.length, () => [
    element("option", { value: "all" }, "All floors"),
    ...floors_z_m.map((_, floor) => element("option", { value: floor }, `Floor ${floor}`)).reverse(),
  ]);
  select.value = memory.floor ?? "all";
}

export function startDevices(memory) {
  memory.on("moment floor", () => {
    showDevices(memory);
    showFloors(memory);
  });
  byId("storey").addEventListener("change", ({ target: { value } }) =>
    memory.chooseFloor(value === "all" ? null : Number(value)),
  );
}
