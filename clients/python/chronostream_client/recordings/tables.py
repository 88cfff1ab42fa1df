"""Tables of numbers, however an editor, a script or a spreadsheet saved them."""

import csv
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from chronostream_client.errors import RecordingError
from chronostream_client.recordings.files import File

_NO_VALUE = re.compile(r"|-+|n/?a|#n/a|null|none|[+-]?1\.#(inf|ind|qnan)\d*|[+-]?nan\(\w*\)", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?\d{1,3}(?P<group>[ ',.])\d{3}((?P=group)\d{3})*(?P<fraction>[.,]\d+)?")
_MOST_IN_A_LIST = 16
_PUNCTUATION = str.maketrans({"\u2212": "-", "\ufeff": "", "\x1a": "", "\0": "", "’": "'"})


@dataclass(frozen=True)
class Row:
    file: File
    line: int
    cells: list[str]

    def number(self, column: int) -> float:
        """NaN where the cell says that it has no value."""
        value = to_number(self.cells[column])
        if value is None:
            raise self.error(f"{self.cells[column]!r} is not a number. Fix or remove the line")
        return value

    def numbers(self, start: int = 0) -> list[float]:
        return [self.number(column) for column in range(start, len(self.cells))]

    def error(self, problem: str) -> RecordingError:
        return RecordingError(f"{self.file.name}, line {self.line}: {problem}")


@dataclass(frozen=True)
class Table:
    header: list[str]
    """In lower case, or empty. It may have stood in a comment."""
    rows: list[Row]
    width: int
    """The usual number of cells in a row."""


def read_table(file: File) -> Table:
    """Titles, comments, blank lines and a footer are left out. Rows keep the numbers of their lines."""
    data: list[Row] = []
    words: list[Row] = []
    for number, line in _lines(file):
        comment = re.match(r"""\s*["']?(#(?!N/A|\w+[!?]|DIV/)|%|//)+[\s,;]*""", line)
        row = Row(file, number, _cells(line[comment.end() :] if comment else re.sub(r"\s#\s.*", "", line)))
        if any(cell.strip("-") for cell in row.cells):
            (words if comment or not _is_data(row) else data).append(row)
    if not data:
        raise RecordingError(f"{file.name} holds no rows of numbers")
    width = Counter(len(row.cells) for row in data).most_common(1)[0][0]
    data = [row for row in data if len(row.cells) == width or _count_numbers(row) * 2 > len(row.cells)]
    above = [row for row in words if row.line < data[0].line]
    headers = [row for row in above if len(row.cells) >= width and _count_numbers(row) * 2 < len(row.cells)]
    return Table([cell.lower() for cell in headers[-1].cells] if headers else [], data, width)


def rows_matching(file: File, form: re.Pattern[str]) -> Iterator[Row]:
    """For a file with lines of several kinds."""
    lines = ((number, re.sub(r"\s#\s.*", "", line)) for number, line in _lines(file))
    return (
        Row(file, number, _cells(line)) for number, line in lines if form.match(line) and "#" not in line[:3]
    )


def numbers_in(value: object, depth: int = 3) -> list[float]:
    """Of a value from JSON or YAML: in quotes or not, in nested lists, or the `data` of a matrix. Or none."""
    if isinstance(value, dict):
        value = value.get("data")
    if isinstance(value, list) and depth and len(value) <= _MOST_IN_A_LIST:
        parts = [numbers_in(part, depth - 1) for part in value]
        return [number for part in parts for number in part] if all(parts) else []
    number = to_number(str(value).strip()) if isinstance(value, str | int | float) and value != "" else None
    return [] if number is None else [number]


def _lines(file: File) -> Iterator[tuple[int, str]]:
    text = unicodedata.normalize("NFKC", file.text()).translate(_PUNCTUATION)
    return enumerate(re.split(r"\r*\n|\r", text), start=1)


def _cells(line: str) -> list[str]:
    # A spreadsheet takes a line with spaces for one cell, which it may quote, or follow with empty ones.
    line = re.sub(r'^"([^",]+ [^",]+)",*$|^([^",]+ [^",]+),+$', r"\1\2", line.strip(" "))
    if re.match(r"(\w+\()?\[", line):
        line = re.sub(r"^\w+\(|[\[\])]", " ", line).strip()
    line = line.rstrip(";\t") if "," in line.rstrip(";\t") and "." in line else line
    delimiter = next((mark for mark in ";|" if mark in line.rstrip(";")), None) or _delimiter(line)
    if delimiter == " ":
        line = line.replace("\t", " ").rstrip("; ")
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
    cells = [_unquoted(cell) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _delimiter(line: str) -> str:
    words = re.sub(r'"[^"]*"', "0", line).split()
    commas_are_decimal = len(words) > 1 and all(
        _DECIMAL_COMMA.fullmatch(word) or _GROUPED.fullmatch(word) for word in words if "," in word
    )
    if any("," in word for word in words) and not commas_are_decimal:
        return ","
    spaced = any(len(cell.split()) > 1 and all(map(to_number, cell.split())) for cell in line.split("\t"))
    return "\t" if "\t" in line and "\t\t" not in line and not spaced else " "


def _unquoted(cell: str) -> str:
    return cell.strip().removeprefix("=").strip("\"'").strip()


def to_number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        pass
    if _NO_VALUE.fullmatch(cell):
        return math.nan
    if _DECIMAL_COMMA.fullmatch(cell):
        return float(cell.replace(",", "."))
    if grouped := _GROUPED.fullmatch(cell):
        return float(cell.replace(grouped["group"], "").replace(",", "."))
    return None


def _count_numbers(row: Row) -> int:
    return sum(to_number(cell) is not None for cell in row.cells if cell)


def _is_data(row: Row) -> bool:
    starts_with_number = bool(row.cells[0]) and to_number(row.cells[0]) is not None
    return starts_with_number or _count_numbers(row) * 2 > len(row.cells)
