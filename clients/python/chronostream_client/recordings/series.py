"""Files of one kind, by the number in their names."""

import re
from typing import TypeAlias

from chronostream_client.errors import RecordingError
from chronostream_client.recordings.files import File, Files, key_of
from chronostream_client.recordings.picture_files import COLOR_ENDINGS, DEPTH_ENDINGS

Series: TypeAlias = dict[float, File]
"""The number counts frames, or is a time."""

_CONFIDENCE = r"conf(idence)?s?(?![a-z])"
_NOT_COLOR = rf"depth|{_CONFIDENCE}|mask|label|seg(?![a-z])|segm|semantic|instance|normal|thumb|preview"
_NUMBERED = re.compile(r"(.*?)(\d+(?:\.\d+)?)([^\d/]*)\.\w+")


def depth_series(files: Files) -> Series:
    return series(files, rf"(?!.*{_CONFIDENCE}).*depth.*\.({DEPTH_ENDINGS})", prefer="raw|aligned")


def color_series(files: Files) -> Series:
    return series(files, rf"(?!.*({_NOT_COLOR})).*\.({COLOR_ENDINGS})", prefer="rgb|colou?r|image|frame")


def confidence_series(files: Files) -> Series:
    return series(files, rf".*{_CONFIDENCE}.*\.(png|npy)", prefer="conf")


def series(files: Files, pattern: str, prefer: str = "") -> Series:
    """Files of one kind share all of their name but the number. Of several kinds, the likeliest."""
    kinds: dict[str, Series] = {}
    for match, file in files.matching(pattern):
        if parts := _NUMBERED.fullmatch(match[0]):
            kinds.setdefault(f"{parts[1]}N{parts[3]}", {})[float(parts[2])] = file
    most = max(map(len, kinds.values()), default=0)
    names = [name for name, found in kinds.items() if len(found) * 4 >= most]
    names = [name for name in names if re.search(prefer, name)] or names
    if len(names) > 1:
        raise RecordingError(
            f"{files.path} holds more than one series ({names[0]} and {names[1]}). "
            "Name the folder of one recording, or move the other series out of it"
        )
    return kinds[names[0]] if names else {}


def number_in(name: str) -> float | None:
    parts = _NUMBERED.fullmatch(key_of(name))
    return float(parts[2]) if parts else None


def natural_order(name: str) -> list[str]:
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", key_of(name))]
