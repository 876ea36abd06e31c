"""Operators that compute each element on its own."""

import numpy as np

from .draw import ANY_TYPE, FLOATS, INTEGERS, NUMBERS, Draw, Family, Span
from .graph import Operand, Shape, type_number

family = Family("elementwise")

POSITIVE = (0.05, 4)
INSIDE_ONE = (-0.95, 0.95)
DOMAINS: dict[str, Span] = {
    "Acos": INSIDE_ONE,
    "Acosh": (1.1, 9),
    "Asin": INSIDE_ONE,
    "Atanh": INSIDE_ONE,
    "Cos": (-30, 30),
    "Log": POSITIVE,
    "Reciprocal": POSITIVE,
    "Sin": (-30, 30),
    "Sqrt": POSITIVE,
    "Tan": (-1.4, 1.4),
}
UNSIGNED = ("uint8", "uint32", "uint32", "uint64")
CASTS = ("float16", "float64", "int32", "int64", "uint8", "int8", "int16", "bool")


def partner(g: Draw, shape: Shape, dtype: str, span: Span | None = None) -> Operand:
    """A second operand: whole, or broadcast in one of the ways that models have."""
    axes = range(len(shape))
    kept = g.pick(axes, axes, axes, [], [1], [axes[-1]], axes[:-1], [a for a in axes if a != 1])
    other = [extent if axis in kept else 1 for axis, extent in enumerate(shape)] if kept else []
    g.tell("" if other == shape else other)
    array = g.array(other, dtype, span)
    return array if len(kept) < 2 and g.chance(0.7) else g.input(array)


@family.add("Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Log Reciprocal Sin Sinh Sqrt Tan")
@family.add("Celu Dropout Elu HardSigmoid HardSwish LeakyRelu Mish Relu Selu Sigmoid Softplus")
@family.add("Softsign Swish Tanh IsInf IsNaN")
def smooth(g: Draw, op: str) -> str:
    return g.node(op, g.operand(g.shape(), g.dtype(FLOATS), DOMAINS.get(op)))


@family.add("Ceil Floor Round Shrink ThresholdedRelu")
def stepped(g: Draw, op: str) -> str:
    if g.between:
        g.may_flip()
    return g.node(op, g.operand(g.shape(), g.dtype(FLOATS)))


@family.add("Abs Neg Sign")
def signed(g: Draw, op: str) -> str:
    if g.between and op == "Sign":
        g.may_flip()
    return g.node(op, g.operand(g.shape(), g.dtype(NUMBERS)))


@family.add("Gelu")
def gelu(g: Draw, op: str) -> str:
    return g.node(op, g.operand(g.shape(), g.dtype(FLOATS)), approximate=g.option("none", "tanh"))


@family.add("PRelu")
def prelu(g: Draw, op: str) -> str:
    shape = g.image()
    return g.node(op, g.operand(shape), g.array([g.pick(1, shape[1], shape[1]), 1, 1]))


@family.add("Clip")
def clip(g: Draw, op: str) -> str:
    dtype = g.dtype(NUMBERS)
    return g.node(op, g.operand(g.shape(), dtype), np.array(0, dtype), np.array(1, dtype))


@family.add("Add Mul", draws=5)
@family.add("Sub Max Min", draws=3)
@family.add("Equal Greater GreaterOrEqual Less LessOrEqual")
def binary(g: Draw, op: str) -> str:
    shape, dtype = g.shape(), g.dtype(NUMBERS)
    if g.between and op.startswith(("Greater", "Less")):
        g.may_flip()
    return g.node(op, g.operand(shape, dtype), partner(g, shape, dtype))


@family.add("Div Mod", draws=3)
def divide(g: Draw, op: str) -> str:
    shape, dtype = g.shape(0.5), g.dtype(NUMBERS + INTEGERS)
    fmod = int(dtype in FLOATS) if op == "Mod" else None
    if g.between and fmod:
        g.may_flip()
    x = g.operand(shape, dtype, (0, 100))
    return g.node(op, x, partner(g, shape, dtype, (1, 9)), fmod=fmod)


@family.add("Pow", draws=4)
def power(g: Draw, op: str) -> str:
    shape, dtype = g.shape(0.5), g.dtype(FLOATS)
    x = g.operand(shape, dtype, POSITIVE)
    exponent = g.option("2", "3", "0.5", "2.2", "0.4545", "1.5", "tensor")
    if exponent == "tensor":
        return g.node(op, x, partner(g, shape, dtype))
    return g.node(op, x, np.array(float(exponent), dtype))


@family.add("Sum Mean")
def variadic(g: Draw, op: str) -> str:
    shape, dtype, count = g.shape(0.5), g.dtype(FLOATS), g.integer(2, 5)
    x = g.operand(shape, dtype)
    g.tell(of=count)
    return g.node(op, x, *(g.data(shape, dtype) for _ in range(count - 1)))


@family.add("And Or Xor Not BitwiseAnd BitwiseOr BitwiseXor BitwiseNot")
def logical(g: Draw, op: str) -> str:
    shape, dtype = g.shape(), g.dtype(INTEGERS if op.startswith("Bitwise") else ["bool"])
    x = g.operand(shape, dtype)
    return g.node(op, x) if op.endswith("Not") else g.node(op, x, partner(g, shape, dtype))


@family.add("BitShift")
def shift(g: Draw, op: str) -> str:
    shape, dtype = g.shape(), g.dtype(UNSIGNED)
    x = g.operand(shape, dtype)
    return g.node(op, x, partner(g, shape, dtype, (0, 4)), direction=g.option("LEFT", "RIGHT"))


@family.add("Where", draws=4)
def where(g: Draw, op: str) -> str:
    shape, dtype = g.shape(), g.dtype(NUMBERS)
    x = g.operand(shape, dtype)
    return g.node(op, partner(g, shape, "bool"), x, partner(g, shape, dtype))


@family.add("Cast", draws=10)
@family.add("CastLike")
def cast(g: Draw, op: str) -> str:
    source, target = g.random.permutation([g.pick(*ANY_TYPE), g.pick(*CASTS)]).tolist()
    if g.between or source == target:
        source, target = "float32", g.pick(*CASTS)
    x = g.operand(g.shape(), source, None if source == "bool" else (0, 100))
    g.tell(source, "to", target)
    if g.between:
        g.may_flip()
        g.tolerance = 2e-3 if target == "float16" else None
    return g.cast(x, target) if op == "Cast" else g.node(op, x, np.zeros(1, target))


@family.add("BitCast", draws=1)
def bit_cast(g: Draw, op: str) -> str:
    return g.node(op, g.operand(g.shape()), to=type_number("int32"))


@family.add("RandomNormal RandomUniform RandomNormalLike RandomUniformLike")
def noise(g: Draw, op: str) -> str:
    shape = g.shape(0.2)
    x = g.operand(shape)
    g.is_sampled()
    return g.node("Add", x, g.node(op, x) if op.endswith("Like") else g.node(op, shape=shape))


@family.add("Bernoulli")
def bernoulli(g: Draw, op: str) -> str:
    g.is_sampled()
    return g.node(op, g.operand(g.shape(0.2), span=(0, 1)))


@family.add("Multinomial", between=False)
def multinomial(g: Draw, op: str) -> str:
    classes, samples = g.pick(3, 5, 18, 362, 32_000), g.pick(1, 1, 1, 8)
    x = g.operand([max(1, g.elements(0.1) // classes), classes])
    g.tell(samples=samples)
    g.is_sampled()
    return g.node(op, x, sample_size=samples)
