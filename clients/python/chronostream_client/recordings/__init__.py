"""Recordings of real devices and data sets, as frames that a session takes."""

from chronostream_client.recordings.opening import open_recording
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.pacing import in_real_time
from chronostream_client.recordings.recording import Recording

__all__ = ["Options", "Recording", "in_real_time", "open_recording"]
