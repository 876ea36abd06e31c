"""Towers that give a move's probabilities and a position's value."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from .parts import Network, Residual, SqueezeExcite, conv, conv_bn, mlp


class Tower(nn.Module):
    """AlphaZero's, and with `excite` the one that Leela Chess Zero has."""

    def __init__(
        self, planes: int, cells: int, moves: int, width: int, depth: int, excite: bool = False
    ) -> None:
        super().__init__()
        self.body = conv_bn(planes, width)
        for _ in range(depth):
            block = Residual(conv_bn(width, width), conv_bn(width, width, activation=nn.Identity))
            if excite:
                block.append(SqueezeExcite(width, width // 8))
            self.body.extend([block, nn.ReLU()])
        self.policy = nn.Sequential(conv_bn(width, 2, 1), nn.Flatten(), nn.Linear(2 * cells, moves))
        self.value = nn.Sequential(conv_bn(width, 1, 1), nn.Flatten(), mlp(cells, 64, 1), nn.Tanh())

    def forward(self, board: Tensor) -> tuple[Tensor, Tensor]:
        x = self.body(board)
        return self.policy(x).softmax(1), self.value(x)


class PlainTower(nn.Module):
    """Three convolutions and no skips, as small gomoku players have."""

    def __init__(self, planes: int, cells: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv(planes, 32), nn.ReLU(), conv(32, 64), nn.ReLU(), conv(64, 128), nn.ReLU()
        )
        self.policy = nn.Sequential(conv(128, 4, 1), nn.ReLU(), nn.Flatten(), mlp(4 * cells, cells))
        self.value = nn.Sequential(conv(128, 2, 1), nn.ReLU(), nn.Flatten(), mlp(2 * cells, 64, 1))

    def forward(self, board: Tensor) -> tuple[Tensor, Tensor]:
        x = self.body(board)
        return self.policy(x).log_softmax(1), self.value(x).tanh()


def pool_board(x: Tensor) -> Tensor:
    return torch.cat([x.mean((2, 3)), x.amax((2, 3))], 1)


def preactivated(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(), conv(inputs, outputs))


class PoolingBias(nn.Module):
    """Some channels are pooled over the board, and shift the others."""

    def __init__(self, channels: int, pooled: int) -> None:
        super().__init__()
        self.sizes = [channels - pooled, pooled]
        self.shift = nn.Linear(2 * pooled, channels - pooled)

    def forward(self, x: Tensor) -> Tensor:
        local, wide = x.split(self.sizes, 1)
        return local + self.shift(pool_board(wide.relu()))[:, :, None, None]


class PoolingTower(nn.Module):
    """KataGo's, whose blocks activate first."""

    def __init__(self, planes: int, width: int, depth: int) -> None:
        super().__init__()
        self.body = nn.Sequential(conv(planes, width, 5))
        for index in range(depth):
            pools = [PoolingBias(width, 32)] if index % 3 == 2 else []
            last = preactivated(width - 32 * len(pools), width)
            self.body.append(Residual(preactivated(width, width), *pools, last))
        self.body.extend([nn.BatchNorm2d(width), nn.ReLU()])
        self.policy = nn.Sequential(
            conv(width, 64, 1), PoolingBias(64, 32), nn.ReLU(), conv(32, 1, 1)
        )
        self.summary = conv_bn(width, 32, 1)
        self.value = mlp(64, 64, 3)

    def forward(self, board: Tensor) -> tuple[Tensor, Tensor]:
        x = self.body(board)
        return self.policy(x).flatten(1), self.value(pool_board(self.summary(x)))


def alone_and_batched(
    name: str, make: Callable[[], nn.Module], board: tuple[int, int, int], batch: int
) -> dict[str, Network]:
    def boards(count: int) -> Network:
        return Network(make, lambda: {"board": torch.rand(count, *board).round()}, "policy value")

    return {name: boards(1), f"{name}_batch{batch}": boards(batch)}


BOARDS = {
    **alone_and_batched("tictactoe_3x3", lambda: Tower(3, 9, 9, 64, 4), (3, 3, 3), 64),
    **alone_and_batched("connect4_6x7", lambda: Tower(3, 42, 7, 128, 5), (3, 6, 7), 16),
    **alone_and_batched("chess_8x8", lambda: Tower(112, 64, 1858, 64, 6, True), (112, 8, 8), 32),
    **alone_and_batched("gomoku_15x15", lambda: PlainTower(4, 225), (4, 15, 15), 8),
    **alone_and_batched("go_9x9", lambda: PoolingTower(22, 96, 6), (22, 9, 9), 8),
    **alone_and_batched("go_19x19", lambda: PoolingTower(22, 128, 10), (22, 19, 19), 4),
}
