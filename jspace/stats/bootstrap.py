"""An interval for the mean effect, from resampling both seeds and clusters.

All seeds are measured on one panel, so a resample draws its clusters once and uses them for every
seed. Drawing them anew inside each seed would average away the spread between clusters.
"""

import math

import numpy as np
from scipy.special import ndtr, stdtrit

from jspace.stats.stream import Floats, Stream, grid

# Draws made at a time: enough for a fast matrix product, and a few megabytes.
_BLOCK = 1 << 20
# A mean this small, relative to the rates that it came from, is rounding error around zero.
_ROUNDING = 1e-12
# The lowest effect that two success rates can have.
_WORST_EFFECT = -1.0


def interval(
    totals: Floats, counts: Floats, confidence: float, resamples: int, stream: Stream
) -> tuple[float, float]:
    """The expanded percentile interval of the mean, over seeds, of treatment less best control.

    `totals` is [seed, condition, cluster] with the treatment first, and `counts` [seed, cluster]
    holds how many items each total is over. There must be two seeds or more.
    """
    means = np.sort(resampled_means(totals, counts, resamples, stream))
    rank = max(math.ceil(tail_mass(len(totals), confidence) * resamples) - 1, 0)
    return float(means[rank]), float(means[-1 - rank])


def tail_mass(seeds: int, confidence: float) -> float:
    """Φ(−√(n/(n−1))·t). Plain percentiles of a bootstrap over few seeds are too narrow."""
    t = stdtrit(seeds - 1, (1 + confidence) / 2)
    return float(ndtr(-math.sqrt(seeds / (seeds - 1)) * t))


def resampled_means(totals: Floats, counts: Floats, resamples: int, stream: Stream) -> Floats:
    seeds, conditions, clusters = totals.shape
    flat = totals.reshape(seeds * conditions, clusters)
    means = []
    size = max(_BLOCK // max(clusters, seeds * conditions), 1)
    for start in range(0, resamples, size):
        index = np.arange(start, min(start + size, resamples))
        drawn = stream.fork("clusters").below(grid(index, clusters), clusters)
        slots = drawn + clusters * np.arange(len(index))[:, None]
        weights = np.bincount(slots.ravel(), minlength=slots.size).reshape(slots.shape) * 1.0

        items = weights @ counts.T  # [resample, seed]
        rates = (weights @ flat.T).reshape(-1, seeds, conditions) / np.maximum(items, 1)[..., None]
        effects = rates[..., 0] - rates[..., 1:].max(axis=-1)

        chosen = stream.fork("seeds").below(grid(index, seeds), seeds)
        mean = np.take_along_axis(effects, chosen, axis=1).mean(axis=1)
        mean[np.abs(mean) <= _ROUNDING * np.abs(rates).max(axis=(1, 2))] = 0.0
        # A seed left with no item has no effect to give, which counts against the hypothesis.
        mean[(np.take_along_axis(items, chosen, axis=1) == 0).any(axis=1)] = _WORST_EFFECT
        means.append(mean)
    return np.concatenate(means)
