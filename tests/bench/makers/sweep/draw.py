"""What recipes draw: realistic sizes, element types, and the surroundings of an operator."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import onnx
from case_files import Arrays

from .graph import Graph, Shape

T = TypeVar("T")
Span = tuple[float, float]
Outputs = str | list[str]

# A type that is listed several times is drawn as often.
FLOATS = ("float32",) * 6 + ("float16", "float64")
INTEGERS = ("int32", "int32", "int64", "int64", "uint8", "uint8", "int8", "int16", "uint32")
NUMBERS = FLOATS + FLOATS + INTEGERS
ANY_TYPE = (*NUMBERS, "float16", "bool")

NARROW = (1, 1, 1, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 9, 10, 11, 12)
WIDE = (16, 16, 17, 21, 24, 32, 32, 40, 48, 58, 64, 64, 80, 96, 128, 128, 192, 256, 384, 512)
FEATURES = (24, 32, 48, 64, 64, 100, 128, 128, 192, 256, 256, 311, 384, 512, 768, 1024)


class Draw(Graph):
    """One case. If it is `between`, convolutions make its operands and take its result."""

    def __init__(self, random: np.random.Generator, between: bool) -> None:
        super().__init__()
        self.random = random
        self.between = between
        self.words: list[str] = []
        self.tolerance: float | None = None
        self.outliers = 0.0

    def pick(self, *choices: T) -> T:
        return choices[self.random.integers(len(choices))]

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def integer(self, low: int, high: int) -> int:
        """Both bounds can be drawn."""
        return int(self.random.integers(low, high + 1))

    def spread(self, low: float, high: float) -> int:
        """Each power of ten is as likely as the next."""
        return max(1, round(math.exp(self.random.uniform(math.log(low), math.log(high)))))

    def tell(self, *words: str | Sequence[int], **settings: int | str | Sequence[int]) -> None:
        """Adds to the case's name."""

        def spell(value: int | str | Sequence[int]) -> str:
            if isinstance(value, int | str):
                return str(value)
            return "x".join(map(str, value)) or "scalar"

        self.words += [spell(word) for word in words if word != ""]
        self.words += [key + spell(value) for key, value in settings.items()]

    def option(self, *choices: str) -> str:
        """Picks a word, and tells it."""
        choice = self.pick(*choices)
        self.tell(choice)
        return choice

    def flag(self, name: str, probability: float = 0.5) -> bool:
        if chosen := self.chance(probability):
            self.tell(name)
        return chosen

    def dtype(self, choices: Sequence[str]) -> str:
        dtype = "float32" if self.between and "float32" in choices else self.pick(*choices)
        self.tell("" if dtype == "float32" else dtype)
        return dtype

    def elements(self, scale: float = 1) -> int:
        """A tensor's size. `scale` is below 1 for an operator that costs much for each element."""
        return self.spread(8_000 * scale, 2_000_000 * scale)

    def channels(self) -> int:
        return self.pick(*(NARROW if self.chance(0.45) else WIDE))

    def batch(self) -> int:
        return 1 if self.chance(0.75) else self.pick(2, 3, 4, 8, 16, 32, 64)

    def extents(self, count: float, rank: int = 2, least: int = 3) -> Shape:
        """The sides of a signal, picture or volume with about `count` places."""
        aspect = self.pick(1, 1, 4 / 3, 16 / 9) if rank > 1 else 1
        side = (count / aspect) ** (1 / rank)
        sides = [max(least, round(extent)) for extent in [side] * (rank - 1) + [side * aspect]]
        step = self.pick(1, 2, 8)
        return [extent - extent % step if extent >= least + step else extent for extent in sides]

    def image(self, scale: float = 1, rank: int = 2, channels: int = 0, least: int = 3) -> Shape:
        """A shape with the channels first."""
        channels = channels or self.channels()
        places = self.elements(scale) / channels
        batch = min(self.batch(), max(1, int(places / least**rank)))
        return [batch, channels, *self.extents(places / batch, rank, least)]

    def shape(self, scale: float = 1) -> Shape:
        """That of a picture in either layout, of tokens, of short records, or of a matrix."""
        kind = "planar" if self.between else self.pick("planar", "last", "tokens", "rows", "matrix")
        if kind in ("planar", "last"):
            batch, channels, *sides = self.image(scale)
            return [batch, channels, *sides] if kind == "planar" else [batch, *sides, channels]
        count = self.elements(scale)
        width = self.pick(*(NARROW if kind == "rows" else FEATURES))
        outer = [self.batch()] if kind == "tokens" else []
        return [*outer, max(1, count // width // math.prod(outer)), width]

    def axis(self, shape: Shape) -> int:
        """One with more than one element, if there is any."""
        axis = self.pick(*([axis for axis, extent in enumerate(shape) if extent > 1] or [0]))
        self.tell(axis=axis)
        return axis

    def array(self, shape: Shape, dtype: str = "float32", span: Span | None = None) -> np.ndarray:
        """Uniform in `span`, which for integers includes its end."""
        kind = np.dtype(dtype).kind
        low, high = span or {"f": (-2, 2), "i": (-11, 11), "u": (0, 15), "b": (0, 1)}[kind]
        if kind != "f":
            return self.random.integers(int(low), int(high) + 1, shape).astype(dtype)
        return np.asarray(self.random.random(shape, np.float32) * (high - low) + low, dtype)

    def weights(self, shape: Shape, fan_in: int, dtype: str = "float32") -> np.ndarray:
        """These keep a layer's outputs as large as its inputs."""
        bound = math.sqrt(3 / fan_in)
        return self.array(shape, dtype, (-bound, bound))

    def data(self, shape: Shape, dtype: str = "float32", span: Span | None = None) -> str:
        return self.input(self.array(shape, dtype, span))

    def conv(self, x: str, inputs: int, outputs: int, size: int = 1, **more: int) -> str:
        """In two dimensions. `more` may have a `group` and a `stride`."""
        group, stride = more.get("group", 1), more.get("stride", 1)
        weights = self.weights([outputs, inputs // group, size, size], inputs // group * size**2)
        bias = self.array([outputs], span=(-0.1, 0.1))
        pads = [size // 2] * 4
        return self.node("Conv", x, weights, bias, pads=pads, group=group, strides=[stride] * 2)

    def _neighbour(self, shape: Shape) -> tuple[int, int]:
        """The channels and size of a convolution too cheap to hide the operator beside it."""
        channels = shape[1]
        other = min(self.pick(3, 4, 8, 16), max(3, 2_000_000 * channels // math.prod(shape)))
        return other, self.pick(1, 3) if other * channels <= 64 else 1

    def _convolved(self, shape: Shape, dtype: str, span: Span | None) -> str:
        batch, channels, *sides = shape
        other, size = self._neighbour(shape)
        if span is None and dtype in ("float32", "bool"):
            x = self.conv(self.data([batch, other, *sides]), other, channels, size)
        else:
            # A weighted mean stays inside the span.
            weights = self.array([channels, other, 1, 1], span=(0.01, 1)) ** 4
            x = self.data([batch, other, *sides], span=span or (0, 15))
            x = self.node("Conv", x, weights / weights.sum(axis=1, keepdims=True))
        if dtype == "float32":
            return x
        self.may_flip()
        return self.node("Greater", x, np.float32(0)) if dtype == "bool" else self.cast(x, dtype)

    def operand(self, shape: Shape, dtype: str = "float32", span: Span | None = None) -> str:
        """The operator's main input: the model's own, a view of that, or a convolution's result."""
        self.tell(shape)
        if self.between and len(shape) == 4:
            self.tell("between")
            return self._convolved(shape, dtype, span)
        self.between = False
        if len(shape) > 1 and self.flag("transposed", 0.12):
            order = [0, len(shape) - 1, *range(1, len(shape) - 1)] if len(shape) > 2 else [1, 0]
            stored = [shape[order.index(axis)] for axis in range(len(shape))]
            return self.node("Transpose", self.data(stored, dtype, span), perm=order)
        if self.flag("sliced", 0.08):
            axis = self.pick(min(1, len(shape) - 1), len(shape) - 1)
            margin = self.pick(1, shape[axis])
            stored = [extent + margin * (at == axis) for at, extent in enumerate(shape)]
            return self.node(
                "Slice", self.data(stored, dtype, span), [margin], [stored[axis]], [axis]
            )
        return self.data(shape, dtype, span)

    def may_flip(self) -> None:
        """Says that a rounding error can change a few results altogether, as in an ArgMax."""
        self.outliers = max(self.outliers, 0.01)

    def is_sampled(self) -> None:
        """Says that only the results' types and shapes can be checked."""
        self.outliers = 1

    def finish(self, outputs: Outputs) -> onnx.ModelProto:
        first, *others = [outputs] if isinstance(outputs, str) else outputs
        if self.between:
            shape, dtype = self.describe(first)
            if len(shape) == 4 and all(shape) and shape[1] <= 2048:
                first = first if dtype == "float32" else self.cast(first, "float32")
                first = self.conv(first, shape[1], *self._neighbour(shape))
        return self.model([first, *others])

    def notes(self, outputs: Arrays) -> dict[str, float]:
        """For case.json. Integers must be equal unless the recipe gives a tolerance."""
        types = {array.dtype.name for array in outputs.values()}
        usual = 5e-3 if "float16" in types else 1e-4 if types & set(FLOATS) else 0
        return {"tolerance": self.tolerance or usual, "outliers": self.outliers}


Build = Callable[[Draw, str], Outputs]


@dataclass
class Recipe:
    name: str  # of an operator, or in lower case of a pattern
    build: Build
    draws: int  # for each seed
    between: bool  # every second draw is between convolutions


@dataclass
class Family:
    name: str
    recipes: list[Recipe] = field(default_factory=list)

    def add(
        self, names: str = "", draws: int = 2, between: bool = True
    ) -> Callable[[Build], Build]:
        """Makes a function the recipe of each of the `names`, or else of a pattern of its name."""

        def register(build: Build) -> Build:
            for name in (names or build.__name__).split():
                self.recipes.append(Recipe(name, build, draws, between))
            return build

        return register
