"""Exports a PyTorch module to ONNX."""

from pathlib import Path

import torch
from case_files import Arrays

OPSET = 18


def export(
    module: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    outputs: list[str],
    dynamic_axes: dict[str, dict[int, str]],
    path: Path,
) -> Arrays:
    """Returns the inputs as arrays."""
    torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes=dynamic_axes,
        opset_version=OPSET,
        dynamo=False,
    )
    return {name: tensor.numpy() for name, tensor in inputs.items()}
