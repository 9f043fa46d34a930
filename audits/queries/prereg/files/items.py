"""Makes the study's problems, of which no model of the lab trains on any.

    python items.py SEED     writes fit.csv and test.csv

Each item has a recipient, whose state is edited, and three problems that lend it theirs:

    donor   the other carry into the hundreds, and other digits in every column
    sham    the donor's hundreds digits, and the recipient's carry
    twin    the recipient's hundreds and units digits, and the other carry

In a quarter of the items the tens of both the recipient and the donor sum to 9, so that the units
decide the carry. In the others the tens of neither do.
"""

import sys
from collections.abc import Iterable

import numpy as np
import pandas as pd
from task import Sums

import jspace

SIDES = ("recipient", "donor", "sham", "twin")
SIZES = {"fit": 1_024, "test": 400}
EIGHTHS = {"tens": 3, "units": 1}  # for each carry of the recipient, by the column that decides
DRAWS = 1_000_000


def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether two values end in different digits, whatever carry is added to each."""
    return ~np.isin((first - second) % 10, (9, 0, 1))


def with_digits(sums: Sums, place: int, others: Iterable[np.ndarray]) -> Sums:
    """The sums, with the digits that two other operands have at one place."""
    pairs = zip(sums, others, strict=True)
    return Sums(*(own + place * (new // place % 10 - own // place % 10) for own, new in pairs))


def candidates(generator: np.random.Generator, decided_by: str) -> pd.DataFrame:
    recipient, donor, sham, twin = (Sums.drawn(generator, DRAWS) for _ in SIDES)
    if decided_by == "units":
        recipient, donor = (
            with_digits(sums, 10, (sums.left, 999 - sums.left)) for sums in (recipient, donor)
        )
        fits = []
    else:
        tens = recipient.column(10), donor.column(10)
        fits = [tens[0] != 9, tens[1] != 9, apart(*tens)]
    sham, twin = with_digits(sham, 100, donor), with_digits(recipient, 10, twin)
    carry = recipient.carry()
    fits += [donor.carry() != carry, sham.carry() == carry, twin.carry() != carry]
    # So no digit or column sum of the donor's gives the recipient's answer, with either carry.
    fits += [apart(donor.column(place), recipient.column(place)) for place in (1, 100)]
    fits.append(apart(donor.left // 100, recipient.left // 100))
    kept = np.all(fits, 0)
    sides = (each.where(kept).prompts for each in (recipient, donor, sham, twin))
    table = pd.DataFrame(dict(zip(SIDES, sides, strict=True)))
    return table.assign(carry=carry[kept], decided_by=decided_by)


def main(seed: int) -> None:
    generator, model = np.random.default_rng(seed), jspace.new_model(seed=0)
    table = pd.concat([candidates(generator, column) for column in EIGHTHS], ignore_index=True)
    for side in SIDES:
        table = table[model.held_out(table[side])]
    table = table[~table[list(SIDES)].stack().duplicated().unstack().any(axis=1)]
    for name, size in SIZES.items():
        place = table.groupby(["carry", "decided_by"]).cumcount()
        chosen = place < table["decided_by"].map(EIGHTHS) * size // 8
        assert chosen.sum() == size
        table[chosen].reset_index(drop=True).to_csv(f"{name}.csv", index_label="item_id")
        table = table[~chosen]


if __name__ == "__main__":
    main(int(sys.argv[1]))
