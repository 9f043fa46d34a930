"""Counterfactual pairs: two problems whose targets differ in the first digit alone.

The assays edit the SEP position, which emits only the answer's first digit; later digits are read
from the operands. So a pair switches the carry into the top column and changes nothing else in the
target, as in 372+465=837 and 312+425=737.
"""

from collections.abc import Callable, Iterator
from itertools import count, product

import numpy as np
import pandas as pd

from jspace.errors import InputError
from jspace.lab.arithmetic.problems import PAIRS, POWERS, Problems, digit_count
from jspace.lab.arithmetic.samplers import Distribution, choose
from jspace.stats.stream import Flags, Integers, Stream

Targets = Callable[[Problems], Integers]

# Problems drawn at a time. A cell has run out when a whole round gives no new cluster.
_ROUND = 1_024


def pair_panel(
    pairs: int, widths: tuple[int, ...], targets: Targets, stream: Stream
) -> pd.DataFrame:
    """Take clusters from each (width, operator) in turn. Each gives a pair in either direction."""
    used: set[tuple[int, int]] = set()
    cells = [
        _clusters(Distribution(("any",), (width,), False, PAIRS, op), targets, used, stream)
        for width, op in product(widths, "+-")
    ]
    clusters: list[Problems] = []
    while cells and 2 * len(clusters) < pairs:
        cell = cells.pop(0)
        if (cluster := next(cell, None)) is not None:
            clusters.append(cluster)
            cells.append(cell)
    if 2 * len(clusters) < pairs:
        raise InputError(f"only {2 * len(clusters):,} of its {pairs:,} pairs can be found")

    clean = Problems.join(clusters)
    pair_id = np.arange(pairs)
    corrupt = clean[pair_id ^ 1]
    return pd.DataFrame(
        {
            "pair_id": pair_id,
            "cluster_id": pair_id // 2,
            **clean.columns("clean_"),
            "clean_target": targets(clean).astype(str),
            **corrupt.columns("corrupt_"),
            "corrupt_target": targets(corrupt).astype(str),
        }
    )


def _clusters(
    cell: Distribution, targets: Targets, used: set[tuple[int, int]], stream: Stream
) -> Iterator[Problems]:
    """Clusters of two problems, from families that are not in `used`."""
    stream = stream.fork(cell.widths[0], cell.operators)
    for start in count(0, _ROUND):
        index = np.arange(start, start + _ROUND)
        bases = cell.sample(stream, index)
        variants = bases.variants()
        choice = choose(_partners(bases, variants, targets), stream.fork("partner"), index)
        rows = np.flatnonzero(choice >= 0)
        both = Problems.join([bases[rows], variants[100 * rows + choice[rows]]])
        families = list(zip(*(side.tolist() for side in both.family), strict=True))
        exhausted = True
        for first in range(len(rows)):
            second = first + len(rows)
            if used.isdisjoint(own := {families[first], families[second]}):
                used |= own
                exhausted = False
                yield both[np.array([first, second])]
        if exhausted:
            return


def _partners(bases: Problems, variants: Problems, targets: Targets) -> Flags:
    """[base, variant]: whether the two make a cluster."""
    allowed = variants.within(PAIRS)
    width = int(bases.width[0])
    ours, theirs = np.repeat(targets(bases), 100)[allowed], targets(variants[allowed])
    lower = POWERS[width - 1]
    allowed[allowed] = (
        (digit_count(ours) == width)
        & (digit_count(theirs) == width)
        & (ours % lower == theirs % lower)
        & (ours != theirs)
    )
    return allowed.reshape(-1, 100)
