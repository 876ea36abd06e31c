"""Trains the 2x upscaler on drawn frames, and writes it to upscaler.onnx."""

import argparse
import math
from pathlib import Path

import numpy as np
import onnx
import torch
from frames import draw_pair
from onnx import helper, numpy_helper
from torch.nn import functional

TRAINING_SEEDS = range(160)
CHANNELS = (3, 32, 16, 16, 16, 12)  # the last are the 2x2 output pixels of each of three colours
BATCH, PATCH = 8, 32
LEARNING_RATE = 4e-3


class Upscaler(torch.nn.Module):
    """A stack of 3x3 convolutions that corrects a learnt linear interpolation."""

    def __init__(self) -> None:
        super().__init__()
        self.stack = torch.nn.ModuleList(
            torch.nn.Conv2d(CHANNELS[i], CHANNELS[i + 1], 3, padding=1)
            for i in range(len(CHANNELS) - 1)
        )
        self.linear = torch.nn.Conv2d(3, CHANNELS[-1], 3, padding=1, bias=False)
        # Start as nearest-neighbour scaling, so that every step goes into the detail.
        with torch.no_grad():
            for weights in (self.stack[-1].weight, self.stack[-1].bias, self.linear.weight):
                weights.zero_()
            for channel in range(CHANNELS[-1]):
                self.linear.weight[channel, channel // 4, 1, 1] = 1

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = image - 0.5
        for convolution in self.stack[:-1]:
            features = functional.relu(convolution(features))
        return functional.pixel_shuffle(self.stack[-1](features) + self.linear(image), 2)


def to_onnx(network: Upscaler) -> onnx.ModelProto:
    """The graph of `Upscaler.forward`, with readable names, clipped to 0..1."""
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def constant(name: str, value: torch.Tensor) -> str:
        constants.append(numpy_helper.from_array(value.detach().contiguous().numpy(), name))
        return name

    def layer(kind: str, name: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def convolve(name: str, source: str, module: torch.nn.Module) -> str:
        weights = [constant(f"{name}.{part}", value) for part, value in module.named_parameters()]
        return layer("Conv", name, source, *weights, kernel_shape=[3, 3], pads=[1, 1, 1, 1])

    features = layer("Sub", "centred", "image", constant("half", torch.tensor(0.5)))
    for number, module in enumerate(network.stack[:-1], 1):
        features = layer("Relu", f"relu{number}", convolve(f"conv{number}", features, module))
    linear = convolve("linear", "image", network.linear)
    total = layer("Add", "sum", convolve("detail", features, network.stack[-1]), linear)
    limits = constant("black", torch.tensor(0.0)), constant("white", torch.tensor(1.0))
    clipped = layer("Clip", "clipped", total, *limits)
    layer("DepthToSpace", "upscaled", clipped, blocksize=2, mode="CRD")

    float32 = onnx.TensorProto.FLOAT
    graph = helper.make_graph(
        nodes,
        "upscaler",
        [helper.make_tensor_value_info("image", float32, [1, 3, "height", "width"])],
        [helper.make_tensor_value_info("upscaled", float32, [1, 3, "height_x2", "width_x2"])],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    return model


def random_patches(frames: torch.Tensor, generator: np.random.Generator) -> torch.Tensor:
    """Full-resolution patches, mirrored and with their colours swapped at random."""
    count, _, height, width = frames.shape
    size = 2 * PATCH
    patches = []
    for _ in range(BATCH):
        index, *centre = generator.integers((count, height, width))
        # Patches that would overhang are pushed inside, or the HUD at the edge would be rare.
        y, x = np.clip(np.array(centre) - PATCH, 0, (height - size, width - size))
        patch = frames[index, :, y : y + size, x : x + size][generator.permutation(3)]
        patches.append(patch.flip([axis for axis in (1, 2) if generator.random() < 0.5]))
    return (torch.stack(patches) / 255).contiguous(memory_format=torch.channels_last)


def train(steps: int) -> Upscaler:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the order of sums, and so the result, depends on the thread count
    generator = np.random.default_rng(0)
    pixels = np.stack([np.asarray(draw_pair(seed)[1]) for seed in TRAINING_SEEDS])
    frames = torch.from_numpy(pixels).permute(0, 3, 1, 2)

    network = Upscaler().to(memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, steps, pct_start=0.05, cycle_momentum=False
    )
    errors = []
    for step in range(1, steps + 1):
        truth = random_patches(frames, generator)
        error = functional.mse_loss(network(functional.avg_pool2d(truth, 2)), truth)
        optimiser.zero_grad()
        error.sqrt().backward()
        optimiser.step()
        schedule.step()
        errors.append(error.item())
        if step % 500 == 0:
            print(f"step {step}: {-10 * math.log10(np.mean(errors[-500:])):.2f} dB", flush=True)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("upscaler.onnx"))
    arguments = parser.parse_args()
    onnx.save(to_onnx(train(arguments.steps)), arguments.output)


if __name__ == "__main__":
    main()
