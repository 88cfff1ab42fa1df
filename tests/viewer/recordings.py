"""Tiny recordings to upload."""

import io
import zipfile

from tests.support.service_api import LOOKING_DOWN, block_depth_mm, encoded, picture


def scan(frames=3):
    """A plain folder's files, by name."""
    pose = " ".join(str(value) for row in LOOKING_DOWN["matrix"] for value in row)
    files = {"scan/poses.txt": f"{pose}\n" * frames, "scan/K.txt": "160 160 79.5 59.5"}
    for number in range(frames):
        files[f"scan/images/{number}.jpg"] = picture()
        files[f"scan/depth/{number}.png"] = encoded(block_depth_mm())
    return files


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()
