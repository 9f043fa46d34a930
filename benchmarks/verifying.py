"""Times `verify` on a bundle of `carry_confirmatory`'s size, beside merely loading that bundle.

    python benchmarks/verifying.py FOLDER [SCALE]

SCALE multiplies every panel, and so every item table. The bundle is built in FOLDER once, with
made-up outputs in place of models, and is kept for later runs. Its training is cut to 800 steps, so
its derangement tables have 4 windows for 313; the audit regenerates three either way.
It needs POSIX.
"""

import shutil
import sys
import tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

from processes import measure

BASELINE = """
import hashlib, pathlib
import numpy, pandas, pandera.pandas, pyarrow, pydantic, rfc8785, safetensors.numpy, scipy.special
import cryptography.x509, filelock, rfc3161_client, rich.progress, typer
for path in pathlib.Path("confirmation").rglob("*.*"):
    if path.is_file():
        hashlib.sha256(path.read_bytes())
        if path.suffix == ".parquet":
            pandas.read_parquet(path)
"""


def made_up_models():
    import numpy as np
    import pandas as pd
    import torch

    from jspace.lab.arithmetic.targets import arm_targets
    from jspace.lab.bases import Bases
    from jspace.lab.terms import CONDITIONS
    from jspace.storage.rows import cross

    random = np.random.RandomState(0)

    def answer(targets, problems):
        return pd.DataFrame({"generated": targets(problems).astype(str), "terminated": True})

    def fit_bases(network, prefixes, pair, rules, seed):
        axes = np.eye(16)
        return Bases(axes, axes, axes[:, :8], axes[:, :8], axes[0], axes[0], axes[0, :9])

    def score_bases(network, prefixes, donors, pair, bases, rules, seed):
        terms = {
            "item_id": range(len(prefixes)),
            "sse": 0.01,
            "sst": 1 + random.rand(len(prefixes)),
        }
        tokens = {"own_token": 49, "donor_token": 50, "transplant_token": 50}
        return pd.DataFrame({**terms, **tokens, **pair._asdict(), "rank": 8})

    def run_assays(network, pairs, site, bases):
        conditions = pd.DataFrame(CONDITIONS, columns=["assay", "basis"])
        rows = cross(conditions, pairs.assign(edit_norm=random.rand(len(pairs))))
        wrong = (rows["basis"] != "none") & (random.rand(len(rows)) < 0.5)
        wrong |= rows["assay"].isin(["corrupt", "transplant"])
        rows["generated"] = rows["clean_target"].mask(wrong, rows["corrupt_target"])
        kept = rows[["pair_id", "cluster_id", "assay", "basis", "generated", "edit_norm"]]
        return kept.assign(terminated=True, **site.model_dump())

    def load(folder, plan, record, device):
        return lambda problems: arm_targets(record.arm, problems, plan.pseudo_fst)

    stages = {f.__name__: f for f in (answer, fit_bases, score_bases, run_assays)}
    return [
        mock.patch.multiple("jspace.lab.run.unit", **stages),
        mock.patch("jspace.lab.neural.checkpoints.load_network", load),
        mock.patch("jspace.lab.neural.learner.Learner.step", return_value=torch.ones(())),
        mock.patch("jspace.lab.neural.training.Trainer._evaluate", return_value={}),
    ]


def build(folder: Path, scale: int) -> None:
    import tomli_w

    import jspace
    from jspace.lab.plan.profile import profile_text

    for patch in made_up_models():
        patch.start()
    lock = None
    for name in ("carry_discovery", "carry_confirmatory"):
        plan = tomllib.loads(profile_text(name).decode())
        plan["model"] |= {"layers": 2, "width": 16, "heads": 2}
        plan["training"] |= {"steps": 800, "warmup_steps": 0, "decay_steps": 0, "checkpoints": []}
        plan["training"]["progress_every"] = 1
        plan["curriculum"] = [plan["curriculum"][-1] | {"last_step": 800}]
        if lock is None:
            plan["geometry"] |= {"layer_pairs": [[1, 2]], "ranks": [8]}
        else:
            plan["panels"] |= {k: v * scale for k, v in plan["panels"].items() if k != "ood_widths"}
            plan["geometry"]["select_prefixes"] *= scale
            plan["assays"]["pairs"] *= scale
        (path := folder / f"{name}.toml").write_text(tomli_w.dumps(plan))
        sealed = jspace.seal(path, folder / name, lock=lock)
        results = jspace.execute(sealed.path, folder / plan["phase"], device="cpu", progress=False)
        lock = results.path / "workspace_lock.json"
    for checkpoints in list(results.path.glob("training/*/*/checkpoints")):
        shutil.rmtree(checkpoints)


def main(name: str, scale: str = "1") -> None:
    (folder := Path(name)).mkdir(exist_ok=True)
    if not (folder / "confirmation/inventory.json").exists():
        with ProcessPoolExecutor(1) as pool:
            pool.submit(build, folder, int(scale)).result()
    commands = ("-c", BASELINE), ("-m", "jspace", "verify", "confirmation")
    runs = [[measure(folder, *command) for command in commands] for _ in range(3)]
    (baseline, _), (seconds, gigabytes) = (sorted(each)[1] for each in zip(*runs, strict=True))
    print(
        f"baseline {baseline:.1f} s;",
        f"verify {seconds:.1f} s, {seconds / baseline:.1f}x,",
        f"{gigabytes:.2f} GB",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
