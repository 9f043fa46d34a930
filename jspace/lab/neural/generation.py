"""Greedy decoding, and checking stored outputs against it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from jspace.lab.arithmetic.problems import Problems
from jspace.lab.arithmetic.tokens import EOS, SEP, decode, output_limit, output_tokens
from jspace.lab.neural.network import Hook, Network, Pass, Past, Prefixes, Reading
from jspace.stats.stream import Floats, Integers


def generate(reading: Reading, limits: Integers, hooks: Sequence[Hook] = ()) -> pd.DataFrame:
    """Continue each prompt from SEP, for at most its limit of tokens: (generated, terminated)."""
    sep = torch.full((len(limits), 1), SEP, device=reading.network.device)
    return complete(reading.network, sep, limits, hooks, reading.past, reading.last)


@torch.no_grad()
def complete(
    network: Network,
    tokens: Tensor,
    limits: Integers,
    hooks: Sequence[Hook],
    past: Past | None = None,
    natural: Pass | None = None,
) -> pd.DataFrame:
    """As `generate`, from any `tokens` that follow `past`. `natural` is their unedited pass."""
    ended = torch.zeros((len(limits), 1), dtype=torch.bool, device=network.device)
    produced = []
    for index in range(int(limits.max())):
        step = network.forward(tokens, past, hooks, None if index else natural)
        # On a CPU this takes half the time of `argmax`, and both give a tie to the first token.
        tokens, past = network.logits(step.states[-1][:, -1:]).max(-1).indices, step.past
        produced.append(tokens)
        ended |= tokens == EOS
        if ended.all():
            break
    rows = zip(torch.cat(produced, 1).tolist(), limits, strict=True)
    outputs = [decode(tokens[:limit]) for tokens, limit in rows]
    return pd.DataFrame(outputs, columns=["generated", "terminated"])


def answer(network: Network, problems: Problems) -> pd.DataFrame:
    """The natural output for each problem, in order."""
    prefixes, limits = Prefixes.of(problems), output_limit(problems.width)
    parts = [
        generate(Reading.of(network, prefixes, rows), limits[rows]).set_index(rows)
        for rows in prefixes.groups(network.batch)
    ]
    return pd.concat(parts).loc[np.arange(len(problems))]


@torch.no_grad()
def follow(
    reading: Reading, limits: Integers, stored: pd.DataFrame, hooks: Sequence[Hook] = ()
) -> Floats:
    """Lead the model along stored outputs, and give the largest shortfall of a token in each."""
    rows = zip(stored["generated"], stored["terminated"].tolist(), limits.tolist(), strict=True)
    outputs = [output_tokens(*row) for row in rows]
    lengths = np.array(list(map(len, outputs)))
    longest, network, past = max(int(lengths.max()), 1), reading.network, reading.past
    padded = [[SEP, *tokens, *[EOS] * (longest - len(tokens))] for tokens in outputs]
    tokens = torch.tensor(padded, device=network.device)
    worst = np.where(lengths > 0, 0, np.inf)
    for index in range(longest):
        step = network.forward(tokens[:, index, None], past, hooks)
        gap = shortfall(network.logits(step.states[-1][:, 0]), tokens[:, index + 1])
        worst, past = np.maximum(worst, np.where(index < lengths, gap, 0)), step.past
    return worst


def follow_answers(network: Network, problems: Problems, stored: pd.DataFrame) -> Floats:
    prefixes, limits = Prefixes.of(problems), output_limit(problems.width)
    worst = np.empty(len(problems))
    for rows in prefixes.groups(network.batch):
        worst[rows] = follow(Reading.of(network, prefixes, rows), limits[rows], stored.iloc[rows])
    return worst


def shortfall(logits: Tensor, tokens: Tensor) -> Floats:
    """How far each token is below the top one, as a share of the logits' range.

    It is 0 only for the greedy choice. It is relative, as the logits' scale is the authors' choice.
    """
    top, own = logits.amax(-1), logits.gather(-1, tokens[:, None])[:, 0]
    gap = ((top - own) / (top - logits.amin(-1))).clamp(min=1e-30)
    return torch.where(logits.argmax(-1) == tokens, 0, gap).double().cpu().numpy()
