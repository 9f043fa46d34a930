"""A hand-built network whose causal subspace is known, and studies run on it.

The next token lies on a circle in one plane of a 48-wide state. Sixteen other directions vary with
the prompt, and nothing reads them. Everything but the network is the product's own code.
"""

from unittest import mock

import numpy as np
import torch

import jspace
from jspace.lab.arithmetic.problems import Problems, digit_at, digit_count
from jspace.lab.arithmetic.targets import arm_targets
from jspace.lab.arithmetic.tokens import EOS, MINUS, SEP, ZERO
from jspace.lab.neural.network import Pass, Past, apply_hooks
from jspace.lab.terms import VOCABULARY
from jspace.stats.stream import Stream, grid
from support import plans

WIDTH, UNREAD = 48, 16
TOKENS = [*range(ZERO, ZERO + 10), EOS]
ANGLES = 2 * np.pi * np.arange(len(TOKENS)) / len(TOKENS)
CIRCLE = np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)


def axes(seed):
    """Orthonormal columns: the plane first, and then the unread directions."""
    return np.linalg.qr(np.random.RandomState(seed).standard_normal((WIDTH, WIDTH)))[0]


class Planted:
    device, batch = torch.device("cpu"), 512

    def __init__(self, seed, oracle, radius=1.0, spread=3.0):
        self.seed, self.oracle, self.radius, self.spread = seed, oracle, radius, spread
        self.axes = axes(seed)
        readout = np.zeros((WIDTH, VOCABULARY))
        readout[:, TOKENS] = 8 / radius * self.axes[:, :2] @ CIRCLE.T
        self.readout = torch.tensor(readout, dtype=torch.float32)
        self.bias = torch.full((VOCABULARY,), -20.0).index_fill(0, torch.tensor(TOKENS), 0.0)

    def forward(self, tokens, past=None, hooks=(), natural=None):
        seen = tokens if past is None else torch.cat([past.tokens, tokens], 1)
        state = torch.zeros(*tokens.shape, WIDTH)
        if (seen == SEP).any():
            state[:, -1] = torch.tensor(self._state(seen.numpy()))
        states = [torch.zeros_like(state)]
        for layer in (1, 2):  # the second block passes its input on
            state = apply_hooks(state, layer, seen.shape[1] - tokens.shape[1], hooks)
            states.append(state)
        return Pass(states, Past(seen, []))

    def propagate(self, past, states, start, stop):
        return states

    def logits(self, states):
        return states @ self.readout + self.bias

    def _state(self, seen):
        sep = int(np.argmax(seen[0] == SEP))
        width, written = (sep - 3) // 2, seen.shape[1] - 1 - sep
        left, right = (
            (seen[:, start : start + width] - ZERO) @ 10 ** np.arange(width)[::-1]
            for start in (1, width + 2)
        )
        problems = Problems(seen[:, width + 1] == MINUS, left, right)
        target = self.oracle(problems)
        column = digit_count(target) - 1 - written
        point = np.where(column < 0, 10, digit_at(target, np.maximum(column, 0)))
        prompt = (left * 10**width + right) * 2 + problems.subtract
        unread = Stream("planted", self.seed).normal(grid(prompt, UNREAD))
        coordinates = np.hstack([self.radius * CIRCLE[point], self.spread * unread])
        return coordinates @ self.axes[:, : 2 + UNREAD].T


def _small(name, **changes):
    base = plans.profile(
        name,
        model={"layers": 2, "width": WIDTH, "heads": 2},
        training={"steps": 2, "warmup_steps": 0, "decay_steps": 0, "batch_size": 4},
        curriculum=[plans.stage("any", 2)],
        panels=plans.panels(32),
        geometry={"fit_prefixes": 512, "select_prefixes": 64, "perturbations": 4},
        derangement={"window": 8192, "max_pearson": 0.06, "max_digit_agreement": 0.04},
    )
    return plans.changed(base, **changes)


def discovery_plan(**changes):
    geometry = {"layer_pairs": [[1, 2]], "ranks": [1, 2, 4]}
    base = _small("cpu_discovery", seeds=[11, 12], geometry=geometry, assays={"pairs": 128})
    return plans.changed(base, **changes)


def confirmation_plan(**changes):
    base = _small(
        "cpu_confirmatory",
        seeds=list(range(101, 109)),
        assays={"pairs": 512},
        statistics={"resamples": 500},
    )
    return plans.changed(base, **changes)


def standing_in(incompetent=(), **shape):
    """While this is active, each trained model is replaced as it is loaded."""

    def load(folder, plan, record, device):
        # Of the `pseudo_fst` arms only the first learns its task, which keeps the tests quick.
        arm = record.arm if record.seed == plan.seeds[0] else "correct"
        error = int(record.seed in incompetent)
        return Planted(record.seed, lambda p: arm_targets(arm, p, plan.pseudo_fst) + error, **shape)

    return mock.patch("jspace.lab.neural.checkpoints.load_network", load)


def study(folder, values, discovery=None, **networks):
    lock = discovery and discovery / "workspace_lock.json"
    sealed = jspace.seal(plans.write(folder, values), folder / "seal", lock=lock)
    with standing_in(**networks):
        return jspace.execute(sealed.path, folder / "results", device="cpu", progress=False).path
