"""Networks that animate a character, and that deform its mesh."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .parts import Network, mlp, normal
from .weights import aim


class Experts(nn.Module):
    """Dense layers that have several sets of weights, of which each character takes a blend."""

    def __init__(self, count: int, widths: list[int], blend_weights: bool) -> None:
        """Authors blend either the weights or the experts' results, which comes to the same."""
        super().__init__()
        self.blend_weights = blend_weights
        pairs = list(pairwise(widths))
        self.weights = nn.ParameterList(torch.randn(count, a, b) * 2 / a**0.5 for a, b in pairs)
        self.biases = nn.ParameterList(torch.randn(count, b) / 10 for _, b in pairs)

    def forward(self, x: Tensor, blend: Tensor) -> Tensor:
        for index, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = functional.elu(x) if index > 0 else x
            if self.blend_weights:
                mixed = (blend @ weights.flatten(1)).view(-1, *weights.shape[1:])
                x = torch.bmm(x[:, None], mixed)[:, 0] + blend @ biases
            else:
                x = ((x @ weights + biases[:, None]) * blend.T[:, :, None]).sum(0)
        return x


class PhaseFunctioned(nn.Module):
    """The weights lie on a closed Catmull-Rom spline, along which the gait's phase moves."""

    def __init__(self) -> None:
        super().__init__()
        self.experts = Experts(4, [342, 512, 512, 311], blend_weights=True)

    def forward(self, pose: Tensor, phase: Tensor) -> Tensor:
        distance = (torch.remainder(4 * phase - torch.arange(4) + 2, 4) - 2).abs()
        near = 1 - 2.5 * distance**2 + 1.5 * distance**3
        far = 2 - 4 * distance + 2.5 * distance**2 - 0.5 * distance**3
        return self.experts(pose, torch.where(distance < 1, near, far))


class ModeAdaptive(nn.Module):
    """A gating network reads part of the pose, and blends the experts."""

    def __init__(self, count: int, widths: list[int], blend_weights: bool) -> None:
        super().__init__()
        self.register_buffer("gating_features", torch.randperm(widths[0])[:19])
        self.gate = mlp(19, 32, 32, count, activation=nn.ELU)
        self.experts = Experts(count, widths, blend_weights)

    def forward(self, pose: Tensor) -> Tensor:
        return self.experts(pose, self.gate(pose[:, self.gating_features]).softmax(1))


class MotionMatching(nn.Module):
    """Finds each character's nearest frame in a database, and decompresses its pose."""

    def __init__(self, frames: int) -> None:
        super().__init__()
        self.register_buffer("features", torch.randn(frames, 27))
        self.register_buffer("latents", torch.randn(frames, 32))
        self.decompressor = mlp(59, 512, 338)

    def forward(self, query: Tensor) -> Tensor:
        nearest = (query[:, None] - self.features).square().sum(2).argmin(1)
        return self.decompressor(torch.cat([self.features[nearest], self.latents[nearest]], 1))


