"""What describes a network of the zoo, and the blocks that several of them share."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

Inputs = Callable[[], dict[str, Tensor]]
Activation = Callable[[], nn.Module]

FEW = 0.01  # of the elements, which a rounding error may change altogether


@dataclass
class Network:
    make: Callable[[], nn.Module]
    inputs: Inputs
    outputs: str = "output"  # their names, between spaces
    sampled: str = ""  # those of them that are random, and so are not checked
    outliers: float = 0


def normal(**shapes: tuple[int, ...]) -> Inputs:
    return lambda: {name: torch.randn(shape) for name, shape in shapes.items()}


def smooth(channels: int, height: int, width: int) -> Tensor:
    """Values from 0 to 1 in which, as in a picture, neighbours are alike."""
    coarse = torch.rand(1, channels, height // 8, width // 8)
    return 0.9 * resize(coarse, (height, width)) + 0.1 * torch.rand(1, channels, height, width)


def picture(channels: int, height: int, width: int) -> Inputs:
    return lambda: {"image": smooth(channels, height, width)}


def screen_places(height: int, width: int) -> Tensor:
    """(x, y) from -1 to 1, for each pixel."""
    lines = torch.linspace(-1, 1, width), torch.linspace(-1, 1, height)
    return torch.stack(torch.meshgrid(*lines, indexing="xy"), -1)[None]


def size_of(x: Tensor) -> tuple[int, ...]:
    """A picture's height and width, as numbers that the exporter does not trace."""
    return tuple(map(int, x.shape[2:]))


def resize(x: Tensor, size: tuple[int, ...]) -> Tensor:
    return functional.interpolate(x, size=size, mode="bilinear")


def mlp(*widths: int, activation: Activation = nn.ReLU) -> nn.Sequential:
    """The last layer has no activation."""
    layers = [each for pair in pairwise(widths) for each in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups)


def conv_bn(
    inputs: int,
    outputs: int,
    size: int = 3,
    stride: int = 1,
    groups: int = 1,
    activation: Activation = nn.ReLU,
    dilation: int = 1,
) -> nn.Sequential:
    padding = size // 2 * dilation
    layer = nn.Conv2d(inputs, outputs, size, stride, padding, dilation, groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), activation())


def separable(
    inputs: int, outputs: int, stride: int = 1, activation: Activation = nn.ReLU, dilation: int = 1
) -> nn.Sequential:
    return nn.Sequential(
        conv_bn(inputs, inputs, 3, stride, inputs, activation, dilation),
        conv_bn(inputs, outputs, 1, activation=activation),
    )


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int, hidden: int, gate: Activation = nn.Sigmoid) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            conv(channels, hidden, 1),
            nn.ReLU(),
            conv(hidden, channels, 1),
            gate(),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x)


class Lambda(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


def channels_last(*layers: nn.Module) -> nn.Sequential:
    """Applies layers that work on the last axis to a picture's channels."""
    return nn.Sequential(
        Lambda(lambda x: x.permute(0, 2, 3, 1)), *layers, Lambda(lambda x: x.permute(0, 3, 1, 2))
    )


class UNet(nn.Module):
    """An encoder and a decoder, in which each level's skip is concatenated."""

    def __init__(
        self, down: list[nn.Module], pool: nn.Module, grow: list[nn.Module], up: list[nn.Module]
    ) -> None:
        super().__init__()
        self.down, self.grow, self.up = map(nn.ModuleList, (down, grow, up))
        self.pool = pool

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for block in self.down[:-1]:
            skips.append(block(x))
            x = self.pool(skips[-1])
        x = self.down[-1](x)
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([grow(x), skips.pop()], 1))
        return x
