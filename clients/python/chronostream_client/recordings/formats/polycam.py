"""Polycam's raw export: keyframes that are named by their microseconds, each with a camera's JSON."""

from contextlib import suppress

from chronostream_client.errors import RecordingError
from chronostream_client.recordings.calibration import told_lens
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.pose_files import matrix_pose
from chronostream_client.recordings.recording import Y_UP, Recording
from chronostream_client.recordings.shots import Rig, Shot, recording_of
from chronostream_client.recordings.tables import numbers_in


def recognises(files: Files) -> bool:
    camera = files.first(r"(keyframes/)?(corrected_)?cameras/\d+\.json")
    return camera is not None and "t_00" in camera.text()


def read(files: Files, options: Options) -> Recording:
    def numbered(folder: str, ending: str) -> dict[int, File]:
        return files.numbered(rf"(?:keyframes/)?{folder}/(\d+)\.{ending}")

    # The corrected poses have their loops closed, and go with the corrected pictures.
    kind = "corrected_" if numbered("corrected_cameras", "json") else ""
    cameras = numbered(f"{kind}cameras", "json")
    colors = numbered(f"{kind}images", "jpe?g") or numbered("images", "jpe?g")
    depths, confidences = numbered("depth", "png"), numbered("confidence", "png")

    def shot(place: int, stamp_us: int) -> Shot:
        camera, pose = cameras.get(stamp_us), None
        with suppress(RecordingError):
            fields = camera.json() if camera else {}
            pose = matrix_pose(
                numbers_in([fields.get(f"t_{row}{column}") for row in range(3) for column in range(4)])
            )
        t = place / options.fps if options.fps else stamp_us / 1e6
        return Shot(t, colors.get(stamp_us), depths.get(stamp_us), pose, confidences.get(stamp_us), camera)

    shots = [shot(*placed) for placed in enumerate(sorted(cameras.keys() | depths.keys()))]
    rig = Rig(told_lens(files, options), posed=not options.poses, axes="opengl", conventions="fixed")
    recording = recording_of("polycam", files, shots, rig, options)
    if rig.posed:
        recording.found.append(f"poses from {kind}cameras")
        recording.up = Y_UP
    return recording