class PhaseEncoder(nn.Module):
    """A periodic autoencoder's first half: filters as long as the window, and then angles."""

    def __init__(self, curves: int, phases: int, frames: int) -> None:
        super().__init__()
        self.filters = nn.Sequential(
            nn.Conv1d(curves, curves // 3, frames, padding=frames // 2),
            nn.LayerNorm(frames),
            nn.ELU(),
            nn.Conv1d(curves // 3, phases, frames, padding=frames // 2),
        )
        self.heads = nn.ModuleList(nn.Linear(frames, 2) for _ in range(phases))

    def forward(self, velocities: Tensor) -> Tensor:
        latent = self.filters(velocities)
        points = torch.stack([head(latent[:, at]) for at, head in enumerate(self.heads)], 1)
        return torch.atan2(points[..., 1], points[..., 0]) / math.tau


class SkinnedDeformer(nn.Module):
    """Corrective shapes from the joints' rotations, and then linear blend skinning."""

    def __init__(self, vertices: int, joints: int, shapes: int) -> None:
        super().__init__()
        self.net = mlp(9 * joints, 256, 256, shapes, activation=nn.ELU)
        self.shapes = aim(nn.Linear(shapes, 3 * vertices), 0.1)
        self.register_buffer("rest", torch.randn(vertices, 3))
        self.register_buffer("skin", (4 * torch.randn(vertices, joints)).softmax(1))

    def forward(self, joints: Tensor) -> Tensor:
        posed = self.rest + self.shapes(self.net(joints[:, :3, :3].reshape(1, -1))).view(-1, 3)
        transforms = (self.skin @ joints.flatten(1)).view(-1, 4, 4)
        return (transforms @ functional.pad(posed, (0, 1), value=1.0)[:, :, None])[:, :3, 0]


class ClothGraph(nn.Module):
    """Passes messages along the edges of a square of cloth."""

    def __init__(self, side: int, width: int, rounds: int) -> None:
        super().__init__()
        ids = torch.arange(side * side).view(side, side)
        pairs = (ids[1:], ids[:-1]), (ids[:, 1:], ids[:, :-1]), (ids[1:, 1:], ids[:-1, :-1])
        edges = torch.cat([torch.stack(pair).flatten(1) for pair in pairs], 1)
        self.register_buffer("edges", torch.cat([edges, edges.flip(0)], 1))

        def block(inputs: int) -> nn.Module:
            return nn.Sequential(mlp(inputs, width, width), nn.LayerNorm(width))

        self.node_encoder, self.edge_encoder, self.decoder = (
            block(3),
            block(4),
            mlp(width, width, 3),
        )
        self.edge_blocks = nn.ModuleList(block(3 * width) for _ in range(rounds))
        self.node_blocks = nn.ModuleList(block(2 * width) for _ in range(rounds))

    def forward(self, position: Tensor, velocity: Tensor) -> Tensor:
        source, target = self.edges
        offset = position[source] - position[target]
        edges = self.edge_encoder(torch.cat([offset, offset.norm(dim=1, keepdim=True)], 1))
        nodes = self.node_encoder(velocity)
        for on_edges, on_nodes in zip(self.edge_blocks, self.node_blocks, strict=True):
            edges = edges + on_edges(torch.cat([edges, nodes[source], nodes[target]], 1))
            sums = torch.zeros_like(nodes).scatter_add(0, target[:, None].expand_as(edges), edges)
            nodes = nodes + on_nodes(torch.cat([nodes, sums], 1))
        return position + velocity + self.decoder(nodes)


class SpiralDecoder(nn.Module):
    """Makes a face's mesh from a code. A layer reads a spiral of neighbours around each vertex."""

    def __init__(self) -> None:
        super().__init__()
        counts, widths = [79, 314, 1256, 5023], [64, 32, 32, 3]
        self.first = nn.Linear(16, counts[0] * widths[0])
        self.layers = nn.ModuleList(nn.Linear(9 * a, b) for a, b in pairwise(widths))
        self.levels = [
            (self.nearby(fine, coarse, 3), torch.rand(fine, 3, 1), self.nearby(fine, fine, 9))
            for coarse, fine in pairwise(counts)
        ]

    @staticmethod
    def nearby(vertices: int, among: int, count: int) -> Tensor:
        return (
            torch.arange(vertices)[:, None] * among // vertices
            + torch.randint(70, (vertices, count))
        ) % among

    def forward(self, code: Tensor) -> Tensor:
        x = self.first(code).view(-1, 64)
        for layer, (corners, shares, spirals) in zip(self.layers, self.levels, strict=True):
            x = layer((functional.elu(x)[corners] * shares).sum(1)[spirals].flatten(1))
        return x


MOTION = {
    "phase_functioned": Network(PhaseFunctioned, normal(pose=(1, 342), phase=(1, 1))),
    "mode_adaptive": Network(
        lambda: ModeAdaptive(8, [480, 512, 512, 363], blend_weights=True), normal(pose=(1, 480))
    ),
    "experts_batch16": Network(
        lambda: ModeAdaptive(6, [299, 256, 256, 267], blend_weights=False), normal(pose=(16, 299))
    ),
    "motion_matching": Network(lambda: MotionMatching(20_000), normal(query=(4, 27))),
    "phase_encoder": Network(lambda: PhaseEncoder(72, 8, 121), normal(velocities=(1, 72, 121))),
}

DEFORMERS = {
    "morph_targets": Network(
        lambda: mlp(312, 256, 256, 64, 3 * 12_000, activation=nn.Tanh), normal(pose=(1, 312))
    ),
    "skinned_correctives": Network(
        lambda: SkinnedDeformer(6890, 24, 32), normal(joints=(24, 4, 4))
    ),
    "cloth_graph": Network(
        lambda: ClothGraph(32, 64, 4), normal(position=(1024, 3), velocity=(1024, 3))
    ),
    "spiral_face": Network(SpiralDecoder, normal(code=(1, 16))),
}
