"""Segmenting a cluttered VGA frame, against decoding it."""

import statistics
import time

from chronostream_lab.bench.speed.footage import on_the_wire
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup
from chronostream_service.decoding.inputs import decode_whole
from chronostream_service.perception import geometric

EVERY = 3


def run(setup: Setup) -> list[Measure]:
    """By turns, so that a change in the machine's speed meets both."""
    desk, perceiver, decoding_ms, segmenting_ms = setup.desk, geometric.GeometricPerceiver(), [], []
    geometric.warm_up()
    for message in map(on_the_wire, desk.messages[::EVERY]):
        started_s = time.process_time()
        frame, _ = decode_whole(message)
        decoded_s = time.process_time()
        perceiver.perceive(frame, desk.up, ())
        segmenting_ms.append(1000 * (time.process_time() - decoded_s))
        decoding_ms.append(1000 * (decoded_s - started_s))
    decoding, segmenting = statistics.median(decoding_ms), statistics.median(segmenting_ms)
    return [
        Measure("decoding", decoding, "ms"),
        Measure("segmenting", segmenting, "ms"),
        Measure("against decoding", segmenting / decoding, "×", at_most=10),
    ]
