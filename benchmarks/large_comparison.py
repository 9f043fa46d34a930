"""Times `record` and `verify` on 20 seeds, 4 conditions and 50,000 items. It needs POSIX.

python benchmarks/large_comparison.py [csv|jsonl|parquet]
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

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


def measure(folder: Path, *arguments: str) -> tuple[float, float]:
    """The seconds and the peak gigabytes of one jspace command."""
    began, command = time.perf_counter(), [sys.executable, "-m", "jspace", *arguments]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - began, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def main(suffix: str = "csv") -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Elsewhere, because a child's peak memory starts from that of its parent.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write, folder, suffix).result()
        measure(folder, "prereg", "seal")
        for command in (("record", "prereg/large", f"rows.{suffix}"), ("verify", "results")):
            print(
                "{} {}: {:.0f} s, {:.2f} GB".format(suffix, command[0], *measure(folder, *command))
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
