"""`recompute.R` repeats a judged metric from the rows."""

import shutil

import numpy as np
import pandas as pd
import pytest

from support import studies

from .test_recompute import CLAIMS, CONDITIONS, assert_agreement, contrast

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")]

UNPAIRED = {"new": [*range(5)], "old": [*range(6)], "other": [*range(4)]}
METRICS = {
    name: {"kind": "judged", "judge": judge, "human": human, "labelled": count}
    for name, judge, human, count in [
        ("lenient", "passed", "right", 25),
        ("graded", "guess", "score", 30),
        ("constant", "one", "right", 24),
        ("few", "guess", "score", 4),
        ("zeros", "passed", "zero", 12),
    ]
}


def judged_rows(seeds, grouped=False, **keys):
    index = np.arange(120)
    items = {"item_id": index, "part": np.array(["1.0", "x", "y"])[index % 3]}
    items |= {"cluster_id": index * 2 // 5, "stratum": index < 40} if grouped else {}
    studies.save(pd.DataFrame(items), "items.csv")
    claims = [claim for claim in CLAIMS if claim.get("controls") != []]
    contrasts = [contrast(name, *claim) for name in METRICS for claim in enumerate(claims)]
    studies.seal(
        seeds=seeds, items="items.csv", metrics=METRICS, contrasts=contrasts, alpha=0.9, **keys
    )
    random, frames = np.random.default_rng(1), []
    for name, gain in CONDITIONS.items():
        for seed in seeds[name] if isinstance(seeds, dict) else seeds or [0]:
            score = gain * np.cos(index) + random.normal(gain, 1, 120)
            passed = (score > 0) | (random.random(120) < gain / 2)
            columns = {"score": score, "guess": score / 1.2 + random.normal(gain, 0.4, 120)}
            columns |= {"right": 1 * (score > 0), "passed": 1 * passed, "one": 1, "zero": 0}
            frames.append(pd.DataFrame(columns).assign(seed=seed, condition=name, item_id=index))
    return pd.concat(frames, ignore_index=True)


@pytest.mark.parametrize(
    "design",
    [
        {"seeds": None},
        {"seeds": [*range(6)], "grouped": True},
        {"seeds": UNPAIRED, "generalize_to": ["seeds"]},
    ],
)
def test_r_agrees_on_a_judged_metric(design):
    contrasts, _ = assert_agreement(judged_rows(**design))
    assert contrasts["lenient 0"].standard_error > 0
    assert contrasts["zeros 0"].status == "NOT_EVALUABLE"


def test_r_agrees_on_a_judged_metric_with_tasks_samples_and_a_choice():
    claims = [studies.contrast(), studies.contrast(name="every", each="task")]
    studies.seal(
        seeds=None,
        tasks=["a", "b"],
        items={"a": 40, "b": 40},
        samples=2,
        select={"highest": "val", "over": "epoch"},
        metrics={"score": METRICS["lenient"] | {"labelled": 40}},
        contrasts=claims,
    )
    keys = {"condition": ["new", "old"], "task": "ab", "epoch": "12", "sample": "12"}
    keys["item_id"] = range(40)
    frame = pd.MultiIndex.from_product(map(list, keys.values()), names=keys).to_frame(index=False)
    val, right, lenient = np.random.default_rng(2).random((3, len(frame)))
    # The labelled sample follows the seal's digest, so the gain must be clear in any sample.
    right = right < 0.15 + 0.7 * (frame["condition"] == "new")
    frame = frame.assign(val=val, right=1 * right, passed=1 * (right | (lenient < 0.2)))
    contrasts, _ = assert_agreement(frame)
    assert {each.status for each in contrasts.values()} == {"SUPPORTED"}
