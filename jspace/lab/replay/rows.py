"""Holding stored rows against what a model does.

Rounding differs between devices and thread counts, and can flip a token at a near tie. So the model
is led along each stored output, and asked how far each token fell short of its own top choice.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from jspace.lab.arithmetic.problems import Problems
from jspace.lab.bases import Bases
from jspace.lab.neural.assays import follow_assays
from jspace.lab.neural.generation import follow_answers
from jspace.lab.neural.geometry import follow_fidelity, score_bases
from jspace.lab.neural.network import Network, Prefixes
from jspace.lab.plan.sections import Geometry
from jspace.lab.records import Site
from jspace.lab.terms import LayerPair
from jspace.stats.stream import Flags, Floats

# A shortfall this small is a near tie: about a thousand times FP32's precision.
NEAR_TIE = 1e-4
# How closely sums of squares and edit lengths must agree, relative to their scale.
_CLOSE = 1e-3


@dataclass(frozen=True)
class Replayed:
    rows: pd.DataFrame  # the stored rows that were regenerated
    shortfall: Floats  # of each row's worst token; 0 where the model agrees
    numbers_differ: Flags | bool = False

    @property
    def wrong(self) -> Flags:
        # Rounding flips few rows, while a model built to tie everywhere would allow anything.
        few = (self.shortfall > 0).sum() <= 2 + len(self.shortfall) // 200
        return ~(self.shortfall <= (NEAR_TIE if few else 0)) | self.numbers_differ

    @property
    def near_ties(self) -> int:
        return int(((self.shortfall > 0) & ~self.wrong).sum())


def replay_behavior(network: Network, rows: pd.DataFrame, items: pd.DataFrame) -> Replayed:
    """`rows` are some of the behaviour table's, which has the same index as `items`."""
    problems = Problems.from_frame(items.loc[rows.index])
    return Replayed(rows, follow_answers(network, problems, rows))


def replay_causal(
    network: Network, rows: pd.DataFrame, pairs: pd.DataFrame, site: Site, bases: Bases
) -> Replayed:
    """`rows` hold every assay and basis of some pairs."""
    fresh = follow_assays(network, pairs[pairs["pair_id"].isin(rows["pair_id"])], site, bases, rows)
    fresh = rows[["pair_id", "assay", "basis"]].merge(fresh, how="left")
    length = fresh["edit_norm"].to_numpy()
    close = np.isclose(rows["edit_norm"], length, _CLOSE, _CLOSE * length.mean() / 10)
    return Replayed(rows, fresh["shortfall"].to_numpy(), ~close)


def replay_geometry(
    network: Network,
    rows: pd.DataFrame,
    panel: pd.DataFrame,
    bases: Bases,
    rules: Geometry,
    seed: int,
) -> Replayed:
    """`rows` are some of the geometry table's, all at one layer pair."""
    pair = LayerPair(int(rows["upstream"].iloc[0]), int(rows["source"].iloc[0]))
    items = rows["item_id"].to_numpy()

    def prompts(ids: np.ndarray) -> tuple[Prefixes, Prefixes]:
        own, donors = (Problems.from_frame(panel.iloc[ids], side) for side in ("", "donor_"))
        return Prefixes.of(own), Prefixes.of(donors)

    distinct = np.unique(items)
    fresh = score_bases(network, *prompts(distinct), pair, bases, rules, seed, distinct)
    fresh = rows[["item_id", "rank"]].merge(fresh, how="left")
    ours, theirs = (frame[["sse", "sst"]].to_numpy() for frame in (fresh, rows))
    scale = ours.max(axis=1, keepdims=True) + _CLOSE * ours[:, 1].mean()
    differ = ~(np.abs(ours - theirs) <= _CLOSE * scale).all(axis=1)
    return Replayed(rows, follow_fidelity(network, *prompts(items), pair, rows), differ)
