"""The causal assays: edit the state at SEP, then generate freely.

| Assay      | Prompt  | Edit                                              |
|------------|---------|---------------------------------------------------|
| ablation   | clean   | source: h + P(mean − h)                           |
| patch      | corrupt | source: h + P(h_clean − h)                        |
| transplant | clean   | upstream: the whole corrupt state                 |
| rescue     | clean   | the transplant, then source: h + P(h_clean − h)   |

A control's edit is rescaled to the length that the candidate's has on the same state.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from jspace.lab.arithmetic.problems import Problems
from jspace.lab.arithmetic.tokens import output_limit
from jspace.lab.bases import Bases
from jspace.lab.neural.generation import follow, generate
from jspace.lab.neural.network import Hook, Network, Prefixes, Reading
from jspace.lab.records import Site
from jspace.lab.terms import CONTROLS, EDITED_BASES, Assay, Basis
from jspace.stats.stream import Integers

Hooks = Sequence[Hook]


@dataclass
class Move:
    """Moves a state towards `goal` within one basis, and notes the length of the move."""

    goal: Tensor
    basis: Basis
    projectors: Mapping[Basis, Tensor]
    length: Tensor | None = None

    def __call__(self, state: Tensor) -> Tensor:
        gap = self.goal.double() - state.double()
        step = gap @ self.projectors[self.basis].T
        if self.basis in CONTROLS:
            wanted = (gap @ self.projectors["candidate"].T).norm(dim=-1, keepdim=True)
            own = step.norm(dim=-1, keepdim=True)
            step = step * torch.where(own > 0, wanted / own, 0.0)
        self.length = step.norm(dim=-1)
        return (state.double() + step).float()


def run_assays(network: Network, pairs: pd.DataFrame, site: Site, bases: Bases) -> pd.DataFrame:
    """The raw output of every pair, qualified or not, in every assay and basis."""
    return _assay(network, pairs, site, bases, lambda keys, *how: generate(*how))


def follow_assays(
    network: Network, pairs: pd.DataFrame, site: Site, bases: Bases, stored: pd.DataFrame
) -> pd.DataFrame:
    """As `run_assays`, with the `shortfall` of each stored output in place of a new one."""

    def check(keys: pd.DataFrame, reading: Reading, limits: Integers, hooks: Hooks) -> pd.DataFrame:
        outputs = keys.merge(stored, how="left")
        return pd.DataFrame({"shortfall": follow(reading, limits, outputs, hooks)})

    return _assay(network, pairs, site, bases, check)


@torch.no_grad()
def _assay(
    network: Network,
    pairs: pd.DataFrame,
    site: Site,
    bases: Bases,
    observe: Callable[[pd.DataFrame, Reading, Integers, Hooks], pd.DataFrame],
) -> pd.DataFrame:
    clean, corrupt = (Problems.from_frame(pairs, side) for side in ("clean_", "corrupt_"))
    prompts, counterparts = Prefixes.of(clean), Prefixes.of(corrupt)
    projectors = {
        basis: torch.as_tensor(bases.projector(basis, site.rank), device=network.device)
        for basis in EDITED_BASES
    }
    mean = torch.as_tensor(bases.mean, device=network.device)
    tables = []
    for rows in prompts.groups(network.batch):
        readings = Reading.of(network, prompts, rows), Reading.of(network, counterparts, rows)
        ids = {name: pairs[name].to_numpy()[rows] for name in ("pair_id", "cluster_id")}
        for assay, basis, reading, moves in _conditions(*readings, site, mean, projectors):
            hooks = [Hook(layer, reading.position, move) for layer, move in moves]
            keys = pd.DataFrame({**ids, "assay": assay, "basis": basis})
            outputs = keys.join(observe(keys, reading, output_limit(clean[rows].width), hooks))
            length = moves[-1][1].length if moves else None
            norm = np.zeros(len(rows)) if length is None else length.cpu().numpy()
            tables.append(outputs.assign(edit_norm=norm))
    return pd.concat(tables, ignore_index=True).assign(**site.model_dump())


def _conditions(
    clean: Reading, corrupt: Reading, site: Site, mean: Tensor, projectors: Mapping[Basis, Tensor]
) -> Iterator[tuple[Assay, Basis, Reading, list[tuple[int, Move]]]]:
    transplant = (site.upstream, Move(corrupt.states[site.upstream], "whole", projectors))
    yield "clean", "none", clean, []
    yield "corrupt", "none", corrupt, []
    yield "transplant", "none", clean, [transplant]
    for basis in EDITED_BASES:
        restore = (site.source, Move(clean.states[site.source], basis, projectors))
        yield "ablation", basis, clean, [(site.source, Move(mean, basis, projectors))]
        yield "patch", basis, corrupt, [restore]
        yield "rescue", basis, clean, [transplant, restore]
