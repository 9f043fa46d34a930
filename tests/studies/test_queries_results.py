"""The published queries study, which is never regenerated, and what its page quotes from it."""

import re
import runpy
from pathlib import Path

import pytest

import jspace

ROOT = Path(__file__).parents[2]
BUNDLE = ROOT / "audits/queries"
PAGE = " ".join(
    (ROOT / "docs/lab/queries.md").read_text(encoding="utf-8").replace("−", "-").split()
)
DIGEST = "e5d014525663dc579def402332588a69aa0e54dcfc482a39395ca2ff5a050518"
TREATMENTS = ["open_candidate", "open_single", "cut_candidate", "cut_single"]
FIGURE = runpy.run_path(str(ROOT / "studies/queries/figure.py"))


@pytest.mark.slow
def test_it_verifies_and_the_page_quotes_its_contrasts():
    audit = jspace.verify(BUNDLE, expect_seal=DIGEST)
    assert audit.verified
    assert (len(audit.draw.seeds), len(audit.contrasts), audit.amendments) == (16, 32, ())
    assert all(text in PAGE for text in (DIGEST, audit.draw.nonce))
    for each in audit.contrasts:
        arm, direction, assay = each.name.split("_", 2)
        row = PAGE.split(f"| `{assay}` | ")[1].split(" | ")
        cell = row[1 + TREATMENTS.index(f"{arm}_{direction}")]
        quoted = [float(number) for number in re.findall(r"[-+]?\d\.\d\d", cell)[:3]]
        assert quoted == [
            round(figure, 2) for figure in (each.mean_effect, each.ci_low, each.ci_high)
        ]
        assert cell.startswith("**") == (each.status == "SUPPORTED")
        assert float(row[0]) == each.margin


def test_the_page_quotes_the_mean_scores():
    seeds = FIGURE["seed_means"](BUNDLE)
    means = seeds.groupby("condition").mean()
    for words, condition, score in [
        ("moved all four in {:.0%} of items, but", "cut_single", "transfer"),
        ("right in only {:.0%}.", "cut_single", "specificity"),
        ("moved all four in {:.0%} of items, and", "open_single", "transfer"),
        ("PCA in {:.0%}.", "open_pca", "transfer"),
        ("to pass it, scored {:.2f}.", "cut_reference", "specificity"),
        ("moved the users in {:.0%} of items", "open_single", "moved_by_twin"),
        ("transferred in {:.0%} of items.", "open_reference", "transfer"),
    ]:
        assert words.format(means.loc[condition, score]) in PAGE
    assert f"it transferred in {means.loc['cut_reference', 'transfer']:.0%} of items" in PAGE
    sites = seeds.loc["open_single", "position"].value_counts()
    assert sites.to_dict() == {-3: 8, -1: 4, 0: 4}
    margins = [0.2, 0.1, 0.3, 0.1, 0.1]
    passing = seeds[list(FIGURE["ASSAYS"])].gt(margins).all(axis=1).groupby("condition").sum()
    assert passing[TREATMENTS].tolist() == [0, 1, 0, 0]
    assert seeds.loc[["open_single", "cut_single"], "right"].nsmallest(2).round(2).tolist() == [
        0.84,
        1,
    ]
