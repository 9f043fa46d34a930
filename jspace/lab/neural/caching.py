"""Prompts that a model has read already, so that an edit costs only what comes after it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from jspace.errors import InputError
from jspace.lab.arithmetic.prompts import Prompts, Shape
from jspace.lab.neural.model import Decoder
from jspace.lab.neural.network import Pass
from jspace.stats.stream import Integers


class _Store(NamedTuple):
    """What every selection from one cache shares."""

    module: Decoder
    weights: list[Tensor]  # a copy, as an optimiser changes them in place and leaves no trace
    passes: dict[Shape, Pass]


class Cache:
    """Prompts with their unedited states, from `Model.cache`. It stands in for the prompts.

    `cache[rows]` selects by a slice, a list of row numbers or a mask, and copies no state.
    """

    def __init__(self, prompts: Prompts, store: _Store, slots: Integers) -> None:
        self._prompts, self._store = prompts, store
        self._slots = slots  # each prompt's row in the pass of its shape

    def __repr__(self) -> str:
        return f"<Cache of {len(self)} prompts>"

    def __len__(self) -> int:
        return len(self._prompts)

    def __iter__(self) -> Iterator[str]:
        return iter(self._prompts.texts)

    def __getitem__(self, rows: slice | ArrayLike | Tensor) -> "Cache":
        try:
            index = rows if isinstance(rows, slice) else np.asarray(_on_host(rows))
            chosen = np.arange(len(self))[index]
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(f"{self} has no such rows: {error}.") from None
        if chosen.ndim != 1 or not chosen.size:
            raise InputError("Select some rows of a cache with a list, as in `cache[[0, 5]]`.")
        return Cache(self._prompts[chosen], self._store, self._slots[chosen])


@torch.no_grad()
def read(module: Decoder, prompts: Prompts) -> Cache:
    slots, passes = np.empty(len(prompts), dtype=np.int64), {}
    for shape, rows in prompts.by_shape():
        alike = torch.as_tensor(prompts[rows].tokens(), device=module.device)
        passes[shape] = Pass.join(
            [module.forward(part) for part in torch.split(alike, module.batch)]
        )
        slots[rows] = np.arange(len(rows))
    weights = [parameter.clone() for parameter in module.parameters()]
    return Cache(prompts, _Store(module, weights, passes), slots)


def prompts_of(given: Iterable[str], module: Decoder) -> Prompts:
    """Parse texts, or take a cache's prompts if its states are still the module's."""
    if not isinstance(given, Cache):
        return Prompts.parse(given)
    store = given._store
    if store.module is not module:
        raise InputError("This cache holds another model's states. Make one with this model.")
    if not all(map(torch.equal, module.parameters(), store.weights)):
        raise InputError("The weights have changed since this cache was made. Make it again.")
    if torch.is_grad_enabled() and any(each.requires_grad for each in module.parameters()):
        raise InputError(
            "A cache would give the weights only a part of their gradients. To train them, pass "
            "the prompts. Otherwise call `model.module.requires_grad_(False)` first."
        )
    return given._prompts


def natural_pass(given: Iterable[str], shape: Shape, rows: Integers) -> Pass | None:
    """The unedited pass of some prompts of one shape, if they come from a cache."""
    if not isinstance(given, Cache):
        return None
    store = given._store
    return store.passes[shape][torch.as_tensor(given._slots[rows], device=store.module.device)]


def _on_host(rows: ArrayLike | Tensor) -> ArrayLike:
    return rows.cpu().numpy() if isinstance(rows, Tensor) else rows
