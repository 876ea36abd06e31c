"""Checks and times the OpenCL back end beside PyTorch on an NVIDIA GPU.

The networks have seeded weights and real sizes. Both sides compute in float32, and a run goes from
an input in the CPU's memory to an output there. It needs PyTorch for CUDA, torchvision and onnx.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
import torchvision
from torch import nn

TOLERANCE = 1e-4
IMAGE = (1, 3, 224, 224)


def upscaler() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(3, 32, 5, padding=2), nn.ReLU()),
        *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(32, 12, 3, padding=1), nn.PixelShuffle(2)),
    )


def encoder() -> nn.Module:
    layer = nn.TransformerEncoderLayer(384, 12, 1536, activation="gelu", batch_first=True)
    return nn.TransformerEncoder(layer, 6, enable_nested_tensor=False)


def policy() -> nn.Module:
    return nn.Sequential(
        *(nn.Linear(256, 512), nn.Tanh()), *(nn.Linear(512, 512), nn.Tanh()), nn.Linear(512, 16)
    )


NETWORKS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "resnet18": (torchvision.models.resnet18, IMAGE),
    "resnet50": (torchvision.models.resnet50, IMAGE),
    "mobilenet_v2": (torchvision.models.mobilenet_v2, IMAGE),
    "efficientnet_b0": (torchvision.models.efficientnet_b0, IMAGE),
    "shufflenet_v2": (torchvision.models.shufflenet_v2_x1_0, IMAGE),
    "convnext_tiny": (torchvision.models.convnext_tiny, IMAGE),
    "upscaler_540p": (upscaler, (1, 3, 540, 960)),
    "encoder_128": (encoder, (1, 128, 384)),
    "policy_4096": (policy, (4096, 256)),
}


def make_network(name: str) -> tuple[nn.Module, torch.Tensor]:
    torch.manual_seed(0)
    make, shape = NETWORKS[name]
    module, x = make(), torch.rand(shape)
    # Batch normalisation learns the input's statistics, so that no layer's values vanish.
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        module(x)
    return module.eval(), x


def write_case(module: nn.Module, x: torch.Tensor, folder: Path) -> None:
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(module, (x,), folder / "model.onnx", opset_version=18, dynamo=False)
    for name, tensor in (("input_0.pb", x), ("output_0.pb", module(x).detach())):
        onnx.save_tensor(onnx.numpy_helper.from_array(tensor.numpy()), data / name)
    (folder / "case.json").write_text(json.dumps({"tolerance": TOLERANCE}))


def median_us(run: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


@torch.no_grad()
def time_pytorch(module: nn.Module, x: torch.Tensor, seconds: float) -> tuple[float, float]:
    """Gives the time of an eager run, and of one that replays a CUDA graph."""
    module, on_device, staged = module.cuda(), x.cuda(), x.pin_memory()
    for _ in range(3):
        result = module(on_device).cpu().pin_memory()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        recorded = module(on_device)

    def replay() -> torch.Tensor:
        graph.replay()
        return recorded

    def run(forward: Callable[[], torch.Tensor]) -> None:
        on_device.copy_(staged.copy_(x), non_blocking=True)
        result.copy_(forward(), non_blocking=True)
        torch.cuda.synchronize()

    eager = median_us(lambda: run(lambda: module(on_device)), seconds)
    return eager, median_us(lambda: run(replay), seconds)


def time_hunch(hunch: str, folder: Path, seconds: float) -> float:
    """Fails if the result is not PyTorch's."""

    def call(*arguments: str | Path) -> bytes:
        return subprocess.check_output([hunch, *arguments, "--backend", "opencl"])

    call("verify", folder)
    report = call("bench", folder / "model.onnx", "--seconds", str(seconds), "--json")
    return json.loads(report)["median_us"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hunch", help="the hunch command")
    parser.add_argument("cases", type=Path, help="a folder for the exported networks")
    parser.add_argument("--seconds", type=float, default=0.5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Network | Hunch µs | Eager µs | Eager / Hunch | CUDA graph µs | Graph / Hunch |")
    print("|---|--:|--:|--:|--:|--:|")
    ratios = []
    for name in NETWORKS:
        module, x = make_network(name)
        folder = options.cases / name
        if not (folder / "case.json").exists():
            write_case(module, x, folder)
        own = time_hunch(options.hunch, folder, options.seconds)
        peers = time_pytorch(module, x, options.seconds)
        ratios.append([peer / own for peer in peers])
        cells = " | ".join(f"{peer:.0f} | {peer / own:.2f}" for peer in peers)
        print(f"| {name} | {own:.0f} | {cells} |", flush=True)
    eager, graph = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    print(f"| Geometric mean | | | {eager:.2f} | | {graph:.2f} |")


if __name__ == "__main__":
    main()
