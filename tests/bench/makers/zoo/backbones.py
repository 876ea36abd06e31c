"""Classifiers with depthwise and grouped convolutions, whose bodies other networks share."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

from .parts import (
    Activation,
    Lambda,
    Network,
    Residual,
    SqueezeExcite,
    channels_last,
    conv_bn,
    mlp,
    picture,
)


def inverted_residual(
    inputs: int,
    wide: int,
    outputs: int,
    size: int = 3,
    stride: int = 1,
    activation: Activation = nn.ReLU6,
    excite: nn.Module | None = None,
) -> nn.Module:
    block = Residual() if stride == 1 and inputs == outputs else nn.Sequential()
    if wide != inputs:
        block.append(conv_bn(inputs, wide, 1, activation=activation))
    block.append(conv_bn(wide, wide, size, stride, wide, activation))
    return block.extend(
        [excite or nn.Identity(), conv_bn(wide, outputs, 1, activation=nn.Identity)]
    )


def mobile_body(efficient: bool = False) -> nn.Sequential:
    """MobileNetV2's, or EfficientNet-B0's, which is nearly the same. It ends in 320 channels."""
    widths = 16, 24, *((40, 80, 112, 192) if efficient else (32, 64, 96, 160)), 320
    counts = (1, 2, 2, 3, 3, 4, 1) if efficient else (1, 2, 3, 4, 3, 3, 1)
    activation = nn.SiLU if efficient else nn.ReLU6
    body, inputs = nn.Sequential(conv_bn(3, 32, 3, 2, activation=activation)), 32
    for stage, (outputs, count) in enumerate(zip(widths, counts, strict=True)):
        for index in range(count):
            wide = inputs * (6 if stage > 0 else 1)
            size = 5 if efficient and stage in (2, 4, 5) else 3
            stride = 2 if index == 0 and stage in (1, 2, 3, 5) else 1
            excite = SqueezeExcite(wide, inputs // 4) if efficient else None
            body.append(inverted_residual(inputs, wide, outputs, size, stride, activation, excite))
            inputs = outputs
    return body


def mobilenet_v3_body() -> nn.Sequential:
    """The small one's. It ends in 576 channels."""
    body, inputs = nn.Sequential(conv_bn(3, 16, 3, 2, activation=nn.Hardswish)), 16
    blocks = [
        (16, 16, 3, 2),
        (72, 24, 3, 2),
        (88, 24, 3, 1),
        (96, 40, 5, 2),
        *[(240, 40, 5, 1)] * 2,
    ]
    blocks += [(120, 48, 5, 1), (144, 48, 5, 1), (288, 96, 5, 2), *[(576, 96, 5, 1)] * 2]
    for wide, outputs, size, stride in blocks:
        excite = (
            SqueezeExcite(wide, (wide + 31) // 32 * 8, nn.Hardsigmoid) if outputs != 24 else None
        )
        activation = nn.Hardswish if size == 5 else nn.ReLU
        body.append(inverted_residual(inputs, wide, outputs, size, stride, activation, excite))
        inputs = outputs
    return body.append(conv_bn(96, 576, 1, activation=nn.Hardswish))


class ShuffleUnit(nn.Module):
    """It halves the picture if it changes the channels."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half, self.stride = outputs // 2, 1 if inputs == outputs else 2

        def branch(channels: int) -> nn.Sequential:
            depthwise = conv_bn(channels, channels, 3, self.stride, channels, nn.Identity)
            return depthwise + conv_bn(channels, half, 1)

        self.left = branch(inputs) if self.stride == 2 else nn.Identity()
        self.right = conv_bn(inputs if self.stride == 2 else half, half, 1) + branch(half)

    def forward(self, x: Tensor) -> Tensor:
        left, right = (x, x) if self.stride == 2 else x.chunk(2, 1)
        x = torch.cat([self.left(left), self.right(right)], 1)
        return x.view(x.shape[0], 2, -1, *x.shape[2:]).transpose(1, 2).reshape(x.shape)


def shufflenet_body() -> nn.Sequential:
    """V2's. It ends in 464 channels."""
    units = (ShuffleUnit(*pair) for pair in pairwise([24, *[116] * 4, *[232] * 8, *[464] * 4]))
    return nn.Sequential(conv_bn(3, 24, 3, 2), nn.MaxPool2d(3, 2, 1), *units)


class GroupedBlock(nn.Module):
    def __init__(
        self, inputs: int, middle: int, outputs: int, stride: int, groups: int, excite: bool
    ) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv_bn(inputs, middle, 1),
            conv_bn(middle, middle, 3, stride, groups),
            SqueezeExcite(middle, inputs // 4) if excite else nn.Identity(),
            conv_bn(middle, outputs, 1, activation=nn.Identity),
        )
        projects = inputs != outputs or stride > 1
        self.skip = (
            conv_bn(inputs, outputs, 1, stride, 1, nn.Identity) if projects else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.body(x) + self.skip(x)).relu()


def regnet_body() -> nn.Sequential:
    """RegNetY-200MF's, in groups of 8 channels."""
    pairs = pairwise([32, 24, 56, *[152] * 4, *[368] * 7])
    blocks = (GroupedBlock(a, b, b, 1 if a == b else 2, b // 8, excite=True) for a, b in pairs)
    return nn.Sequential(conv_bn(3, 32, 3, 2), *blocks)


def resnext_body() -> nn.Sequential:
    """ResNeXt-26's, in 32 groups."""
    pairs = pairwise([64, 256, 256, 512, 512, 1024, 1024, 2048, 2048])
    blocks = (
        GroupedBlock(a, b // 2, b, 2 if b == 2 * a else 1, 32, excite=False) for a, b in pairs
    )
    return nn.Sequential(conv_bn(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), *blocks)


class ResponseNorm(nn.Module):
    """ConvNeXt V2's, on channels that are last."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gain, self.bias = (nn.Parameter(torch.zeros(channels)) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        norms = x.norm(dim=(1, 2), keepdim=True)
        return self.gain * (x * (norms / (norms.mean(-1, keepdim=True) + 1e-6))) + self.bias + x


def convnext_body(width: int, second_version: bool) -> nn.Sequential:
    body = nn.Sequential(nn.Conv2d(3, width, 4, 4), channels_last(nn.LayerNorm(width)))
    for stage, depth in enumerate((2, 2, 6, 2)):
        if stage > 0:
            body.extend([channels_last(nn.LayerNorm(width)), nn.Conv2d(width, 2 * width, 2, 2)])
            width *= 2
        for _ in range(depth):
            dense = mlp(width, 4 * width, width, activation=nn.GELU)
            if second_version:
                dense.insert(2, ResponseNorm(4 * width))
            else:
                dense.append(Lambda(torch.rand(width).mul))
            depthwise = nn.Conv2d(width, width, 7, padding=3, groups=width)
            body.append(Residual(depthwise, channels_last(nn.LayerNorm(width), dense)))
    return body


def classifier(body: Callable[[], nn.Sequential], *head: int) -> Network:
    def make() -> nn.Module:
        return nn.Sequential(
            body(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), mlp(*head, 1000, activation=nn.Hardswish)
        )

    return Network(make, picture(3, 224, 224))


BACKBONES = {
    "mobilenet_v2": classifier(
        lambda: mobile_body() + conv_bn(320, 1280, 1, activation=nn.ReLU6), 1280
    ),
    "mobilenet_v3_small": classifier(mobilenet_v3_body, 576, 1024),
    "efficientnet_b0": classifier(
        lambda: mobile_body(efficient=True) + conv_bn(320, 1280, 1, activation=nn.SiLU), 1280
    ),
    "shufflenet_v2": classifier(lambda: shufflenet_body() + conv_bn(464, 1024, 1), 1024),
    "regnet_y_200mf": classifier(regnet_body, 368),
    "resnext26": classifier(resnext_body, 2048),
    "convnext_atto": classifier(lambda: convnext_body(40, second_version=False), 320),
    "convnext_v2_femto": classifier(lambda: convnext_body(48, second_version=True), 384),
}
