"""The published carry study, which is never regenerated, and what its page quotes from it."""

import runpy
from pathlib import Path

import pandas as pd
import pytest

import jspace

ROOT = Path(__file__).parents[2]
BUNDLE, STUDY = ROOT / "audits/carry", ROOT / "studies/carry"
PAGE = " ".join((ROOT / "docs/lab/carry.md").read_text(encoding="utf-8").replace("−", "-").split())
DIGEST = "bbb899d45bac373eca685eef9c552d76c9665a13bcd691ac1b194389a0bf5240"
FIGURE = runpy.run_path(str(STUDY / "figure.py"))


@pytest.mark.slow
def test_it_verifies_and_the_page_quotes_its_contrasts():
    audit = jspace.verify(BUNDLE, expect_seal=DIGEST)
    assert audit.verified
    assert (len(audit.draw.seeds), len(audit.contrasts), audit.amendments) == (11, 8, ())
    assert all(text in PAGE for text in (DIGEST, audit.draw.nonce))
    for each in audit.contrasts:
        interval = f"{each.ci_low:+.3f} to {each.ci_high:+.3f}"
        figures = f"{each.mean_effect:+.3f} | {interval} | {each.p_holm:.3f}"
        assert f"| `{each.name}` | {figures} | `{each.status}` |" in PAGE


def test_the_page_quotes_the_mean_scores():
    means = FIGURE["seed_means"](BUNDLE).groupby("condition").mean()
    carry = means["carry"]

    def mediated(name):
        blocked = carry["donor_free"] - carry[f"donor_held_{name}"]
        return (blocked + carry[f"sham_held_{name}"] - carry["sham_free"]) / 2

    for assay, score in {
        "Patch": lambda name: means["moved"][f"patch_{name}"],
        "Mediation": mediated,
        "Rescue": lambda name: means["rescued"][f"rescue_{name}"],
    }.items():
        cells = (f"{score(name):.3f}" for name in ("candidate", "pca", "random", "trained"))
        assert f"| {assay} | {' | '.join(cells)} |" in PAGE


def test_the_page_splits_the_rows_by_whether_a_column_sum_would_pass():
    pairs = pd.read_csv(STUDY / "test.csv", index_col="item_id")
    is_ambiguous = pairs["digit"] == (2 * pairs["carry"] - pairs["own"]) % 10
    assert f"In {is_ambiguous.mean():.1%} of the test pairs" in PAGE
    rows = pd.concat(map(pd.read_parquet, BUNDLE.glob("runs/*/originals/*.parquet")))
    names = {name: f"patch_{name.lower()}" for name in ("Candidate", "PCA", "Random", "Trained")}
    for name, condition in (names | {"PCA at its own best site": "pca_at_its_best"}).items():
        own = rows[rows["condition"] == condition]
        clean, ambiguous = own["moved"].groupby(own["item_id"].map(is_ambiguous).to_numpy()).mean()
        assert f"| {name} | {own['moved'].mean():.3f} | {clean:.3f} | {ambiguous:.3f} |" in PAGE


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "writer", "quoted"), [(101, (3, "head0"), 0.383), (102, (4, "head1"), 0.949)]
)
def test_a_subspace_with_only_the_finished_digit_passes_rescue(seed, writer, quoted):
    from safetensors.torch import load_file

    first = ROOT / "audits/cpu_confirmatory"
    [weights] = first.glob(f"training/seed_{seed}/correct/checkpoints/*.safetensors")
    digits = jspace.Subspace(load_file(weights)["head.weight"][ord("0") : ord("9") + 1].T)
    table = pd.read_csv(STUDY / "test.csv").query("stratum == 'addition hundreds'")
    model = jspace.load_model(first, seed=seed, device="cpu")
    pairs = runpy.run_path(str(STUDY / "assays.py"))["Pairs"](model, table)
    one_pair = 1.5 / len(table)  # which another processor may round otherwise
    assert pairs.patched(6, digits)["moved"].mean() == pytest.approx(0, abs=one_pair)
    assert pairs.rescued(writer, 6, digits)["rescued"].mean() == pytest.approx(quoted, abs=one_pair)
    assert str(quoted) in PAGE
