"""Choosing layers and a rank from the geometry table, which holds no answer."""

import math
from collections.abc import Sequence

import pandas as pd

from jspace.lab.analysis.gates import meets, share
from jspace.lab.plan.model import LabPlan
from jspace.lab.plan.sections import Geometry
from jspace.lab.records import Site, SiteScore


def registered_sites(rules: Geometry) -> list[Site]:
    """In order of preference: the layer pairs as the plan lists them, then the smallest rank."""
    return [
        Site(upstream=upstream, source=source, rank=rank)
        for upstream, source in rules.layer_pairs
        for rank in sorted(rules.ranks)
    ]


def site_scores(geometry: pd.DataFrame, rules: Geometry) -> tuple[SiteScore, ...]:
    groups = geometry.groupby(["upstream", "source", "rank"])
    scores = []
    for site in registered_sites(rules):
        rows = groups.get_group((*site.pair, site.rank))
        total = math.fsum(rows["sst"])
        score = 1 - math.fsum(rows["sse"]) / total if total > 0 else None
        score = score if score is not None and math.isfinite(score) else None
        telling = rows[rows["own_token"] != rows["donor_token"]]
        fidelity = share(telling["transplant_token"] == telling["donor_token"])
        scores.append(
            SiteScore(
                site=site,
                rank_score=score,
                fidelity=None if fidelity is None else float(fidelity),
                passes=meets(score, rules.min_rank_score) and meets(fidelity, rules.min_fidelity),
            )
        )
    return tuple(scores)


def first_common_site(seeds: Sequence[Sequence[SiteScore]]) -> Site | None:
    """The most preferred site that passes in all of these seeds."""
    for index, score in enumerate(seeds[0]):
        if all(scores[index].passes for scores in seeds):
            return score.site
    return None


def assay_site(geometry: pd.DataFrame, plan: LabPlan) -> Site | None:
    """Where a unit's assays run. A confirmation selects nothing: its one site is the lock's."""
    if plan.phase == "confirmation":
        return registered_sites(plan.geometry)[0]
    return first_common_site([site_scores(geometry, plan.geometry)])
