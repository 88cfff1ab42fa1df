"""The real DETR and SAM 2.1 on a real picture, and SAM 3's real classes with tiny random weights."""

import string
from dataclasses import replace

import cv2
import numpy as np
import pytest

from chronostream_memory.geometry.poses import make_pose, yaw_quaternion
from chronostream_memory.graph.inputs import Color, Detection, Frame
from chronostream_service.perceiver import PerceptionError
from chronostream_service.perception.pixels import box_of, box_overlap
from chronostream_service.perception.refiner import Refiner
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from tests.support import needs
from tests.support.random_sam3 import TINY, save_random_sam3

needs.module("transformers")
pytestmark = pytest.mark.xdist_group("perception models")
UP = (0, 1, 0)
COUCH = 174
"""A frame of the walk that shows it."""
COUCH_BOX = (0, 162, 460, 360)


def perceiver(name, device="cpu", **settings):
    return Perceivers(PerceptionSettings(device=device, **settings)).get(name)


@pytest.fixture(scope="module")
def detector():
    return perceiver("detector", detector_short_side_px=384)


@pytest.fixture(scope="module")
def couch_frame():
    folder = needs.shared("recordings/hololens-office")
    rgb = cv2.imread(str(sorted((folder / "images").iterdir())[COUCH]), cv2.IMREAD_COLOR_RGB)
    return Frame(0.0, np.loadtxt(folder / "poses.txt")[COUCH].reshape(4, 4), color=Color(rgb))


def couch_in(detections):
    return next(each for each in detections if each.label == "couch")


def test_the_couch_is_found_in_the_same_place_with_the_camera_on_its_side(detector, couch_frame):
    couch = couch_in(detector.perceive(couch_frame, UP, ()))
    pose = couch_frame.world_from_camera @ make_pose((0, 0, 0), yaw_quaternion(np.pi / 2))
    sideways = Frame(0.0, pose, color=Color(np.rot90(couch_frame.color.rgb)))
    x0, y0, x1, y1 = couch.box
    assert couch.score > 0.9
    assert couch_in(detector.perceive(sideways, UP, ())).box == pytest.approx(
        (y0, 540 - x1, y1, 540 - x0), abs=0.1
    )


def test_what_the_ignore_mask_covers_is_not_reported(detector, couch_frame):
    assert detector.perceive(replace(couch_frame, ignore=np.ones((9, 12), bool)), UP, ()) == []


def test_labels_are_everyday_words_and_only_those_that_were_trained(detector):
    labels = detector.labels(["door"])
    assert {"table", "plant", "phone", "couch", "sink"} <= labels
    assert len(labels) == 80
    assert not {"door", "window", "dining table", "n/a"} & labels


def test_a_frame_with_no_colour_shows_a_model_nothing(detector):
    assert detector.perceive(Frame(0.0), UP, ()) == []


def test_each_fault_names_its_mend(couch_frame, tmp_path):
    with pytest.raises(PerceptionError, match="CHRONOSTREAM_DETECTOR_MODEL"):
        perceiver("detector", detector_model=str(tmp_path)).perceive(couch_frame, UP, ())
    with pytest.raises(PerceptionError, match="CHRONOSTREAM_DEVICE"):
        perceiver("detector", "cuda:99").perceive(couch_frame, UP, ())


@pytest.mark.parametrize("size", [{"shortest_edge": 64, "longest_edge": 128}, {"height": 64, "width": 64}])
def test_another_architecture_loads_from_a_folder(couch_frame, tmp_path, size):
    from transformers import YolosConfig, YolosForObjectDetection, YolosImageProcessor

    tiny = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    YolosForObjectDetection(
        YolosConfig(**tiny, num_detection_tokens=3, id2label={0: "Sofa"})
    ).save_pretrained(tmp_path)
    YolosImageProcessor(size=size).save_pretrained(tmp_path)
    found = perceiver("detector", detector_model=str(tmp_path), detector_threshold=0).perceive(
        couch_frame, UP, ()
    )
    assert [each.label for each in found] == ["couch"] * 3


def test_sam2_outlines_the_couch_inside_its_box(couch_frame):
    refined = perceiver("detector", detector_short_side_px=384, refiner_model="facebook/sam2.1-hiera-tiny")
    couch = couch_in(refined.perceive(couch_frame, UP, ()))
    x0, y0, x1, y1 = couch.box
    assert box_overlap(box_of(couch.mask), couch.box) > 0.7
    assert 0.3 < couch.mask.sum() / ((x1 - x0) * (y1 - y0)) < 0.9


@pytest.fixture(scope="module")
def tiny_sam3(tmp_path_factory):
    return save_random_sam3(tmp_path_factory.mktemp("sam3"), **TINY)


NOISE = Frame(0.0, color=Color(np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8)))


