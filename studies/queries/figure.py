"""Draws the figure of the study's page from a bundle's own result files. It is not sealed.

python studies/queries/figure.py audits/queries docs/lab/queries.png
"""

import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

ASSAYS = ("transfer", "specificity", "no_dissociation", "rescue", "nines")
ARMS = {"open": "Open: a query reads every token", "cut": "Cut: a query reads one state"}
DIRECTIONS = {
    "candidate": ("candidate", "#0072B2"),
    "single": ("trained on one query", "#009E73"),
    "reference": ("trained on all seven", "#CC79A7"),
    "pca": ("PCA", "#E69F00"),
    "random": ("random", "#777777"),
}


def seed_means(bundle: Path) -> pd.DataFrame:
    """Each seed's mean scores in each condition, registered or not, on the items that count."""
    rows = pd.concat(map(pd.read_parquet, sorted(bundle.glob("runs/*/originals/*.parquet"))))
    items = pd.read_csv(Path(__file__).with_name("test.csv"), index_col="item_id")
    rows["nines"] = rows["nines"].where(rows["item_id"].map(items["decided_by"]) == "units")
    return rows.groupby(["condition", "seed"]).mean(numeric_only=True).astype(float)


def main(bundle: str, output: str) -> None:
    means, figure = seed_means(Path(bundle)), Figure(figsize=(11, 4), layout="constrained")
    plan = tomllib.loads(Path(bundle, "prereg/plan.toml").read_text(encoding="utf-8"))
    margins = {each["metric"]: each["margin"] for each in plan["contrasts"] if "margin" in each}
    places, panels = np.arange(len(ASSAYS)), figure.subplots(1, 2, sharey=True)
    for axes, (arm, title) in zip(panels, ARMS.items(), strict=True):
        for index, (name, (label, colour)) in enumerate(DIRECTIONS.items()):
            scores, at = means.loc[f"{arm}_{name}", list(ASSAYS)], places + 0.16 * (index - 2)
            axes.bar(at, scores.mean(), 0.15, color=colour, alpha=0.45, label=label)
            axes.plot(at, scores.T, ".", color=colour, markersize=4, clip_on=False)
        heights = [margins[assay] for assay in ASSAYS]
        axes.hlines(heights, places - 0.42, places + 0.42, "black", ":", label="margin")
        axes.set_xticks(places, [assay.replace("_", " ") for assay in ASSAYS])
        axes.set(title=title, ylim=(0, 1))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="Score")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )
    figure.savefig(output, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
