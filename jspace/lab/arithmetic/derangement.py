"""Shuffling one window's answers so that none stays with its problem, and auditing the shuffle.

For each answer width, the first of these that is possible is used:

1. `exact`: a random derangement of the values within each operator;
2. `coarsened`: the same with both operators pooled;
3. `synthetic`: fresh labels of that width, for a pool of at most 31 rows.

The first two keep the multiset of targets, and exist just when no value fills more than half of
the rows. A larger pool with no derangement is `impossible`, and fails the window.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pandas as pd

from jspace.lab.arithmetic.problems import POWERS, Problems, digit_at, digit_count
from jspace.lab.plan.sections import Derangement
from jspace.stats.stream import Integers, Stream

MAX_SYNTHETIC_ROWS = 31
SYNTHETIC_CAP = 0.001

Method = Literal["exact", "coarsened", "synthetic", "impossible"]


@dataclass(frozen=True)
class Stratum:
    operator: str  # "+", "-", or "both" when pooled
    width: int
    method: Method
    rows: Integers


@dataclass(frozen=True)
class StratumAudit:
    """A row of `derangement.parquet`, less the seed, the window and the candidate."""

    operator: str
    width: int
    method: Method
    rows: int
    distinct: int
    fixed_points: int
    multiset_preserved: bool
    pearson: float  # NaN where either side is constant
    first_digit_excess: float
    last_digit_excess: float


@dataclass(frozen=True)
class Window:
    labels: Integers
    strata: pd.DataFrame  # the audit of the candidate that was kept


def derange(problems: Problems, rules: Derangement, stream: Stream) -> Window:
    """The first seeded candidate that passes the gates, or the last if none does."""
    answers = problems.answer
    strata = list(_stratify(problems))
    labels = answers.copy()
    for candidate in range(rules.candidates):
        audits = []
        for stratum in strata:
            source = answers[stratum.rows]
            draws = stream.fork(candidate, stratum.operator, stratum.width)
            labels[stratum.rows] = assigned = _assign(source, stratum, draws)
            audits.append(asdict(_audit(stratum, source, assigned)))
        table = pd.DataFrame(audits).assign(window=0, candidate=candidate)
        table["eligible"] = eligible(table, rules)
        if judge_windows(table, rules)["gates_passed"].all():
            break
    return Window(labels, table.drop(columns="window"))


def eligible(strata: pd.DataFrame, rules: Derangement) -> "pd.Series[bool]":
    """The strata large and varied enough for a correlation to mean something."""
    return (
        (strata["rows"] >= rules.eligible_rows)
        & (strata["distinct"] >= rules.eligible_values)
        & (strata["width"] >= rules.eligible_digits)
    )


def judge_windows(strata: pd.DataFrame, rules: Derangement) -> pd.DataFrame:
    """One row for each window of the audit table: its gate statistics and what it passes.

    Each statistic is a row-weighted mean of absolute values over the eligible strata. It is NaN in
    a window with no eligible stratum, which passes.
    """
    windows, position = np.unique(strata["window"].to_numpy(), return_inverse=True)
    rows, method = strata["rows"].to_numpy(), strata["method"].to_numpy()
    gated = eligible(strata, rules).to_numpy()
    weight = np.bincount(position, rows * gated)

    def mean(column: str) -> np.ndarray:
        total = np.bincount(position, np.where(gated, rows * np.abs(strata[column].to_numpy()), 0))
        return total / np.where(weight > 0, weight, np.nan)

    pearson, first, last = mean("pearson"), mean("first_digit_excess"), mean("last_digit_excess")
    low = (pearson <= rules.max_pearson) & (np.maximum(first, last) <= rules.max_digit_agreement)
    synthetic = np.bincount(position, rows * (method == "synthetic")).astype(np.int64)
    broken = np.where(
        method == "synthetic", rows > MAX_SYNTHETIC_ROWS, ~strata["multiset_preserved"].to_numpy()
    )
    broken |= (method == "impossible") | (strata["fixed_points"].to_numpy() > 0)
    return pd.DataFrame(
        {
            "window": windows,
            "pearson": pearson,
            "first_digit_excess": first,
            "last_digit_excess": last,
            "gated": weight > 0,
            "gates_passed": low | (weight == 0),
            "synthetic_rows": synthetic,
            "cap_passed": synthetic / rules.window <= SYNTHETIC_CAP,
            "constructed": np.bincount(position, broken) == 0,
        }
    )


def _stratify(problems: Problems) -> Iterator[Stratum]:
    answers = problems.answer
    widths = digit_count(answers)
    for width in np.unique(widths).tolist():
        pool = np.flatnonzero(widths == width)
        parts = {"+": pool[~problems.subtract[pool]], "-": pool[problems.subtract[pool]]}
        parts = {operator: rows for operator, rows in parts.items() if len(rows)}
        if all(_can_derange(answers[rows]) for rows in parts.values()):
            yield from (Stratum(operator, width, "exact", rows) for operator, rows in parts.items())
        elif _can_derange(answers[pool]):
            yield Stratum("both", width, "coarsened", pool)
        elif len(pool) <= MAX_SYNTHETIC_ROWS:
            yield Stratum("both", width, "synthetic", pool)
        else:
            yield Stratum("both", width, "impossible", pool)


def _can_derange(values: Integers) -> bool:
    return 2 * int(np.unique(values, return_counts=True)[1].max()) <= len(values)


def _assign(source: Integers, stratum: Stratum, stream: Stream) -> Integers:
    if stratum.method == "impossible":
        return source
    if stratum.method == "synthetic":
        # A random step, never zero, around the numbers of this width. A 19-digit sum is below
        # 2·10¹⁸, and so is its label.
        lowest = POWERS[stratum.width - 1]
        count = lowest if stratum.width == len(POWERS) else 9 * lowest
        step = 1 + stream.below(np.arange(len(source)), count - 1)
        return np.asarray(lowest + (source - lowest + step) % count)

    # Shuffle the rows, then swap each value that fell on its own kind with a random row that can
    # take it. A value in c ≤ n/2 rows rules out at most 2c − 1, so there always is one.
    assigned = source[stream.fork("shuffle").permutation(len(source))]
    clashes = np.flatnonzero(assigned == source)
    for row, word in zip(clashes, stream.fork("repair").words(clashes).tolist(), strict=True):
        if assigned[row] == (value := source[row]):
            partners = np.flatnonzero((source != value) & (assigned != value))
            partner = partners[word % len(partners)]
            assigned[row], assigned[partner] = assigned[partner], value
    return assigned


def _audit(stratum: Stratum, source: Integers, assigned: Integers) -> StratumAudit:
    def excess(column: int) -> float:
        """How much more often than chance the two agree in this column."""
        ours, theirs = digit_at(source, column), digit_at(assigned, column)
        return float((ours == theirs).mean() - ((np.bincount(ours) / len(ours)) ** 2).sum())

    varies = np.ptp(source) > 0 and np.ptp(assigned) > 0
    # Shifted as integers first, because doubles cannot tell close 18-digit numbers apart.
    shifted = [source - source.min(), assigned - assigned.min()]
    return StratumAudit(
        operator=stratum.operator,
        width=stratum.width,
        method=stratum.method,
        rows=len(source),
        distinct=len(np.unique(source)),
        fixed_points=int((source == assigned).sum()),
        multiset_preserved=bool((np.sort(source) == np.sort(assigned)).all()),
        pearson=float(np.corrcoef(shifted)[0, 1]) if varies else np.nan,
        first_digit_excess=excess(stratum.width - 1),
        last_digit_excess=excess(0),
    )
