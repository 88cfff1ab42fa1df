"""The fold of a keyframe."""

from chronostream_lab.bench.speed.footage import on_the_wire
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup
from chronostream_memory import Memory, warm_up
from chronostream_service.decoding.inputs import decode_whole


def run(setup: Setup) -> list[Measure]:
    count = len(setup.desk.keyframes)
    keyframes = [decode_whole(on_the_wire(fields)) for fields in setup.desk.play(0, count)]
    warm_up()
    memory, started = Memory("room", setup.desk.up), setup.clock()
    for frame, detections in keyframes:
        memory.apply(frame, detections or [])
    return [
        Measure("masks a keyframe", sum(len(detections or ()) for _, detections in keyframes) / count),
        Measure("a keyframe", 1000 * (setup.clock() - started) / count, "ms"),
    ]
