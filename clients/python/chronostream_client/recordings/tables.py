"""Tables of numbers, however an editor, a script or a spreadsheet saved them."""

import csv
import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from chronostream_client.errors import RecordingError
from chronostream_client.recordings.files import File

_NO_VALUE = re.compile(r"|-+|n/?a|#n/a|null|none|[+-]?1\.#(inf|ind|qnan)\d*|[+-]?nan\(\w*\)", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?\d{1,3}(?P<group>[ ',.])\d{3}((?P=group)\d{3})*(?P<fraction>[.,]\d+)?")
_PUNCTUATION = str.maketrans({"\u2212": "-", "\ufeff": "", "\x1a": "", "\0": "", "’": "'"})


@dataclass(frozen=True)
class Row:
    file: File
    line: int
    cells: list[str]

    def number(self, column: int) -> float:
        """NaN where the cell says that it has no value."""
        value = _number(self.cells[column])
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
    lines = re.split(r"\r*\n|\r", unicodedata.normalize("NFKC", file.text()).translate(_PUNCTUATION))
    for number, line in enumerate(lines, start=1):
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


def _cells(line: str) -> list[str]:
    line = line.strip(" ")
    if re.match(r"(\w+\()?\[", line):
        line = re.sub(r"^\w+\(|[\[\])]", " ", line).strip()
    line = line.rstrip(";\t") if "," in line.rstrip(";\t") and "." in line else line
    delimiter = next((mark for mark in ";|" if mark in line.rstrip(";")), None) or _delimiter(line)
    if delimiter == " ":
        line = line.replace("\t", " ").rstrip("; ")
    cells = [_unquoted(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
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
    spaced = any(len(cell.split()) > 1 and all(map(_number, cell.split())) for cell in line.split("\t"))
    return "\t" if "\t" in line and "\t\t" not in line and not spaced else " "


def _unquoted(cell: str) -> str:
    return cell.strip().removeprefix("=").strip("\"'").strip()


def _number(cell: str) -> float | None:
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
    return sum(_number(cell) is not None for cell in row.cells if cell)


def _is_data(row: Row) -> bool:
    starts_with_number = bool(row.cells[0]) and _number(row.cells[0]) is not None
    return starts_with_number or _count_numbers(row) * 2 > len(row.cells)


def seconds(time: float, column: str = "") -> float:
    """By the unit in the column's name, or else by the size that Unix time has in each unit."""
    for unit, per_second in (("ns", 1e9), ("us", 1e6), ("ms", 1e3)):
        if re.search(rf"(?<![a-z]){unit}(?![a-z])", column) or time > 1e8 * per_second:
            return time / per_second
    return time
