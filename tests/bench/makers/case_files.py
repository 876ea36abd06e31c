"""Writes a benchmark's case: a folder in ONNX's test layout, which `hunch verify` reads too."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

Arrays = dict[str, np.ndarray]


def run_plainly(model: Path | bytes, inputs: Arrays) -> Arrays:
    """The outputs from ONNX Runtime without its optimisations."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # what goes wrong is raised
    session = onnxruntime.InferenceSession(model, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def is_complete(folder: Path) -> bool:
    return (folder / "case.json").exists()


def write_data(
    folder: Path,
    inputs: Arrays,
    outputs: Arrays,
    notes: Mapping[str, object],
    unchecked: Collection[str] = (),
) -> None:
    """Completes a folder that has its model. `notes` are those of docs/cli.md's case.json."""
    data = folder / "test_data_set_0"
    data.mkdir(exist_ok=True)
    for kind, tensors in ("input", inputs), ("output", outputs):
        for index, (name, array) in enumerate(tensors.items()):
            if name not in unchecked:
                tensor = onnx.numpy_helper.from_array(array, name)
                onnx.save_tensor(tensor, data / f"{kind}_{index}.pb")

    # Last, since it marks the case as complete.
    (folder / "case.json").write_text(json.dumps(notes))
