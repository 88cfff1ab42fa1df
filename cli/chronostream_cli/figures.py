"""Prints a benchmark's figures beside their targets."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from chronostream_lab.bench.figure import Figure


def print_figures(parts: Mapping[str, Sequence["Figure"]], as_json: bool) -> None:
    if as_json:
        print(json.dumps({name: [asdict(f) | {"met": f.met} for f in rows] for name, rows in parts.items()}))
        return
    table = Table("part", "figure", "value", "samples", "target", "", box=None)
    for name, figures in parts.items():
        for figure in figures:
            verdict = {True: "met", False: "MISSED", None: ""}[figure.met]
            table.add_row(
                name, figure.name, f"{figure.value:.1f}", str(figure.samples), figure.target, verdict
            )
    Console().print(table)
