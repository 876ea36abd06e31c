"""Operators that move, index, generate or resample elements."""

import math

import numpy as np

from .draw import ANY_TYPE, FEATURES, FLOATS, NARROW, NUMBERS, Draw, Family, Outputs
from .graph import Shape

family = Family("movement")
sampling = Family("sampling")


def with_extent(shape: Shape, axis: int, extent: int) -> Shape:
    return [*shape[:axis], extent, *shape[axis + 1 :]]


@family.add("Transpose", draws=10)
def transpose(g: Draw, op: str) -> str:
    shape, dtype = g.shape(), g.dtype(ANY_TYPE)
    orders = {
        2: [[1, 0]],
        3: [[0, 2, 1], [0, 2, 1], [1, 0, 2], [2, 0, 1]],
        4: [[0, 2, 3, 1], [0, 3, 1, 2], [0, 2, 1, 3], [0, 1, 3, 2], [3, 2, 1, 0]],
    }
    order = g.pick(*orders[len(shape)])
    x = g.operand(shape, dtype) if g.between else g.data(shape, dtype)
    g.tell("" if g.between else shape, perm="".join(map(str, order)))
    return g.node(op, x, perm=order)


@family.add("Reshape Flatten Identity Squeeze Unsqueeze", draws=1)
def relabel(g: Draw, op: str) -> str:
    x = g.operand([1, *g.shape()], g.dtype(ANY_TYPE))
    return g.node(op, x, *{"Reshape": [[-1]], "Squeeze": [[0]], "Unsqueeze": [[1]]}.get(op, []))


@family.add("Concat", draws=6)
def concat(g: Draw, op: str) -> str:
    shape, dtype = g.shape(0.5), g.dtype(ANY_TYPE)
    x, axis = g.operand(shape, dtype), g.pick(1, 1, len(shape) - 1, max(0, len(shape) - 2))
    extents = [g.pick(1, shape[axis], shape[axis]) for _ in range(g.pick(1, 1, 2, 3))]
    g.tell(axis=axis, plus=extents)
    return g.node(op, x, *(g.data(with_extent(shape, axis, n), dtype) for n in extents), axis=axis)


@family.add("Split", draws=4)
def split(g: Draw, op: str) -> Outputs:
    shape = g.shape()
    x, axis = g.operand(shape, g.dtype(ANY_TYPE)), g.axis(shape)
    sizes = [
        len(part) for part in np.array_split(range(shape[axis]), min(shape[axis], g.integer(2, 4)))
    ]
    return g.nodes(op, len(sizes), x, sizes, axis=axis)


