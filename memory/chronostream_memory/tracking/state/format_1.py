"""The migration of the fold's records from format 1. A record is rewritten when it next changes."""

from typing import Any

from chronostream_memory.graph.codec import decode, encode
from chronostream_memory.tracking.state.parts import Identity, Presence, Shape, Visibility


def upgraded(kind: str, data: bytes) -> bytes:
    if kind not in ("track", "camera"):
        return data
    old = decode(data, dict[str, Any])
    if kind == "camera":
        return encode(old | {"jitter_fits": old["nudges"], "mean_offset_m": old["mean_nudge_m"]})
    # A track was one flat record, with a flag for each state.
    places = {"missing": old.get("missing"), "vacated": old.get("vacated"), "empty": "empty_since" in old}
    old["place"] = next((place for place, holds in places.items() if holds), "occupied")
    old["appearance"], old["given"] = {"rgb": old.get("rgb")}, old.get("vouched", False)
    old["status"] = "confirmed" if old.get("confirmed") else "candidate"
    if "hint" in old:  # An id had no camera.
        old["hints"] = {next(iter(old.get("views", ())), "main"): old["hint"]}
    parts = (Identity, Shape, Presence, Visibility)
    return encode([{name: old[name] for name in part.__struct_fields__ if name in old} for part in parts])