def test_sam3_gives_the_masks_and_scores_of_transformers_own_recipe(tiny_sam3):
    import torch
    from transformers import Sam3Model, Sam3Processor

    processor, model = Sam3Processor.from_pretrained(tiny_sam3), Sam3Model.from_pretrained(tiny_sam3)
    with torch.inference_mode():
        outputs = model(**processor(images=NOISE.color.rgb, text="red mug", return_tensors="pt"))
    plain = processor.post_process_instance_segmentation(outputs, threshold=0, target_sizes=[(60, 80)])[0]
    sam3 = perceiver("sam3", sam3_model=tiny_sam3, sam3_threshold=0, sam3_phrases="chair,table")
    best = sam3.perceive(NOISE, UP, ["Red  mug"])[0]
    assert (best.label, best.score) == ("mug", pytest.approx(plain["scores"].max().item(), abs=1e-5))
    assert (best.mask == plain["masks"][plain["scores"].argmax()].numpy()).mean() > 0.999
    assert sam3.labels(["Red  mug", "orange"]) == {"mug", "orange", "chair", "table"}


def test_sam3_encodes_a_picture_once_a_frame_and_a_phrase_once_ever(tiny_sam3):
    from collections import Counter

    from torch.nn.modules.module import register_module_forward_hook

    sam3, runs = perceiver("sam3", sam3_model=tiny_sam3, sam3_threshold=0, sam3_phrases=","), Counter()
    phrases = [*string.ascii_lowercase[:10], "a very long phrase " * 9]
    with register_module_forward_hook(lambda module, *_: runs.update([type(module).__name__])):
        first, second = (sam3.perceive(NOISE, UP, phrases) for _ in range(2))
    assert (runs["Sam3VisionModel"], runs["CLIPTextModelWithProjection"]) == (2, 11)
    assert [each.score for each in first] == [each.score for each in second] != []
    for index, each in enumerate(first):
        assert all(
            (each.mask & other.mask).sum() <= 0.7 * (each.mask | other.mask).sum() for other in first[:index]
        )


def mask_overlap(first, second):
    return (first.mask & second.mask).sum() / (first.mask | second.mask).sum()


def test_sam3_keeps_its_masks_in_bf16(tiny_sam3):
    import torch

    settings = {"sam3_model": tiny_sam3, "sam3_threshold": 0, "sam3_phrases": ","}
    exact = perceiver("sam3", **settings).perceive(NOISE, UP, ["mug"])[0]
    with torch.autocast("cpu", dtype=torch.bfloat16):
        rounded = perceiver("sam3", **settings).perceive(NOISE, UP, ["mug"])
    assert rounded[0].score == pytest.approx(exact.score, abs=0.01)
    assert max(mask_overlap(exact, each) for each in rounded) > 0.9


def test_on_cuda_the_detector_finds_what_it_does_on_the_cpu(cuda, couch_frame):
    on_cpu, on_gpu = (
        perceiver("detector", device, detector_short_side_px=800).perceive(couch_frame, UP, ())
        for device in ("cpu", "cuda")
    )
    assert sorted(each.label for each in on_gpu) == sorted(each.label for each in on_cpu)
    assert couch_in(on_gpu).score == pytest.approx(couch_in(on_cpu).score, abs=0.01)
    assert couch_in(on_gpu).box == pytest.approx(couch_in(on_cpu).box, abs=1)


def test_on_cuda_sam2_draws_the_outline_that_it_does_on_the_cpu(cuda, couch_frame):
    boxed = [Detection("couch", 1.0, box=COUCH_BOX)]
    [on_cpu], [on_gpu] = (
        Refiner("facebook/sam2.1-hiera-tiny", device).with_masks(couch_frame.color.rgb, boxed)
        for device in ("cpu", "cuda")
    )
    assert mask_overlap(on_cpu, on_gpu) > 0.97


def test_on_cuda_sam3_computes_in_bf16_and_agrees_with_the_cpu(cuda, tiny_sam3):
    import torch
    from torch.nn.modules.module import register_module_forward_hook

    def note(module, _inputs, output):
        if isinstance(module, torch.nn.Linear):
            computed.add((output.device.type, output.dtype))

    computed, settings = set(), {"sam3_model": tiny_sam3, "sam3_threshold": 0, "sam3_phrases": ","}
    on_cpu = perceiver("sam3", **settings).perceive(NOISE, UP, ["mug"])
    with register_module_forward_hook(note):
        on_gpu = perceiver("sam3", "auto", **settings).perceive(NOISE, UP, ["mug"])
    assert computed == {("cuda", torch.bfloat16)}
    assert on_gpu[0].score == pytest.approx(on_cpu[0].score, abs=0.01)
    assert max(mask_overlap(on_cpu[0], each) for each in on_gpu) > 0.9


def test_on_cuda_a_full_gpu_is_an_outage_that_passes(cuda, tiny_sam3, request):
    sam3 = perceiver("sam3", "cuda", sam3_model=tiny_sam3, sam3_threshold=0)
    large = Frame(0.0, color=Color(np.zeros((2160, 3840, 3), np.uint8)))
    before = sam3.perceive(NOISE, UP, ())
    free = request.getfixturevalue("full_gpu")
    with pytest.raises(PerceptionError, match=r"out of memory.*Free the GPU"):
        sam3.perceive(large, UP, ())
    free()
    assert [each.score for each in sam3.perceive(NOISE, UP, ())] == [each.score for each in before]
