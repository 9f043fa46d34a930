"""Two hand-built networks that add and subtract three-digit numbers without a fault.

In both, block 1 fills sixteen directions with noise that nothing reads, and the answer's next digit
is read from a circle. They differ in what head 1 of block 2 writes:

- `Carrier` writes the carry along one axis. Block 3 adds it to the column's own two digits.
- `Copier` writes the finished digit on the circle, so no state holds a carry.
"""

import numpy as np
import torch

from jspace.lab.arithmetic.tokens import EOS, MINUS, ZERO
from jspace.lab.neural.network import MLP, Pass, Past, apply_hooks
from jspace.lab.neural.subject import Model
from jspace.lab.terms import VOCABULARY, Unit
from jspace.stats.stream import Stream, grid
from support import plans, planted

LAYERS, SEP_AT = 4, 9
AXES = torch.tensor(planted.axes(1), dtype=torch.float32).T
CIRCLE, CARRY, END, START, UNREAD = AXES[:2], AXES[2], AXES[3], AXES[4], AXES[5:21]


def on_circle(digits):
    angles = 2 * np.pi * digits / 10
    return torch.stack([angles.cos(), angles.sin()], -1) @ CIRCLE


class Column:
    """What the token after `before` [batch, position] has to work out. Each is [batch, 1]."""

    def __init__(self, before):
        tokens, written = before.numpy(), max(before.shape[1] - SEP_AT, 0)
        left, right = ((tokens[:, at : at + 3] - ZERO) @ [100, 10, 1] for at in (1, 5))
        sign, place = np.where(tokens[:, 4] == MINUS, -1, 1), 10 ** max(2 - written, 0)
        self.ended = float(written >= 3)
        self.sign = torch.tensor(sign)[:, None]
        self.sum = torch.tensor(left // place + sign * (right // place))[:, None]
        self.carry = torch.tensor(abs((left % place + sign * (right % place)) // place))[:, None]
        noise = Stream("unread").normal(grid(left * 1000 + right, len(UNREAD)))
        self.noise = 1.5 * torch.tensor(noise, dtype=torch.float32)[:, None] @ UNREAD


class Carrier:
    device, batch = torch.device("cpu"), 512

    def writes(self, layer, column, state):
        if layer == 2:
            return {"head1": (2.0 * column.carry - 1)[..., None] * CARRY}
        if layer == 3:
            return {MLP: on_circle(column.sum + column.sign * (state @ CARRY + 1) / 2)}
        return {}

    def forward(self, tokens, past=None, hooks=(), natural=None):
        """Only the last position's states are worked out."""
        seen = tokens if past is None else torch.cat([past.tokens, tokens], 1)
        column, states = Column(seen[:, :-1]), [START.expand(len(seen), 1, -1)]
        for layer in range(LAYERS + 1):
            state = self._block(layer, column, states[-1], seen.shape[1] - 1, hooks)
            states.append(apply_hooks(state, layer, seen.shape[1] - 1, hooks))
        return Pass(states[1:], Past(seen, []))

    def propagate(self, past, states, start, stop):
        column = Column(past.tokens)
        for layer in range(start + 1, stop + 1):
            states = self._block(layer, column, states)
        return states

    def logits(self, states):
        readout = torch.zeros(VOCABULARY, planted.WIDTH)
        readout[ZERO : ZERO + 10], readout[EOS] = 8 * on_circle(torch.arange(10)), 20 * END
        return states @ readout.T

    def _block(self, layer, column, state, position=0, hooks=()):
        written = self.writes(layer, column, state)
        if layer == 1:
            written = {MLP: column.noise + column.ended * END}
        for part in ("head0", "head1", MLP):
            own = written.get(part, torch.zeros_like(state))
            state = state + apply_hooks(own, layer, position, hooks, part)
        return state


class Copier(Carrier):
    def writes(self, layer, column, state):
        return {"head1": on_circle(column.sum + column.sign * column.carry)} if layer == 2 else {}


def model(network):
    shape = {"layers": LAYERS, "width": planted.WIDTH, "heads": 2}
    return Model(network, plans.resolve(planted.discovery_plan(model=shape)), Unit(1, "correct"))
