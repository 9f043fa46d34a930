"""The study's assays, on one model and one stratum, which is an operator and a column.

Everything is fitted on the `fit` pairs, chosen on the `select` pairs and measured on the `test`
pairs. The model is reached through jspace's public API alone.

An edit that merely disturbs the state often gives the digit under the other carry too. So every
edit is made twice: from the donor, and from the sham, which has the donor's digit and the
recipient's carry. Each assay measures the difference, to which a copied digit adds nothing.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from itertools import product
from typing import NamedTuple, TypeVar

import pandas as pd
import torch

from jspace import Edit, Model, Subspace

OUTCOMES = ("own", "digit", "carry")
SOURCES = ("donor", "sham")
BASES = ("candidate", "pca", "random", "trained")
RANKS = (1, 2, 4)  # that the rule may choose: a carry is one bit
SWEEP = (1, 2, 4, 8)
RANDOM = 20  # subspaces, whose mean is the control
ROOM = 0.15  # the least by which the upper reference must lead PCA at a site
STEPS, BATCH, RATE = 60, 64, 0.05  # of Adam, for the trained subspace

T = TypeVar("T")
Writer = tuple[int, str]  # a layer, and a head or the MLP
Measured = Iterator[tuple[str, pd.DataFrame]]  # conditions, each with a row for each pair


class Pairs:
    """One stratum's pairs, as a model sees them. A subspace of None is the whole state."""

    def __init__(self, model: Model, table: pd.DataFrame) -> None:
        self.model, self.table = model, table
        [self.position] = table["position"].unique()
        self.states, self._flipped = cache(self._read), cache(self._flip)

    def _read(self, side: str, part: str = "residual") -> dict[int, torch.Tensor]:
        return self.model.states(self.table[side], position=self.position, part=part)

    def edit(
        self, side: str, layer: int, part: str = "residual", subspace: Subspace | None = None
    ) -> Edit:
        """Put in the state that the prompts of this side have."""
        value = self.states(side, part)[layer]
        return Edit(layer, value, position=self.position, part=part, subspace=subspace)

    def outcomes(self, *edits: Edit) -> pd.DataFrame:
        """Which of the three digits the model gives next, if any."""
        tokens = self.model.logits(self.table["recipient"], edits).argmax(-1).cpu().numpy()
        return self.table[list(OUTCOMES)].eq(tokens - ord("0"), axis=0).astype(float)

    def patched(
        self, layer: int, subspace: Subspace | None = None, part: str = "residual"
    ) -> pd.DataFrame:
        """The outcomes with the donor. `moved` is its `carry`, less that with the sham."""
        donor, sham = (self.outcomes(self.edit(side, layer, part, subspace)) for side in SOURCES)
        return donor.assign(sham=sham["carry"], moved=donor["carry"] - sham["carry"])

    def _flip(self, side: str, writer: Writer) -> pd.Series:
        return self.outcomes()["own"] * self.outcomes(self.edit(side, *writer))["carry"]

    def rescued(self, writer: Writer, layer: int, subspace: Subspace | None) -> pd.DataFrame:
        """Give the writer another problem's output, and put the recipient's coordinates back.

        A pair is rescued if the model was right, the corruption flipped its carry, and it is then
        right again. `rescued` is that with the donor's output, less that with the sham's.
        """
        repair = self.edit("recipient", layer, subspace=subspace)
        found = {side: self.outcomes(self.edit(side, *writer), repair) for side in SOURCES}
        donor, sham = (self._flipped(side, writer) * found[side]["own"] for side in SOURCES)
        return found["donor"].assign(rescued=donor - sham)


class Fitted:
    """The subspaces at one layer."""

    def __init__(self, fit: Pairs, layer: int) -> None:
        self.fit, self.layer = fit, layer
        self._trained = cache(self._train)

    @cached_property
    def _blind(self) -> dict[str, Subspace]:
        """From questions alone. A tens prompt goes on with the model's own first digit."""
        model, position = self.fit.model, self.fit.position
        sides = self.fit.table[["recipient", "donor"]].to_numpy().ravel()
        prompts = [prompt[: prompt.index("=") + 1] for prompt in sides]
        for _ in range(position):
            digits = model.logits(prompts)[:, ord("0") : ord("9") + 1].argmax(-1).tolist()
            prompts = [f"{prompt}{digit}" for prompt, digit in zip(prompts, digits, strict=True)]
        return model.bases(self.layer, max(SWEEP), prompts, position=position)

    def _train(self, rank: int) -> Subspace:
        """The upper reference: from PCA, descend towards the digit under the source's carry."""
        fit, generator = self.fit, torch.Generator().manual_seed(rank)
        write = self.subspace("pca", rank).write.clone().requires_grad_()
        optimizer = torch.optim.Adam([write], RATE)
        prompts = 2 * list(fit.table["recipient"])
        values = torch.cat([fit.states(side)[self.layer] for side in SOURCES])
        targets = torch.tensor([*fit.table["carry"], *fit.table["own"]]) + ord("0")
        for _ in range(STEPS):
            rows = torch.randint(len(prompts), (BATCH,), generator=generator)
            edit = Edit(self.layer, values[rows], position=fit.position, subspace=Subspace(write))
            logits = fit.model.logits([prompts[row] for row in rows], edit).cpu()
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, targets[rows]).backward()
            optimizer.step()
        return Subspace(write.detach())

    def subspace(self, name: str, rank: int) -> Subspace | None:
        """The `trained` one, the leading directions of `candidate` or `pca`, or the `whole`."""
        if name == "whole":
            return None
        if name == "trained":
            return self._trained(rank)
        return Subspace(self._blind[name].write[:, :rank], self._blind[name].read[:, :rank])

    def measure(
        self, assay: Callable[[Subspace | None], pd.DataFrame], name: str, rank: int
    ) -> pd.DataFrame:
        """An assay's rows for that subspace, or their mean over the `random` ones."""
        if name != "random":
            return assay(self.subspace(name, rank))
        generator = torch.Generator().manual_seed(rank)
        directions = torch.randn(RANDOM, self.fit.model.width, rank, generator=generator)
        return sum(assay(Subspace(each)) for each in directions) / RANDOM


