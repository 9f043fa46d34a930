"""Greedy decoding."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from jspace.lab.arithmetic.problems import Problems
from jspace.lab.arithmetic.tokens import EOS, SEP, decode, encode, output_limit
from jspace.lab.neural.network import Edit, Network, Prefixes, Reading
from jspace.stats.stream import Integers


@torch.no_grad()
def generate(reading: Reading, limits: Integers, edits: Sequence[Edit] = ()) -> pd.DataFrame:
    """Continue each prompt from SEP, for at most its limit of tokens: (generated, terminated)."""
    network, past = reading.network, reading.past
    token = torch.full((len(limits), 1), SEP, device=network.device)
    ended = torch.zeros_like(token, dtype=torch.bool)
    produced = []
    for _ in range(int(limits.max())):
        step = network.forward(token, past, edits)
        token, past = network.logits(step.states[-1]).argmax(-1), step.past
        produced.append(token)
        ended |= token == EOS
        if ended.all():
            break
    rows = zip(torch.cat(produced, 1).tolist(), limits, strict=True)
    outputs = [decode(tokens[:limit]) for tokens, limit in rows]
    return pd.DataFrame(outputs, columns=["generated", "terminated"])


def answer(network: Network, problems: Problems) -> pd.DataFrame:
    """The natural output for each problem, in order."""
    prefixes, limits = Prefixes(encode(problems)), output_limit(problems.width)
    parts = [
        generate(Reading.of(network, prefixes, rows), limits[rows]).set_index(rows)
        for rows in prefixes.groups()
    ]
    return pd.concat(parts).loc[np.arange(len(problems))]
