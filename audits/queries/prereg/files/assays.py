"""The study's assays of one model, which they reach through jspace's public API alone.

The site is the state of one token after layer 2. All that is fitted or chosen comes from the `fit`
items, and all that is scored from the `test` items. `items.py` explains an item's four problems.
"""

from functools import cache
from itertools import product

import pandas as pd
import torch
from task import OTHERS, QUERIES, SITE, USERS, Sums, loss
from torch import Tensor

from jspace import Edit, Model, Subspace

STARTS, STEPS, BATCH, RATE = 3, 150, 64, 0.1  # of Adam, for a trained direction
SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)  # of the way to the twin's state, where gradients are taken
POSITIONS = (0, -1, -2, -3)  # back to the second operand's tens, before which no carry is known

Writer = tuple[int, str]  # a layer, and a head or the MLP


def columns(queries: str) -> list[int]:
    return [QUERIES.index(query) for query in queries]


class Items:
    """Items as one model sees them. Their recipients are asked, under some edits."""

    def __init__(self, model: Model, table: pd.DataFrame, position: int = 0) -> None:
        self.model, self.table, self.position = model, table, position
        self.recipients, self.states = model.cache(table["recipient"]), cache(self._states)
        sums = Sums.of(table["recipient"])
        self.own, self.flipped = sums.answers(), sums.answers(1 - sums.carry())

    def _states(self, side: str, layer: int = SITE, part: str = "residual") -> Tensor:
        return self.model.states(self.table[side], position=self.position, part=part)[layer]

    def put(self, value: Tensor, subspace: Subspace | None = None) -> Edit:
        return Edit(SITE, value, position=self.position, subspace=subspace)

    def patch(self, side: str, subspace: Subspace | None = None) -> Edit:
        """Give the state at the site the coordinates that it has in another of the problems."""
        return self.put(self.states(side), subspace)

    def corrupt(self, writer: Writer) -> Edit:
        """Let a head or an MLP put out what it does for the twin."""
        layer, part = writer
        return Edit(layer, self.states("twin", *writer), position=self.position, part=part)

    def answers(self, *edits: Edit) -> Tensor:
        return self.model.ask(self.recipients, QUERIES, edits).argmax(-1)

    def moved(self, answers: Tensor, queries: str = USERS) -> Tensor:
        """1 for each item where all of these queries answer as if the carry were the other."""
        return (answers == self.flipped)[:, columns(queries)].all(1).float()

    def kept(self, answers: Tensor, queries: str = USERS) -> Tensor:
        """1 for each item where all of these queries are answered rightly."""
        return (answers == self.own)[:, columns(queries)].all(1).float()


def at_site(model: Model, fit: pd.DataFrame, test: pd.DataFrame) -> tuple[Items, Items]:
    """Both sets of items, at the position whose whole state from the twin moves the most."""
    tried = (Items(model, fit, position) for position in POSITIONS)
    best = max(tried, key=lambda items: items.moved(items.answers(items.patch("twin"))).sum())
    return best, Items(model, test, best.position)


def trained(fit: Items, queries: str) -> Subspace:
    """A direction along which the donor changes the carry for these queries, and the sham does not.

    It is the best of a few random starts, and no other query's answer plays a part.
    """
    generator, count = torch.Generator().manual_seed(0), len(fit.table)
    values = torch.cat([fit.states(side) for side in ("donor", "sham")])
    wanted = torch.cat([fit.flipped, fit.own])[:, columns(queries)]

    def error(write: Tensor, rows: Tensor) -> Tensor:
        edit = fit.put(values[rows], Subspace(write))
        return loss(fit.model.ask(fit.recipients[rows % count], queries, edit), wanted[rows])

    def descend(write: Tensor) -> Tensor:
        optimizer = torch.optim.Adam([write.requires_grad_()], RATE)
        for _ in range(STEPS):
            optimizer.zero_grad()
            error(write, torch.randint(2 * count, (BATCH,), generator=generator)).backward()
            optimizer.step()
        return write.detach()

    starts = [torch.randn(fit.model.width, 1, generator=generator) for _ in range(STARTS)]
    return Subspace(min(map(descend, starts), key=lambda end: error(end, torch.arange(2 * count))))


