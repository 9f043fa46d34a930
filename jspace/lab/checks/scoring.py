"""The `scoring` check: every flag follows from the raw outputs, and the edits were matched."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from jspace.audit.findings import Finding, at
from jspace.lab import layout
from jspace.lab.arithmetic.panels import final_items
from jspace.lab.arithmetic.scoring import score_assays, score_behavior
from jspace.lab.gathering import Gathered
from jspace.lab.terms import CONTRASTS, CONTROLS
from jspace.storage.rows import name_rows, value_problems

# Edits are scaled in float64, so honest lengths agree far more closely than this.
_LENGTH_TOLERANCE = 1e-6
# A control's edit is zero beside a real one only if the state's change is exactly orthogonal to
# the control. That is too rare to explain more than this share of them.
_MAX_ZERO_SHARE = 0.01
_RAW = ["generated", "terminated"]
_UNEDITED = {"ablation": "clean", "patch": "corrupt", "rescue": "transplant"}


def scoring_findings(run: Gathered) -> Iterator[Finding]:
    items = final_items(run.plan, run.panels)
    for data in run.units:
        unit = data.unit
        if data.behavior is not None:
            expected = score_behavior(data.behavior[_RAW], items, unit.arm, run.plan.pseudo_fst)
            problems = value_problems(data.behavior, expected, ["panel", "item_id"])
            yield from at(layout.behavior(unit), problems)
        if (causal := data.causal) is not None:
            pairs = run.panels[f"pairs_{unit.arm}"]
            expected = score_assays(causal[["pair_id", "assay", *_RAW]], pairs)
            problems = value_problems(causal, expected, ["pair_id", "assay", "basis"])
            yield from at(layout.causal(unit), [*problems, *_edit_problems(causal)])
        if data.geometry is not None:
            yield from at(layout.geometry(unit), _geometry_problems(data.geometry))


def _edit_problems(causal: pd.DataFrame) -> Iterator[str]:
    # The table is complete and in key order, so each group has the pairs in the same order.
    groups = {key: rows.reset_index(drop=True) for key, rows in causal.groupby(["assay", "basis"])}

    def describe(rows: pd.DataFrame, wrong: np.ndarray, problem: str) -> Iterator[str]:
        if wrong.any():
            named = name_rows(rows[wrong][["pair_id", "assay", "basis", "edit_norm"]])
            yield f"{wrong.sum():,} row(s) {problem}: {named}"

    for assay in CONTRASTS:
        wanted = groups[assay, "candidate"]["edit_norm"].to_numpy()
        unedited = groups[_UNEDITED[assay], "none"]
        for basis in ("candidate", *CONTROLS):
            rows = groups[assay, basis]
            length = rows["edit_norm"].to_numpy()
            zero = length == 0
            unmatched = ~np.isclose(length, wanted, rtol=_LENGTH_TOLERANCE, atol=0)
            if (unmatched & zero).mean() <= _MAX_ZERO_SHARE:
                unmatched &= ~zero
            yield from describe(rows, unmatched, "do not have the length of the candidate's edit")
            changed = (rows[_RAW] != unedited[_RAW]).any(axis=1).to_numpy()
            yield from describe(rows, zero & changed, "change the output with an edit of length 0")


def _geometry_problems(geometry: pd.DataFrame) -> Iterator[str]:
    """Only `sse` depends on the rank; the rest of a row is repeated for each."""
    key = ["upstream", "source", "item_id"]
    shared = ["sst", "own_token", "donor_token", "transplant_token"]
    yield from value_problems(
        geometry, geometry.groupby(key)[shared].transform("first"), [*key, "rank"]
    )
