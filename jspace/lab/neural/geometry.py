"""Target-blind geometry at the SEP position. It is given prefixes, and never an answer.

A researcher may also fit it within the question, or at a later position, where the prefixes hold
the digits before it. It may observe the answers to queries that follow, in place of the next token.

`Gc` is the second moment of the source-state changes that random upstream perturbations cause.
`Go` is the second moment of the gradients, at the source, of nine summaries of the next-token
distribution. The candidate is their leading balanced modes (see `balancing`).

For n prefixes, k perturbations and m ranks, fitting costs about n·(k + 27) single-token passes
through part of the model, and scoring n·k·(m + 1).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from jspace.errors import RunError
from jspace.lab.arithmetic.tokens import EOS, MINUS, ZERO
from jspace.lab.bases import Bases
from jspace.lab.neural.balancing import Balanced, balance, with_ridge
from jspace.lab.neural.generation import shortfall
from jspace.lab.neural.network import Network, Prefixes, Reading
from jspace.lab.plan.sections import Geometry
from jspace.lab.terms import SUMMARIES, VOCABULARY, LayerPair
from jspace.stats.stream import Floats, Integers, Stream, grid


@dataclass(frozen=True)
class Spectrum:
    """All the modes of one layer pair. Bases of any rank are its leading ones."""

    modes: Balanced
    components: Floats  # [width, mode]: of the centred source states
    variances: Floats  # [mode], falling
    mean: Floats
    summary_shares: Floats
    stream: Stream  # for the random control

    def bases(self, rank: int) -> Bases:
        draws = self.stream.normal(grid(np.arange(rank), len(self.mean)))
        return Bases(
            balanced_write=self.modes.write[:, : 2 * rank],
            balanced_read=self.modes.read[:, : 2 * rank],
            pca=self.components[:, :rank],
            random=np.linalg.qr(draws.T)[0],
            mean=self.mean,
            singular_values=self.modes.singular_values,
            summary_shares=self.summary_shares,
        )


def summaries(logits: Tensor, projection_seed: int) -> Tensor:
    """[..., 9] in float64, in the order of `SUMMARIES`. The projections have unit length."""
    directions = Stream("projections", projection_seed).normal(grid(np.arange(4), VOCABULARY))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    log_p = logits.double().log_softmax(-1)
    named = [
        log_p[..., ZERO : ZERO + 10].logsumexp(-1),
        log_p[..., EOS],
        log_p[..., MINUS],
        -(log_p.exp() * log_p).sum(-1),
        log_p.amax(-1),
    ]
    projected = log_p @ torch.as_tensor(directions.T, device=log_p.device)
    return torch.cat([torch.stack(named, -1), projected], -1)


def fit_bases(
    network: Network, prefixes: Prefixes, pair: LayerPair, rules: Geometry, seed: int
) -> Bases:
    """The candidate and its three controls, up to the largest registered rank."""
    return fit_spectrum(network, prefixes, pair, rules, seed).bases(max(rules.ranks))


def fit_spectrum(
    network: Network,
    prefixes: Prefixes,
    pair: LayerPair,
    rules: Geometry,
    seed: int,
    queries: Sequence[int | None] = (),
) -> Spectrum:
    stream = Stream("geometry", seed, *pair)
    reach, sight, energies, states = [], [], [], []
    for rows in prefixes.groups(network.batch):
        reading = Reading.of(network, prefixes, rows)
        changes = _numpy(_source_changes(reading, rows, pair, rules, stream.fork("fit")))
        reach.append(_sum_of_squares(changes))
        for query in queries or [None]:
            gradients = _numpy(_summary_gradients(reading, query, pair.source, rules))
            sight.append(_sum_of_squares(gradients))
            energies.append((gradients**2).sum(axis=(0, 2)))
        states.append(_numpy(reading.states[pair.source]))

    controllability = np.sum(reach, axis=0) / (len(prefixes) * rules.perturbations)
    observability = np.sum(sight, axis=0) / len(prefixes)
    if not np.isfinite(controllability + observability).all():
        raise RunError(f"The model's states at layer {pair.source} are not finite.")
    modes = balance(
        with_ridge(controllability, rules.ridge), with_ridge(observability, rules.ridge)
    )

    source, energy = np.concatenate(states), np.sum(energies, axis=0)
    mean, shares = source.mean(axis=0), energy / (energy.sum() or 1.0)
    variances, components = np.linalg.eigh(_sum_of_squares(source - mean) / len(source))
    return Spectrum(
        modes, components[:, ::-1], variances[::-1], mean, shares, stream.fork("random")
    )


@torch.no_grad()
def score_bases(
    network: Network,
    prefixes: Prefixes,
    donors: Prefixes,
    pair: LayerPair,
    bases: Bases,
    rules: Geometry,
    seed: int,
    items: Integers | None = None,
) -> pd.DataFrame:
    """A row for each held-out prefix and rank, with the terms of the rank score and of fidelity.

    The rank score compares the summaries' change under an upstream perturbation with their change
    when only `P Δh` of it arrives at the source. Fidelity asks whether the donor's upstream state
    brings the donor's top token with it. `items` are the prefixes' ids, where they are not 0, 1, …
    """
    stream = Stream("geometry", seed, *pair, "select")
    items = np.arange(len(prefixes)) if items is None else items
    tables = []
    for rows in prefixes.groups(network.batch):
        reading, donor = Reading.of(network, prefixes, rows), Reading.of(network, donors, rows)
        logits = _fidelity_logits(reading, donor, pair)
        tokens = {name: values.argmax(-1).tolist() for name, values in logits.items()}
        changes = _source_changes(reading, items[rows], pair, rules, stream)
        actual = _summary_changes(reading, pair.source, changes, rules.projection_seed)
        for rank in rules.ranks:
            projector = torch.as_tensor(bases.projector("candidate", rank), device=network.device)
            kept = (changes.double() @ projector.T).float()
            predicted = _summary_changes(reading, pair.source, kept, rules.projection_seed)
            terms = {
                "sse": _numpy((actual - predicted).square().sum((1, 2))),
                "sst": _numpy(actual.square().sum((1, 2))),
            }
            site = {"upstream": pair.upstream, "source": pair.source, "rank": rank}
            tables.append(pd.DataFrame({"item_id": items[rows], **site, **terms, **tokens}))
    return pd.concat(tables, ignore_index=True)


@torch.no_grad()
def follow_fidelity(
    network: Network, prefixes: Prefixes, donors: Prefixes, pair: LayerPair, stored: pd.DataFrame
) -> Floats:
    """The largest shortfall among the three stored tokens of each prefix."""
    worst = np.zeros(len(prefixes))
    for rows in prefixes.groups(network.batch):
        readings = Reading.of(network, prefixes, rows), Reading.of(network, donors, rows)
        for name, logits in _fidelity_logits(*readings, pair).items():
            tokens = torch.as_tensor(stored[name].to_numpy()[rows], device=network.device)
            worst[rows] = np.maximum(worst[rows], shortfall(logits, tokens))
    return worst


def _fidelity_logits(reading: Reading, donor: Reading, pair: LayerPair) -> dict[str, Tensor]:
    transplanted = reading.finish(donor.states[pair.upstream][:, None], pair.upstream)
    return {
        "own_token": reading.network.logits(reading.states[-1]),
        "donor_token": reading.network.logits(donor.states[-1]),
        "transplant_token": transplanted[:, 0],
    }


@torch.no_grad()
def _source_changes(
    reading: Reading, items: Integers, pair: LayerPair, rules: Geometry, stream: Stream
) -> Tensor:
    """Δh [batch, k, width], from perturbations of `scale` times the upstream state's length."""
    upstream = reading.states[pair.upstream][:, None]
    noise = stream.normal(grid(items, rules.perturbations, upstream.shape[-1]))
    noise /= np.linalg.norm(noise, axis=-1, keepdims=True)
    steps = torch.as_tensor(noise).to(upstream) * rules.scale * upstream.norm(dim=-1, keepdim=True)
    # The unperturbed state goes through the same pass, so that its rounding cancels.
    source = reading.propagate(torch.cat([upstream, upstream + steps], 1), *pair)
    return source[:, 1:] - source[:, :1]


def _summary_changes(reading: Reading, layer: int, changes: Tensor, projection_seed: int) -> Tensor:
    natural = reading.states[layer][:, None]
    logits = reading.finish(torch.cat([natural, natural + changes], 1), layer)
    values = summaries(logits, projection_seed)
    return values[:, 1:] - values[:, :1]


def _summary_gradients(reading: Reading, query: int | None, layer: int, rules: Geometry) -> Tensor:
    """[batch, 9, width]. Copy j of the state answers for summary j, so one backward pass does."""
    copies = reading.states[layer][:, None].repeat(1, len(SUMMARIES), 1).requires_grad_()
    with torch.enable_grad():  # type: ignore[no-untyped-call, unused-ignore]
        values = summaries(reading.finish(copies, layer, query), rules.projection_seed)
        return torch.autograd.grad(values.diagonal(dim1=1, dim2=2).sum(), copies)[0]


def _sum_of_squares(vectors: Floats) -> Floats:
    """Σ v vᵀ over all leading axes."""
    flat = vectors.reshape(-1, vectors.shape[-1])
    return flat.T @ flat


def _numpy(tensor: Tensor) -> Floats:
    return tensor.double().cpu().numpy()
