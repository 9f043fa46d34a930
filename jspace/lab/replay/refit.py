"""Holding stored bases against a fresh fit on the sealed prefixes."""

from collections.abc import Iterator

import numpy as np

from jspace.lab.bases import Bases
from jspace.lab.neural.geometry import Spectrum
from jspace.stats.stream import Floats

# Modes whose values are this close can mix under rounding, and so count as one eigenspace.
_TIE = 0.005
# The most of a stored mode that may lie outside its own eigenspace.
_LEAK = 0.02


def basis_problems(stored: Bases, fresh: Spectrum) -> Iterator[str]:
    modes, expected = fresh.modes, fresh.bases(stored.pca.shape[1])
    # Each stored direction, in the coordinates of the fresh modes: ±I if they are the same.
    coordinates = {
        "balanced_write": (modes.read.T @ stored.balanced_write, modes.singular_values),
        "balanced_read": (modes.write.T @ stored.balanced_read, modes.singular_values),
        "pca": (fresh.components.T @ stored.pca, fresh.variances),
    }
    for name, (weights, values) in coordinates.items():
        if len(wrong := np.flatnonzero(~(_leaks(weights, values) <= _LEAK))):
            yield f"{name} does not refit from the sealed prefixes, from column {wrong[0]}"
    for name in ("random", "mean", "singular_values", "summary_shares"):
        ours, theirs = getattr(expected, name), getattr(stored, name)
        if name == "random":  # a column's sign is the linear algebra library's choice
            theirs = theirs * np.sign((ours * theirs).sum(axis=0))
        if not np.linalg.norm(ours - theirs) <= 1e-3 * np.linalg.norm(ours):
            yield f"{name} does not refit from the sealed prefixes"


def _leaks(weights: Floats, values: Floats) -> Floats:
    """For each column, how far it is from a unit vector within its own eigenspace."""
    own = values[: weights.shape[1]]
    tied = np.abs(values[:, None] - own) <= _TIE * own + 1e-7 * values[0]
    inside, outside = (np.linalg.norm(weights * part, axis=0) for part in (tied, ~tied))
    return np.asarray(outside + np.abs(inside - 1))
