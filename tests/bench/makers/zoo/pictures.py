"""Networks from a picture to a picture."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .parts import (
    Activation,
    Inputs,
    Lambda,
    Network,
    Residual,
    UNet,
    channels_last,
    conv,
    picture,
    resize,
    screen_places,
    size_of,
    smooth,
)
from .weights import aim


def convs(*widths: int, activation: Activation = nn.ReLU) -> nn.Sequential:
    return nn.Sequential(
        *(each for pair in pairwise(widths) for each in (conv(*pair), activation()))
    )


def render_denoiser() -> nn.Module:
    """In the manner of Open Image Denoise. It reads colour, albedo and normals."""
    return UNet(
        [convs(9, 32, 32), convs(32, 32), convs(32, 32), convs(32, 32), convs(32, 32, 32)],
        nn.MaxPool2d(2),
        [nn.Upsample(scale_factor=2)] * 4,
        [
            convs(64, 64, 64),
            convs(96, 64, 64),
            convs(96, 64, 32),
            convs(64, 32, 32).append(conv(32, 3)),
        ],
    )


def normalised_unet() -> nn.Module:
    """With group normalisation and learnt enlarging, as a diffusion model's is."""

    def block(inputs: int, outputs: int) -> nn.Sequential:
        pairs = (inputs, outputs), (outputs, outputs)
        return nn.Sequential(
            *(each for pair in pairs for each in (conv(*pair), nn.GroupNorm(8, outputs), nn.SiLU()))
        )

    return UNet(
        [block(3, 16), block(16, 32), block(32, 64), block(64, 128)],
        nn.AvgPool2d(2),
        [nn.ConvTranspose2d(2 * width, width, 2, 2) for width in (64, 32, 16)],
        [block(128, 64), block(64, 32), block(32, 16).append(conv(16, 3, 1))],
    )


class KernelPredictor(nn.Module):
    """Predicts a 5x5 filter for each pixel, and applies it to the noisy colour."""

    def __init__(self) -> None:
        super().__init__()
        self.net = UNet(
            [convs(10, 12), convs(12, 24), convs(24, 32, 32)],
            nn.MaxPool2d(2),
            [nn.Upsample(scale_factor=2, mode="bilinear")] * 2,
            [convs(56, 24), convs(36, 12).append(conv(12, 25, 1))],
        )

    def forward(self, image: Tensor) -> Tensor:
        kernels = self.net(image.log1p()).softmax(1)
        patches = functional.unfold(image[:, :3], 5, padding=2).view(1, 3, *kernels.shape[1:])
        return (patches * kernels[:, None]).sum(2)


def gated_denoiser(width: int, depth: int) -> nn.Module:
    """NAFNet's blocks, in which a product of two halves is the only activation."""
    gate = Lambda(lambda x: torch.mul(*x.chunk(2, 1)))
    layers = Residual(nn.PixelUnshuffle(2), conv(12, width))
    for _ in range(depth):
        for middle in [conv(2 * width, 2 * width, groups=2 * width)], []:
            norm = channels_last(nn.LayerNorm(width))
            layers.append(
                Residual(norm, conv(width, 2 * width, 1), *middle, gate, conv(width, width, 1))
            )
    return layers.extend([conv(width, 12), nn.PixelShuffle(2)])


