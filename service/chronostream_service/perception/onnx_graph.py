"""Transformers on ONNX Runtime, for a CPU.

The graphs are built from the checkpoint as it loads. That takes a second, where importing torch takes several
and exporting from it a minute, and it lets activations be quantised token by token: these models have outlier
tokens that ruin the usual one scale for a whole tensor.
"""

import itertools
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from chronostream_memory.geometry.arrays import Floats
from chronostream_service.perception.towers import Tower

_OPSET, _IR_VERSION = 23, 11
_WEIGHT_STEPS = 63
"""Seven bits: with eight, sums saturate on processors that have AVX2 and no VNNI."""
_QUICK_GELU = np.array(1.702, np.float32)


class Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, tower: Tower, *, quantised: bool) -> None:
        self._tower, self._quantised = tower, quantised
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._names = (f"v{number}" for number in itertools.count())

    def encoder(self, x: str, *, causal: bool = False) -> str:
        for number in range(self._tower.layers):
            layer = f"encoder.layers.{number}"
            names = [f"{layer}.self_attn.{part}_proj" for part in "qkv"]
            both = self.linear(self.norm(x, f"{layer}.layer_norm1"), *names)
            attended = self.attention(*self._node("Split", [both], 3, axis=-1, num_outputs=3), causal=causal)
            x = self.op("Add", x, self.linear(attended, f"{layer}.self_attn.out_proj"))
            x = self.op("Add", x, self.mlp(self.norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp"))
        return x

    def norm(self, x: str, name: str) -> str:
        scale, shift = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, shift, epsilon=self._tower.epsilon)

    def linear(self, x: str, *names: str, exact: bool = False) -> str:
        """Several layers' outputs come side by side."""
        bias = np.concatenate([self._tower.tensor(f"{name}.bias") for name in names])
        weight = np.concatenate([self._tower.tensor(f"{name}.weight") for name in names])
        affine = self._affine_int8 if self._quantised and not exact else self.affine
        return affine(x, weight.reshape(len(bias), -1), bias)

    def weight(self, name: str) -> str:
        return self.constant(self._tower.tensor(name))

    def constant(self, array: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self._node(kind, list(inputs), 1, **attributes)[0]

    def session(self, source: str, result: str, threads: int) -> Any:
        ends = [
            [helper.make_tensor_value_info(end, TensorProto.FLOAT, [None] * 3)] for end in (source, result)
        ]
        graph = helper.make_graph(self._nodes, "tower", ends[0], ends[1], self._constants)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Threads that spin between operators take the cores that the fold needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def mlp(self, x: str, name: str, *, exact: bool = False) -> str:
        wide = self.linear(x, f"{name}.fc1", exact=exact)
        if self._tower.config.get("hidden_act") == "quick_gelu":
            wide = self.op("Mul", wide, self.op("Sigmoid", self.op("Mul", wide, self.constant(_QUICK_GELU))))
        else:
            wide = self.op("Gelu", wide, approximate="tanh")
        return self.linear(wide, f"{name}.fc2", exact=exact)

    def attention(self, query: str, key: str, value: str, *, causal: bool = False) -> str:
        heads = self._tower.heads
        return self.op(
            "Attention", query, key, value, q_num_heads=heads, kv_num_heads=heads, is_causal=int(causal)
        )

    def affine(self, x: str, weight: Floats, bias: Floats) -> str:
        return self.op("Add", self.op("MatMul", x, self.constant(weight.T)), self.constant(bias))

    def _affine_int8(self, x: str, weight: Floats, bias: Floats) -> str:
        steps = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _WEIGHT_STEPS
        weight_int8 = np.rint(weight / steps[:, None]).astype(np.int8).T
        peaks = self.op("ReduceMax", self.op("Abs", x), self.constant(np.array([-1])))
        x_uint8, x_step, x_zero = self._node("DynamicQuantizeLinear", [self.op("Div", x, peaks)], 3)
        sums = self.op("MatMulInteger", x_uint8, self.constant(weight_int8), x_zero)
        scale = self.op("Mul", x_step, self.constant(steps))
        product = self.op("Mul", self.op("Cast", sums, to=TensorProto.FLOAT), scale)
        return self.op("Add", self.op("Mul", product, peaks), self.constant(bias))

    def _node(self, kind: str, inputs: list[str], outputs: int, **attributes: Any) -> list[str]:
        names = list(itertools.islice(self._names, outputs))
        self._nodes.append(helper.make_node(kind, inputs, names, **attributes))
        return names
