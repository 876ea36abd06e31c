"""Trains the rune classifier on imitated strokes, and writes it to runes.onnx."""

import argparse
from itertools import pairwise
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from strokes import LABELS, SIDE, examples
from torch.nn import functional

CHANNELS = (1, 12, 24, 32)  # each convolution halves the image
BATCH = 64


class Classifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stack = torch.nn.ModuleList(
            torch.nn.Conv2d(before, after, 4, stride=2, padding=1)
            for before, after in pairwise(CHANNELS)
        )
        self.scores = torch.nn.Linear(CHANNELS[-1] * (SIDE // 8) ** 2, len(LABELS))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        for convolution in self.stack:
            features = functional.relu(convolution(features))
        return self.scores(features.flatten(1))


def to_onnx(network: Classifier) -> onnx.ModelProto:
    """The graph of `Classifier.forward`, and a softmax."""
    steps: list[tuple[str, str, str, dict[str, Any]]] = []
    for i in range(len(network.stack)):
        window: dict[str, Any] = {"strides": [2, 2], "pads": [1, 1, 1, 1]}
        steps += [("Conv", f"conv{i + 1}", f"stack.{i}", window), ("Relu", f"relu{i + 1}", "", {})]
    steps += [
        ("Flatten", "features", "", {}),
        ("Gemm", "logits", "scores", {"transB": 1}),
        ("Softmax", "spell", "", {}),
    ]
    nodes, source = [], "ink"
    for kind, name, module, attributes in steps:
        weights = [f"{module}.weight", f"{module}.bias"] if module else []
        nodes.append(helper.make_node(kind, [source, *weights], [name], name, **attributes))
        source = name
    graph = helper.make_graph(
        nodes,
        "runes",
        [helper.make_tensor_value_info("ink", onnx.TensorProto.FLOAT, [1, 1, SIDE, SIDE])],
        [helper.make_tensor_value_info("spell", onnx.TensorProto.FLOAT, [1, len(LABELS)])],
        [numpy_helper.from_array(w.numpy(), name) for name, w in network.state_dict().items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def data(count: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    images, labels = examples(count, seed)
    return torch.from_numpy(images)[:, None] / 255, torch.from_numpy(labels)


def train(steps: int) -> Classifier:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # so that the result does not depend on the number of cores
    images, labels = data(32_000, seed=0)
    network = Classifier()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, steps)
    for _ in range(steps):
        chosen = torch.randint(len(labels), (BATCH,))
        optimiser.zero_grad()
        scores = network(images[chosen])
        functional.cross_entropy(scores, labels[chosen], label_smoothing=0.02).backward()
        optimiser.step()
        schedule.step()
    return network


def report(network: Classifier) -> None:
    images, labels = data(4000, seed=1)
    right = (network(images).argmax(1) == labels).float()
    for index, name in enumerate(LABELS):
        print(f"{name}: {right[labels == index].mean():.1%}")
    print(f"all {len(labels)} strokes that were not trained on: {right.mean():.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("runes.onnx"))
    arguments = parser.parse_args()
    network = train(arguments.steps)
    report(network)
    model = to_onnx(network)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, arguments.output)


if __name__ == "__main__":
    main()
