import cv2
import numpy as np
import pytest
import zstandard

from chronostream_client.wire.inputs import Frame
from chronostream_memory.geometry.poses import make_pose
from chronostream_service.decoding.inputs import DecodeError, decode_frame, decode_whole
from chronostream_service.history.frames import pack_keyframe, pack_pixels, unpack_keyframe
from tests.support.service_api import (
    INTRINSICS,
    block_depth_mm,
    block_detection,
    block_mask,
    depth,
    encoded,
    picture,
    rgbd,
)


def decoded(**changes):
    return decode_whole(Frame(**rgbd(1, **changes)))


@pytest.mark.parametrize("encoding", ["png16", "u16", "f32", "u16+zstd", "f32+zstd"])
def test_every_encoding_gives_the_same_metres_and_no_reading_is_zero(encoding):
    raw = block_depth_mm().astype("<f4" if "f32" in encoding else "<u2")
    unread = [0, 65535, np.nan, np.inf, -np.inf, -5] if "f32" in encoding else [0, 65535] * 3
    raw[0, :6] = unread
    data = encoded(raw) if encoding == "png16" else raw.tobytes()
    if encoding.endswith("zstd"):
        data = zstandard.ZstdCompressor(write_content_size=False).compress(data)
    confidence = np.full(raw.shape, 2, np.uint8)
    confidence[0, 6] = 0
    frame, _ = decoded(depth=depth(data=data, encoding=encoding, confidence=encoded(confidence)))
    expected = block_depth_mm() / 1000
    expected[0, :7] = 0
    assert frame.depth.depth_m.dtype == np.float32
    np.testing.assert_allclose(frame.depth.depth_m, expected, rtol=1e-6)


def test_masks_as_libraries_save_them_all_mean_the_same():
    mask, black, opaque = block_mask(), block_mask() * 0, block_mask() * 0 + 255
    saved = [
        mask // 255,
        (mask // 255).astype(np.uint16),
        np.dstack([black, black, mask]),
        np.dstack([black, black, black, mask]),
        np.dstack([mask, mask, mask, opaque]),
    ]
    _, detections = decoded(detections=[{"label": "a", "mask": encoded(pixels)} for pixels in saved])
    assert [np.array_equal(found.mask, mask > 0) for found in detections] == [True] * len(saved)


@pytest.mark.parametrize("width", [1, 7, 8, 9, 163])
@pytest.mark.parametrize("row_filter", ["NONE", "SUB", "UP", "AVG", "PAETH"])
def test_a_black_and_white_mask_of_any_width_and_filter_comes_back_whole(width, row_filter):
    mask = np.random.default_rng(width).random((11, width)) < 0.5
    flags = (
        cv2.IMWRITE_PNG_BILEVEL,
        1,
        cv2.IMWRITE_PNG_FILTER,
        getattr(cv2, f"IMWRITE_PNG_FILTER_{row_filter}"),
    )
    png = cv2.imencode(".png", mask.astype(np.uint8) * 255, flags)[1].tobytes()
    _, (found,) = decoded(detections=[{"label": "a", "mask": png}])
    assert found.mask.dtype == bool and found.mask.flags.c_contiguous
    assert np.array_equal(found.mask, mask)
    with pytest.raises(DecodeError, match=r"detections\.0\.mask"):
        decoded(detections=[{"label": "a", "mask": png[:43] + png[-12:]}])


def test_colour_is_left_for_keyframes_and_its_intrinsics_are_rescaled():
    assert decode_frame(Frame(**rgbd(1))).color is None
    doubled = {"fx": 320, "fy": 320, "cx": 159.5, "cy": 119.5, "width": 320, "height": 240}
    frame, _ = decoded(color={"data": picture(), "intrinsics": doubled})
    assert frame.color.intrinsics == frame.depth.intrinsics
    assert frame.color.rgb[60, 80].argmax() == 0


def test_a_kept_view_gives_back_the_masks_and_the_same_points_from_fewer_pixels():
    raw = np.arange(480 * 640, dtype="<u4").reshape(480, 640) % 5000
    big = depth(data=raw.astype("<u2").tobytes(), intrinsics=INTRINSICS | {"width": 640, "height": 480})
    frame, detections = decoded(depth=big, detections=[block_detection()])
    view = unpack_keyframe(pack_keyframe(frame, pack_pixels(frame, detections), None, make_pose((0, 0, 1))))
    assert np.array_equal(view.detections[0].mask, block_mask() > 0)
    assert view.depth.map_from_camera.position == pytest.approx((0, 0, 1.6))
    kept = view.depth.intrinsics.unproject(100, 50, view.depth.depth_m[50, 100])
    assert kept == pytest.approx(frame.depth.intrinsics.unproject(200, 100, frame.depth.depth_m[100, 200]))
