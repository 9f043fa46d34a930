"""Tries the registered assays, and four that were rejected, on networks whose answer is known.

    python trial.py         the networks of known.py
    python trial.py SEED    two cut transformers, trained to keep a shared carry or private ones

Each figure is the best that an author could get, by choosing among several subspaces.
"""

import sys
from functools import partial

import known
import numpy as np
import pandas as pd
import torch
from assays import BATCH, RATE, STEPS, Assays, Items, at_site, columns, trained
from task import OTHERS, QUERIES, SITE, USERS, Sums, loss, train
from torch import Tensor

from jspace import Edit, Model, Subspace

LESSON_FROM = 1_200  # the step by which a model has a carry to place


def probe(fit: Items, test: Items) -> Tensor:
    """Rejected: a linear function of the state tells whether there is a carry."""
    seen, unseen = (each.states("recipient").double().numpy() for each in (fit, test))
    weights = np.linalg.lstsq(seen - seen.mean(0), fit.table["carry"] - 0.5, rcond=1e-5)[0]
    return torch.tensor(((unseen - seen.mean(0)) @ weights > 0) == test.table["carry"].to_numpy())


def no_edit_found(fit: Items, test: Items) -> Tensor:
    """Rejected: a free search finds no edit that moves one user and leaves the other six."""

    def push(items: Items, step: Tensor) -> Tensor:
        sign = torch.tensor(1 - 2 * items.table["carry"].to_numpy())
        return items.states("recipient") + sign[:, None] * step

    def found(query: str) -> Tensor:
        step, wanted = torch.zeros(fit.model.width, requires_grad=True), fit.own.clone()
        wanted[:, columns(query)] = fit.flipped[:, columns(query)]
        optimizer, generator = torch.optim.Adam([step], RATE / 5), torch.Generator().manual_seed(0)
        for _ in range(STEPS):
            rows = torch.randint(len(wanted), (BATCH,), generator=generator)
            logits = fit.model.ask(fit.recipients[rows], QUERIES, fit.put(push(fit, step)[rows]))
            optimizer.zero_grad()
            loss(logits, wanted[rows]).backward()
            optimizer.step()
        answers = test.answers(test.put(push(test, step.detach())))
        return test.moved(answers, query) * test.kept(answers, QUERIES.replace(query, ""))

    return 1 - max(map(found, USERS), key=torch.sum)


def others_kept(test: Items, subspace: Subspace) -> Tensor:
    """Rejected: the queries that do not use the carry stay right, whether or not it moves."""
    return test.kept(test.answers(test.patch("donor", subspace)), OTHERS)


def own_rescue(assays: Assays, subspace: Subspace) -> Tensor:
    """Rejected: the carry study's rescue, in which the recipient gets its own coordinates back."""
    test, corruption = assays.test, assays.test.corrupt(assays.writer)
    repaired = test.answers(corruption, test.patch("recipient", subspace))
    return test.moved(test.answers(corruption)) * test.kept(repaired)


def trial(
    model: Model, planted: Subspace, fit_table: pd.DataFrame, table: pd.DataFrame
) -> pd.Series:
    fit, test = at_site(model, fit_table, table)
    assays, means = Assays(fit, test), []
    for subspace in (planted, *(trained(fit, queries) for queries in ("h", USERS, QUERIES))):
        scores = assays.scores(subspace).filter(regex="^(?!moved_)")
        scores["nines"] = scores["nines"].where(table["decided_by"] == "units")
        scores["others_kept"] = others_kept(test, subspace)
        scores["own_rescue"] = own_rescue(assays, subspace)
        means.append(scores.mean())
    best = pd.DataFrame(means).max().astype(float)
    for assay in (probe, no_edit_found):
        best[assay.__name__] = assay(fit, test).double().mean().item()
    return best


def swap(copies: int, model: Model, sums: Sums, step: int) -> Tensor | float:
    """A lesson: the state's first coordinates are the carry, one for all users or one for each."""
    if step < LESSON_FROM:
        return 0.0
    state, wanted = model.states(sums.prompts)[SITE], sums.answers()
    swapped = torch.rand(len(state), copies) < (0.5 if copies > 1 else 1)
    theirs = sums.answers(np.roll(sums.carry(), 1))
    wanted[:, columns(USERS)] = theirs[:, columns(USERS)].where(swapped, wanted[:, columns(USERS)])
    first = state.roll(1, 0)[:, :copies].where(swapped, state[:, :copies])
    edit = Edit(SITE, torch.cat([first, state[:, copies:]], 1))
    return loss(model.ask(sums.prompts, QUERIES, edit), wanted)


def main(seed: str | None = None) -> None:
    torch.set_num_threads(1)
    tables, rows = [pd.read_csv(f"{name}.csv") for name in ("fit", "test")], {}
    if seed is None:
        for network in (kind() for kind in known.NETWORKS):
            rows[type(network).__name__] = trial(network, network.span(), *tables)
    else:
        torch.manual_seed(int(seed))
        for name, copies in {"Shared": 1, "Private": len(USERS)}.items():
            model = train(int(seed), cut=True, lesson=partial(swap, copies))
            rows[name] = trial(model, Subspace(torch.eye(model.width)[:, :copies]), *tables)
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
