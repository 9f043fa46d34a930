"""The flags of the item tables, as functions of the raw outputs and the sealed panels."""

import numpy as np
import pandas as pd

from jspace.lab.arithmetic.problems import Problems, as_text
from jspace.lab.arithmetic.targets import arm_targets
from jspace.lab.arithmetic.tokens import output_limit
from jspace.lab.plan.sections import PseudoFst
from jspace.lab.terms import Arm
from jspace.stats.stream import Flags, Integers


def is_valid(outputs: pd.DataFrame, width: Integers) -> Flags:
    """One or more digits and then EOS, within the operands' width plus two tokens."""
    text = outputs["generated"].str
    digits = text.fullmatch("[0-9]+") & (text.len() < output_limit(width))
    return (digits & outputs["terminated"]).to_numpy()


def score_behavior(
    outputs: pd.DataFrame, items: pd.DataFrame, arm: Arm, transducer: PseudoFst
) -> pd.DataFrame:
    """Add the flags to `outputs` (generated, terminated), whose rows are those of `items`."""
    problems = Problems.from_frame(items)
    valid = is_valid(outputs, problems.width)
    own = as_text(arm_targets(arm, problems, transducer))
    return outputs.assign(
        valid=valid,
        correct=valid & (outputs["generated"] == own),
        arithmetic_correct=valid & (outputs["generated"] == as_text(problems.answer)),
    )


def score_assays(outputs: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Add the flags to `outputs` (pair_id, assay, generated, terminated), which has every assay.

    `success` says what the output did, whether or not its pair qualifies.
    """
    pair_id = outputs["pair_id"].to_numpy()
    pair = pairs.set_index("pair_id").loc[pair_id].set_index(outputs.index)
    assay, text = outputs["assay"], outputs["generated"]
    valid = is_valid(outputs, Problems.from_frame(pair, "clean_").width)

    def row_of(name: str) -> Integers:
        """For each row, the position of the same pair's row of an assay that has no basis."""
        positions = np.flatnonzero(assay == name)
        # A pair with no such row, or with several, raises an error.
        found = pd.Series(positions, pair_id[positions]).reindex(pair_id)
        return np.asarray(found.astype(np.int64))

    clean, corrupt, transplant = row_of("clean"), row_of("corrupt"), row_of("transplant")
    ablation = (assay == "ablation").to_numpy()
    # Ablation is compared with the natural output, and the others with the target they aim at.
    target = pair["clean_target"].mask(
        assay.isin(["corrupt", "transplant"]), pair["corrupt_target"]
    )
    reference = target.mask(ablation, text.iloc[clean].set_axis(outputs.index))
    same = (text == reference).to_numpy()
    terminated = outputs["terminated"].to_numpy()
    success = np.where(ablation, ~same | (terminated != terminated[clean]), valid & same)

    baseline = success[clean] & success[corrupt]
    qualified = np.select(
        [ablation, assay.isin(["patch", "transplant"]), assay == "rescue"],
        [valid[clean], baseline, baseline & success[transplant]],
        default=True,
    )
    aligned = valid & (valid[clean] | ~ablation) & (text.str.len() == reference.str.len())
    return outputs.assign(
        valid=valid,
        qualified=qualified,
        success=success,
        affected_ok=aligned & ((text.str[:1] == reference.str[:1]) != ablation),
        unaffected_ok=aligned & (text.str[1:] == reference.str[1:]),
    )
