"""The task: a sum such as `372+465=`, then one letter, which asks for one digit about it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

import jspace

# The queries that use the carry into the hundreds: the hundreds digit, that carry, the number of
# carries into the tens and the hundreds, and the first operand's hundreds digit plus that carry.
USERS = "hcnp"
# Those that do not: the tens digit, the units digit, and the carry into the tens.
OTHERS = "tuk"
QUERIES = USERS + OTHERS
ZERO = ord("0")

LAYERS, WIDTH, HEADS = 4, 48, 6
SITE = 2  # the layer after which a state is edited, and a cut model is cut
STEPS, BATCH, RATE, WARM_UP, DECAY = 3_500, 64, 3e-3, 100, 750
EASY = 400  # steps with no carries come first, without which cut pilots did not learn the hundreds


class Sums(NamedTuple):
    """Additions of two three-digit numbers."""

    left: np.ndarray
    right: np.ndarray

    @classmethod
    def drawn(cls, generator: np.random.Generator, count: int) -> Self:
        return cls(*generator.integers(100, 1000, (2, count)))

    @classmethod
    def of(cls, prompts: Iterable[str]) -> Self:
        return cls(*np.array([prompt.removesuffix("=").split("+") for prompt in prompts], int).T)

    def where(self, rows: np.ndarray) -> Self:
        return self._make(side[rows] for side in self)

    @property
    def prompts(self) -> list[str]:
        return [f"{left}+{right}=" for left, right in zip(*self, strict=True)]

    def column(self, place: int) -> np.ndarray:
        """The sum of the two digits at 1, 10 or 100, without any carry."""
        return self.left // place % 10 + self.right // place % 10

    def carry(self, place: int = 100) -> np.ndarray:
        """The carry into the column at 10 or 100."""
        return (self.left % place + self.right % place) // place

    def answers(self, carry: np.ndarray | int | None = None) -> Tensor:
        """The tokens [sum, query] that are right, or would be with this carry into the hundreds."""
        carry, lower = self.carry() if carry is None else carry, self.carry(10)
        users = [self.column(100) + carry, carry, lower + carry, self.left // 100 + carry]
        others = [self.column(10) + lower, self.column(1), lower]
        return torch.as_tensor(np.stack(np.broadcast_arrays(*users, *others), 1) % 10 + ZERO)


def loss(logits: Tensor, answers: Tensor) -> Tensor:
    return torch.nn.functional.cross_entropy(logits.flatten(0, 1), answers.flatten())


Lesson = Callable[[jspace.Model, Sums, int], Tensor | float]


def train(seed: int, cut: bool, lesson: Lesson = lambda model, sums, step: 0.0) -> jspace.Model:
    """A model trained on all seven queries. A `lesson` adds to the loss, to plant a mechanism."""
    shape = {"layers": LAYERS, "width": WIDTH, "heads": HEADS}
    model = jspace.new_model(seed=seed, **shape, cut=SITE if cut else None, device="cpu")
    weights = list(model.module.requires_grad_().parameters())
    groups = [
        {"params": [each for each in weights if each.ndim == 2], "weight_decay": 0.1},
        {"params": [each for each in weights if each.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, RATE, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP, 1, (STEPS - step) / DECAY)
    )
    generator = np.random.default_rng(seed)
    pool = Sums.drawn(generator, 200_000)
    pool = pool.where(~model.held_out(pool.prompts))
    easy = pool.where(np.max([pool.column(place) for place in (1, 10, 100)], 0) < 10)
    for step in range(STEPS):
        source = easy if step < EASY else pool
        sums = source.where(generator.integers(len(source.left), size=BATCH))
        optimizer.zero_grad()
        error = loss(model.ask(sums.prompts, QUERIES), sums.answers())
        (error + lesson(model, sums, step)).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        schedule.step()
    model.module.zero_grad()
    model.module.requires_grad_(False)
    return model
