"""A recording's own instance masks: a picture of ids for each frame, and perhaps a file of their names."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from chronostream_client.errors import RecordingError, Skip
from chronostream_client.frames import Detection
from chronostream_client.recordings.files import File, Files, key_of
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import read_ids
from chronostream_client.recordings.series import Series, number_in, series

_PICTURES = r"\.(png|npy|tiff?)"
_NAMES_FILE = r"(.*/)?(labels?|names|classes|instances?|objects|masks?)\.(txt|csv|tsv|json|ya?ml)"
_NO_THING = re.compile(r"_*(background|void|unlabell?ed|ignore|wall|floor|ceiling)s?_*", re.IGNORECASE)
_MOST_IDS = 500
_PICTURES_TRIED = 5


@dataclass(frozen=True)
class Masks:
    pictures: Series
    names: Mapping[int, str]
    account: str

    def detections(self, shot: File, width: int, height: int) -> list[Detection] | None:
        """Of the frame that has this file. An id is no track: many tools number each picture afresh."""
        number = number_in(shot.name)
        if number is None or number not in self.pictures:
            return None
        file = self.pictures[number]
        ids = read_ids(file)
        if abs(ids.shape[1] * height / (ids.shape[0] * width) - 1) > 0.02:
            raise Skip(
                "unusable mask", f"{file.name} has another shape than its picture, of {width}×{height}"
            )
        ids = cv2.resize(ids, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        present = np.unique(ids[ids > 0]).tolist()
        if len(present) > _MOST_IDS:
            raise Skip("unusable mask", f"{file.name} has over {_MOST_IDS} ids: save it without loss")
        labels = {id: self.names.get(id, "object") for id in present}
        return [
            Detection(label, mask=ids == id) for id, label in labels.items() if not _NO_THING.fullmatch(label)
        ]


def find_masks(files: Files, options: Options, warnings: list[str], *, unasked: bool) -> Masks | None:
    """Those that the user names or, if `unasked`, those that the folder has."""
    if options.masks == "none" or not (options.masks or unasked):
        return None
    if options.masks:
        pictures = series(files, rf"{re.escape(key_of(options.masks))}/.*{_PICTURES}")
        if not pictures:
            files = Files(Path(options.masks).expanduser(), files.resources)
            pictures = series(files, rf".*{_PICTURES}")
        if not pictures:
            raise RecordingError(f"--masks {options.masks} holds no numbered PNG, TIFF or .npy pictures")
    elif not (pictures := _likely_masks(files)):
        if unused := files.first(rf".*(instance|mask).*\d.*{_PICTURES}"):
            warnings.append(
                f"{unused.name} and its like are not used. If they show instances' ids, give --masks"
            )
        return None
    first, names_file = next(iter(pictures.values())), files.first(_NAMES_FILE)
    account = f"instance masks from {first.name} on" + (f", named by {names_file.name}" if names_file else "")
    return Masks(pictures, _read_names(names_file) if names_file else {}, account)


def _likely_masks(files: Files) -> Series:
    with suppress(RecordingError):  # Several series are a file for each instance, or have different purposes.
        if instances := series(files, rf".*instance.*{_PICTURES}", prefer=r"^instances?/"):
            return instances
        masks = series(files, rf".*mask.*{_PICTURES}")
        return masks if files.first(_NAMES_FILE) or not _are_binary(masks) else {}
    return {}


def _are_binary(pictures: Series) -> bool:
    """Such masks usually mark the valid pixels, or the foreground."""
    values: set[int] = set()
    for file in list(pictures.values())[:: max(1, len(pictures) // _PICTURES_TRIED)]:
        with suppress(Skip):
            values.update(np.unique(read_ids(file)).tolist())
    return len(values - {0}) < 2


def _read_names(file: File) -> dict[int, str]:
    """Ids with names, either way round."""
    if file.suffix in (".json", ".yaml", ".yml"):
        document = file.json() if file.suffix == ".json" else file.yaml()
        document = next((part for part in document.values() if isinstance(part, dict)), document)
        lines = [f"{key}\t{value}" for key, value in document.items() if isinstance(value, str | int)]
    else:
        lines = file.text().splitlines()
    names = {}
    for line in lines:
        line = (
            re.sub(r"[^\S\t]+", " ", unicodedata.normalize("NFKC", line))
            .replace('"', "")
            .strip("\ufeff\0 ,;\t")
        )
        if pair := re.fullmatch(r"(?P<id>\d+)(\.0+)?[\s,;:=|]+(?P<name>.*[^\W\d].*)", line) or re.fullmatch(
            r"(?P<name>[^\W\d].*?)[\s,;:=|]+(?P<id>\d+)", line
        ):
            names[int(pair["id"])] = re.split(r"[,;\t|]", pair["name"])[0].replace("_", " ").strip()[:200]
    if not names:
        raise RecordingError(
            f'{file.name} gives no ids with names. Write lines such as "1 chair", or give --masks none'
        )
    return names
