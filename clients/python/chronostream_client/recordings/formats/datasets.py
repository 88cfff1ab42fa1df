"""ScanNet, 7-Scenes, Replica and ICL-NUIM: numbered pictures from a 30 Hz camera, with a pose for each."""

import re
from collections.abc import Mapping
from dataclasses import replace

from chronostream_client.errors import RecordingError
from chronostream_client.poses import Floats
from chronostream_client.recordings.calibration import Lens, find_lens, read_lens, told_lens
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.shots import (
    Rig,
    Shot,
    find_pose_file,
    note_poses,
    note_published,
    recording_of,
)

_FPS = 30.0
_SEVEN_SCENES_DEPTH = Lens((585.0, 585.0, 320.0, 240.0, 640, 480), "that of 7-Scenes")
_SEVEN_SCENES_COLOR = Lens((525.0, 525.0, 320.0, 240.0, 640, 480), "that of 7-Scenes")
_REPLICA = Lens((600.0, 600.0, 599.5, 339.5, 1200, 680), "Replica's usual one")
_ICL_NUIM = Lens((481.2, -480.0, 319.5, 239.5, 640, 480), "that of ICL-NUIM")
_ICL_POSES = r"[^/]*\.gt\.freiburg"


class ScanNet:
    """As the Python exporter writes it, in folders, or the C++ one, as `frame-000000.depth.pgm`."""

    def recognises(self, files: Files) -> bool:
        return bool(files.first(r"(intrinsics?/)?intrinsics?_depth\.txt|_info\.txt"))

    def read(self, files: Files, options: Options) -> Recording:
        colors = files.numbered(r"(?:colou?r/|frame-)(\d+)(?:\.color)?\.(?:jpe?g|png)")
        depths = files.numbered(r"(?:depth/|frame-(?=\d+\.depth))(\d+)(?:\.depth)?\.(?:png|pgm)")
        poses = files.numbered(r"(?:poses?/|frame-)(\d+)(?:\.pose)?\.txt")
        lens = told_lens(files, options) or self._lens(files, "depth")
        rig = Rig(lens, color_lens=self._lens(files, "color"), posed=bool(poses) and not options.poses)
        return _numbered("scannet", files, colors, depths, poses, rig, options)

    def _lens(self, files: Files, kind: str) -> Lens | None:
        if file := files.first(rf"(intrinsics?/)?intrinsics?_{kind}\.txt"):
            return read_lens(file)
        info = files.find("_info.txt")
        line = info and re.search(rf"(?i)m_calibration{kind}Intrinsic\s*=((\s+[-+.\de]+){{16}})", info.text())
        if not info or not line:
            return None
        k = [float(value) for value in line[1].split()]
        return Lens((k[0], k[5], k[2], k[6]), info.name)


class SevenScenes:
    def recognises(self, files: Files) -> bool:
        return files.first(r"(seq-\d+/)?frame-\d+\.depth\.png") is not None

    def read(self, files: Files, options: Options) -> Recording:
        sequences = {match[1] or "" for match, _ in files.matching(r"(seq-\d+/)?frame-\d+\.depth\.png")}
        if len(sequences) > 1:
            raise RecordingError(f"{files.path} holds {len(sequences)} sequences. Name one: {min(sequences)}")
        colors, depths, poses = (
            files.numbered(rf"(?:seq-\d+/)?frame-(\d+)\.{ending}")
            for ending in (r"color\.(?:png|jpe?g)", r"depth\.png", r"pose\.txt")
        )
        own = find_lens(files, options, beside=files.path.absolute().name.lower().startswith("seq"))
        posed = bool(poses) and not options.poses
        rig = Rig(own or _SEVEN_SCENES_DEPTH, color_lens=None if own else _SEVEN_SCENES_COLOR, posed=posed)
        return _numbered("7-scenes", files, colors, depths, poses, rig, options)


class Replica:
    """As rendered for iMAP and NICE-SLAM."""

    def recognises(self, files: Files) -> bool:
        return files.first(r"results/depth\d+\.png") is not None

    def read(self, files: Files, options: Options) -> Recording:
        colors = files.numbered(r"results/frame(\d+)\.(?:jpe?g|png)")
        depths = files.numbered(r"results/depth(\d+)\.png")
        pose_file = find_pose_file(files, options, r"traj\.txt")
        poses = {number: row.pose for number, row in enumerate(pose_file.rows)} if pose_file else {}
        beside = files.path.parent / "cam_params.json"
        lens = find_lens(files, options) or (read_lens(File.at(beside)) if beside.is_file() else _REPLICA)
        recording = _numbered(
            "replica", files, colors, depths, poses, Rig(lens, 1 / 6553.5, posed=bool(poses)), options
        )
        if pose_file:
            note_poses(recording, pose_file)
        return recording


class IclNuim:
    """Its "TUM RGB-D compatible" PNGs. Its world is left-handed, which the negative fy says."""

    def recognises(self, files: Files) -> bool:
        associations = files.find("associations.txt")
        numbered = associations and re.search(r"(?m)^(\d+) depth/\1\.png \1 rgb/\1\.png", associations.text())
        return bool(files.first(_ICL_POSES) or (numbered and not files.first(r"[^/]*(poses|traj).*")))

    def read(self, files: Files, options: Options) -> Recording:
        colors, depths = (files.numbered(rf"{kind}/(\d+)\.(?:png|jpe?g)") for kind in ("rgb", "depth"))
        pose_file = find_pose_file(files, replace(options, time_unit="s"), _ICL_POSES, r"groundtruth\.txt")
        rows = pose_file.rows if pose_file else []
        # What stands in the time's column is the picture's number.
        numbers = (round(row.t) if row.t is not None else row.frame for row in rows)
        poses = {number: row.pose for number, row in zip(numbers, rows, strict=True) if number is not None}
        rig = Rig(find_lens(files, options) or _ICL_NUIM, 1 / 5000, posed=pose_file is not None)
        recording = _numbered("icl-nuim", files, colors, depths, poses, rig, options)
        recording.usual_axes = "unity"  # Many write its fy without the sign.
        if pose_file:
            note_poses(recording, pose_file)
        elif not recording.unread_poses:
            beside = (file.name for name, file in files.beside() if re.fullmatch(_ICL_POSES, name))
            recording.unread_poses = next(beside, None)
        return recording


def _numbered(
    format: str,
    files: Files,
    colors: dict[int, File],
    depths: dict[int, File],
    poses: Mapping[int, File | Floats | None],
    rig: Rig,
    options: Options,
) -> Recording:
    fps = options.fps or _FPS
    numbers = sorted(colors.keys() | depths.keys())
    shots = [Shot(n / fps, colors.get(n), depths.get(n), poses.get(n)) for n in numbers]
    recording = recording_of(format, files, shots, rig, options)
    if rig.lens and rig.lens in (_SEVEN_SCENES_DEPTH, _REPLICA, _ICL_NUIM):
        note_published(recording, rig.lens)
    if not options.fps:
        recording.assumed["--fps"] = f"the pictures' numbers count {fps:g} frames a second"
    return recording
