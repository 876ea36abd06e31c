"""Segmenters that end in their ArgMax, and detectors with their decoding."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision import ops

from .backbones import mobile_body, mobilenet_v3_body, shufflenet_body
from .parts import (
    FEW,
    Lambda,
    Network,
    Residual,
    conv,
    conv_bn,
    mlp,
    picture,
    resize,
    separable,
    size_of,
)
from .weights import aim


class LiteAspp(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        body = mobilenet_v3_body()
        self.early, self.late, self.features = body[:4], body[4:], conv_bn(576, 128, 1)
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), conv(576, 128, 1), nn.Sigmoid())
        self.fine, self.coarse = conv(24, classes, 1), conv(128, classes, 1)

    def forward(self, image: Tensor) -> Tensor:
        early = self.early(image)
        late = self.late(early)
        features = resize(self.features(late) * self.gate(late), size_of(early))
        return resize(self.fine(early) + self.coarse(features), size_of(image)).argmax(1)


class DeepLab(nn.Module):
    """Dilated separable convolutions, side by side, on MobileNetV2 down to a sixteenth."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.body = mobile_body()[:14].append(conv_bn(96, 320, 1))
        dilated = (separable(320, 256, dilation=rate) for rate in (6, 12, 18))
        self.branches = nn.ModuleList([conv_bn(320, 256, 1), *dilated])
        self.whole = nn.Sequential(nn.AdaptiveAvgPool2d(1), conv_bn(320, 256, 1))
        self.head = conv_bn(1280, 256, 1).append(conv(256, classes, 1))

    def forward(self, image: Tensor) -> Tensor:
        x = self.body(image)
        x = torch.cat(
            [*(branch(x) for branch in self.branches), resize(self.whole(x), size_of(x))], 1
        )
        return resize(self.head(x), size_of(image)).argmax(1)


class Downsampler(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv, self.norm = conv(inputs, outputs - inputs, 3, 2), nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(torch.cat([self.conv(x), functional.max_pool2d(x, 2)], 1)).relu()


def erfnet(classes: int) -> nn.Module:
    """Each 3x3 convolution is factored into a column and a row."""

    def factored(width: int, *dilations: int) -> list[nn.Module]:
        def pair(rate: int) -> nn.Module:
            column = nn.Conv2d(width, width, (3, 1), padding=(rate, 0), dilation=(rate, 1))
            row = nn.Conv2d(width, width, (1, 3), padding=(0, rate), dilation=(1, rate))
            return nn.Sequential(column, nn.ReLU(), row, nn.BatchNorm2d(width))

        return [
            nn.Sequential(Residual(pair(1), nn.ReLU(), pair(rate)), nn.ReLU()) for rate in dilations
        ]

    def upsampler(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, 1), nn.BatchNorm2d(outputs), nn.ReLU()]

    return nn.Sequential(
        *(Downsampler(3, 16), Downsampler(16, 64), *factored(64, *[1] * 5)),
        *(Downsampler(64, 128), *factored(128, *[2, 4, 8, 16] * 2)),
        *(*upsampler(128, 64), *factored(64, 1, 1), *upsampler(64, 16), *factored(16, 1, 1)),
        *(nn.ConvTranspose2d(16, classes, 2, 2), Lambda(lambda x: x.argmax(1))),
    )


def cell_centres(x: Tensor) -> Tensor:
    """(x, y) of each cell of a feature map, in cells."""
    rows, columns = (torch.arange(extent) + 0.5 for extent in size_of(x))
    return torch.cartesian_prod(rows, columns).flip(1)


def suppress(boxes: Tensor, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The best boxes, their scores and classes. An offset keeps the classes apart."""
    best, classes = scores.max(1)
    likely = best > 0.25
    boxes, best, classes = boxes[likely], best[likely], classes[likely]
    kept = ops.nms(boxes + 4096.0 * classes[:, None], best, 0.45)[:100]
    return boxes[kept], best[kept], classes[kept]


def conv_silu(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return conv_bn(inputs, outputs, size, stride, activation=nn.SiLU)


class PartialStage(nn.Module):
    """Half of the channels pass through blocks, and every result on the way is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, skips: bool = False) -> None:
        super().__init__()
        half, block = outputs // 2, Residual if skips else nn.Sequential
        self.first, self.last = (
            conv_silu(inputs, outputs, 1),
            conv_silu((2 + depth) * half, outputs, 1),
        )
        self.blocks = nn.ModuleList(
            block(conv_silu(half, half), conv_silu(half, half)) for _ in range(depth)
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.first(x).chunk(2, 1))
        for block in self.blocks:
            parts.append(block(parts[-1]))
        return self.last(torch.cat(parts, 1))


