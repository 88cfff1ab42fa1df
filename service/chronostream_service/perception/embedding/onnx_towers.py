"""SigLIP's two towers on ONNX Runtime, for a CPU."""

import functools
from typing import Any

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints
from chronostream_service.perception.embedding.checkpoint import Checkpoint
from chronostream_service.perception.onnx_graph import Graph


class OnnxTowers:
    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self._checkpoint, self._threads = checkpoint, threads

    def encode_pictures(self, pixels: Floats) -> Floats:
        count, side, patch = len(pixels), pixels.shape[1], self._checkpoint.patch_px
        grid = side // patch
        patches = pixels.reshape(count, grid, patch, grid, patch, 3).transpose(0, 1, 3, 5, 2, 4)
        # One at a time is as fast, and a picture's result then owes nothing to the others.
        feeds = ({"patches": each.reshape(1, grid**2, -1)} for each in patches)
        return np.array([self._vision.run(None, feed)[0].ravel() for feed in feeds])

    def encode_tokens(self, tokens: Ints) -> Floats:
        feeds = ({"tokens": self._checkpoint.text.token_vectors(each.tolist())[None]} for each in tokens)
        return np.array([self._text.run(None, feed)[0].ravel() for feed in feeds])

    @functools.cached_property
    def _vision(self) -> Any:
        graph = Graph(self._checkpoint.vision, quantised=True)
        x = graph.linear("patches", "embeddings.patch_embedding", exact=True)
        return graph.session(
            "patches", self._pooled(graph, graph.norm(_encoded(graph, x), "post_layernorm")), self._threads
        )

    @functools.cached_property
    def _text(self) -> Any:
        # Phrases are few, and are compared with captions that were encoded once, so they stay in fp32.
        graph = Graph(self._checkpoint.text, quantised=False)
        last = graph.op("Gather", _encoded(graph, "tokens"), graph.constant(np.array([-1])), axis=1)
        return graph.session(
            "tokens", graph.linear(graph.norm(last, "final_layer_norm"), "head"), self._threads
        )

    def _pooled(self, graph: Graph, x: str) -> str:
        """A learnt probe attends to all the tokens."""
        weights = np.split(self._checkpoint.vision.tensor("head.attention.in_proj_weight"), 3)
        biases = np.split(self._checkpoint.vision.tensor("head.attention.in_proj_bias"), 3)
        query_key_value = map(graph.affine, (graph.weight("head.probe"), x, x), weights, biases)
        x = graph.linear(graph.attention(*query_key_value), "head.attention.out_proj", exact=True)
        return graph.op("Add", x, graph.mlp(graph.norm(x, "head.layernorm"), "head.mlp", exact=True))


def _encoded(graph: Graph, x: str) -> str:
    return graph.encoder(graph.op("Add", x, graph.weight("embeddings.position_embedding.weight")))
