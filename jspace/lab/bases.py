"""The fitted subspaces of one model, and the file that stores them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
import safetensors
import safetensors.numpy

from jspace.errors import MalformedError
from jspace.lab.plan.model import LabPlan
from jspace.lab.terms import SUMMARIES, Basis, LayerPair
from jspace.stats.stream import Floats


@dataclass(frozen=True)
class Bases:
    """For one layer pair, up to the plan's largest rank R. Lower ranks take the first columns."""

    balanced_write: Floats  # Φ [width, 2R]: the candidate, and after it the complement
    balanced_read: Floats  # Ψ [width, 2R]
    pca: Floats  # [width, R]
    random: Floats  # [width, R]
    mean: Floats  # [width]: the mean source state
    singular_values: Floats  # S [width]
    summary_shares: Floats  # [9]: each summary's share of trace(Go)

    def projector(self, basis: Basis, rank: int) -> Floats:
        """P [width, width]. The two balanced ones are oblique: P = Φ Ψᵀ."""
        if basis == "whole":
            return np.eye(len(self.mean))
        if basis in ("candidate", "complement"):
            modes = slice(rank) if basis == "candidate" else slice(rank, 2 * rank)
            return self.balanced_write[:, modes] @ self.balanced_read[:, modes].T
        columns = {"pca": self.pca, "random": self.random}[basis][:, :rank]
        return columns @ columns.T


def encode_bases(fitted: Mapping[LayerPair, Bases]) -> bytes:
    return safetensors.numpy.save(
        {
            _key(pair, field.name): np.ascontiguousarray(getattr(bases, field.name))
            for pair, bases in fitted.items()
            for field in fields(Bases)
        }
    )


def decode_bases(data: bytes, plan: LabPlan) -> dict[LayerPair, Bases]:
    width, rank, pairs = plan.model.width, max(plan.geometry.ranks), plan.geometry.layer_pairs
    shapes = {
        "balanced_write": [width, 2 * rank],
        "balanced_read": [width, 2 * rank],
        "pca": [width, rank],
        "random": [width, rank],
        "mean": [width],
        "singular_values": [width],
        "summary_shares": [len(SUMMARIES)],
    }
    expected = {
        _key(pair, name): ("F64", shape) for pair in pairs for name, shape in shapes.items()
    }
    try:
        stored = dict(safetensors.deserialize(data))  # type: ignore[no-untyped-call, unused-ignore]
    except safetensors.SafetensorError as error:
        raise MalformedError(f"is not a safetensors file: {error}") from None
    found = {key: (tensor["dtype"], tensor["shape"]) for key, tensor in stored.items()}
    if wrong := [key for key in sorted({*expected, *found}) if expected.get(key) != found.get(key)]:
        raise MalformedError(
            *(
                f"tensor {key}: expected {expected.get(key)}, found {found.get(key)}"
                for key in wrong
            )
        )
    tensors = safetensors.numpy.load(data)
    # Far above any fitted value, and far below the point where a product of two would overflow.
    if wrong := [key for key in sorted(tensors) if not (np.abs(tensors[key]) < 1e100).all()]:
        raise MalformedError(*(f"tensor {key}: is not finite" for key in wrong))
    fitted = {pair: Bases(**{name: tensors[_key(pair, name)] for name in shapes}) for pair in pairs}
    for pair, bases in fitted.items():
        duals = {"balanced_write": bases.balanced_read, "pca": bases.pca, "random": bases.random}
        for name, read in duals.items():
            if not np.allclose(read.T @ getattr(bases, name), np.eye(read.shape[1]), atol=1e-3):
                raise MalformedError(f"tensor {_key(pair, name)}: does not give a projector")
    return fitted


def _key(pair: LayerPair, name: str) -> str:
    return f"{pair.upstream}-{pair.source}/{name}"
