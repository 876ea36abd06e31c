"""Vocoders, and models of guitar amplifiers."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .parts import Lambda, Network, Residual, mlp, normal


def conv1d(
    inputs: int, outputs: int, size: int, dilation: int = 1, mode: str = "zeros"
) -> nn.Conv1d:
    padding = size // 2 * dilation
    return nn.Conv1d(inputs, outputs, size, padding=padding, dilation=dilation, padding_mode=mode)


def stretch(inputs: int, factor: int) -> nn.Module:
    layer = nn.ConvTranspose1d(inputs, inputs // 2, 2 * factor, factor, factor // 2)
    return nn.Sequential(nn.LeakyReLU(0.1), layer)


class ReceptiveFields(nn.Module):
    """The mean of residual stacks with filters of several lengths."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stacks = nn.ModuleList(
            nn.Sequential(
                *(Residual(nn.LeakyReLU(0.1), conv1d(width, width, size, rate)) for rate in rates)
            )
            for size, rates in ((3, (1, 2)), (5, (2, 6)), (7, (3, 12)))
        )

    def forward(self, x: Tensor) -> Tensor:
        first, second, third = (stack(x) for stack in self.stacks)
        return (first + second + third) / 3


def hifigan() -> nn.Module:
    """V3, the smallest."""
    layers = nn.Sequential(conv1d(80, 256, 7))
    for width, factor in (256, 8), (128, 8), (64, 4):
        layers.extend([stretch(width, factor), ReceptiveFields(width // 2)])
    return layers.extend([nn.LeakyReLU(), conv1d(32, 1, 7), nn.Tanh()])


def multiband_melgan() -> nn.Module:
    """It makes four bands, which a filter bank joins."""
    layers = nn.Sequential(conv1d(80, 384, 7, mode="reflect"))
    for width, factor in (192, 8), (96, 4), (48, 2):
        layers.append(stretch(2 * width, factor))
        for rate in 1, 3, 9, 27:
            dilated = conv1d(width, width, 3, rate, "reflect")
            layers.append(
                Residual(nn.LeakyReLU(0.2), dilated, nn.LeakyReLU(0.2), conv1d(width, width, 1))
            )
    bank = nn.ConvTranspose1d(4, 4, 4, 4, bias=False), conv1d(4, 1, 63)
    return layers.extend([nn.LeakyReLU(0.2), conv1d(48, 4, 7, mode="reflect"), nn.Tanh(), *bank])


class SpectralVocoder(nn.Module):
    """ConvNeXt blocks predict magnitudes and phases, as in Vocos. A convolution inverts them."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        swap = Lambda(lambda x: x.transpose(1, 2))
        self.body = nn.Sequential(conv1d(80, width, 7))
        for _ in range(depth):
            depthwise = nn.Conv1d(width, width, 7, padding=3, groups=width)
            dense = mlp(width, 3 * width, width, activation=nn.GELU)
            self.body.append(Residual(depthwise, swap, nn.LayerNorm(width), dense, swap))
        self.body.extend([swap, nn.LayerNorm(width), nn.Linear(width, 1026), swap])
        self.inverse = nn.ConvTranspose1d(1026, 1, 1024, 256, bias=False)

    def forward(self, mel: Tensor) -> Tensor:
        level, phase = self.body(mel).chunk(2, 1)
        magnitude = level.exp().clamp(max=100)
        return self.inverse(torch.cat([magnitude * phase.cos(), magnitude * phase.sin()], 1))


class WaveNetStack(nn.Module):
    """Ten dilated layers with no padding, so the input has the samples that came before."""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.first, self.head = nn.Conv1d(inputs, width, 1), nn.Conv1d(width, outputs, 1)
        self.dilated = nn.ModuleList(nn.Conv1d(width, width, 3, dilation=2**n) for n in range(10))
        self.mixers = nn.ModuleList(nn.Conv1d(1, width, 1, bias=False) for _ in range(10))
        self.outs = nn.ModuleList(nn.Conv1d(width, width, 1) for _ in range(10))

    def forward(
        self, x: Tensor, dry: Tensor, skips: list[Tensor], block: int
    ) -> tuple[Tensor, Tensor]:
        x = self.first(x)
        for dilated, mixer, out in zip(self.dilated, self.mixers, self.outs, strict=True):
            y = dilated(x)
            length = int(y.shape[2])
            y = (y + mixer(dry[..., -length:])).tanh()
            skips = [sum(skips, y[..., -block:])]
            x = x[..., -length:] + out(y)
        return x, self.head(skips[0])


class WaveNetAmplifier(nn.Module):
    """Of the Neural Amp Modeler's standard size."""

    HISTORY = 4092

    def __init__(self) -> None:
        super().__init__()
        self.wide, self.narrow = WaveNetStack(1, 16, 8), WaveNetStack(16, 8, 1)

    def forward(self, dry: Tensor) -> Tensor:
        block = int(dry.shape[2]) - self.HISTORY
        x, head = self.wide(dry, dry, [], block)
        return self.narrow(x, dry, [head], block)[1]


class LstmAmplifier(nn.Module):
    """A step for each sample, which also reads the gain knob."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(2, hidden), nn.Linear(hidden, 1)

    def forward(self, dry: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        y, (h, c) = self.lstm(dry, (h, c))
        return self.head(y) + dry[..., :1], h, c


class GruPedal(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.gru, self.head = nn.GRU(1, hidden, batch_first=True), nn.Linear(hidden, 1)

    def forward(self, dry: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
        y, h = self.gru(dry, h)
        return self.head(y), h


class TcnCompressor(nn.Module):
    """Four long, dilated filters, which the knobs scale and shift."""

    def __init__(self, width: int) -> None:
        super().__init__()
        pairs = list(pairwise([1, *[width] * 4]))
        self.knobs = mlp(2, 16, 32, 8 * width)
        self.filters = nn.ModuleList(
            nn.Conv1d(*pair, 13, dilation=6**n) for n, pair in enumerate(pairs)
        )
        self.skips = nn.ModuleList(nn.Conv1d(a, b, 1, groups=a, bias=False) for a, b in pairs)
        self.activations = nn.ModuleList(nn.PReLU(width) for _ in pairs)
        self.head = nn.Conv1d(width, 1, 1)

    def forward(self, x: Tensor, knobs: Tensor) -> Tensor:
        settings = self.knobs(knobs).view(4, 2, -1, 1)
        for index, (gain, shift) in enumerate(settings):
            y = self.activations[index](self.filters[index](x) * gain + shift)
            x = y + self.skips[index](x)[..., -int(y.shape[2]) :]
        return functional.tanh(self.head(x))


VOCODERS = {
    "hifigan_v3": Network(hifigan, normal(mel=(1, 80, 64))),
    "multiband_melgan": Network(multiband_melgan, normal(mel=(1, 80, 64))),
    "spectral_vocoder": Network(lambda: SpectralVocoder(512, 8), normal(mel=(1, 80, 64))),
}

AMPLIFIERS = {
    "wavenet_amplifier": Network(
        WaveNetAmplifier, normal(dry=(1, 1, WaveNetAmplifier.HISTORY + 512))
    ),
    "lstm_amplifier": Network(
        lambda: LstmAmplifier(40),
        normal(dry=(512, 1, 2), h=(1, 1, 40), c=(1, 1, 40)),
        "wet next_h next_c",
    ),
    "gru_pedal_stereo": Network(
        lambda: GruPedal(12), normal(dry=(2, 256, 1), h=(1, 2, 12)), "wet next_h"
    ),
    "tcn_compressor": Network(lambda: TcnCompressor(32), normal(dry=(1, 1, 4096), knobs=(1, 2))),
}
