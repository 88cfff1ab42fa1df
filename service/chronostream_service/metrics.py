"""Prometheus metrics. No label takes a value that a client chooses, so their number is bounded."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)

FRAMES = Counter("chronostream_frames", "Frames, by what became of them.", ["outcome"])
KEYFRAMES = Counter("chronostream_keyframes", "Keyframes wanted, by how each was perceived.", ["outcome"])
DEPTH_SKIPPED = Counter("chronostream_depth_skipped", "Frames whose depth a live session left out.")
LAG = Histogram("chronostream_lag_seconds", "From an input's storing to its commit.", buckets=_SECONDS)
STAGES = Histogram("chronostream_stage_seconds", "One stage of an input's way.", ["stage"], buckets=_SECONDS)
REQUESTS = Histogram(
    "chronostream_request_seconds", "HTTP requests, with any wait.", ["route", "status"], buckets=_SECONDS
)
SOCKETS = Gauge("chronostream_sockets", "Open streams.")
BUFFERED_BYTES = Gauge("chronostream_buffered_bytes", "Messages received and not yet answered.")
WORK_STOPPED = Counter("chronostream_work_stopped", "Requests whose work was given up.", ["reason"])
LEASES = Gauge("chronostream_leases", "Sessions that this mapper holds.")
LEASE_CHANGES = Counter("chronostream_lease_changes", "Leases claimed, released and lost.", ["change"])
STORE_ERRORS = Counter("chronostream_store_errors", "Calls to the store that failed.")