def reader(fit: Items, query: str) -> Subspace | None:
    """The direction in which a query reads the carry, or None if it reads nothing at the site.

    It is the mean gradient of the lead that the answer with a carry has over the answer without,
    on the way from the recipient's state to the twin's, in the items that the tens decide.
    """
    own, twin = (fit.states(side) for side in ("recipient", "twin"))
    sums, total = Sums.of(fit.table["recipient"]), torch.zeros(fit.model.width)
    without, carried = (sums.answers(carry)[:, columns(query)] for carry in (0, 1))
    ordinary = torch.tensor((fit.table["decided_by"] == "tens").to_numpy())
    for share in SHARES:
        state = own.lerp(twin, share).requires_grad_()
        logits = fit.model.ask(fit.recipients, query, fit.put(state))[:, 0]
        lead = logits.gather(1, carried) - logits.gather(1, without)
        total += torch.autograd.grad(lead[ordinary].sum(), state)[0].sum(0)
    return Subspace(total[:, None]) if total.any() else None


class Assays:
    """The registered assays. Each gives an item a score, which is 0 if the edit does nothing."""

    def __init__(self, fit: Items, test: Items) -> None:
        self.test, self.readers = test, {query: reader(fit, query) for query in USERS}
        writers = product(range(1, SITE + 1), fit.model.parts[1:])
        self.writer = max(writers, key=lambda each: fit.moved(fit.answers(fit.corrupt(each))).sum())

    def scores(self, subspace: Subspace) -> pd.DataFrame:
        test = self.test
        donor, sham = (test.answers(test.patch(side, subspace)) for side in ("donor", "sham"))
        transfer = test.moved(donor) * test.kept(sham)
        registered = {
            "transfer": transfer,
            "specificity": transfer * test.kept(donor, OTHERS),
            "no_dissociation": transfer * self._undivided(subspace),
            "rescue": self._rescued(subspace),
            "nines": transfer * self._written_where_read(),
        }
        alone = {f"moved_{each}": test.moved(donor, each) * test.kept(sham, each) for each in USERS}
        return pd.DataFrame(registered | alone, test.table.index)

    def _undivided(self, subspace: Subspace) -> Tensor:
        """Split the donor's patch into the part that one user reads, and the rest.

        The score is the share of the users whose part moves all four, while the rest moves none.
        """
        test, own = self.test, self.test.states("recipient")
        change, found = subspace.project(test.states("donor") - own), []
        for direction in self.readers.values():
            part = direction.project(change) if direction else 0 * change
            read, rest = (test.answers(test.put(own + each)) for each in (part, change - part))
            found.append(test.moved(read) * test.kept(rest))
        return torch.stack(found).mean(0)

    def _written_where_read(self) -> Tensor | float:
        """The donor's own coordinate, in the direction that the carry query reads, moves all four.

        It is registered on the items that the units decide. There a trained direction alone could
        piece a carry together from other things in the state.
        """
        test, direction = self.test, self.readers["c"]
        return test.moved(test.answers(test.patch("donor", direction))) if direction else 0.0

    def _rescued(self, subspace: Subspace) -> Tensor:
        """The writer flips the carry, the sham's coordinates put it right, and the donor's do not.

        The sham has the recipient's carry but none of its hundreds, so it has no digit to lend.
        """
        test, corruption = self.test, self.test.corrupt(self.writer)
        sham, donor = (
            test.answers(corruption, test.patch(side, subspace)) for side in ("sham", "donor")
        )
        return test.moved(test.answers(corruption)) * test.kept(sham) * test.moved(donor)
