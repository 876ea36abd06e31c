"""Convolutions and pooling."""

import math

import numpy as np

from .draw import FLOATS, WIDE, Draw, Family, Outputs
from .graph import Shape

family = Family("window")


def spatial_rank(g: Draw) -> int:
    return 2 if g.between else g.pick(1, 2, 2, 2, 3)


def kernel_shape(g: Draw, rank: int) -> Shape:
    if rank == 2 and g.chance(0.1):
        return g.pick([1, 3], [3, 1], [1, 7], [7, 1], [1, 5], [9, 1])
    sizes = {1: (1, 3, 3, 5, 7, 11, 15), 2: (1, 1, 3, 3, 3, 3, 5, 7), 3: (1, 3, 3, 3)}
    return [g.pick(*sizes[rank])] * rank


def channel_groups(g: Draw, kind: str) -> tuple[int, int, int]:
    """Inputs, outputs and groups."""
    if kind == "depthwise":
        channels = g.channels()
        return channels, channels * g.pick(1, 1, 1, 1, 2, 4), channels
    if kind == "grouped":
        groups, each = g.pick(2, 3, 4, 8, 16, 32), g.pick(2, 3, 4, 4, 8, 8, 16, 24)
        return groups * each, groups * each * g.pick(1, 1, 2), groups
    return g.channels(), g.channels(), 1


def input_shape(g: Draw, inputs: int, outputs: float, cost: float, least: Shape) -> Shape:
    """For `outputs` elements and `cost` multiply-adds at each place of the input."""
    places = min(g.spread(1e6, 6e8) / cost, g.elements(1.5) / max(inputs, outputs))
    batch = min(g.batch(), max(1, int(places / math.prod(least) / 2)))
    sides = g.extents(places / batch, len(least))
    return [batch, inputs, *map(max, sides, least)]