class Site(NamedTuple):
    """Where the edits are made."""

    layer: int
    rank: int
    writer_layer: int
    writer_part: str
    roomy_rank: int  # at which rescue is compared with PCA's
    pca_layer: int  # PCA's own best site, which is only reported
    pca_rank: int

    @property
    def writer(self) -> Writer:
        return self.writer_layer, self.writer_part


def choose_site(select: Pairs, fitted: dict[int, Fitted]) -> Site:
    """The sealed rule. A tie goes to the earlier layer, and then to the lower rank or head.

    1. The layer and rank are the candidate's best, among those where the trained subspace leads
       PCA by `ROOM`. If there is no such room anywhere, they are those with the most.
    2. The writer is the head or MLP, in that layer or before, whose patching moves the carry most.
    3. The roomy rank is chosen as in 1, for rescue, with the whole state as the upper reference.
    """

    @cache
    def patch(name: str, site: tuple[int, int]) -> float:
        layer, rank = site
        return select.patched(layer, fitted[layer].subspace(name, rank))["moved"].mean()

    def repair(name: str, rank: int) -> float:
        return select.rescued(writer, layer, fitted[layer].subspace(name, rank))["rescued"].mean()

    sites = list(product(fitted, RANKS))
    layer, rank = _best_with_room(sites, patch, "trained")
    writers = product(range(1, layer + 1), [p for p in select.model.parts if p != "residual"])
    writer = max(writers, key=lambda each: select.patched(each[0], part=each[1])["moved"].mean())
    roomy_rank = _best_with_room(RANKS, repair, "whole")
    return Site(layer, rank, *writer, roomy_rank, *max(sites, key=partial(patch, "pca")))


def _best_with_room(options: Iterable[T], score: Callable[[str, T], float], reference: str) -> T:
    """From the candidate's best option down, so that few subspaces need training."""
    room = {}
    for option in sorted(options, key=lambda each: -score("candidate", each)):
        room[option] = score(reference, option) - score("pca", option)
        if room[option] >= ROOM:
            return option
    return max(room, key=room.__getitem__)


def patching(test: Pairs, fitted: dict[int, Fitted], site: Site) -> Measured:
    """The whole state at every layer, and every basis at every rank. The site's rank is tested."""
    yield "unedited", test.outcomes()
    for layer in range(1, test.model.layers + 1):
        yield f"layer_{layer}", test.patched(layer)
    for rank, name in product(SWEEP, BASES):
        found = fitted[site.layer].measure(partial(test.patched, site.layer), name, rank)
        yield f"rank_{rank}_{name}", found
        if rank == site.rank:
            yield f"patch_{name}", found
    best = fitted[site.pca_layer].subspace("pca", site.pca_rank)
    yield "pca_at_its_best", test.patched(site.pca_layer, best)


def mediation(test: Pairs, at: Fitted, site: Site) -> Measured:
    """Upstream, the writer gets the donor's output or the sham's.

    Downstream, the subspace is left free, or is held at the value that it has in the other case.
    """
    upstream = {side: test.edit(side, *site.writer) for side in SOURCES}
    states = partial(test.model.states, test.table["recipient"], position=test.position)

    def held(side: str, value: torch.Tensor, subspace: Subspace | None) -> pd.DataFrame:
        clamp = Edit(site.layer, value, position=test.position, subspace=subspace)
        return test.outcomes(upstream[side], clamp)

    for side, other in (SOURCES, SOURCES[::-1]):
        yield f"{side}_free", test.outcomes(upstream[side])
        cell = partial(held, side, states(upstream[other])[site.layer])
        for name in BASES:
            yield f"{side}_held_{name}", at.measure(cell, name, site.rank)


def rescue(test: Pairs, at: Fitted, site: Site) -> Measured:
    """Every basis at the site's rank, and the candidate and PCA at every rank."""
    restore = partial(test.rescued, site.writer, site.layer)
    for name in (*BASES, "whole"):
        yield f"rescue_{name}", at.measure(restore, name, site.rank)
    for rank, name in product(SWEEP, ("candidate", "pca")):
        found = at.measure(restore, name, rank)
        yield f"rescue_{rank}_{name}", found
        if rank == site.roomy_rank:
            yield f"roomy_rescue_{name}", found


def assay_stratum(model: Model, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each condition and test pair, with the site that was chosen."""
    fit, select, test = (Pairs(model, tables[name]) for name in ("fit", "select", "test"))
    # In the published models the first layer held no carry, and the last only the digit.
    fitted = {layer: Fitted(fit, layer) for layer in range(2, model.layers)}
    site = choose_site(select, fitted)
    at = fitted[site.layer]
    found = [*patching(test, fitted, site), *mediation(test, at, site), *rescue(test, at, site)]
    rows = pd.concat(dict(found), names=["condition", "item_id"]).reset_index()
    return rows.assign(**site._asdict())


def assay(model: Model, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Each stratum gets a site of its own, as a model may add and subtract in different layers."""
    strata = []
    for stratum in tables["test"]["stratum"].unique():
        own = {name: table[table["stratum"] == stratum] for name, table in tables.items()}
        strata.append(assay_stratum(model, own).assign(stratum=stratum))
    return pd.concat(strata, ignore_index=True)
