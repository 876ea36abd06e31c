"""Exports the zoo: networks of the kinds that games run, with seeded weights.

Each is a folder in ONNX's test layout, inside one for its kind, with expected outputs from ONNX
Runtime without its optimisations. Cases that are complete already are left alone.
"""

import argparse
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from case_files import Arrays, is_complete, run_plainly, write_data
from exporting import export
from zoo import KINDS
from zoo.parts import Network
from zoo.weights import calibrate

TOLERANCE = 1e-3

Inputs = dict[str, torch.Tensor]
CaseWriter = Callable[[Network, torch.nn.Module, Inputs, Path], None]


def complete_case(network: Network, folder: Path, inputs: Arrays, outputs: Arrays) -> None:
    notes = {"tolerance": TOLERANCE, "outliers": network.outliers}
    write_data(folder, inputs, outputs, notes, unchecked=network.sampled.split())


def write_case(network: Network, module: torch.nn.Module, inputs: Inputs, folder: Path) -> None:
    names = network.outputs.split()
    arrays = export(module, inputs, names, {}, folder / "model.onnx")
    outputs = run_plainly(folder / "model.onnx", arrays)
    for name, array in outputs.items():
        if array.size == 0 or not np.isfinite(array).all():
            raise ValueError(f"{folder.name}: the output '{name}' is empty or not finite")
    complete_case(network, folder, arrays, outputs)


def make_cases(description: str, write: CaseWriter) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="gets a folder for each kind")
    root = parser.parse_args().folder
    torch.set_grad_enabled(False)
    warnings.simplefilter("ignore")  # the exporter warns that it traces fixed shapes, as is meant
    for kind, networks in KINDS.items():
        for name, network in networks.items():
            if not is_complete(folder := root / kind / name):
                print(f"Making {folder}", flush=True)
                torch.manual_seed(zlib.crc32(name.encode()))
                module, inputs = network.make(), network.inputs()
                calibrate(module.eval(), tuple(inputs.values()))
                folder.mkdir(parents=True, exist_ok=True)
                write(network, module, inputs, folder)


if __name__ == "__main__":
    make_cases(__doc__, write_case)
