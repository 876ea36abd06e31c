"""Small transformers for pictures, text and entities."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .parts import Network, Residual, mlp, normal, picture


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor, bias: Tensor | None) -> Tensor:
        q, k, v = self.qkv(x).view(*x.shape[:2], 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        y = functional.scaled_dot_product_attention(q, k, v, bias)
        return self.out(y.transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, width: int, heads: int, ratio: int = 4) -> None:
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(width), Attention(width, heads)
        self.dense = Residual(
            nn.LayerNorm(width), mlp(width, ratio * width, width, activation=nn.GELU)
        )

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        return self.dense(x + self.attention(self.norm(x), bias))


class VisionTransformer(nn.Module):
    """DeiT-Tiny."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, 192, 16, 16)
        self.token, self.places = (nn.Parameter(torch.randn(1, count, 192)) for count in (1, 197))
        self.blocks = nn.Sequential(*(Block(192, 3) for _ in range(12)), nn.LayerNorm(192))
        self.head = nn.Linear(192, 1000)

    def forward(self, image: Tensor) -> Tensor:
        x = torch.cat([self.token, self.patches(image).flatten(2).transpose(1, 2)], 1)
        return self.head(self.blocks(x + self.places)[:, 0])


class WindowTransformer(nn.Module):
    """An upscaler that attends inside 8x8 windows, which every second block shifts, as SwinIR."""

    def __init__(self, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(3, width, 3, padding=1)
        self.blocks = nn.ModuleList(Block(width, heads, 2) for _ in range(depth))
        self.biases = nn.ParameterList(torch.randn(heads, 64, 64) for _ in range(depth))
        self.last = nn.Sequential(nn.Conv2d(width, 12, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, image: Tensor) -> Tensor:
        x = self.first(image)[0].permute(1, 2, 0)
        height, width, channels = map(int, x.shape)
        for index, (block, bias) in enumerate(zip(self.blocks, self.biases, strict=True)):
            x = x.roll((-4, -4), (0, 1)) if index % 2 else x
            windows = x.reshape(height // 8, 8, width // 8, 8, channels).transpose(1, 2)
            y = block(windows.reshape(-1, 64, channels), bias).view(windows.shape)
            x = y.transpose(1, 2).reshape(height, width, channels)
            x = x.roll((4, 4), (0, 1)) if index % 2 else x
        return self.last(x.permute(2, 0, 1)[None])


class TextEncoder(nn.Module):
    """Of BERT-Mini's size, from PyTorch's own layers. It gives a sentence's embedding."""

    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(30_522, 256), nn.Embedding(512, 256)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(256, 4, 1024, activation="gelu") for _ in range(4)
        )

    def forward(self, ids: Tensor) -> Tensor:
        x, is_word = self.words(ids) + self.places(torch.arange(len(ids)))[:, None], ids > 0
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=~is_word.T)
        return functional.normalize((x * is_word[..., None]).sum(0))


class EntityTransformer(nn.Module):
    """Each agent of a batch attends to the entities that it sees."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.head = mlp(14, 64, 64), mlp(64, 64, 8)
        self.blocks = nn.ModuleList(Block(64, 4, 2) for _ in range(2))

    def forward(self, entities: Tensor) -> Tensor:
        x, hidden = self.encoder(entities), (entities[:, None, None, :, 0] < -1) * -1e4
        for block in self.blocks:
            x = block(x, hidden)
        return self.head(x.mean(1))


class RmsNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5) * self.gain


class DecoderLayer(nn.Module):
    """Llama's, for one new token, with rotary positions and fewer heads of keys than of queries."""

    def __init__(self, width: int, heads: int, key_heads: int) -> None:
        super().__init__()
        self.counts = [heads, key_heads, key_heads]
        self.first, self.second = RmsNorm(width), RmsNorm(width)
        self.qkv = nn.Linear(width, width // heads * sum(self.counts), bias=False)
        self.out = nn.Linear(width, width, bias=False)
        self.gate, self.up = (nn.Linear(width, width * 8 // 3, bias=False) for _ in range(2))
        self.down = nn.Linear(width * 8 // 3, width, bias=False)

    def forward(self, x: Tensor, angles: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        def rotate(heads: Tensor) -> Tensor:
            low, high = heads.chunk(2, -1)
            return heads * angles.cos() + torch.cat([-high, low], -1) * angles.sin()

        q, k, v = self.qkv(self.first(x)).view(sum(self.counts), 1, -1).split(self.counts)
        present = torch.cat([past, torch.stack([rotate(k), v])], 2)
        keys, values = (
            part.repeat_interleave(self.counts[0] // self.counts[1], 0) for part in present
        )
        weights = (rotate(q) @ keys.transpose(1, 2) / int(q.shape[-1]) ** 0.5).softmax(-1)
        x = x + self.out((weights @ values).view(1, -1))
        y = self.second(x)
        return x + self.down(functional.silu(self.gate(y)) * self.up(y)), present


class Storyteller(nn.Module):
    """One step of a language model of 15 million weights, which samples among the 40 likeliest."""

    LAYERS = 6

    def __init__(self) -> None:
        super().__init__()
        self.words, self.norm = nn.Embedding(32_000, 288), RmsNorm(288)
        self.layers = nn.ModuleList(DecoderLayer(288, 6, 2) for _ in range(self.LAYERS))
        self.register_buffer("rates", (10_000 ** -torch.linspace(0, 1, 24)).repeat(2))

    def forward(self, token: Tensor, position: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        x, caches = self.words(token), []
        for layer, cache in zip(self.layers, past, strict=True):
            x, present = layer(x, position * self.rates, cache)
            caches.append(present)
        logits, tokens = (self.norm(x) @ self.words.weight.T / 17).topk(40)
        return logits, tokens.gather(1, torch.multinomial(logits.softmax(1), 1)), *caches


def story_so_far(length: int) -> dict[str, Tensor]:
    caches = {f"past{layer}": torch.randn(2, 2, length, 48) for layer in range(Storyteller.LAYERS)}
    return {"token": torch.tensor([1234]), "position": torch.tensor([length])} | caches


TRANSFORMERS = {
    "deit_tiny": Network(VisionTransformer, picture(3, 224, 224)),
    "window_upscaler": Network(lambda: WindowTransformer(60, 6, 6), picture(3, 64, 64)),
    "text_encoder": Network(TextEncoder, lambda: {"ids": torch.randint(30_522, (64, 1))}),
    "entities_batch32": Network(EntityTransformer, normal(entities=(32, 24, 14))),
    "storyteller_step": Network(
        Storyteller,
        lambda: story_so_far(255),
        "logits next " + " ".join(f"present{layer}" for layer in range(Storyteller.LAYERS)),
        "next",
    ),
}
