"""Labels, in the words that people use, from a detector's classes or from phrases."""

from collections.abc import Mapping, Sequence

from chronostream_memory.geometry.colors import COLOR_NAMES

_EVERYDAY = {
    "aeroplane": "airplane",
    "cell phone": "phone",
    "dining table": "table",
    "diningtable": "table",
    "hair drier": "hair dryer",
    "motorbike": "motorcycle",
    "potted plant": "plant",
    "pottedplant": "plant",
    "sofa": "couch",
    "sports ball": "ball",
    "tvmonitor": "tv",
}

_NEVER_ANNOTATED_IN_COCO = {
    12: "street sign",
    26: "hat",
    29: "shoe",
    30: "eye glasses",
    45: "plate",
    66: "mirror",
    68: "window",
    69: "desk",
    71: "door",
    83: "blender",
}
"""Models list these and cannot find them. To claim them would turn "unknown" into a false "no door"."""


def everyday_labels(id2label: Mapping[int, str]) -> dict[int, str]:
    """The classes that the model can really give."""
    is_coco = _NEVER_ANNOTATED_IN_COCO.items() <= id2label.items()
    names = {
        index: name.lower().replace("_", " ").strip()
        for index, name in id2label.items()
        if name != "N/A" and not (is_coco and index in _NEVER_ANNOTATED_IN_COCO)
    }
    return {index: _EVERYDAY.get(name, name) for index, name in names.items()}


def labels_by_phrase(asked: Sequence[str], standing: Sequence[str]) -> dict[str, str]:
    """Each distinct phrase to look for, with its label. The fold names colours, so "red cup" gives "cup"."""
    labels = {}
    for phrase in (*asked, *standing):
        if words := phrase.lower().split():
            has_color = len(words) > 1 and words[0] in (*COLOR_NAMES, "grey")
            labels[" ".join(words)] = " ".join(words[has_color:])
    return labels
