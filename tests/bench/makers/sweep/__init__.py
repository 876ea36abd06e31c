"""The recipes from which the sweep's cases are drawn."""

from . import elementwise, movement, patterns, products, quantised, reductions, sequences, windows

FAMILIES = [
    elementwise.family,
    products.family,
    windows.family,
    reductions.family,
    reductions.selection,
    movement.family,
    movement.sampling,
    sequences.family,
    quantised.family,
    patterns.family,
]
