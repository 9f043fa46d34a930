"""Slow, plain second implementations. They share no code with the package."""

import hashlib
import itertools
import math
from fractions import Fraction

from scipy import stats

MASK = 2**64 - 1


def mix(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return z ^ z >> 31


def word(name, index):
    key = int(hashlib.sha256(name.encode()).hexdigest()[:16], 16)
    return mix(key + (index + 1) * 0x9E3779B97F4A7C15 & MASK)


def bucket(operator, left, right):
    low, high = sorted((left if operator == "+" else left - right, right))
    return mix(mix(low) + high & MASK) % 16


def carries(operator, left, right):
    """'1' for each column that carries or borrows, from the lowest."""
    pattern = ""
    for place in (10**n for n in range(1, len(str(max(left, right))) + 1)):
        a, b = left % place, right % place
        pattern += str(int(a + b >= place if operator == "+" else a < b))
    return pattern


def sign_flip(effects):
    patterns = list(itertools.product((1, -1), repeat=len(effects)))
    sums = [sum(s * e for s, e in zip(signs, effects, strict=True)) for signs in patterns]
    return Fraction(sum(total >= sum(effects) for total in sums), len(patterns))


def interval(totals, counts, confidence, resamples, random_seed):
    """`totals[seed][condition][cluster]` and `counts[seed][cluster]`, as lists."""
    n, clusters, name = len(totals), len(counts[0]), f"bootstrap/{random_seed}"
    means = []
    for b in range(resamples):
        drawn = [word(f"{name}/clusters", b * clusters + i) % clusters for i in range(clusters)]
        effects = []
        for seed in (word(f"{name}/seeds", b * n + i) % n for i in range(n)):
            items = sum(counts[seed][c] for c in drawn)
            first, *rest = (sum(condition[c] for c in drawn) for condition in totals[seed])
            effects.append((first - max(rest)) / items if items else None)
        means.append(-1 if None in effects else sum(effects) / n)
    t = stats.t.ppf(1 - (1 - confidence) / 2, n - 1)
    rank = max(math.ceil(stats.norm.cdf(-math.sqrt(n / (n - 1)) * t) * resamples), 1)
    return sorted(means)[rank - 1], sorted(means)[-rank]
