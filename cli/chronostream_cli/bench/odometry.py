"""`chronostream bench odometry`."""

import json
from dataclasses import asdict

from chronostream_cli.client_flags import Json, errors_in_one_line
from chronostream_cli.recording_flags import RecordingPath


def run(path: RecordingPath, as_json: Json = False) -> None:
    """Track a recording without its poses, and compare the result with them."""
    from chronostream_client.recordings.drift import measure_drift

    with errors_in_one_line():
        drift = measure_drift(path)
    if as_json:
        print(json.dumps(asdict(drift)))
        return
    print(f"tracked {drift.tracked} of {drift.frames} frames: {drift.path_m:.1f} m, {drift.turn_deg:.0f}°")
    print(f"absolute trajectory error: {drift.ate_rmse_m:.3f} m RMS")
    print(f"from the first pose: {drift.position_rmse_m:.3f} m and {drift.rotation_rmse_deg:.1f}° RMS")
