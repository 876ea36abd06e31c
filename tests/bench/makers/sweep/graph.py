"""Builds an ONNX graph one node at a time."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import onnx
from case_files import Arrays
from onnx import helper, numpy_helper

Shape = list[int]
# A node reads a tensor by its name, or else a constant. An empty name leaves an input out.
Operand: TypeAlias = str | np.ndarray | np.generic | Shape

# That of common exporters, and so the one for which ONNX Runtime has all of its optimisations.
USUAL_OPSET = 18
IR_VERSION = 10


def type_number(dtype: str | np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    def __init__(self, prefix: str = "t") -> None:
        """A subgraph needs a `prefix` of its own for its tensors' names."""
        self.inputs: Arrays = {}
        self.opset = USUAL_OPSET
        self._prefix = prefix
        self._count = 0
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def _name(self) -> str:
        self._count += 1
        return f"{self._prefix}{self._count}"

    def need_opset(self, opset: int) -> None:
        self.opset = max(self.opset, opset)

    def input(self, example: np.ndarray | np.generic) -> str:
        name = self._name()
        self.inputs[name] = np.asarray(example)
        return name

    def constant(self, value: Operand) -> str:
        if isinstance(value, str):
            return value
        array = np.array(value, np.int64) if isinstance(value, list) else np.asarray(value)
        self._constants.append(numpy_helper.from_array(array, self._name()))
        return self._constants[-1].name

    def nodes(self, op: str, outputs: int, *operands: Operand, **attributes: object) -> list[str]:
        """Adds a node, and returns its outputs. An attribute that is None is left out."""
        while self.opset < onnx.defs.onnx_opset_version() and not onnx.defs.has(op, self.opset):
            self.opset += 1
        inputs = [self.constant(operand) for operand in operands]
        names = [self._name() for _ in range(outputs)]
        self._nodes.append(helper.make_node(op, inputs, names, f"{op}_{names[0]}", **attributes))
        return names

    def node(self, op: str, *operands: Operand, **attributes: object) -> str:
        return self.nodes(op, 1, *operands, **attributes)[0]

    def cast(self, x: str, dtype: str) -> str:
        return self.node("Cast", x, to=type_number(dtype))

    def graph(self, outputs: Sequence[str]) -> onnx.GraphProto:
        inputs = [
            helper.make_tensor_value_info(name, type_number(array.dtype), array.shape)
            for name, array in self.inputs.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        return helper.make_graph(self._nodes, self._prefix, inputs, results, self._constants)

    def model(self, outputs: Sequence[str]) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(self.graph(outputs), opset_imports=opsets, ir_version=IR_VERSION)
        return onnx.shape_inference.infer_shapes(model)

    def describe(self, x: str) -> tuple[Shape, str]:
        """A tensor's shape and element type. An extent that depends on data is 0."""
        tensor = self.model([x]).graph.output[0].type.tensor_type
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type).name if tensor.elem_type else ""
        return [dim.dim_value for dim in tensor.shape.dim], dtype
