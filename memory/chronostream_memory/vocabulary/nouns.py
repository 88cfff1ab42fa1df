"""The tables, read into values.

An entry is `*label, synonym, synonym | caption, caption 10-40 flat`, and a semicolon ends it:

- `*` marks a thing that most rooms of its kind hold, which wins a close call against a rare one.
- The captions are what an image-text model is asked for. With none, it is asked for the label.
- The numbers bound its longest side, in centimetres.
- `flat` has no bulk, and `any` may show none: a door, or an oven that is built in. The rest are solid.
- `wide` is longer than it is high, and `tall` the reverse. Only things that keep their stance have one.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias, cast

Bulk: TypeAlias = Literal["solid", "flat", "any"]
Stance: TypeAlias = Literal["wide", "tall"] | None

_ENTRY = re.compile(
    r"(?P<common>\*?)(?P<words>[^|]+?)(?: \| (?P<captions>.+?))? "
    r"(?P<least>[\d.]+)-(?P<most>[\d.]+)(?: (?P<bulk>flat|any))?(?: (?P<stance>wide|tall))?"
)


@dataclass(frozen=True, slots=True)
class Noun:
    label: str
    synonyms: tuple[str, ...]
    kinds: tuple[str, ...]
    captions: tuple[str, ...]
    length_m: tuple[float, float]
    """The usual range of its longest side."""
    bulk: Bulk
    stance: Stance
    common: bool


def read(tables: Mapping[str, str]) -> Iterator[Noun]:
    """`tables` is by kind; several kinds are separated by commas."""
    for kinds, table in tables.items():
        for text in " ".join(table.split()).split("; "):
            if not (entry := _ENTRY.fullmatch(text)):
                raise ValueError(f"The vocabulary's entry {text!r} is not `label | caption 10-40`.")
            label, *synonyms = _listed(entry["words"])
            yield Noun(
                label,
                tuple(synonyms),
                _listed(kinds),
                _listed(entry["captions"] or label),
                (float(entry["least"]) / 100, float(entry["most"]) / 100),
                cast(Bulk, entry["bulk"] or "solid"),
                cast(Stance, entry["stance"]),
                bool(entry["common"]),
            )


def _listed(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split(", ")))
