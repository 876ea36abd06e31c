"""Exports the zoo's networks with dynamic sizes, where they allow any.

An image's sides or a sequence's length become dynamic, or else the batch. A dimension's name gives
its maximum and what its extents must be multiples of, as in "256 by 32, axis 2". The case's data is
smaller than that.
"""

import shutil
from pathlib import Path

import torch
from case_files import run_plainly
from exporting import export
from make_zoo import Inputs, complete_case, make_cases
from zoo.parts import Network

Axis = tuple[int, int]  # its number and its extent, in every input that has both
SHORTEST = 16  # of the axes, other than the batch, that may become dynamic
STEPS = 1, 2, 4, 8, 16, 32, 64


def has_axis(tensor: torch.Tensor, axis: Axis) -> bool:
    return tensor.dim() > axis[0] and tensor.shape[axis[0]] == axis[1]


def cut(inputs: Inputs, axis: Axis, extent: int) -> Inputs:
    return {
        name: tensor.narrow(axis[0], 0, extent).contiguous() if has_axis(tensor, axis) else tensor
        for name, tensor in inputs.items()
    }


def runs(module: torch.nn.Module, inputs: Inputs) -> bool:
    try:
        module(*inputs.values())
    except (RuntimeError, IndexError, ValueError, AssertionError):
        return False
    return True


def trial_extents(axis: Axis, step: int) -> list[int]:
    """From the upper half, in which the benchmark draws."""
    most = axis[1] // step // 2
    return [axis[1] - step * count for count in sorted({1, 2, most - 1, most}) if 0 < count <= most]


def find_steps(module: torch.nn.Module, inputs: Inputs, axes: set[Axis]) -> dict[Axis, int]:
    steps = {}
    for axis in sorted(axes):
        for step in STEPS:
            extents = trial_extents(axis, step)
            if len(extents) > 1 and all(runs(module, cut(inputs, axis, n)) for n in extents):
                steps[axis] = step
                break
    return steps


def export_with(
    network: Network, module: torch.nn.Module, inputs: Inputs, axes: set[Axis], folder: Path
) -> bool:
    steps = find_steps(module, inputs, axes)
    if not steps:
        return False
    names = {
        name: {
            a[0]: f"{a[1]} by {step}, axis {a[0]}" for a, step in steps.items() if has_axis(t, a)
        }
        for name, t in inputs.items()
    }
    try:
        export(module, inputs, network.outputs.split(), names, folder / "model.onnx")
        for turn in -1, 0, 1:
            smaller = inputs
            for axis, step in steps.items():
                smaller = cut(smaller, axis, trial_extents(axis, step)[turn])
            arrays = {name: tensor.numpy() for name, tensor in smaller.items()}
            outputs = run_plainly(folder / "model.onnx", arrays)
    except Exception:  # the trace has fixed a size; the two libraries share no narrower class
        return False
    complete_case(network, folder, arrays, outputs)
    return True


def write_case(network: Network, module: torch.nn.Module, inputs: Inputs, folder: Path) -> None:
    axes = {axis for tensor in inputs.values() for axis in enumerate(tensor.shape)}
    if export_with(network, module, inputs, {a for a in axes if a[1] >= SHORTEST}, folder):
        return
    batch = {name: torch.cat(8 * [t]) if has_axis(t, (0, 1)) else t for name, t in inputs.items()}
    axes = {(0, len(tensor)) for tensor in batch.values() if tensor.dim() > 0}
    if not export_with(network, module, batch, axes, folder):
        shutil.rmtree(folder)


if __name__ == "__main__":
    make_cases(__doc__, write_case)
