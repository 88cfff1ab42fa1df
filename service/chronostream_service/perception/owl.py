"""OWL-ViT on ONNX Runtime: for each patch of a picture, a box and its chance of each phrase."""

import json
import math
from collections.abc import Sequence
from operator import itemgetter

import cv2
import numpy as np
from scipy.special import expit, logit
from tokenizers import Tokenizer, models, pre_tokenizers

from chronostream_memory.geometry.arrays import Floats, RgbImage
from chronostream_service.perception.onnx_graph import Graph
from chronostream_service.perception.towers import Tower, model_file

PATCHES = 216
"""Of the model's 576. It was trained on padded pictures, so one may fill just a corner of its grid, and then
costs that much less. Furnishings are found as often as with 384."""

_MEAN, _SPREAD = np.array([[122.8, 116.7, 104.1], [68.5, 66.6, 70.3]], np.float32)  # CLIP's.
_POSITIONS = "embeddings.position_embedding.weight"
_DEFAULTS = {"hidden_act": "quick_gelu", "layer_norm_eps": 1e-5}
_MARGIN = 1e-4  # Keeps a logit finite.


class Owl:
    def __init__(self, model: str, prompts: Sequence[str], threads: int) -> None:
        config = json.loads(model_file(model, "config.json").read_bytes())
        if config.get("model_type") != "owlvit":
            raise ValueError("It is not an OWL-ViT model.")
        weights = model_file(model, "model.safetensors")
        vision = Tower(weights, "owlvit.vision_model", _DEFAULTS | config["vision_config"])
        text = Tower(
            weights, "owlvit.text_model", _DEFAULTS | {"num_attention_heads": 8} | config["text_config"]
        )
        self._queries = _embedded(model, text, prompts, threads)
        patch_weights = vision.tensor("embeddings.patch_embedding.weight")
        self._patch_px, self._patch_weights = (
            patch_weights.shape[-1],
            patch_weights.reshape(len(patch_weights), -1),
        )
        first, *rest = vision.tensor(_POSITIONS)
        self._class_token = vision.tensor("embeddings.class_embedding") + first
        self._side = math.isqrt(len(rest))
        self._positions = np.reshape(rest, (self._side, self._side, -1))
        graph = Graph(vision, quantised=True)
        self._session = graph.session("tokens", _heads(graph), threads)

    def detect(self, rgb: RgbImage) -> tuple[Floats, Floats]:
        """N boxes, as fractions of the picture, and N×prompts chances."""
        stretch, patch = math.sqrt(rgb.shape[1] / rgb.shape[0]), self._patch_px
        rows, columns = (
            min(self._side, max(1, round(math.sqrt(PATCHES) * each))) for each in (1 / stretch, stretch)
        )
        shrinks = rgb.shape[1] > columns * patch
        size, way = (columns * patch, rows * patch), cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
        pixels = (cv2.resize(rgb, size, interpolation=way) - _MEAN) / _SPREAD
        patches = pixels.reshape(rows, patch, columns, patch, 3).transpose(0, 2, 4, 1, 3)
        tokens = patches.reshape(rows * columns, -1) @ self._patch_weights.T
        tokens += self._positions[:rows, :columns].reshape(tokens.shape)
        ((heads,),) = self._session.run(None, {"tokens": np.vstack([self._class_token, tokens])[None]})
        offsets, shift, scale, looks = np.split(heads[1:], (4, 5, 6), axis=1)

        # A box is measured from its own patch, in fractions of the whole grid.
        ys, xs = np.divmod(np.arange(rows * columns), columns)
        own = np.column_stack([xs + 1, ys + 1, np.ones((len(xs), 2))]) / self._side
        boxes = expit(offsets + logit((own + _MARGIN) / (1 + 2 * _MARGIN)))
        centers, sizes = np.split(boxes * self._side / np.tile((columns, rows), 2), 2, axis=1)
        cosines = looks @ self._queries.T / np.linalg.norm(looks, axis=1, keepdims=True)
        return np.hstack([centers - sizes / 2, centers + sizes / 2]), expit((cosines + shift) * (scale + 1))


def _heads(graph: Graph) -> str:
    """For each token, side by side: its box's offsets, its logits' shift and scale, and its embedding."""
    x = graph.norm(graph.encoder(graph.norm("tokens", "pre_layernorm")), "post_layernorm")
    whole = graph.op("Gather", x, graph.constant(np.array([0])), axis=1)
    x = box = graph.norm(graph.op("Mul", x, whole), "/layer_norm")
    for layer in ("dense0", "dense1"):
        box = graph.op("Gelu", graph.linear(box, f"/box_head.{layer}", exact=True))
    offsets = graph.linear(box, "/box_head.dense2", exact=True)
    shift, scale, looks = (
        graph.linear(x, f"/class_head.{name}", exact=True)
        for name in ("logit_shift", "logit_scale", "dense0")
    )
    return graph.op("Concat", offsets, shift, graph.op("Elu", scale), looks, axis=-1)


def _embedded(model: str, text: Tower, prompts: Sequence[str], threads: int) -> Floats:
    """Unit vectors. No token attends to a later one, so the prompts need no padding."""
    files = (str(model_file(model, name)) for name in ("vocab.json", "merges.txt"))
    tokenizer = Tokenizer(models.BPE.from_file(*files, end_of_word_suffix="</w>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    start, end = itemgetter("<|startoftext|>", "<|endoftext|>")(tokenizer.get_vocab())
    rows = [[start, *tokenizer.encode(each).ids, end] for each in prompts]
    graph, positions = Graph(text, quantised=False), text.tensor(_POSITIONS)
    session = graph.session(
        "tokens", graph.norm(graph.encoder("tokens", causal=True), "final_layer_norm"), threads
    )
    ends = np.empty((len(rows), positions.shape[1]), np.float32)
    for length in set(map(len, rows)):
        chosen = [index for index, row in enumerate(rows) if len(row) == length]
        tokens = text.token_vectors(token for index in chosen for token in rows[index])
        feed = {"tokens": tokens.reshape(len(chosen), length, -1) + positions[:length]}
        ends[chosen] = session.run(None, feed)[0][:, -1]
    vectors = ends @ text.tensor("/owlvit.text_projection.weight").T
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
