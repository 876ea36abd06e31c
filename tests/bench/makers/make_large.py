"""Makes the benchmark's large cases from models on the Hugging Face hub.

Each is a folder in ONNX's test layout, with expected outputs from ONNX Runtime without its
optimisations. Cases that are complete already are left alone.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from case_files import Arrays, is_complete, run_plainly, write_data
from exporting import export
from huggingface_hub import hf_hub_download

TOKENS = 128  # that the encoder reads; the decoder has one fewer in its cache
TEXT = (
    "The caravan reached the river at dusk, and the guide would not cross before morning. "
    "A merchant offered him double pay, but he pointed at the smoke on the far bank. "
) * 8


def tokenize(repo: str) -> torch.Tensor:
    tokenizer = transformers.AutoTokenizer.from_pretrained(repo)
    return tokenizer(TEXT, truncation=True, max_length=TOKENS, return_tensors="pt").input_ids


def minilm(repo: str, path: Path) -> Arrays:
    shutil.copyfile(hf_hub_download(repo, "onnx/model.onnx"), path)
    ids = tokenize("sentence-transformers/all-MiniLM-L6-v2").numpy()
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }


def resnet18(repo: str, path: Path) -> Arrays:
    image = torch.randn(1, 3, 224, 224, generator=torch.Generator().manual_seed(0))
    model = timm.create_model(f"hf-hub:{repo}", pretrained=True)
    axes = {"image": {0: "batch"}, "logits": {0: "batch"}}
    return export(model, {"image": image}, ["logits"], axes, path)


class DecodingStep(torch.nn.Module):
    """A language model whose cache is a flat list of keys and values, as ONNX needs it."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
            # Updating an empty cache concatenates, which must not reach the graph.
            cache.layers[layer].keys, cache.layers[layer].values = past[2 * layer : 2 * layer + 2]
        result = self.model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        return result.logits, *flatten(result.past_key_values)


def flatten(cache: transformers.DynamicCache) -> list[torch.Tensor]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


def distilgpt2(repo: str, path: Path) -> Arrays:
    model = transformers.AutoModelForCausalLM.from_pretrained(repo, attn_implementation="eager")
    ids = tokenize(repo)
    past = flatten(model.eval()(ids[:, :-1], use_cache=True).past_key_values)
    parts = [f"{layer}.{part}" for layer in range(len(past) // 2) for part in ("key", "value")]
    inputs = {
        "input_ids": ids[:, -1:],
        "attention_mask": torch.ones_like(ids),
        "position_ids": torch.tensor([[TOKENS - 1]]),
    }
    inputs |= {f"past_key_values.{part}": tensor for part, tensor in zip(parts, past, strict=True)}
    axes = {"attention_mask": {1: "total"}}
    axes |= {f"past_key_values.{part}": {2: "past"} for part in parts}
    axes |= {f"present.{part}": {2: "total"} for part in parts}
    outputs = ["logits", *(f"present.{part}" for part in parts)]
    return export(DecodingStep(model), inputs, outputs, axes, path)


CASES = {
    minilm: "Xenova/all-MiniLM-L6-v2",
    resnet18: "timm/resnet18.a1_in1k",
    distilgpt2: "distilbert/distilgpt2",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets a folder for each case")
    root = parser.parse_args().folder
    torch.set_grad_enabled(False)
    for make, repo in CASES.items():
        folder = root / make.__name__
        if not is_complete(folder):
            print(f"Making {folder} from {repo}", flush=True)
            folder.mkdir(parents=True, exist_ok=True)
            inputs = make(repo, folder / "model.onnx")
            outputs = run_plainly(folder / "model.onnx", inputs)
            write_data(folder, inputs, outputs, {"source": {"repo": repo}, "tolerance": 1e-4})


if __name__ == "__main__":
    main()
