"""Imitates strokes of a mouse: the runes of runes.txt drawn badly, and scribbles that are none."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Points: TypeAlias = NDArray[np.float64]

SIDE = 32  # of the network's image
FILL = 0.8  # the share of it that a stroke's longer side takes
POINTS = 64


def read_runes() -> dict[str, Points]:
    lines = Path(__file__).with_name("runes.txt").read_text().splitlines()
    return {
        name: np.array([pair.split(",") for pair in pairs], dtype=np.float64) / 100 - 0.5
        for name, *pairs in map(str.split, lines)
    }


RUNES = read_runes()
LABELS = [*RUNES, "none"]


def resample(corners: Points, start: float = 0, end: float = 1) -> Points:
    """Evenly spaced points over a share of the path. A closed path may be followed past its end."""
    lengths = np.r_[0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))]
    shares = np.linspace(start, end, POINTS)
    if np.allclose(corners[0], corners[-1]):
        shares %= 1
    return np.stack([np.interp(shares * lengths[-1], lengths, axis) for axis in corners.T], axis=1)


def smooth(points: Points, rounds: int) -> Points:
    for _ in range(rounds):
        points[1:-1] = (points[:-2] + 2 * points[1:-1] + points[2:]) / 4
    return points


def turn(points: Points, angle: float) -> Points:
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def rune(name: str, generator: np.random.Generator) -> Points:
    corners = RUNES[name].copy()
    closed = np.allclose(corners[0], corners[-1])
    if len(corners) < 10:
        corners += generator.normal(0, 0.05, corners.shape)
    if closed:
        corners[-1] = corners[0]
        start = generator.integers(len(corners) - 1) / (len(corners) - 1)
        points = resample(corners, start, start + generator.uniform(0.94, 1.1))
    else:
        # A spiral may have from one and a half to three turns, and end anywhere.
        if name == "gale":
            along = np.linspace(0, 1, POINTS)
            angles = along * generator.uniform(1.5, 3) * 2 * np.pi + generator.uniform(0, 2 * np.pi)
            radii = np.interp(along, (0, 1), (generator.uniform(0.02, 0.15), 0.55))
            corners = np.stack([radii * np.sin(angles), radii * np.cos(angles)], axis=1)
        points = resample(corners, generator.uniform(0, 0.06), generator.uniform(0.94, 1))
    stretch = np.exp(generator.normal(0, 0.16, 2)) * (generator.choice((-1, 1)), 1)
    return turn(points * stretch, generator.normal(0, 0.2))


def scribble(generator: np.random.Generator) -> Points:
    kind = generator.integers(4)
    if kind == 0:  # a line, or one corner
        corners = generator.uniform(-0.5, 0.5, (generator.integers(2, 4), 2))
    elif kind == 1:  # an arc
        angles = np.linspace(0, generator.uniform(1, 4.6), POINTS)
        corners = np.stack([np.sin(angles), np.cos(angles)], axis=1) / 2
    elif kind == 2:  # hatching
        count = generator.integers(6, 14)
        corners = np.stack([np.linspace(-0.5, 0.5, count), np.arange(count) % 2 - 0.5], axis=1)
        corners += generator.normal(0, 0.08, corners.shape)
    else:  # a tangle
        corners = generator.uniform(-0.5, 0.5, (generator.integers(7, 16), 2))
    return turn(resample(corners), generator.uniform(0, 2 * np.pi))


def unsteady(points: Points, generator: np.random.Generator) -> Points:
    """Rounds the corners, and adds a drift and a tremor."""
    along = np.linspace(0, 1, POINTS)[:, None]
    for cycles, size in ((0.5, 0.04), (2, 0.02), (6, 0.008)):
        phases = 2 * np.pi * (cycles * along + generator.random(2))
        points = points + generator.normal(0, size, 2) * np.sin(phases)
    return smooth(points, int(generator.integers(4)))


def draw(points: Points, generator: np.random.Generator) -> NDArray[np.uint8]:
    """White on black, centred and scaled as the game does it."""
    large = 4 * SIDE
    low, high = points.min(axis=0), points.max(axis=0)
    pixels = (points - (low + high) / 2) * (FILL * large / (high - low).max()) + large / 2
    image = Image.new("L", (large, large))
    ImageDraw.Draw(image).line(pixels.ravel().tolist(), 255, int(generator.integers(6, 11)))
    return np.asarray(image.reduce(4))


def examples(count: int, seed: int) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Images [count, SIDE, SIDE] and their places in LABELS. A quarter are scribbles."""
    generator = np.random.default_rng(seed)
    labels = np.minimum(np.arange(count) % (len(RUNES) + 2), len(RUNES))
    strokes = (
        rune(LABELS[i], generator) if i < len(RUNES) else scribble(generator) for i in labels
    )
    return np.stack([draw(unsteady(points, generator), generator) for points in strokes]), labels
