"""Trains one model and assays it. With a lab BUNDLE it loads that seed's model, for a pilot.

python run.py SEED OUTPUT.parquet [BUNDLE]
"""

import sys

import pandas as pd
import torch
from assays import Site, assay

import jspace


def main(seed: int, output: str, bundle: str | None = None) -> None:
    torch.set_num_threads(1)  # rounding follows the number of threads
    if bundle is None:
        model = jspace.train_model("recipe.toml", seed=seed, device="cpu")
    else:
        model = jspace.load_model(bundle, seed=seed, device="cpu")
    names = ("fit", "select", "test")
    rows = assay(model, {name: pd.read_csv(f"{name}.csv", index_col="item_id") for name in names})
    print(rows.groupby("stratum")[list(Site._fields)].first().to_string())
    rows.assign(seed=seed).to_parquet(output, compression="zstd", index=False)


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
