"""Times `record` and `verify` on 20 seeds, 4 conditions and 50,000 items. It needs POSIX.

python benchmarks/large_comparison.py [csv|jsonl|parquet]
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from processes import measure

PLAN = f"""
kind = "comparison"
name = "large"
hypothesis = "None: the values are noise."
already_seen = "Nothing."
seeds = {list(range(20))}
items = "items.csv"

[[contrasts]]
name = "c"
metric = "score"
treatment = "a"
controls = ["b", "c", "d"]
direction = "greater"
"""


def write(folder: Path, suffix: str) -> None:
    import numpy as np
    import pandas as pd

    items = [f"item-{n:06d}" for n in range(50_000)]
    keys = [range(20), list("abcd"), items]
    rows = pd.MultiIndex.from_product(keys, names=["seed", "condition", "item_id"]).to_frame(False)
    rows["score"] = np.random.RandomState(0).random_sample(len(rows))  # every value distinct
    (folder / "plan.toml").write_text(PLAN)
    (folder / "items.csv").write_text("\n".join(["item_id", *items]))
    path = folder / f"rows.{suffix}"
    if suffix == "jsonl":
        rows.to_json(path, orient="records", lines=True)
    else:
        getattr(rows, f"to_{suffix}")(path, index=False)


def main(suffix: str = "csv") -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write, folder, suffix).result()
        measure(folder, "-m", "jspace", "prereg", "seal")
        for command in (("record", "prereg/large", f"rows.{suffix}"), ("verify", "results")):
            print(
                "{} {}: {:.0f} s, {:.2f} GB".format(
                    suffix, command[0], *measure(folder, "-m", "jspace", *command)
                )
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
