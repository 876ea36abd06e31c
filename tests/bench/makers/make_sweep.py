"""Draws the sweep's cases for some seeds, and prints their folders, one a line.

A case depends on its seed and on the scripts, but not on the filters. Those that are in the cache
already are not made again.
"""

import argparse
import hashlib
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from case_files import run_plainly, write_data
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from sweep import FAMILIES
from sweep.draw import Draw, Recipe

# ONNX Runtime lacks many pairs of an operator and an element type, so those are drawn again.
ATTEMPTS = 30
REFUSALS = (errors.NotImplemented, errors.InvalidGraph, errors.RuntimeException, errors.Fail)


def version() -> str:
    """Changes with whatever changes a case."""
    here = Path(__file__).parent
    scripts = [Path(__file__), here / "case_files.py", *sorted(here.glob("sweep/*.py"))]
    words = [onnxruntime.__version__, np.__version__, *(file.read_text() for file in scripts)]
    return hashlib.sha256("".join(words).encode()).hexdigest()[:8]


def make_case(recipe: Recipe, seed: int, index: int, family: Path) -> Path | None:
    """Nothing if ONNX Runtime refuses every attempt."""
    suffix = f"-{seed}.{index}"
    if made := next(family.glob(f"{recipe.name}-*{suffix}"), None):
        return made
    random = np.random.default_rng([seed, index, zlib.crc32(recipe.name.encode())])
    for _ in range(ATTEMPTS):
        draw = Draw(random, between=recipe.between and index % 2 == 1)
        model = draw.finish(recipe.build(draw, recipe.name)).SerializeToString()
        try:
            outputs = run_plainly(model, draw.inputs)
        except REFUSALS as error:
            refusal = error
            continue
        folder = family / ("-".join([recipe.name, *draw.words]) + suffix)
        # Another sweep may be reading the cache, so a case appears whole or not at all.
        with tempfile.TemporaryDirectory(dir=family) as temporary:
            case = Path(temporary, "case")
            case.mkdir()
            (case / "model.onnx").write_bytes(model)
            write_data(case, draw.inputs, outputs, draw.notes(outputs))
            if not folder.exists():
                case.rename(folder)
        return folder
    print(f"ONNX Runtime runs no {recipe.name}: {refusal}", file=sys.stderr)
    return None


def chosen_recipes(filters: list[str]) -> Iterator[tuple[str, Recipe]]:
    for family in FAMILIES:
        for recipe in family.recipes:
            # The dash lets a filter say where a name ends, as "Conv-" does.
            matches = (
                word == family.name
                or word in f"{recipe.name}-"
                or word.startswith(f"{recipe.name}-")
                for word in filters
            )
            if not filters or any(matches):
                yield family.name, recipe


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="gets a folder for this version of the scripts")
    parser.add_argument("seeds", type=seed_range, help="a number, or a range such as 1-5")
    parser.add_argument("filters", nargs="*", help="a family, or part of an operator's name")
    arguments = parser.parse_args()
    recipes = list(chosen_recipes(arguments.filters))
    if not recipes:
        families = ", ".join(family.name for family in FAMILIES)
        parser.error(f"no operator or pattern matches; the families are {families}")

    root = arguments.cache / f"sweep-{version()}"
    print(f"Drawing cases in {root}", file=sys.stderr)
    for family, recipe in recipes:
        for seed in arguments.seeds:
            folder = root / str(seed) / family
            folder.mkdir(parents=True, exist_ok=True)
            for index in range(recipe.draws):
                if case := make_case(recipe, seed, index, folder):
                    print(case)


if __name__ == "__main__":
    main()
