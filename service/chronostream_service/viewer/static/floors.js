// Cutting a scene down to one storey.

/** As storeys.py has it: what lies this little under a floor's height is on that floor. */
const SAME_LEVEL_M = 0.15;

export function floorAt({ floors_z_m }, [, , z_m]) {
  return Math.max(0, floors_z_m.findLastIndex((floor_m) => floor_m <= z_m + SAME_LEVEL_M));
}

/** The objects and the scene of a floor, and the heights that it spans. `floor` is null for all. */
export function onFloor({ objects, relations, scene }, floor) {
  const runs = (path) => {
    const found = [[]];
    for (const point of path) {
      if (floor === null || floorAt(scene, point) === floor) found.at(-1).push(point);
      else if (found.at(-1).length) found.push([]);
    }
    return found.filter((run) => run.length);
  };
  const isHere = (each) => floor === null || each.floor === floor;
  const edge_m = (above) => (above > 0 && above < scene.floors_z_m.length ? scene.floors_z_m[above] - SAME_LEVEL_M : null);
  return {
    objects: objects.filter(isHere),
    relations,
    cameras: scene.cameras.filter(isHere),
    paths: scene.cameras.flatMap(({ path }) => runs(path)),
    ground_z_m: floor === null ? scene.ground_z_m : scene.floors_z_m[floor],
    heights_m: floor === null ? [-1e9, 1e9] : [edge_m(floor) ?? -1e9, edge_m(floor + 1) ?? 1e9],
  };
}
