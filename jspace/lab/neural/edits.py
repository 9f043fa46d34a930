"""How a researcher says what to change in a model: which state, to what, and in which subspace."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from jspace.errors import InputError
from jspace.lab.neural.network import RESIDUAL


class Subspace:
    """The directions `write` [width, rank], along which an edit moves a state.

    A vector's coordinates are `vector @ read`. By default they are those of the orthogonal
    projection, and the columns need not be orthonormal. Gradients pass through to `write`.
    """

    def __init__(self, write: Tensor | ArrayLike, read: Tensor | ArrayLike | None = None) -> None:
        self.write = as_floats(write, "A subspace")
        if self.write.ndim != 2 or not 0 < self.write.shape[1] <= self.write.shape[0]:
            raise InputError(
                "A subspace is a matrix [width, rank] with a direction in each column, and this "
                f"one is {list(self.write.shape)}."
            )
        if read is None and torch.linalg.matrix_rank(self.write.detach()) < self.rank:
            raise InputError("A subspace's columns must be independent, and none may be zero.")
        self.read: Tensor = (
            torch.linalg.pinv(self.write).T if read is None else as_floats(read, "`read`")
        )
        if self.read.shape != self.write.shape:
            raise InputError(f"`read` must have the shape of `write`, {list(self.write.shape)}.")

    def __repr__(self) -> str:
        return f"Subspace(width={self.write.shape[0]}, rank={self.rank})"

    @property
    def rank(self) -> int:
        return self.write.shape[1]

    def project(self, vectors: Tensor | ArrayLike) -> Tensor:
        """The part of each vector [..., width] that lies in the subspace."""
        given = as_floats(vectors, "What is projected")
        if given.shape[-1:] != self.write.shape[:1]:
            raise InputError(f"{self} cannot project a tensor of {list(given.shape)}.")
        return given @ self.read.to(given) @ self.write.to(given).T


@dataclass(frozen=True, eq=False)
class Edit:
    """Replaces a state `h` with `value`, or within a subspace with `h + P(value − h)`.

    Layer k is block k, from 1, and layer 0 is the embedding. The `part` is the `residual` stream
    after that block, or what its `mlp` or one of `head0`, `head1`, … adds to the stream. Position 0
    gives the answer's first digit, 1 gives its second, and negative ones lie in the question.
    `value` has a row [width] for each prompt, or is one such row for all of them.
    """

    layer: int
    value: Tensor | ArrayLike
    _: KW_ONLY
    position: int = 0
    part: str = RESIDUAL
    subspace: Subspace | None = None


def as_floats(values: Tensor | ArrayLike, what: str) -> Tensor:
    """A finite FP32 tensor. One NaN in a state would turn into an answer that looks like any."""
    try:
        tensor = values.float() if isinstance(values, Tensor) else _from_array(values)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be a tensor or an array, not {type(values)}.") from None
    if not tensor.isfinite().all():
        raise InputError(f"{what} holds a number that is not finite.")
    return tensor


def _from_array(values: ArrayLike) -> Tensor:
    return torch.from_numpy(np.array(values, dtype=np.float32))
