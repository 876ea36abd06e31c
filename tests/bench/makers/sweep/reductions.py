"""Reductions, normalisation, scans, and operators that select by value."""

import math

import numpy as np

from .draw import FLOATS, NUMBERS, Draw, Family, Outputs

family = Family("reduction")
selection = Family("selection")

NEAR_ONE = (0.99, 1.01)  # keeps a long product finite


@family.add("ReduceSum ReduceMean ReduceMax", draws=6)
@family.add("ReduceMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceProd ReduceSumSquare")
def reduce(g: Draw, op: str) -> str:
    shape = g.shape()
    exact = op in ("ReduceSum", "ReduceMax", "ReduceMin")
    dtype = g.dtype(NUMBERS if exact else ("float32",) * 7 + ("float64",))
    x = g.operand(shape, dtype, {"ReduceProd": NEAR_ONE, "ReduceLogSum": (0.1, 2)}.get(op))
    every = list(range(len(shape)))
    axes = g.pick([1], [1], every[-1:], every[-1:], every[-2:], every[1:-1], [0], every)
    if math.prod(shape[axis] for axis in axes) == 1:
        axes = [int(np.argmax(shape))]
    g.tell(axes=axes)
    # ONNX Runtime adds up in one running float32, which drifts over a long axis.
    if dtype == "float32" and math.prod(shape[axis] for axis in axes) > 10_000:
        g.tolerance = 5e-3
    return g.node(op, x, axes, keepdims=g.between or g.chance(0.5))


@family.add("Softmax", draws=6)
@family.add("LogSoftmax LpNormalization", draws=3)
@family.add("Hardmax")
def along_axis(g: Draw, op: str) -> str:
    shape = g.shape(0.5)
    if g.between and op == "Hardmax":
        g.may_flip()
    return g.node(op, g.operand(shape, g.dtype(FLOATS)), axis=g.axis(shape))


@family.add("CumSum", draws=4)
@family.add("CumProd")
def scan(g: Draw, op: str) -> str:
    shape = g.shape(0.5)
    dtype = g.dtype(("float32",) * 5 + ("float64",) + ("int32", "int64") * (op == "CumSum"))
    x = g.operand(shape, dtype, NEAR_ONE if op == "CumProd" else None)
    axis = np.int64(g.axis(shape))
    return g.node(op, x, axis, exclusive=g.flag("exclusive", 0.2), reverse=g.flag("reverse", 0.2))


@family.add("LayerNormalization", draws=4, between=False)
@family.add("RMSNormalization", between=False)
def layer_norm(g: Draw, op: str) -> str:
    shape, dtype = g.shape(), g.dtype(FLOATS)
    if shape[-1] < 3:
        shape[-1] = 3
    x = g.operand(shape, dtype)
    return g.node(op, x, *(g.array(shape[-1:], dtype) for _ in range(1 + op.startswith("Layer"))))


@family.add("InstanceNormalization", draws=4)
@family.add("BatchNormalization GroupNormalization", draws=3)
def channel_norm(g: Draw, op: str) -> str:
    shape, dtype = g.image(rank=2 if g.between else g.pick(1, 2, 2, 3)), g.dtype(FLOATS)
    x, channels = g.operand(shape, dtype), shape[1]
    factors = [g.array([channels], dtype, (0.5, 1.5)) for _ in range(4 if "Batch" in op else 2)]
    if op != "GroupNormalization":
        return g.node(op, x, *factors)
    groups = g.pick(*(count for count in (1, 2, 4, 8, 32) if channels % count == 0))
    g.tell(g=groups)
    g.need_opset(21)
    return g.node(op, x, *factors, num_groups=groups)


@family.add("LRN MeanVarianceNormalization")
def other_norm(g: Draw, op: str) -> str:
    return g.node(op, g.operand(g.image(0.3)), size=g.pick(3, 5) if op == "LRN" else None)


@selection.add("ArgMax", draws=6)
@selection.add("ArgMin")
def arg_extreme(g: Draw, op: str) -> str:
    shape = g.shape()
    if g.between:
        g.may_flip()
    x = g.operand(shape, g.dtype(NUMBERS))
    return g.node(op, x, axis=g.axis(shape), select_last_index=g.flag("last", 0.15))


@selection.add("TopK", draws=6)
def top_k(g: Draw, op: str) -> Outputs:
    shape = (
        g.shape(0.2) if g.between or g.chance(0.6) else [g.pick(1, 1, 4), g.spread(2000, 150_000)]
    )
    dtype = g.dtype((*FLOATS, "int32", "int64"))
    x = g.operand(shape, dtype, None if dtype in FLOATS else (0, 100_000))
    axis = g.axis(shape)
    count = min(shape[axis], g.pick(1, 2, 3, 5, 10, 50, 100, 300, 1000))
    g.tell(k=count)
    if g.between:
        g.may_flip()
    return g.nodes(op, 2, x, [count], axis=axis, largest=not g.flag("smallest", 0.25))


@selection.add("NonMaxSuppression", draws=4, between=False)
def suppress(g: Draw, op: str) -> str:
    count, classes = g.pick(896, 2100, 4420, 8400, 25_200), g.pick(1, 1, 3, 20, 80)
    limit, threshold = g.pick(20, 100, 300), g.pick(0.05, 0.25, 0.5)
    g.tell([classes, count], most=limit, above=str(threshold))
    # A detector's boxes crowd around a few objects, and most of its scores are low.
    objects = np.hstack([g.array([40, 2], span=(0, 640)), g.array([40, 2], span=(20, 200))])
    boxes = objects[g.array([1, count], "int64", (0, 39))] + g.array([1, count, 4], span=(-9, 9))
    centred = g.flag("centred")
    if not centred:
        boxes[..., 2:] += boxes[..., :2]
    scores = np.exp(g.array([1, classes, count], span=(-g.pick(8, 60), 0)))
    limits = [limit], np.float32([0.5]), np.float32([threshold])
    return g.node(op, g.input(boxes), g.input(scores), *limits, center_point_box=centred)


@selection.add("NonZero Compress", draws=3, between=False)
def compact(g: Draw, op: str) -> str:
    shape, percent = g.shape(0.4), g.pick(1, 10, 50, 90)

    def mask(shape: list[int], dtype: str) -> str:
        chosen = g.array(shape, span=(0, 100)) < percent
        chosen.flat[0] = True
        g.tell(percent=percent)
        return g.input(chosen.astype(dtype))

    if op == "NonZero":
        g.tell(shape)
        return g.node(op, mask(shape, g.dtype(("bool", "bool", "float32", "int64"))))
    x, axis = g.operand(shape, g.dtype(NUMBERS)), g.axis(shape)
    return g.node(op, x, mask([shape[axis]], "bool"), axis=axis)


@selection.add("Unique", between=False)
def unique(g: Draw, op: str) -> Outputs:
    distinct, dtype = g.pick(20, 1000, 100_000), g.dtype(("int64", "int64", "float32"))
    values = g.array([g.elements(0.03)], "int64", (0, distinct)).astype(dtype)
    g.tell(values.shape, among=distinct)
    return g.nodes(op, g.pick(1, 4), g.input(values), sorted=not g.flag("unsorted", 0.3))
