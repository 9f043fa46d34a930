"""Small comparisons, sealed and recorded."""

import pandas as pd

import jspace
from support import plans

ITEMS = ["007", "7", "NA", "é x"]
LISTING = "\n".join(["item_id", *ITEMS])


def contrast(**changes):
    base = {"name": "c", "metric": "score", "treatment": "new", "controls": ["old"]}
    return base | {"direction": "greater"} | changes


def plan(**changes):
    base = {
        "kind": "comparison",
        "name": "study",
        "hypothesis": "New beats old.",
        "already_seen": "Nothing.",
        "seeds": list(range(1, 9)),
        "items": "items.csv",
        "resamples": 200,
        "contrasts": [contrast()],
    }
    return plans.changed(base, **changes)


def seal(folder, items=LISTING, **changes):
    """`items` is the text of the item list, or None for a plan without one."""
    path = plans.write(folder, plan(**changes, items=items and "items.csv"))
    (folder / "items.csv").write_text(items or "", encoding="utf-8")
    return jspace.seal(path, folder / "seal").path


def rows(conditions=("new", "old")):
    """`new` leads by a margin that grows with the seed and the item."""
    return pd.DataFrame(
        [
            (seed, name, item, 0.25 + (name == "new") * (seed + index) / 16)
            for seed in range(1, 9)
            for name in conditions
            for index, item in enumerate(ITEMS)
        ],
        columns=["seed", "condition", "item_id", "score"],
    )


def record(sealed, folder, content, name="table.csv", **options):
    data = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return jspace.record(sealed, folder / name, folder / "results", **options)
