"""The real DETR and SAM 2.1 on a real picture, and SAM 3's real classes with tiny random weights."""

import string
from dataclasses import replace

import cv2
import numpy as np
import pytest

from chronostream_memory.geometry.poses import make_pose, yaw_quaternion
from chronostream_memory.graph.inputs import Color, Frame
from chronostream_service.perception.perceiver import PerceptionError
from chronostream_service.perception.pixels import box_of, box_overlap
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from tests.support import needs

needs.module("transformers")
pytestmark = pytest.mark.xdist_group("perception models")
UP = (0, 1, 0)
COUCH = 174
"""A frame of the walk that shows it."""


def perceiver(name, **settings):
    return Perceivers(PerceptionSettings(device="cpu", **settings)).get(name)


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
        Perceivers(PerceptionSettings(device="cuda:99")).get("detector").perceive(couch_frame, UP, ())


def test_folding_batch_norms_changes_no_output():
    import torch

    from chronostream_service.perception.fusion import fold_batch_norms

    torch.manual_seed(0)
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Conv2d(4, 4, 1), nn.ReLU(inplace=True), nn.BatchNorm2d(4)
    )
    model(pixels := torch.randn(2, 3, 8, 8) * 3 + 1)
    before = model.eval()(pixels)
    assert fold_batch_norms(model, {"input": pixels}) == 1
    assert torch.allclose(model(pixels), before, atol=1e-5)


def test_another_architecture_loads_from_a_folder(couch_frame, tmp_path):
    from transformers import YolosConfig, YolosForObjectDetection, YolosImageProcessor

    tiny = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    YolosForObjectDetection(
        YolosConfig(**tiny, num_detection_tokens=3, id2label={0: "Sofa"})
    ).save_pretrained(tmp_path)
    YolosImageProcessor(size={"shortest_edge": 64, "longest_edge": 128}).save_pretrained(tmp_path)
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
    import torch
    from transformers import CLIPTokenizer, Sam3Config, Sam3ImageProcessor, Sam3Model, Sam3Processor

    folder = tmp_path_factory.mktemp("sam3")
    letters = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    vocabulary = {token: index for index, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    pictures = Sam3ImageProcessor(size={"height": 112, "width": 112})
    Sam3Processor(pictures, CLIPTokenizer(vocab=vocabulary, merges=[])).save_pretrained(folder)
    layers = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}
    backbone = {
        **layers,
        "model_type": "sam3_vit_model",
        "num_hidden_layers": 2,
        "image_size": 112,
        "window_size": 4,
        "global_attn_indexes": [1],
    }
    config = Sam3Config(
        vision_config={"backbone_config": backbone, "fpn_hidden_size": 32},
        text_config={
            **layers,
            "num_hidden_layers": 1,
            "vocab_size": 54,
            "max_position_embeddings": 32,
            "bos_token_id": 52,
            "eos_token_id": 53,
        },
        geometry_encoder_config={**layers, "num_layers": 1},
        detr_encoder_config={**layers, "num_layers": 1},
        detr_decoder_config={**layers, "num_layers": 1, "num_queries": 4},
        mask_decoder_config={"hidden_size": 32, "num_attention_heads": 2},
    )
    torch.manual_seed(0)
    Sam3Model(config).save_pretrained(folder)
    return str(folder)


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
