"""`chronostream inspect`: what a recording holds, with no server."""

import json
from typing import TYPE_CHECKING

from chronostream_cli.client_flags import Json
from chronostream_cli.console import new_app, progress_bar
from chronostream_cli.recording_flags import RecordingPath, account, account_fields, with_recording_flags

if TYPE_CHECKING:
    from chronostream_client.recordings import Options

app = new_app()

_FRAMES_OF_A_CAMERA = 30


@app.command()
@with_recording_flags
def inspect(path: RecordingPath, options: "Options", as_json: Json = False) -> None:
    """Read a recording through, and show what was found and assumed, and whether depth and poses agree."""
    from dataclasses import asdict
    from itertools import islice

    from chronostream_client.recordings import open_recording
    from chronostream_client.recordings.summary import summarise
    from chronostream_client.recordings.up import describe_direction
    from chronostream_client.recordings.views import GOOD_AGREEMENT

    with open_recording(path, options) as recording, progress_bar() as progress:
        progress.live.transient = True
        frames = islice(recording, recording.count or _FRAMES_OF_A_CAMERA)
        summary = summarise(progress.track(frames, recording.count, description="reading"))
    if as_json:
        measured = {"median_depth_m": recording.depth_m, "agreement": recording.agreement}
        print(json.dumps(account_fields(recording) | asdict(summary) | measured))
        return
    print(*account(recording), sep="\n")
    print(f"usable   {summary.frames} frames over {summary.duration_s:.1f} s, along {summary.path_m:.1f} m")
    for reason, count in recording.skipped.items():
        print(f"skipped  {count}: {reason}")
    if summary.color_size:
        print("colour   {}×{}".format(*summary.color_size))
    if k := summary.intrinsics:
        lens = f"fx {k.fx:.1f}, fy {k.fy:.1f}, cx {k.cx:.1f}, cy {k.cy:.1f}"
        print(f"depth    {k.width}×{k.height}, median {recording.depth_m or 0:.2f} m; {lens}")
        print(f"up       {describe_direction(recording.up or (0, 0, 1))}")
    if recording.agreement is not None:
        verdict = "agree" if recording.agreement >= GOOD_AGREEMENT else "disagree"
        print(
            f"check    depth and poses {verdict}: {recording.agreement:.0%} of points line up between frames"
        )
    elif summary.intrinsics:
        print("check    no two frames overlap from different places, so the poses cannot be checked")
