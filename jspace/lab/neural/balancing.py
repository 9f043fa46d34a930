"""Balanced modes: the directions that are both easy to reach and easy to see.

With `Gc^½ Go Gc^½ = U S² Uᵀ`, the modes write along `Φ = Gc^½ U S^-½` and read along
`Ψ = Go Φ S⁻¹`. `U` lives in whitened coordinates, so `U Uᵀ` is not a projector that may be applied
to a state; the first r modes give the oblique `P = Φ Ψᵀ`, which minimises
`trace((I−P)ᵀ Go (I−P) Gc)` at the sum of the dropped `S²`.

Forming that product would square the condition number. The square-root form avoids it: from
`Go^½ Gc^½ = W S Uᵀ`, the same modes are `Φ = Gc^½ U S^-½` and `Ψ = Go^½ W S^-½`.
"""

from typing import NamedTuple

import numpy as np

from jspace.stats.stream import Floats

# Stands in for the scale of a Gramian that is exactly zero, as in a model that ignores its state.
_TINY = 1e-30


class Balanced(NamedTuple):
    write: Floats  # Φ [width, mode]
    read: Floats  # Ψ [width, mode]
    singular_values: Floats  # S [mode], falling


def with_ridge(gramian: Floats, ridge: float) -> Floats:
    """Add `ridge` times the mean diagonal, which makes the Gramian positive definite."""
    scale = max(float(np.diag(gramian).mean()), _TINY)
    return gramian + ridge * scale * np.eye(len(gramian))


def balance(controllability: Floats, observability: Floats) -> Balanced:
    reach, sight = _root(controllability), _root(observability)
    left, values, right = np.linalg.svd(sight @ reach)
    return Balanced(reach @ right.T / np.sqrt(values), sight @ left / np.sqrt(values), values)


def _root(gramian: Floats) -> Floats:
    values, vectors = np.linalg.eigh(gramian)
    return np.asarray((vectors * np.sqrt(values)) @ vectors.T)