@family.add("Conv", draws=24)
@family.add("Conv_depthwise", draws=12)
@family.add("Conv_grouped", draws=6)
def conv(g: Draw, name: str) -> str:
    rank, kind = spatial_rank(g), name.partition("_")[2]
    inputs, outputs, groups = channel_groups(g, kind)
    kernel = kernel_shape(g, rank)
    if kind == "depthwise" and max(kernel) == 1:
        kernel = [3] * rank
    if rank == 3 and not kind:
        inputs, outputs = min(inputs, 128), min(outputs, 128)
    stride = g.pick(1, 1, 1, 1, 2, 2, 2 if max(kernel) < 5 else 4)
    dilation = g.pick(1, 1, 1, 2, 4) if stride == 1 and max(kernel) > 1 and rank < 3 else 1
    reach = [(size - 1) * dilation + 1 for size in kernel]
    fan_in, thinning = inputs // groups * math.prod(kernel), stride**rank
    dtype = g.dtype(("float32",) * 15 + ("float16",))
    x = g.operand(
        input_shape(g, inputs, outputs / thinning, fan_in * outputs / thinning, reach), dtype
    )
    g.tell(to=outputs, k=kernel)
    g.tell(*(f"{key}{n}" for key, n in {"s": stride, "d": dilation, "g": groups}.items() if n > 1))
    pads = None if g.flag("valid", 0.15) else [size // 2 for size in reach] * 2
    weights = g.weights([outputs, inputs // groups, *kernel], fan_in, dtype)
    steps = {"strides": [stride] * rank, "dilations": [dilation] * rank}
    y = g.node("Conv", x, weights, g.array([outputs], dtype), group=groups, pads=pads, **steps)
    return g.node("Relu", y) if g.chance(0.5) else y


@family.add("ConvTranspose", draws=8)
def conv_transpose(g: Draw, op: str) -> str:
    rank = spatial_rank(g)
    inputs, outputs, groups = channel_groups(g, g.pick("", "", "", "", "depthwise"))
    inputs, outputs = (
        min(count, 128 if rank == 3 and groups == 1 else count) for count in (inputs, outputs)
    )
    size, stride = g.pick((2, 2), (4, 2), (3, 2), (3, 1), (16, 8) if rank == 1 else (4, 2))
    cost = inputs // groups * outputs * size**rank
    x = g.operand(input_shape(g, inputs, outputs * stride**rank, cost, [2] * rank))
    g.tell(to=outputs, k=size, s=stride, g=groups)
    weights = g.weights([inputs, outputs // groups, *[size] * rank], inputs // groups * size)
    pads = [(size - stride) // 2] * 2 * rank
    return g.node(
        op, x, weights, g.array([outputs]), group=groups, strides=[stride] * rank, pads=pads
    )


@family.add("CausalConvWithState", between=False)
def causal_conv(g: Draw, op: str) -> Outputs:
    channels, size = g.pick(*WIDE) * 4, g.pick(3, 4)
    x = g.operand([1, channels, g.pick(1, 16, 256)])
    operands = (
        g.weights([channels, 1, size], size),
        g.array([channels]),
        g.data([1, channels, size - 1]),
    )
    return g.nodes(op, 2, x, *operands, activation=g.option("none", "silu"))


@family.add("MaxPool AveragePool", draws=8)
@family.add("LpPool")
def pool(g: Draw, op: str) -> str:
    rank = spatial_rank(g)
    usual = (2, 2), (2, 2), (3, 2), (3, 1)
    size, stride = g.pick(*usual, *([] if rank == 3 else [(5, 1), (9, 1), (4, 4), (8, 8)]))
    dtype = g.dtype(("float32",) * 9 + ("float16",) + ("uint8",) * (op == "MaxPool"))
    x = g.operand(g.image(min(1, 9 * (stride / size) ** rank), rank, least=size), dtype)
    g.tell(k=size, s=stride)
    return g.node(
        op,
        x,
        kernel_shape=[size] * rank,
        strides=[stride] * rank,
        pads=[size // 2 * (size % 2)] * 2 * rank,
        ceil_mode=size == 3 and stride == 2 and g.flag("ceil", 0.3),
        count_include_pad=g.chance(0.5) if op == "AveragePool" else None,
    )


@family.add("GlobalAveragePool", draws=4)
@family.add("GlobalMaxPool GlobalLpPool")
def global_pool(g: Draw, op: str) -> str:
    return g.node(op, g.operand(g.image(rank=spatial_rank(g)), g.dtype(FLOATS)))


@family.add("MaxUnpool")
def unpool(g: Draw, op: str) -> str:
    if g.between:
        g.may_flip()
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    batch, channels, *sides = g.image(0.5)
    x = g.operand([batch, channels, *(side // 2 * 2 for side in sides)])
    return g.node(op, *g.nodes("MaxPool", 2, x, **window), **window)


@family.add("Col2Im", between=False)
def col2im(g: Draw, op: str) -> str:
    size, stride = g.pick((3, 1), (2, 2), (4, 2), (8, 8), (7, 4))
    batch, channels, *blocks = g.image(1 / size**2)
    x = g.operand([batch, channels * size**2, math.prod(blocks)])
    g.tell(k=size, s=stride)
    sides = [(count - 1) * stride + size for count in blocks]
    return g.node(op, x, sides, [size, size], strides=[stride] * 2)


@family.add("DeformConv")
def deform_conv(g: Draw, op: str) -> str:
    inputs, outputs, groups = g.pick(8, 16, 32, 64), g.pick(3, 16, 32, 64), g.pick(1, 1, 4)
    batch, _, *sides = shape = g.image(0.08, channels=inputs)
    x = g.operand(shape)
    g.tell(to=outputs, offsets=groups)
    offsets = g.data([batch, 18 * groups, *sides])
    mask = [g.data([batch, 9 * groups, *sides], span=(0, 1))] if g.flag("masked") else []
    weights, bias = g.weights([outputs, inputs, 3, 3], inputs * 9), np.zeros(outputs, np.float32)
    return g.node(op, x, weights, offsets, bias, *mask, pads=[1] * 4, offset_group=groups)