class Yolo(nn.Module):
    """Of a nano model's size, with no anchors, and a distribution for each side of a box."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.stem = conv_silu(3, 16, 3, 2)
        self.stages = nn.ModuleList(
            conv_silu(a, b, 3, 2).append(PartialStage(b, b, depth, skips=True))
            for (a, b), depth in zip(pairwise((16, 32, 64, 128, 256)), (1, 2, 2, 1), strict=True)
        )
        self.squeeze, self.pooled = conv_silu(256, 128, 1), conv_silu(512, 256, 1)
        self.down = nn.ModuleList([PartialStage(384, 128), PartialStage(192, 64)])
        self.shrink = nn.ModuleList([conv_silu(64, 64, 3, 2), conv_silu(128, 128, 3, 2)])
        self.up = nn.ModuleList([PartialStage(192, 128), PartialStage(384, 256)])

        def heads(width: int, mean: float) -> nn.ModuleList:
            return nn.ModuleList(
                nn.Sequential(
                    conv_silu(inputs, width),
                    conv_silu(width, width),
                    aim(conv(width, width, 1), 1, mean),
                )
                for inputs in (64, 128, 256)
            )

        self.sides, self.scores = heads(64, 0), heads(classes, -5)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps = [self.stem(image)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        pools = [self.squeeze(maps.pop())]
        for _ in range(3):
            pools.append(functional.max_pool2d(pools[-1], 5, 1, 2))
        path = [self.pooled(torch.cat(pools, 1))]
        for stage in self.down:
            path.append(
                stage(torch.cat([functional.interpolate(path[-1], scale_factor=2), maps.pop()], 1))
            )
        levels = [path.pop()]
        for shrink, stage in zip(self.shrink, self.up, strict=True):
            levels.append(stage(torch.cat([shrink(levels[-1]), path.pop()], 1)))

        boxes, scores = [], []
        for index, x in enumerate(levels):
            sides = self.sides[index](x).view(4, 16, -1).softmax(1)
            near, far = (sides * torch.arange(16.0)[:, None]).sum(1).T.chunk(2, 1)
            boxes.append(
                torch.cat([cell_centres(x) - near, cell_centres(x) + far], 1) * (8 << index)
            )
            scores.append(self.scores[index](x)[0].flatten(1))
        return suppress(torch.cat(boxes), torch.cat(scores, 1).sigmoid().T)


class SsdLite(nn.Module):
    ANCHORS = 6

    def __init__(self, classes: int) -> None:
        super().__init__()
        body, widths = mobile_body(), (96, 1280, 512, 256, 256)
        extras = (conv_bn(a, b // 2, 1) + separable(b // 2, b, 2) for a, b in pairwise(widths[1:]))
        self.stages = nn.ModuleList([body[:14], body[14:] + conv_bn(320, 1280, 1), *extras])
        self.heads = nn.ModuleList(
            conv_bn(width, width, groups=width).append(conv(width, self.ANCHORS * (4 + classes), 1))
            for width in widths
        )

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        rows, centres, x = [], [], image
        for stage, head in zip(self.stages, self.heads, strict=True):
            x = stage(x)
            centres.append((cell_centres(x) / size_of(x)[0]).repeat_interleave(self.ANCHORS, 0))
            rows.append(head(x).permute(0, 2, 3, 1).reshape(len(centres[-1]), -1))
        raw = torch.cat(rows)
        centre, half = torch.cat(centres) + 0.02 * raw[:, :2], 0.1 * (0.2 * raw[:, 2:4]).exp()
        return suppress(torch.cat([centre - half, centre + half], 1), raw[:, 4:].softmax(1)[:, 1:])


class CentreDetector(nn.Module):
    """Takes the highest peaks of a heat map, and reads their sizes from a second map."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.body = shufflenet_body() + conv_bn(464, 64, 1)
        for _ in range(3):
            self.body.extend([nn.ConvTranspose2d(64, 64, 4, 2, 1), nn.BatchNorm2d(64), nn.ReLU()])
        self.heat = separable(64, 64).append(aim(conv(64, classes, 1), 1, -5))
        self.sizes = separable(64, 64).append(conv(64, 4, 1))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self.body(image)
        heat, (height, width) = self.heat(x).sigmoid(), size_of(x)
        scores, found = (heat * (functional.max_pool2d(heat, 3, 1, 1) == heat)).flatten().topk(100)
        cells = found % (height * width)
        centres = torch.stack([cells % width, cells // width], 1).float()
        sizes = self.sizes(x)[0].flatten(1).T.gather(0, cells[:, None].expand(-1, 4))
        return (
            torch.cat([centres + sizes[:, :2], sizes[:, 2:].exp()], 1),
            scores,
            found // (height * width),
        )


class TwoStageDetector(nn.Module):
    """Proposes regions, and classifies what RoiAlign cuts out of each."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.body = mobile_body()[:14] + conv_bn(96, 64, 1)
        self.proposer = separable(64, 128).append(conv(128, 5 * 9, 1))
        self.head = mlp(64 * 49, 256, 256, 4 + classes)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        x = self.body(image)
        raw = self.proposer(x).permute(0, 2, 3, 1).reshape(-1, 5)
        centre = 16 * (cell_centres(x).repeat_interleave(9, 0) + raw[:, :2])
        half = 24 * (0.4 * raw[:, 2:4]).exp()
        scores, best = raw[:, 4].topk(600)
        boxes = torch.cat([centre - half, centre + half], 1)[best].clamp(0, size_of(image)[0])
        boxes = boxes[ops.nms(boxes, scores, 0.7)[:100]]
        regions = ops.roi_align(x, functional.pad(boxes, (1, 0)), 7, 1 / 16, 2)
        result = self.head(regions.flatten(1))
        return boxes + result[:, :4], result[:, 4:].softmax(1)


SEGMENTERS = {
    "lite_aspp": Network(lambda: LiteAspp(19), picture(3, 360, 640), outliers=FEW),
    "deeplab": Network(lambda: DeepLab(21), picture(3, 513, 513), outliers=FEW),
    "erfnet": Network(lambda: erfnet(20), picture(3, 256, 512), outliers=FEW),
}

# Two boxes whose scores are nearly equal may change places.
SWAPS = 0.1
DETECTORS = {
    "yolo_nano": Network(
        lambda: Yolo(80), picture(3, 640, 640), "boxes scores classes", outliers=SWAPS
    ),
    "ssd_lite": Network(
        lambda: SsdLite(21), picture(3, 320, 320), "boxes scores classes", outliers=SWAPS
    ),
    "centre_peaks": Network(
        lambda: CentreDetector(20), picture(3, 384, 384), "boxes scores classes", outliers=SWAPS
    ),
    "two_stage": Network(
        lambda: TwoStageDetector(21), picture(3, 320, 320), "boxes scores", outliers=SWAPS
    ),
}
