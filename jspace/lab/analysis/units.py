"""What one unit left behind, and what follows from it alone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from jspace.lab.analysis.effects import rates
from jspace.lab.analysis.gates import competence
from jspace.lab.analysis.selection import assay_site, site_scores
from jspace.lab.bases import Bases
from jspace.lab.plan.model import LabPlan
from jspace.lab.records import Subspace, UnitRecord, UnitSummary
from jspace.lab.terms import SUMMARIES, LayerPair, Unit


@dataclass(frozen=True)
class UnitData:
    """A complete unit. A table is None just when the plan does not call for it."""

    unit: Unit
    record: UnitRecord
    metrics: pd.DataFrame
    behavior: pd.DataFrame | None = None
    geometry: pd.DataFrame | None = None
    bases: Mapping[LayerPair, Bases] | None = None
    causal: pd.DataFrame | None = None


def summarize_unit(data: UnitData, plan: LabPlan) -> UnitSummary:
    seed, arm = data.unit
    selection = None
    if data.geometry is not None and data.bases and (site := assay_site(data.geometry, plan)):
        bases = data.bases[site.pair]
        selection = Subspace(
            site=site,
            projector_norm=float(np.linalg.norm(bases.projector("candidate", site.rank), 2)),
            summary_shares=dict(zip(SUMMARIES, bases.summary_shares.tolist(), strict=True)),
        )
    return UnitSummary(
        seed=seed,
        arm=arm,
        outcome=data.record.outcome,
        competence=None if data.behavior is None else competence(data.behavior, arm, plan.gates),
        scores=() if data.geometry is None else site_scores(data.geometry, plan.geometry),
        selection=selection,
        rates=() if data.causal is None else rates(data.causal),
    )
