"""Draws the study's pairs, and writes fit.csv, select.csv and test.csv in the current folder.

    python pairs.py SEED BUNDLE MODEL_SEED

A pair is a recipient and a donor that differ in the carry (or borrow) into one column of the
answer. Each prompt stops just before that column's digit. For 372+465=837 and the donor
214+315=529, the hundreds digit after an edit has three outcomes that always differ:

    own    8  the recipient's digit
    digit  5  the donor's digit
    carry  7  the recipient's digit under the donor's carry

Each pair also has a sham donor, such as 263+291=554, with the donor's digit and the recipient's
carry. SEED decides the pairs. Any of the lab's models can say which problems are held out from
training, and the other two arguments name one.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import compress, islice, product
from typing import NamedTuple

import numpy as np
import pandas as pd

import jspace

# The carry into the thousands is that column's digit, so there the two cannot be told apart.
COLUMNS = {"hundreds": 0, "tens": 1}  # each one's position in an answer of three digits
SIGNS = {"addition": 1, "subtraction": -1}
SIZES = {"fit": 512, "select": 256, "test": 256}  # pairs for each operator and column
_DRAWS = 600_000  # of operands, for each operator and column


class Problem(NamedTuple):
    prompt: str
    family: tuple[int, ...]  # the same for a+b, b+a, c-a and c-b
    digit: int
    carry: bool


def draw(held_out: Callable[[list[str]], np.ndarray], seed: int) -> dict[str, pd.DataFrame]:
    """Three sets of pairs. No family of problems is used twice, and none was trained on."""
    generator, used = np.random.default_rng(seed), set()
    rows: dict[str, list[dict[str, object]]] = {name: [] for name in SIZES}
    for (operation, sign), (column, position) in product(SIGNS.items(), COLUMNS.items()):
        problems = list(_problems(generator.integers(100, 1000, (_DRAWS, 2)), sign, position))
        problems = list(compress(problems, held_out([each.prompt for each in problems])))
        pairs = _pairs(problems, sign, position, used)
        stratum = {"stratum": f"{operation} {column}", "position": position}
        for name, size in SIZES.items():
            rows[name] += [stratum | pair for pair in islice(pairs, size)]
    return {name: pd.DataFrame(found) for name, found in rows.items()}


def _problems(operands: np.ndarray, sign: int, position: int) -> Iterator[Problem]:
    """Those whose answers have three digits."""
    place = 10 ** (2 - position)
    for left, right in operands.tolist():
        if 100 <= (answer := left + sign * right) < 1000:
            yield Problem(
                f"{left}{'+' if sign > 0 else '-'}{right}={str(answer)[:position]}",
                tuple(sorted((left, right, answer))),
                int(str(answer)[position]),
                not 0 <= left % place + sign * (right % place) < place,
            )


def _pairs(
    problems: list[Problem], sign: int, position: int, used: set[tuple[int, ...]]
) -> Iterator[dict[str, object]]:
    """Each role goes to the next problem that fits it. Running out of problems is an error."""
    kinds, queue = {(each.carry, each.digit) for each in problems}, iter(problems)

    def take(wanted: set[tuple[bool, int]]) -> Problem:
        found = next(p for p in queue if (p.carry, p.digit) in wanted and p.family not in used)
        used.add(found.family)
        return found

    def flipped(carry: bool, digit: int) -> int:
        return digit - sign if carry else digit + sign

    # The other carry must leave the columns above as they are, and give no leading zero.
    recipients = {kind for kind in kinds if (0 if position else 1) <= flipped(*kind) <= 9}
    shared = {digit for carry, digit in kinds if (not carry, digit) in kinds}
    while True:
        recipient = take(recipients)
        own, carried = recipient.digit, flipped(recipient.carry, recipient.digit)
        donor = take({(not recipient.carry, digit) for digit in shared - {own, carried}})
        sham = take({(recipient.carry, donor.digit)})
        prompts = {"recipient": recipient.prompt, "donor": donor.prompt, "sham": sham.prompt}
        yield prompts | {"own": own, "digit": donor.digit, "carry": carried}


if __name__ == "__main__":
    model = jspace.load_model(sys.argv[2], seed=int(sys.argv[3]))
    for name, table in draw(model.held_out, seed=int(sys.argv[1])).items():
        table.to_csv(f"{name}.csv", index_label="item_id", lineterminator="\n")
