import numpy as np
import pytest
import torch

from jspace.lab.arithmetic.panels import build_panels
from jspace.lab.arithmetic.problems import Problems
from jspace.lab.arithmetic.tokens import EOS, encode
from jspace.lab.neural.assays import Move, run_assays
from jspace.lab.neural.geometry import fit_bases, score_bases, summaries
from jspace.lab.neural.model import initial_model
from jspace.lab.neural.network import Prefixes
from jspace.lab.records import Site
from jspace.lab.terms import CONTROLS, LayerPair
from support import plans

PLAN = plans.resolve(plans.tiny(model={"layers": 3}, geometry={"fit_prefixes": 64}))
PANELS = build_panels(PLAN)
MODEL = initial_model(PLAN.model, 1).requires_grad_(False)
PAIR = LayerPair(1, 2)


def prefixes(panel, side=""):
    return Prefixes(encode(Problems.from_frame(PANELS[panel], side)))


def fit(ranks):
    rules = PLAN.geometry.model_copy(update={"ranks": ranks})
    return fit_bases(MODEL, prefixes("geometry_fit"), PAIR, rules, 1), rules


def test_the_summaries_of_a_known_distribution():
    logits = torch.zeros(260).index_fill(0, torch.tensor([EOS]), np.log(41))  # sums to 300
    entropy = np.log(300) - 41 / 300 * np.log(41)
    expected = [*np.log([10 / 300, 41 / 300, 1 / 300]), entropy, np.log(41 / 300)]
    assert summaries(logits, 1)[:5].tolist() == pytest.approx(expected)
    assert summaries(logits, 1)[5:].tolist() != pytest.approx(summaries(logits, 2)[5:].tolist())


def test_the_rank_score_rises_to_one_at_full_rank():
    bases, rules = fit((1, 4, 16))
    select, donors = prefixes("geometry_select"), prefixes("geometry_select", "donor_")
    sums = score_bases(MODEL, select, donors, PAIR, bases, rules, 1).groupby("rank").sum()
    low, middle, full = 1 - sums["sse"] / sums["sst"]
    assert low < middle < 0.999 < full == pytest.approx(1, abs=1e-6)


def test_controls_match_the_candidates_rank_and_lower_ranks_are_nested():
    small, large = fit((3,))[0], fit((3, 8))[0]
    for basis in ("candidate", *CONTROLS):
        projector = large.projector(basis, 3)
        assert np.trace(projector) == pytest.approx(3)
        np.testing.assert_allclose(projector @ projector, projector, atol=1e-9)
        np.testing.assert_allclose(projector, small.projector(basis, 3), atol=1e-9)
    assert np.abs(large.projector("candidate", 3) @ large.projector("complement", 3)).max() < 1e-9


def test_a_control_edit_takes_the_candidates_length_unless_it_is_zero():
    axes = torch.eye(3, dtype=torch.float64)
    projectors = {"candidate": axes[0].diag(), "pca": axes[1].diag(), "random": axes[2].diag()}
    projectors["whole"] = axes
    moved = {
        b: Move(torch.tensor([[3.0, -4, 0]]), b, projectors)(torch.zeros(1, 3)) for b in projectors
    }
    assert {basis: state[0].tolist() for basis, state in moved.items()} == {
        "candidate": [3, 0, 0],
        "pca": [0, -3, 0],
        "random": [0, 0, 0],
        "whole": [3, -4, 0],
    }


def test_a_whole_edit_at_the_last_layer_gives_the_clean_first_token():
    pair = LayerPair(2, 3)
    bases = fit_bases(MODEL, prefixes("geometry_fit"), pair, PLAN.geometry, 1)
    rows = run_assays(MODEL, PANELS["pairs_correct"], Site(upstream=2, source=3, rank=2), bases)
    first = rows.assign(token=rows["generated"].str.extract(r"^(<\d+>|\d|)")[0])
    tokens = first.groupby(["assay", "basis"])["token"].agg(list)
    assert tokens["patch", "whole"] == tokens["rescue", "whole"] == tokens["clean", "none"]
    assert len(set(tokens["ablation", "whole"])) == 1
    assert len(rows) == 16 * 18
