"""Prints the dependencies in a pyproject.toml, with those of any extras named after it."""

import sys
import tomllib
from pathlib import Path

pyproject, *extras = sys.argv[1:]
project = tomllib.loads(Path(pyproject).read_text(encoding="utf-8"))["project"]
for requirements in (project["dependencies"], *(project["optional-dependencies"][name] for name in extras)):
    # One extra may name another, which must never be fetched from an index.
    print(*(each for each in requirements if not each.startswith(f"{project['name']}[")), sep="\n")
