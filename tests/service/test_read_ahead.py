import threading

import msgpack
import numpy as np
import pytest

from chronostream_memory.graph.codec import FormatError
from chronostream_service.decoding import inbox
from chronostream_service.history.frames import pack_pixels
from chronostream_service.mapper import read_ahead as module
from chronostream_service.mapper.read_ahead import read_ahead
from chronostream_service.store.values import Waiting
from tests.support.service_api import block_detection, block_mask, picture, rgbd


def waiting(seq, **changes):
    message = rgbd(seq, **{"detections": [block_detection()], **changes})
    return Waiting(inbox.wrap_message(msgpack.packb(message), is_frame=True), 0)


def behind_a_slow_fold(batch):
    for opened in read_ahead(batch):
        yield opened
        module._DECODER.submit(int).result()


def test_frames_with_detections_are_decoded_ahead_and_a_spoilt_one_is_left_to_the_fold():
    spoilt = {"data": picture()[:200]}
    batch = [waiting(1), waiting(2), waiting(3, detections=None), waiting(4, color=spoilt), waiting(5)]
    opened = list(behind_a_slow_fold(batch))
    assert [one.waiting for one in opened] == batch
    assert [one.message.seq for one in opened] == [1, 2, 3, 4, 5]
    assert [one.decoded is not None for one in opened] == [False, True, False, False, True]
    frame, (found,) = opened[4].decoded
    assert frame.t == opened[4].message.t
    assert np.array_equal(found.mask, block_mask() > 0)
    assert opened[4].pixels == pack_pixels(frame, [found])


def test_an_unreadable_input_fails_only_when_its_turn_comes():
    inputs = behind_a_slow_fold([waiting(1), waiting(2), Waiting(b"\x02f", 0)])
    assert [next(inputs).message.seq, next(inputs).message.seq] == [1, 2]
    with pytest.raises(FormatError, match="later release"):
        next(inputs)


def test_a_decoder_that_is_busy_with_another_session_is_not_waited_for():
    released = threading.Event()
    other = module._DECODER.submit(released.wait, 60)
    try:
        assert [one.message.seq for one in read_ahead([waiting(1), waiting(2), waiting(3)])] == [1, 2, 3]
        assert not other.done()
    finally:
        released.set()