@family.add("Slice", draws=6)
def slice_(g: Draw, op: str) -> str:
    shape = g.shape(1.5)
    x, axis = g.operand(shape, g.dtype(ANY_TYPE)), g.axis(shape)
    extent = shape[axis]
    ranges = {
        "half": (extent // 2, extent, 1),
        "alternate": (0, extent, 2),
        "flip": (-1, -extent - 1, -1),
    }
    start, end, step = ranges[g.option("half", *ranges)]
    return g.node(op, x, [start], [end], [axis], [step])


@family.add("Pad", draws=6)
def pad(g: Draw, op: str) -> str:
    margin, rank = g.pick(1, 1, 2, 4), 2 if g.between else g.pick(1, 2, 2, 2, 3)
    shape, axes = g.image(rank=rank, least=margin + 1), list(range(2, 2 + rank))
    if not g.between and g.chance(0.3):
        shape, axes = [shape[0], *shape[2:], shape[1]], list(range(1, 1 + rank))
    x, mode = g.operand(shape, g.dtype(NUMBERS)), g.option("constant", "reflect", "edge", "wrap")
    g.tell(by=margin, axes=axes)
    if mode == "wrap":
        g.need_opset(19)
    return g.node(op, x, [margin * (axis in axes) for axis in range(rank + 2)] * 2, mode=mode)


@family.add("CenterCropPad")
def crop(g: Draw, op: str) -> str:
    shape = g.image()
    sides = [round(side * g.pick(0.75, 0.9, 1.2)) for side in shape[2:]]
    return g.node(op, g.operand(shape, g.dtype(NUMBERS)), sides, axes=[2, 3])


@family.add("DepthToSpace", draws=4)
@family.add("SpaceToDepth")
def blocks(g: Draw, op: str) -> str:
    size = g.pick(2, 2, 2, 3, 4)
    batch, channels, *sides = g.image(1 / size**2, channels=g.pick(1, 3, 3, 4, 12, 16, 32, 64))
    g.tell(block=size)
    if op == "SpaceToDepth":
        shape = [batch, channels, *(side * size for side in sides)]
        return g.node(op, g.operand(shape, g.dtype(FLOATS)), blocksize=size)
    x = g.operand([batch, channels * size**2, *sides], g.dtype((*FLOATS, "uint8")))
    return g.node(op, x, blocksize=size, mode=g.option("CRD", "CRD", "DCR"))


@family.add("Expand Tile", draws=3)
def repeat(g: Draw, op: str) -> str:
    shape = g.shape(0.3)
    axis, times = g.axis(shape), g.integer(2, 4)
    if op == "Expand":
        return g.node(op, g.operand(with_extent(shape, axis, 1), g.dtype(ANY_TYPE)), shape)
    g.tell(times=times)
    return g.node(
        op, g.operand(shape, g.dtype(ANY_TYPE)), with_extent([1] * len(shape), axis, times)
    )


@family.add("Gather", draws=8)
def gather(g: Draw, op: str) -> str:
    dtype = g.dtype(ANY_TYPE)
    if not g.between and g.flag("table"):
        width = g.pick(*NARROW, *FEATURES)
        table = g.array([g.elements(2) // width + 1, width], dtype)
        indices = g.array(
            [g.elements(0.3) // width + 1], g.pick("int64", "int32"), (0, len(table) - 1)
        )
        g.tell(table.shape, take=len(indices))
        return g.node(op, table, g.input(indices))
    shape = g.shape(0.5)
    x, axis = g.operand(shape, dtype), g.axis(shape)
    indices = g.array([g.pick(shape[axis], shape[axis] // 2 + 1)], "int64", (0, shape[axis] - 1))
    g.tell(take=len(indices))
    return g.node(op, x, indices if g.flag("fixed") else g.input(indices), axis=axis)


@family.add("GatherElements ScatterElements", draws=4)
def by_element(g: Draw, op: str) -> str:
    shape, dtype = g.shape(0.3), g.dtype(NUMBERS)
    x, axis = g.operand(shape, dtype), g.axis(shape)
    count = g.pick(1, shape[axis] // 4 + 1, shape[axis])
    g.tell(take=count)
    # No place is written twice, since ONNX leaves open which write stays.
    indices = g.array(shape).argsort(axis).take(range(count), axis)
    if op == "GatherElements":
        return g.node(op, x, g.input(indices), axis=axis)
    updates, how = g.data(list(indices.shape), dtype), g.option("none", "none", "add", "max")
    return g.node(op, x, g.input(indices), updates, axis=axis, reduction=how)


@family.add("GatherND ScatterND", draws=4, between=False)
def by_tuple(g: Draw, op: str) -> str:
    shape, dtype = g.shape(0.4), g.dtype(NUMBERS)
    x, depth = g.operand(shape, dtype), g.pick(len(shape) - 1, len(shape) - 1, len(shape))
    places = math.prod(shape[:depth])
    count = places // g.pick(1, 4, 20) or 1
    g.tell(take=[count, depth])
    how = g.option("none", "add") if op == "ScatterND" else ""
    flat = g.random.choice(places, count, replace=how != "none")
    indices = g.input(np.stack(np.unravel_index(flat, shape[:depth]), -1))
    if op == "GatherND":
        return g.node(op, x, indices)
    return g.node(op, x, indices, g.data([count, *shape[depth:]], dtype), reduction=how)


@family.add("TensorScatter", between=False)
def cache_write(g: Draw, op: str) -> str:
    shape, dtype = [g.pick(1, 1, 4), g.pick(2, 8), g.spread(64, 1024), 64], g.dtype(FLOATS)
    g.tell(shape)
    update = g.data(with_extent(shape, 2, g.pick(1, 1, 16)), dtype)
    return g.node(op, g.data(shape, dtype), update, g.data(shape[:1], "int64", (0, shape[2] - 16)))


@family.add("ReverseSequence", between=False)
def reverse(g: Draw, op: str) -> str:
    time, batch = g.spread(16, 200), g.pick(1, 4, 16, 32)
    x = g.operand([time, batch, g.pick(*NARROW, *FEATURES[:10])], g.dtype(FLOATS))
    return g.node(op, x, g.data([batch], "int64", (1, time)))


@family.add("OneHot", between=False)
def one_hot(g: Draw, op: str) -> str:
    classes = g.pick(3, 7, 13, 21, 64, 256)
    x = g.operand([g.batch(), g.elements(0.2) // classes + 1], "int64", (0, classes - 1))
    axis = g.pick(1, 2)
    g.tell(classes=classes, axis=axis)
    return g.node(op, x, np.int64(classes), np.float32([0, 1]), axis=axis)


@family.add("Trilu", between=False)
def triangle(g: Draw, op: str) -> str:
    size = g.spread(32, 512)
    x = g.operand([g.pick(1, 4, 8), size, size], g.dtype(("float32", "float32", "int64", "bool")))
    return g.node(op, x, upper=g.flag("upper"))


@family.add("ConstantOfShape EyeLike Range Shape Size", draws=1)
def generate(g: Draw, op: str) -> str:
    """These follow from shapes alone, so each is given something to be added to."""
    shape = g.extents(g.elements(0.5))
    x = g.operand(shape)
    if op == "Range":
        made = g.node(
            op, np.int64(0), g.node("Gather", g.node("Shape", x), np.int64(1)), np.int64(1)
        )
    elif op == "Shape":
        made = g.node(op, x, start=1)
    else:
        made = g.node(op, g.node("Shape", x) if op == "ConstantOfShape" else x)
    return g.node("Add", x, g.cast(made, "float32"))


@family.add(between=False)
def tensor_list(g: Draw, _name: str) -> Outputs:
    shape = [g.integer(3, 8), *g.shape(0.1)]
    parts = g.node("SplitToSequence", g.operand(shape), keepdims=0)
    last = g.node("Sub", g.node("SequenceLength", parts), np.int64(1))
    first, last = (g.node("SequenceAt", parts, place) for place in (np.int64(0), last))
    parts = g.node("SequenceInsert", g.node("SequenceErase", parts), g.node("Add", first, last))
    pair = g.node("SequenceConstruct", first, last)
    single = g.node("SequenceInsert", g.node("SequenceEmpty"), first)
    return [
        g.node("ConcatFromSequence", each, axis=0, new_axis=1) for each in (parts, pair, single)
    ]


@sampling.add("Resize", draws=16)
def resize(g: Draw, op: str) -> str:
    factor = g.pick(2, 2, 2, 2, 3, 4, 8, 1.5, 0.5, 0.5, 0.25, 0.35, 0.75)
    mode, rank = g.pick("nearest", "nearest", "linear", "linear", "linear", "cubic"), 2
    if not g.between and mode != "cubic" and factor <= 2:
        rank = g.pick(1, 2, 2, 2, 2, 3)
    scale = min(1, factor**-rank) * (0.3 if mode == "cubic" else 1)
    batch, channels, *sides = g.image(scale, rank, least=4)
    sizes = [max(1, int(side * factor)) for side in sides]
    shape, target = [batch, channels, *sides], [batch, channels, *sizes]
    last = not g.between and mode != "cubic" and rank == 2 and g.chance(0.25)
    if last:
        shape, target = [batch, *sides, channels], [batch, *sizes, channels]
    x = g.operand(
        shape, g.dtype(("float32",) * 7 + ("float16",) + ("uint8",) * (mode == "nearest"))
    )
    g.tell(mode, to=sizes)
    antialias = factor < 1 and mode != "nearest" and g.flag("antialias", 0.35)
    corners = mode != "nearest" and not antialias and g.flag("corners", 0.25)
    places = "asymmetric" if mode == "nearest" else "align_corners" if corners else "half_pixel"
    if mode == "nearest" and factor not in (0.25, 0.5, 2, 4, 8):
        g.outliers = 0.1  # ONNX leaves open where a sample on a boundary falls
    # ONNX Runtime has its coordinates in float32, so their error grows with the extent.
    g.tolerance = max(2e-3, 5e-7 * max(sides))
    # Exporters give a whole factor as scales, for which ONNX Runtime has faster paths.
    scales = np.float32(target) / np.float32(shape)
    extent = [scales] if factor == int(factor) else ["", target]
    how = {
        "coordinate_transformation_mode": places,
        "nearest_mode": "floor",
        "antialias": antialias,
    }
    return g.node(op, x, "", *extent, mode=mode, **how)


@sampling.add("GridSample", draws=6)
def grid_sample(g: Draw, op: str) -> str:
    rank = 2 if g.between else g.pick(2, 2, 2, 3)
    batch, _, *sides = shape = g.image(0.3, rank)
    x, mode = (
        g.operand(shape),
        g.option("linear", "linear", "linear", "nearest", "cubic" if rank == 2 else "linear"),
    )
    if g.flag("scattered", 0.3):
        grid = g.array([batch, *sides, rank], span=(-1, 1))
    else:
        lines = np.meshgrid(
            *(np.linspace(-1, 1, side, dtype=np.float32) for side in sides), indexing="ij"
        )
        grid = np.stack(lines[::-1], -1) + g.array([batch, *sides, rank], span=(-0.03, 0.03))
    if mode == "nearest":
        g.may_flip()
    g.need_opset(20)
    g.tolerance = 1e-3  # ONNX Runtime has its coordinates in float32
    padding = g.option("zeros", "zeros", "border", "border", "reflection")
    return g.node(
        op, x, g.input(grid), mode=mode, padding_mode=padding, align_corners=g.chance(0.5)
    )


@sampling.add("AffineGrid", between=False)
def affine_grid(g: Draw, op: str) -> str:
    rank = g.pick(2, 2, 3)
    size = g.image(0.2, rank, channels=1)
    g.tell(size)
    return g.node(op, g.data([size[0], rank, rank + 1]), size, align_corners=g.chance(0.5))


@sampling.add("RoiAlign", draws=3)
def roi_align(g: Draw, op: str) -> str:
    batch, channels, height, width = shape = g.image(0.5, least=12)
    x, size, ratio = g.operand(shape), g.pick(7, 7, 14), g.pick(0, 2, 2)
    count = max(1, min(g.pick(10, 100, 300), 400_000 // (channels * size**2)))
    g.tell(rois=count, to=size, samples=ratio)
    corners = g.array([count, 2], span=(0, 0.6)) * np.float32([width, height])
    sides = g.array([count, 2], span=(0.1, 0.4)) * min(height, 100)
    rois, images = (
        g.input(np.hstack([corners, corners + sides])),
        g.data([count], "int64", (0, batch - 1)),
    )
    return g.node(op, x, rois, images, output_height=size, output_width=size, sampling_ratio=ratio)


@sampling.add("DFT", draws=3, between=False)
def fourier(g: Draw, op: str) -> str:
    length, parts = g.pick(64, 256, 320, 400, 512, 1024, 2048), g.pick(1, 2)
    x = g.operand([g.elements(0.03) // length + 1, length, parts])
    g.tolerance = 1e-3  # ONNX Runtime is less exact at a length that is no power of two
    return g.node(op, x, axis=1, onesided=parts == 1, inverse=parts == 2 and g.flag("inverse"))


@sampling.add("STFT HannWindow HammingWindow BlackmanWindow MelWeightMatrix", draws=1)
def spectrogram(g: Draw, op: str) -> str:
    length, hop = g.pick((256, 128), (400, 160), (512, 128), (512, 256), (1024, 256))
    x = g.operand([1, length + hop * g.spread(1, 100), 1])
    g.tell(frame=length, hop=hop)
    window = g.node(op, np.int64(length)) if "Window" in op else g.array([length], span=(0, 1))
    y = g.node("STFT", x, np.int64(hop), window, np.int64(length))
    g.tolerance = 1e-3
    if op != "MelWeightMatrix":
        return y
    bank = g.node(op, *np.int64([40, length, 16_000]), *np.float32([20, 7600]))
    return g.node("MatMul", g.node("ReduceSumSquare", y, [3], keepdims=0), bank)
