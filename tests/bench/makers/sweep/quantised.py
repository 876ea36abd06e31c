"""Quantised operators, and float ones between quantising pairs."""

import math

import numpy as np

from .draw import Draw, Family, Outputs
from .graph import Operand, Shape
from .products import product_sizes
from .windows import channel_groups, input_shape

family = Family("quantised")

BYTES = ("uint8", "uint8", "int8")
WEIGHT_SPAN = (-63, 63)  # ONNX Runtime's sums of pairs would saturate with more, without VNNI


def encoding(dtype: str, reach: float = 2) -> tuple[np.generic, np.ndarray]:
    """The scale and zero point with which `dtype` covers -reach to reach."""
    limits = np.iinfo(dtype)
    middle = (limits.max + limits.min + 1) // 2
    return np.float32(reach / (limits.max - middle)), np.array(middle, dtype)


def stored(g: Draw, shape: Shape, dtype: str) -> str:
    return g.operand(shape, dtype, (np.iinfo(dtype).min, np.iinfo(dtype).max))


def rounded(g: Draw, x: str, dtype: str, reach: float = 2) -> str:
    if dtype.endswith("16"):
        g.need_opset(21)
    g.tolerance = 0.02  # a result may round to the next step
    how = encoding(dtype, reach)
    return g.node("DequantizeLinear", g.node("QuantizeLinear", x, *how), *how)


def weight_scales(g: Draw, outputs: int, fan_in: int) -> tuple[np.ndarray, np.ndarray]:
    shape = [outputs] if g.flag("per_channel") else []
    scale = math.sqrt(3 / fan_in) / WEIGHT_SPAN[1]
    return g.array(shape, span=(scale / 2, scale)), np.zeros(shape, np.int8)


@family.add("QuantizeLinear DequantizeLinear", draws=4, between=False)
def convert(g: Draw, op: str) -> str:
    shape, dtype = g.shape(), g.dtype((*BYTES, "int8", "int16", "uint16"))
    x = g.operand(shape) if op == "QuantizeLinear" else stored(g, shape, dtype)
    if dtype.endswith("16"):
        g.need_opset(21)
    g.may_flip()
    if not g.chance(0.3):
        return g.node(op, x, *encoding(dtype))
    axis = g.axis(shape)
    return g.node(op, x, *(np.full(shape[axis], each) for each in encoding(dtype)), axis=axis)


@family.add("DynamicQuantizeLinear", between=False)
def dynamic(g: Draw, op: str) -> Outputs:
    g.may_flip()
    return g.nodes(op, 3, g.operand(g.shape()))


@family.add("QLinearConv qdq_conv", draws=5, between=False)
@family.add("ConvInteger", between=False)
def conv(g: Draw, op: str) -> str:
    inputs, outputs, groups = channel_groups(g, g.pick("", "", "depthwise"))
    size, stride = g.pick(3, 3, 5 if groups > 1 else 1), g.pick(1, 1, 2)
    fan_in = inputs // groups * size**2
    shape = input_shape(g, inputs, outputs, fan_in * outputs, [size, size])
    dtype = g.dtype(BYTES + ("int16",) * (op == "qdq_conv"))
    x = g.operand(shape) if op == "qdq_conv" else stored(g, shape, dtype)
    g.tell(to=outputs, k=size, s=stride, g=groups)
    weights = g.array([outputs, inputs // groups, size, size], "int8", WEIGHT_SPAN)
    window = {"group": groups, "strides": [stride] * 2, "pads": [size // 2] * 4}
    if op == "ConvInteger":
        return g.node(op, x, weights, encoding(dtype)[1], **window)
    scales = weight_scales(g, outputs, fan_in)
    if op == "QLinearConv":
        g.may_flip()
        return g.node(op, x, *encoding(dtype), weights, *scales, *encoding(dtype, 4), **window)
    real = g.node("DequantizeLinear", weights, *scales, axis=0)
    return rounded(g, g.node("Conv", rounded(g, x, dtype), real, **window), dtype, 4)


@family.add("MatMulInteger QLinearMatMul qdq_matmul dynamic_matmul", draws=3, between=False)
def matmul(g: Draw, op: str) -> str:
    rows, depth, columns = product_sizes(g)
    dtype = "uint8" if op == "dynamic_matmul" else g.dtype(BYTES)
    x = g.operand([rows, depth]) if op.islower() else stored(g, [rows, depth], dtype)
    g.tell(n=columns)
    weights: Operand = g.array([depth, columns], "int8", WEIGHT_SPAN)
    if op != "dynamic_matmul" and g.flag("variable", 0.3):
        weights = g.input(np.asarray(weights))
    if op == "MatMulInteger":
        return g.node(op, x, weights, encoding(dtype)[1])
    scale, zero = weight_scales(g, columns, depth)
    if op == "QLinearMatMul":
        g.may_flip()
        return g.node(op, x, *encoding(dtype), weights, scale, zero, *encoding(dtype, 4))
    if op == "qdq_matmul":
        real = g.node("DequantizeLinear", weights, scale, zero, axis=1)
        return rounded(g, g.node("MatMul", rounded(g, x, dtype), real), dtype, 4)
    x, x_scale, x_zero = g.nodes("DynamicQuantizeLinear", 3, x)
    g.tolerance = 0.01
    sums = g.cast(g.node("MatMulInteger", x, weights, x_zero, zero), "float32")
    return g.node("Mul", sums, g.node("Mul", x_scale, scale))


@family.add("qdq_add qdq_mul qdq_sigmoid qdq_softmax qdq_maxpool qdq_concat", draws=1)
def between_pairs(g: Draw, name: str) -> str:
    shape, dtype = g.image(0.5), g.dtype((*BYTES, "int16"))
    op = {"qdq_maxpool": "MaxPool"}.get(name, name[4:].capitalize())
    operands = [g.operand(shape)] + [g.data(shape) for _ in range(op in ("Add", "Mul", "Concat"))]
    attributes: dict[str, dict[str, object]] = {
        "MaxPool": {"kernel_shape": [2, 2], "strides": [2, 2]},
        "Concat": {"axis": 1},
    }
    y = g.node(op, *(rounded(g, x, dtype) for x in operands), **attributes.get(op, {}))
    g.may_flip()
    return rounded(g, y, dtype, 1 if op in ("Sigmoid", "Softmax") else 2)
