"""Small networks that run for each pixel or sample, and those on voxels and points."""

import math
from itertools import pairwise, product

import torch
from torch import Tensor, nn
from torch.nn import functional

from .parts import Inputs, Lambda, Network, UNet, conv, mlp, normal, screen_places
from .weights import aim


def uniform(name: str, *shape: int) -> Inputs:
    return lambda: {name: torch.rand(shape)}


def siren(*widths: int) -> nn.Module:
    layers = nn.Sequential()
    for pair in pairwise(widths[:-1]):
        layers.extend([aim(nn.Linear(*pair), 1 / 30), Lambda(lambda x: torch.sin(30 * x))])
    return layers.append(nn.Linear(*widths[-2:]))


def sine_features(x: Tensor, octaves: int) -> Tensor:
    waves = [wave(x * 2.0**octave) for octave in range(octaves) for wave in (torch.sin, torch.cos)]
    return torch.cat([x, *waves], -1)


class RadianceField(nn.Module):
    """A small NeRF, with the compositing of the samples along each ray."""

    def __init__(self, samples: int) -> None:
        super().__init__()
        self.register_buffer("depths", torch.linspace(0.2, 2, samples)[:, None])
        self.net = mlp(39, 64, 64, 64, 4)

    def forward(self, origin: Tensor, direction: Tensor) -> Tensor:
        rays = functional.normalize(direction, dim=-1)
        raw = self.net(sine_features(origin + rays[:, None] * self.depths, 6))
        thickness = functional.softplus(raw[..., 3]) * 0.1
        weights = (1 - (-thickness).exp()) * (thickness - thickness.cumsum(1)).exp()
        return (weights[..., None] * raw[..., :3].sigmoid()).sum(1)


class FourierShader(nn.Module):
    """Random Fourier features and 1x1 convolutions over a planar buffer of positions."""

    def __init__(self) -> None:
        super().__init__()
        self.frequencies = nn.Conv2d(3, 16, 1, bias=False)
        self.net = nn.Sequential(
            conv(32, 32, 1), nn.ReLU(), conv(32, 32, 1), nn.ReLU(), conv(32, 3, 1)
        )

    def forward(self, position: Tensor) -> Tensor:
        angles = math.tau * self.frequencies(position)
        return self.net(torch.cat([angles.sin(), angles.cos()], 1)).sigmoid()


class NeuralTexture(nn.Module):
    """Samples grids of features, and decodes a material's channels from them."""

    def __init__(self) -> None:
        super().__init__()
        self.grids = nn.ParameterList(torch.randn(1, 8, side, side) for side in (256, 128))
        self.net = mlp(16 + 14, 64, 64, 9, activation=nn.GELU)

    def forward(self, uv: Tensor) -> Tensor:
        samples = [functional.grid_sample(grid, uv, align_corners=False) for grid in self.grids]
        features = torch.cat(samples, 1).permute(0, 2, 3, 1)
        return self.net(torch.cat([features, sine_features(uv * 64, 3)], -1))


class HashGrid(nn.Module):
    """A distance field from hashed grids of several resolutions."""

    def __init__(self, levels: int, entries: int) -> None:
        super().__init__()
        self.entries = entries
        self.tables = nn.ModuleList(nn.Embedding(entries, 2) for _ in range(levels))
        self.register_buffer("corners", torch.tensor(list(product((0, 1), repeat=3))))
        self.register_buffer("primes", torch.tensor([1, 2_654_435_761, 805_459_861]))
        self.net = mlp(2 * levels, 64, 64, 1)

    def forward(self, point: Tensor) -> Tensor:
        features = []
        for level, table in enumerate(self.tables):
            scaled = point[:, None] * int(16 * 1.5**level)
            cell = scaled.floor()
            hashes = ((cell.long() + self.corners) * self.primes).sum(2) % self.entries
            shares = torch.where(self.corners == 1, scaled - cell, 1 - scaled + cell).prod(2)
            features.append((table(hashes) * shares[..., None]).sum(1))
        return self.net(torch.cat(features, 1))


def voxnet() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv3d(1, 32, 5, 2), nn.LeakyReLU(0.1), nn.Conv3d(32, 32, 3), nn.LeakyReLU(0.1)),
        *(nn.MaxPool3d(2), nn.Flatten(), mlp(32 * 6**3, 128, 40)),
    )


def pressure_unet() -> nn.Module:
    """Gives a fluid's pressure from its divergence and obstacles."""

    def block(inputs: int, outputs: int) -> nn.Sequential:
        first, second = (nn.Conv3d(count, outputs, 3, padding=1) for count in (inputs, outputs))
        return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())

    return UNet(
        [block(2, 8), block(8, 16), block(16, 32)],
        nn.AvgPool3d(2),
        [nn.Upsample(scale_factor=2, mode="trilinear")] * 2,
        [block(48, 16), block(24, 8).append(nn.Conv3d(8, 1, 1))],
    )


def voxel_generator() -> nn.Module:
    layers = nn.Sequential(nn.Linear(64, 128 * 4**3), nn.Unflatten(1, (128, 4, 4, 4)))
    for pair in pairwise((128, 64, 32, 1)):
        layers.extend([nn.BatchNorm3d(pair[0]), nn.ReLU(), nn.ConvTranspose3d(*pair, 4, 2, 1)])
    return layers.append(nn.Sigmoid())


def pointnet() -> nn.Module:
    layers = nn.Sequential()
    for pair in pairwise((3, 64, 64, 128, 1024)):
        layers.extend([nn.Conv1d(*pair, 1), nn.BatchNorm1d(pair[1]), nn.ReLU()])
    return layers.extend([Lambda(lambda x: x.max(2).values), mlp(1024, 512, 256, 40)])


PER_PIXEL = {
    "siren": Network(lambda: siren(2, 64, 64, 64, 3), lambda: {"place": screen_places(192, 192)}),
    "radiance_field": Network(lambda: RadianceField(32), normal(origin=(3,), direction=(1024, 3))),
    "fourier_shader": Network(FourierShader, uniform("position", 1, 3, 180, 320)),
    "neural_texture": Network(NeuralTexture, lambda: {"uv": 0.8 * screen_places(180, 320)}),
    "hash_grid": Network(lambda: HashGrid(8, 2**15), uniform("point", 8192, 3)),
}

VOXELS = {
    "voxnet": Network(voxnet, uniform("occupancy", 1, 1, 32, 32, 32)),
    "pressure_unet": Network(pressure_unet, normal(fluid=(1, 2, 32, 32, 32))),
    "voxel_generator": Network(voxel_generator, normal(code=(1, 64))),
    "pointnet": Network(pointnet, normal(points=(1, 3, 1024))),
}
