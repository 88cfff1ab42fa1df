// The list of objects. A row is rebuilt only when what it says has changed.

import { byId, element, fill, setText } from "./dom.js";
import { clamp } from "./geometry.js";
import { stateInWords, stateText, swatch } from "./looks.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export function startObjects(memory) {
  const list = byId("object-list");
  let rows = new Map();

  function rowOf(thing) {
    const { id, name } = thing;
    const row =
      rows.get(id) ?? element("li", { id: `object-${id}`, role: "option", onclick: () => memory.pick(id) });
    const storey = memory.shown.scene.floors_z_m.length > 1 ? ` · floor ${thing.floor}` : "";
    fill(row, [name, storey, stateInWords(thing)], () => [
      swatch(thing.look),
      element("span", { className: "name" }, name),
      element("span", { className: "id" }, id + storey),
      stateText(thing),
    ]);
    return row;
  }

  function highlight() {
    const cited = new Set(memory.finding?.objects.map((id) => memory.find(id)?.id));
    const related = new Set(memory.related.map(({ id }) => id));
    for (const [id, row] of rows) {
      row.ariaSelected = id === memory.picked?.id;
      row.classList.toggle("evidence", cited.has(id));
      row.classList.toggle("related", related.has(id));
    }
    list.setAttribute("aria-activedescendant", rows.get(memory.picked?.id)?.id ?? "");
  }

  function show() {
    const objects = memory.shown?.objects ?? [];
    const words = byId("filter").value.toLowerCase().split(/\s+/);
    const says = (thing) => `${thing.name} ${thing.label} ${thing.id} ${stateInWords(thing)}`.toLowerCase();
    const matches = objects.filter((thing) => words.every((word) => says(thing).includes(word)));
    matches.sort((a, b) => byName(a.label, b.label));
    rows = new Map(matches.map((thing) => [thing.id, rowOf(thing)]));
    fill(list, [...rows.keys()], () => rows.values());
    setText(
      byId("object-count"),
      `${matches.length < objects.length ? `${matches.length} of ` : ""}${objects.length}`,
    );
    highlight();
  }

  list.addEventListener("keydown", (event) => {
    if (!(event.key in STEPS) || !rows.size) return;
    event.preventDefault();
    const ids = [...rows.keys()];
    const id = ids[clamp(ids.indexOf(memory.picked?.id) + STEPS[event.key], 0, ids.length - 1)];
    memory.pick(id);
    rows.get(id).scrollIntoView({ block: "nearest" });
  });
  byId("filter").addEventListener("input", show);
  memory.on("moment", show);
  memory.on("pick finding", highlight);
}
