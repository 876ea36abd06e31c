"""Trains the swarm's policy with evolution strategies, and writes it to policy.onnx.

The world is that of samples/swarm/pond.cpp, for many fish and many policies at once.
"""

import argparse
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array: TypeAlias = NDArray[np.float32]

WHISKERS = np.array([-1.3, -0.7, -0.25, 0, 0.25, 0.7, 1.3], np.float32)  # radians from the heading
REACH = 0.2  # of a whisker, where the pond is 1 high
SLOWEST, FASTEST, TURN_RATE = 0.2, 0.55, 5.0  # a second
WHIM = 0.5  # the deviation of the noise in each action, which keeps the fish apart
WIDTHS = (3 + len(WHISKERS), 24, 24, 2)
WEIGHTS = sum((rows + 1) * columns for rows, columns in pairwise(WIDTHS))

PAIRS, FISH, ROCKS, STEPS, TIME_STEP = 32, 20, 5, 90, 1 / 18
BUMP_COST, CIRCLING_REWARD, NUDGE, LEARNING_RATE = 1.0, 0.1, 0.08, 0.02


@dataclass
class Outcome:
    """Means for each policy."""

    miss: Array  # how far the fish are from their rings around the target
    bumps: Array  # the share of the time that they touch a rock
    circling: Array  # 1 if all go round the target the same way; without it they spin on the spot


def split(weights: Array) -> list[tuple[Array, Array]]:
    """Each layer's matrices and biases, from one row of weights for each policy."""
    layers, start = [], 0
    for rows, columns in pairwise(WIDTHS):
        block = weights[:, start : start + (rows + 1) * columns].reshape(-1, rows + 1, columns)
        layers.append((block[:, :rows].copy(), block[:, rows:].copy()))
        start += (rows + 1) * columns
    return layers


def swim(weights: Array, generator: np.random.Generator, fish: int = FISH) -> Outcome:
    """Every policy meets the same ponds and the same noise, so that only skill sets them apart."""

    def between(low: float, high: float, *shape: int) -> Array:
        return generator.uniform(low, high, shape).astype(np.float32)

    layers = split(weights)
    x, y, heading = (np.tile(between(-s, s, fish), (len(weights), 1)) for s in (0.6, 0.5, np.pi))
    ring, pace = between(0.05, 0.3, fish), between(0.75, 1.25, fish)
    rock_x, rock_y = between(-0.55, 0.55, 2, ROCKS, 1, fish)
    radius = between(0.04, 0.13, ROCKS, 1, fish)
    whisker_cos, whisker_sin = (f(WHISKERS)[:, None, None, None] for f in (np.cos, np.sin))
    miss, bumps, circling = np.zeros((3, *x.shape), np.float32)
    for step in range(STEPS):
        if step % 45 == 0:
            target_x, target_y = between(-0.4, 0.4, 2, fish)
        cos, sin = np.cos(heading), np.sin(heading)
        to_x, to_y = target_x - x, target_y - y
        distance = np.sqrt(to_x**2 + to_y**2) + 1e-6
        ahead = (rock_x - x) * cos + (rock_y - y) * sin
        aside = (rock_y - y) * cos - (rock_x - x) * sin
        along = ahead * whisker_cos + aside * whisker_sin
        half_chord_squared = radius**2 - ahead**2 - aside**2 + along**2
        hit = along - np.sqrt(np.abs(half_chord_squared))
        hit += REACH * 100 * ((half_chord_squared < 0) | (along < 0)).astype(np.float32)
        senses = [
            (to_x * cos + to_y * sin) / distance,
            (to_y * cos - to_x * sin) / distance,
            np.tanh(6 * (distance - ring)),
            *(1 - np.clip(hit.min(axis=1) / REACH, 0, 1)),
        ]

        values = np.stack(senses, axis=-1)
        for matrix, bias in layers[:-1]:
            values = np.tanh(values @ matrix + bias)
        noise = WHIM * generator.standard_normal((fish, 2), np.float32)
        action = np.tanh(values @ layers[-1][0] + layers[-1][1] + noise)

        heading += action[..., 0] * (TURN_RATE * TIME_STEP)
        travel = (SLOWEST + (FASTEST - SLOWEST) * (action[..., 1] + 1) / 2) * pace * TIME_STEP
        x += np.cos(heading) * travel
        y += np.sin(heading) * travel
        out_x, out_y = x - rock_x, y - rock_y
        push = np.maximum(radius / np.sqrt(out_x**2 + out_y**2 + 1e-12) - 1, 0)
        x += (out_x * push).sum(axis=0)
        y += (out_y * push).sum(axis=0)
        miss += np.abs(distance - ring)
        bumps += push.max(axis=0) > 0
        circling += senses[1]
    return Outcome(*(total.mean(axis=1) / STEPS for total in (miss, bumps, circling)))


def train(generations: int) -> Array:
    """Follows the slope of rank that mirrored random nudges show, with Adam."""
    generator = np.random.default_rng(0)
    weights = 0.1 * generator.standard_normal((1, WEIGHTS), np.float32)
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    for generation in range(1, generations + 1):
        nudges = generator.standard_normal((PAIRS, WEIGHTS), np.float32)
        nudges = np.concatenate([nudges, -nudges])
        outcome = swim(weights + NUDGE * nudges, generator)
        costs = outcome.miss + BUMP_COST * outcome.bumps - CIRCLING_REWARD * outcome.circling
        ranks = costs.argsort().argsort().astype(np.float32)
        slope = (ranks - ranks.mean()) @ nudges
        mean += 0.1 * (slope - mean)
        square += max(0.01, 1 / generation) * (slope**2 - square)
        rate = LEARNING_RATE * (1 - generation / generations)
        weights -= rate * mean / (np.sqrt(square) + 1e-8)
    return weights


def to_onnx(weights: Array) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []
    values = "senses"
    for number, (matrix, bias) in enumerate(split(weights), 1):
        name = f"dense{number}"
        constants.append(numpy_helper.from_array(matrix[0], f"{name}.weight"))
        constants.append(numpy_helper.from_array(bias[0, 0], f"{name}.bias"))
        nodes.append(
            helper.make_node("Gemm", [values, *(c.name for c in constants[-2:])], [name], name)
        )
        values = f"tanh{number}"
        if number == len(WIDTHS) - 1:
            nodes.append(helper.make_node("RandomNormalLike", [name], ["whim"], "whim", scale=WHIM))
            nodes.append(helper.make_node("Add", [name, "whim"], ["choice"], "choice"))
            name, values = "choice", "action"
        nodes.append(helper.make_node("Tanh", [name], [values], f"tanh{number}"))

    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["agents", width])]
        for name, width in (("senses", WIDTHS[0]), ("action", WIDTHS[-1]))
    ]
    graph = helper.make_graph(nodes, "swarm", *ports, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=700)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("policy.onnx"))
    arguments = parser.parse_args()
    weights = train(arguments.generations)
    onnx.save(to_onnx(weights), arguments.output)
    # With no weights, only the noise steers.
    outcome = swim(np.concatenate([0 * weights, weights]), np.random.default_rng(1), 4000)
    for name, miss, bumps in zip(("random", "learnt"), outcome.miss, outcome.bumps, strict=True):
        print(f"{name}: {miss:.3f} from the ring, touching a rock {bumps:.1%} of the time")


if __name__ == "__main__":
    main()