def styled(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    layer = nn.Conv2d(
        inputs, outputs, size, stride, size // 2, groups=groups, padding_mode="reflect"
    )
    return nn.Sequential(layer, nn.InstanceNorm2d(outputs, affine=True), nn.ReLU())


def style_network(width: int, depth: int, groups: bool) -> nn.Module:
    """Johnson's. With `groups`, its residual blocks are separable, as on phones."""
    wide = 4 * width

    def inner() -> nn.Sequential:
        return (
            styled(wide, wide, groups=wide) + styled(wide, wide, 1)
            if groups
            else styled(wide, wide)
        )

    return nn.Sequential(
        *(styled(3, width, 9), styled(width, 2 * width, 3, 2), styled(2 * width, wide, 3, 2)),
        *(Residual(inner(), inner()[:-1]) for _ in range(depth)),
        *(nn.Upsample(scale_factor=2), styled(wide, 2 * width)),
        *(nn.Upsample(scale_factor=2), styled(2 * width, width), styled(width, 3, 9)[0]),
    )


class SkipUpscaler(nn.Module):
    """Adds predicted detail to a plainly resized picture."""

    def __init__(self, colours: int, width: int, depth: int, factor: int, mode: str) -> None:
        super().__init__()
        self.skip = nn.Upsample(scale_factor=factor, mode=mode)
        self.net = convs(colours, *[width] * depth, activation=lambda: nn.PReLU(width))
        self.net.extend([aim(conv(width, colours * factor**2), 0.1), nn.PixelShuffle(factor)])

    def forward(self, image: Tensor) -> Tensor:
        return (self.net(image) + self.skip(image)).clamp(0, 1)


def fsrcnn() -> nn.Module:
    layers = nn.Sequential()
    for layer in (1, 56, 5), (56, 12, 1), *[(12, 12, 3)] * 4, (12, 56, 1):
        layers.extend([conv(*layer), nn.PReLU(layer[1])])
    return layers.append(nn.ConvTranspose2d(56, 1, 9, 2, 4, 1))


def warp(image: Tensor, flow: Tensor) -> Tensor:
    """`flow` is in pixels."""
    height, width = size_of(image)
    offsets = flow.permute(0, 2, 3, 1) / torch.tensor([(width - 1) / 2, (height - 1) / 2])
    grid = screen_places(height, width) + offsets
    return functional.grid_sample(image, grid, padding_mode="border", align_corners=True)


class FrameInterpolator(nn.Module):
    """Refines the flows to both frames from coarse to fine, and blends them, as RIFE does."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(conv(inputs, width // 2, 3, 2), nn.LeakyReLU(0.2)),
                *(conv(width // 2, width, 3, 2), nn.LeakyReLU(0.2)),
                Residual(convs(*[width] * 5, activation=lambda: nn.LeakyReLU(0.2))),
                aim(nn.ConvTranspose2d(width, 5, 4, 2, 1), 0.5),
            )
            for inputs, width in ((6, 96), (11, 64), (11, 48))
        )

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        size = size_of(first)
        found: list[Tensor] = []  # the flows and the mask, once there are any
        before, after = first, second
        for stage, scale in zip(self.stages, (4, 2, 1), strict=True):
            x = torch.cat([before, after, *found], 1)
            x = resize(x, (size[0] // scale, size[1] // scale)) if scale > 1 else x
            change = resize(stage(x), size) * scale
            found = [found[0] + change if found else change]
            before, after = warp(first, found[0][:, :2]), warp(second, found[0][:, 2:4])
        share = found[0][:, 4:].sigmoid()
        return before * share + after * (1 - share)


class TemporalUpscaler(nn.Module):
    """Reprojects the last result by the motion vectors, and blends the new frame into it."""

    def __init__(self) -> None:
        super().__init__()
        self.net = convs(17, 16, 16).extend([conv(16, 4), nn.PixelShuffle(2), nn.Sigmoid()])

    def forward(self, frame: Tensor, motion: Tensor, history: Tensor) -> Tensor:
        size = size_of(history)
        past = warp(history, 8 * resize(motion, size))
        share = self.net(torch.cat([frame, motion, functional.pixel_unshuffle(past, 2)], 1))
        return torch.lerp(past, resize(frame, size), share)


class CostVolumeFlow(nn.Module):
    """Optical flow from a pyramid of features, by warping and correlating as PWC-Net does."""

    def __init__(self) -> None:
        super().__init__()
        self.pyramid = nn.ModuleList(
            nn.Sequential(conv(a, b, 3, 2), nn.LeakyReLU(0.1), conv(b, b), nn.LeakyReLU(0.1))
            for a, b in pairwise((3, 16, 32, 64))
        )
        self.decoders = nn.ModuleList(
            convs(25 + width, 64, 32).append(conv(32, 2)) for width in (64, 32)
        )

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        levels = [torch.cat([first, second])]
        for stage in self.pyramid:
            levels.append(stage(levels[-1]))
        flows: list[Tensor] = []
        for decoder in self.decoders:
            here, there = levels.pop().chunk(2)
            height, width = size_of(here)
            flows = [2 * resize(flow, (height, width)) for flow in flows]
            there = functional.pad(warp(there, flows[0]) if flows else there, [2] * 4)
            shifted = (
                there[..., y : y + height, x : x + width] for y in range(5) for x in range(5)
            )
            costs = [(here * other).mean(1, keepdim=True) for other in shifted]
            flows = [sum(flows, decoder(torch.cat([*costs, here], 1)))]
        return flows[0]


def frames(height: int, width: int) -> Inputs:
    return lambda: {"first": smooth(3, height, width), "second": smooth(3, height, width)}


DENOISERS = {
    "render_unet": Network(render_denoiser, picture(9, 192, 320)),
    "normalised_unet": Network(normalised_unet, picture(3, 256, 256)),
    "kernel_predictor": Network(KernelPredictor, picture(10, 180, 320)),
    "gated_blocks": Network(lambda: gated_denoiser(32, 4), picture(3, 256, 256)),
}

STYLES = {
    "fast_style": Network(lambda: style_network(32, 5, groups=False), picture(3, 224, 224)),
    "mobile_style": Network(lambda: style_network(8, 3, groups=True), picture(3, 360, 640)),
}

UPSCALERS = {
    "luma_x2_nearest": Network(lambda: SkipUpscaler(1, 8, 5, 2, "nearest"), picture(1, 540, 960)),
    "rgb_x2_bilinear": Network(lambda: SkipUpscaler(3, 12, 3, 2, "bilinear"), picture(3, 360, 640)),
    "rgb_x4_bicubic": Network(lambda: SkipUpscaler(3, 32, 5, 4, "bicubic"), picture(3, 180, 320)),
    "fsrcnn": Network(fsrcnn, picture(1, 270, 480)),
}

WARPS = {
    "frame_interpolator": Network(FrameInterpolator, frames(256, 448)),
    "temporal_upscaler": Network(
        TemporalUpscaler,
        lambda: {
            "frame": smooth(3, 270, 480),
            "motion": smooth(2, 270, 480) - 0.5,
            "history": smooth(3, 540, 960),
        },
    ),
    "cost_volume_flow": Network(CostVolumeFlow, frames(192, 320)),
}
