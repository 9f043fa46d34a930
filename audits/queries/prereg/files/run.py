"""Trains an open and a cut model from one seed, and assays both.

python run.py SEED OUTPUT.parquet
"""

import sys

import numpy as np
import pandas as pd
import torch
from assays import Assays, at_site, trained
from task import QUERIES, SITE, Sums, train

from jspace import Model, Subspace

RANDOM = 10  # directions, whose mean is the control
BLIND = 1_024  # sums of any kind, on which the candidate and PCA are fitted


def assay(model: Model, seed: int) -> dict[str, pd.DataFrame]:
    """The test items' scores for each direction, with some figures of the model beside them."""
    tables = (pd.read_csv(f"{name}.csv", index_col="item_id") for name in ("fit", "test"))
    fit, test = at_site(model, *tables)
    assays, generator = Assays(fit, test), np.random.default_rng([seed, 1])
    prompts = Sums.drawn(generator, BLIND).prompts
    blind = model.bases(SITE, 1, prompts, position=fit.position, upstream=0, queries=QUERIES)
    directions = {name: blind[name] for name in ("candidate", "pca")}
    directions |= {"single": trained(fit, "h"), "reference": trained(fit, QUERIES)}
    scores = {name: assays.scores(direction) for name, direction in directions.items()}
    drawn = generator.normal(size=(RANDOM, model.width, 1))
    scores["random"] = sum(assays.scores(Subspace(each)) for each in drawn) / RANDOM
    about = {
        "right": test.kept(test.answers(), QUERIES),
        "position": fit.position,
        "moved_by_twin": test.moved(test.answers(test.patch("twin"))),
        "moved_by_writer": test.moved(test.answers(test.corrupt(assays.writer))),
        "writer": "layer {} {}".format(*assays.writer),
    }
    return {name: table.assign(**about) for name, table in scores.items()}


def main(seed: int, output: str) -> None:
    torch.set_num_threads(1)  # rounding follows the number of threads
    tables = {
        f"{arm}_{name}": table
        for arm in ("open", "cut")
        for name, table in assay(train(seed, cut=arm == "cut"), seed).items()
    }
    rows = pd.concat(tables, names=["condition"]).reset_index().assign(seed=seed)
    rows.to_parquet(output, compression="zstd", index=False)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
