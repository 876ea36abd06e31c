"""Gives an untrained network weights with which its activations are like a trained one's."""

from typing import TypeVar

import torch
from torch import Tensor, nn

Layer = TypeVar("Layer", bound=nn.Module)

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
TRANSPOSED = (nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
# With fewer values than this for each channel, their mean says little.
ENOUGH_SAMPLES = 16


def aim(layer: Layer, spread: float = 1, mean: float = 0) -> Layer:
    """Has `calibrate` give the layer's outputs these statistics."""
    layer.target = spread, mean
    return layer


def calibrate(network: nn.Module, inputs: tuple[Tensor, ...]) -> None:
    """Scales each layer, in the order of a run, so that its outputs have a unit spread."""
    # No two vectors stay equal, which the exporter would merge, or zero, which it would drop.
    for vector in network.parameters():
        if vector.dim() == 1:
            vector += 0.02 * torch.randn_like(vector)

    def adjust(layer: nn.Module, arguments: tuple[Tensor, ...], output: Tensor) -> Tensor:
        hooks.pop(layer).remove()
        spread, mean = getattr(layer, "target", (1, 0))
        channels = output.movedim(-1 if isinstance(layer, nn.Linear) else 1, 0).flatten(1)
        is_centred = layer.bias is not None and channels.shape[1] >= ENOUGH_SAMPLES
        centres = channels.mean(1) if is_centred else torch.zeros(len(channels))
        factor = spread / (channels - centres[:, None]).square().mean().sqrt()
        layer.weight *= factor
        if layer.bias is not None:
            layer.bias.copy_((layer.bias - centres) * factor + mean)
        return layer.forward(*arguments)

    hooks = {
        layer: layer.register_forward_hook(adjust)
        for layer in network.modules()
        if isinstance(layer, (nn.Linear, nn.BatchNorm2d, *CONVOLUTIONS, *TRANSPOSED))
    }
    network(*inputs)
    for hook in hooks.values():
        hook.remove()
