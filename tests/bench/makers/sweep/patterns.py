"""Short runs of operators that models often have."""

from itertools import pairwise

import numpy as np

from .draw import FEATURES, Draw, Family, Outputs

family = Family("pattern")


def dense(g: Draw, x: str, inputs: int, outputs: int) -> str:
    return g.node("Gemm", x, g.weights([outputs, inputs], inputs), g.array([outputs]), transB=1)


def enlarge(g: Draw, x: str, factor: int, mode: str) -> str:
    return g.node("Resize", x, "", np.float32([1, 1, factor, factor]), mode=mode)


@family.add(draws=4, between=False)
def mlp(g: Draw, _name: str) -> str:
    widths = [
        g.pick(2, 3, 9, 27, 48, 105),
        *[g.pick(16, 32, 64, 128, 256)] * g.integer(2, 4),
        g.pick(1, 3, 4, 12),
    ]
    x = g.operand([g.spread(2e6, 4e8) // (widths[1] ** 2 * len(widths)) + 1, widths[0]])
    g.tell(widths[1:])
    activation = g.option("Relu", "Relu", "Tanh", "Elu", "Sin")
    for inputs, outputs in pairwise(widths[:-1]):
        x = g.node(activation, dense(g, x, inputs, outputs))
    return dense(g, x, *widths[-2:])


@family.add(between=False)
def sine_features(g: Draw, _name: str) -> str:
    octaves = g.pick(4, 6, 10)
    x = g.operand([g.elements(0.01), g.pick(2, 3), 1], span=(-1, 1))
    angles = g.node("Mul", x, np.float32(2 ** np.arange(octaves) * np.pi))
    return g.node("Concat", g.node("Sin", angles), g.node("Cos", angles), axis=2)


@family.add(between=False)
def feed_forward(g: Draw, _name: str) -> str:
    width = g.pick(*FEATURES[:13])
    x = g.operand([g.spread(3e6, 4e8) // (8 * width**2) + 1, width])
    y = g.node("LayerNormalization", x, g.array([width]), g.array([width]))
    y = g.node("Gelu", dense(g, y, width, 4 * width))
    return g.node("Add", x, dense(g, y, 4 * width, width))


@family.add(draws=3, between=False)
def inverted_residual(g: Draw, _name: str) -> str:
    channels, ratio, size = g.pick(8, 16, 24, 32, 64, 96), g.pick(2, 4, 6), g.pick(3, 3, 5)
    x, wide = g.operand(g.image(0.2, channels=channels)), channels * ratio
    g.tell(wide=wide, k=size)
    activation = g.option("Relu", "HardSwish")
    y = g.node(activation, g.conv(x, channels, wide))
    y = g.node(activation, g.conv(y, wide, wide, size, group=wide))
    return g.node("Add", x, g.conv(y, wide, channels))


@family.add(draws=3, between=False)
def board_block(g: Draw, _name: str) -> str:
    side, channels = g.pick(3, 4, 5, 6, 7, 8, 9, 11, 15, 19), g.pick(16, 32, 48, 64, 96, 128)
    x = g.operand([g.pick(1, 1, 4, 8, 16), channels, side, side])
    y = g.conv(g.node("Relu", g.conv(x, channels, channels, 3)), channels, channels, 3)
    return g.node("Relu", g.node("Add", x, y))


@family.add()
def squeeze_excite(g: Draw, _name: str) -> str:
    channels = g.pick(16, 40, 72, 96, 240, 576)
    x = g.operand(g.image(0.5, channels=channels))
    y = g.node("Relu", g.conv(g.node("GlobalAveragePool", x), channels, channels // 4))
    return g.node("Mul", x, g.node("Sigmoid", g.conv(y, channels // 4, channels)))


@family.add()
def channel_shuffle(g: Draw, _name: str) -> str:
    groups = g.pick(2, 2, 3, 4)
    batch, channels, *sides = shape = g.image(channels=groups * g.pick(4, 12, 29, 58))
    y = g.node("Reshape", g.operand(shape), [batch, groups, channels // groups, *sides])
    return g.node("Reshape", g.node("Transpose", y, perm=[0, 2, 1, 3, 4]), shape)


@family.add()
def channel_layer_norm(g: Draw, _name: str) -> str:
    channels = g.pick(8, 16, 40, 48, 96, 192)
    y = g.node("Transpose", g.operand(g.image(0.5, channels=channels)), perm=[0, 2, 3, 1])
    y = g.node("LayerNormalization", y, g.array([channels]), g.array([channels]))
    return g.node("Transpose", y, perm=[0, 3, 1, 2])


@family.add(between=False)
def styled_block(g: Draw, _name: str) -> str:
    channels = g.pick(8, 16, 32, 48)
    y = g.node("Pad", g.operand(g.image(0.5, channels=channels)), [0, 0, 1, 1] * 2, mode="reflect")
    y = g.node("Conv", y, g.weights([channels, channels, 3, 3], 9 * channels))
    return g.node(
        "Relu", g.node("InstanceNormalization", y, g.array([channels]), g.array([channels]))
    )


@family.add(between=False)
def decoder_stage(g: Draw, _name: str) -> str:
    channels = g.pick(4, 8, 12, 16, 32, 64)
    batch, _, height, width = shape = g.image(0.08, channels=channels)
    y = enlarge(g, g.operand(shape), 2, g.option("nearest", "linear"))
    y = g.node("Concat", y, g.data([batch, channels, 2 * height, 2 * width]), axis=1)
    return g.node("Relu", g.conv(y, 2 * channels, channels, 3))


@family.add(between=False)
def upscaler(g: Draw, _name: str) -> str:
    colours, width, factor = g.pick(1, 3, 3), g.pick(4, 8, 12, 16), g.pick(2, 2, 3, 4)
    x = g.operand(g.image(0.03 * colours, channels=colours))
    g.tell(wide=width, times=factor)
    y = g.conv(g.node("Relu", g.conv(x, colours, width, 3)), width, colours * factor**2, 3)
    y = g.node("DepthToSpace", y, blocksize=factor, mode="CRD")
    return g.node("Add", y, enlarge(g, x, factor, g.option("nearest", "linear", "cubic")))


@family.add(between=False)
def segmentation_head(g: Draw, _name: str) -> str:
    channels, classes, factor = g.pick(16, 40, 64, 128), g.pick(2, 5, 19, 21), g.pick(2, 4, 8)
    x = g.operand([1, channels, *g.extents(g.elements(0.1) / factor**2)])
    g.tell(classes=classes, times=factor)
    g.may_flip()
    return g.node("ArgMax", enlarge(g, g.conv(x, channels, classes), factor, "linear"), axis=1)


@family.add(between=False)
def separable_blur(g: Draw, _name: str) -> str:
    colours, size = g.pick(1, 3, 3, 4), g.pick(5, 7, 11, 21)
    x = g.operand(g.image(0.5, channels=colours))
    g.tell(k=size)
    for kernel in [1, size], [size, 1]:
        pads = [extent // 2 for extent in kernel] * 2
        x = g.node("Conv", x, g.weights([colours, 1, *kernel], size), group=colours, pads=pads)
    return x


@family.add(between=False)
def from_pixels(g: Draw, _name: str) -> str:
    colours, outputs = g.pick(3, 3, 4), g.pick(8, 16, 24, 32)
    shape = [1, *g.extents(g.elements(0.2)), colours]
    g.tell(shape, to=outputs)
    x = g.node("Transpose", g.cast(g.data(shape, "uint8", (0, 255)), "float32"), perm=[0, 3, 1, 2])
    mean, spread = (g.array([colours, 1, 1], span=(60, 120)) for _ in range(2))
    return g.conv(g.node("Div", g.node("Sub", x, mean), spread), colours, outputs, 3, stride=2)


@family.add()
def to_pixels(g: Draw, _name: str) -> str:
    x = g.operand(g.image(channels=g.pick(3, 3, 4)))
    g.between = False  # the picture is the model's result
    g.may_flip()
    y = g.node("Mul", g.node("Clip", x, np.float32(0), np.float32(1)), np.float32(255))
    return g.cast(g.node("Transpose", y, perm=[0, 2, 3, 1]), "uint8")


@family.add(between=False)
def gated_dilation(g: Draw, _name: str) -> str:
    channels, dilation = g.pick(4, 8, 12, 16, 32, 64), g.pick(1, 4, 32, 256)
    x = g.operand([1, channels, g.pick(64, 256, 2048) + 2 * dilation])
    g.tell(d=dilation)
    y = g.node(
        "Conv", x, g.weights([2 * channels, channels, 3], 3 * channels), dilations=[dilation]
    )
    signal, gate = g.nodes("Split", 2, y, axis=1, num_outputs=2)
    y = g.node("Mul", g.node("Tanh", signal), g.node("Sigmoid", gate))
    return g.node("Conv", y, g.weights([channels, channels, 1], channels))


@family.add(between=False)
def box_decoding(g: Draw, _name: str) -> Outputs:
    anchors, classes = g.pick(896, 2100, 8400), g.pick(1, 3, 20, 80)
    x = g.operand([1, anchors, 4 + classes])
    shift, size, logits = g.nodes("Split", 3, x, [2, 2, classes], axis=2)
    centre = g.node("Add", g.node("Mul", shift, g.array([anchors, 2])), g.array([anchors, 2]))
    half = g.node("Mul", g.node("Exp", size), g.array([anchors, 2]))
    boxes = g.node("Concat", g.node("Sub", centre, half), g.node("Add", centre, half), axis=2)
    return [
        boxes,
        g.node("ReduceMax", g.node("Sigmoid", logits), [2]),
        g.node("ArgMax", logits, axis=2),
    ]


@family.add(between=False)
def nearest_neighbours(g: Draw, _name: str) -> str:
    queries, count, width = g.pick(1, 16, 128), g.spread(500, 8000), g.pick(2, 3, 3, 27)
    g.tell([queries, count, width])
    offsets = g.node("Sub", g.data([queries, 1, width]), g.data([1, count, width]))
    distances = g.node("ReduceSum", g.node("Mul", offsets, offsets), [2], keepdims=0)
    g.may_flip()
    return g.nodes("TopK", 2, distances, [g.pick(1, 8)], largest=0)[1]


@family.add(between=False)
def cache_append(g: Draw, _name: str) -> str:
    heads, dtype = g.pick(2, 4, 8), g.dtype(("float32", "float16"))
    past = g.operand([1, heads, g.spread(64, 2048), 64], dtype)
    return g.node("Concat", past, g.data([1, heads, 1, 64], dtype), axis=2)


@family.add(between=False)
def integer_hash(g: Draw, _name: str) -> str:
    dtype = g.dtype(("uint32", "uint64"))
    x = g.operand(g.shape(0.3), dtype, (0, 2**31))
    for bits in 16, 13:
        shifted = g.node("BitShift", x, np.array(bits, dtype), direction="RIGHT")
        x = g.node("Mul", g.node("BitwiseXor", x, shifted), np.array(0x45D9F3B, dtype))
    return x
