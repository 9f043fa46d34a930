"""The training loss with less arithmetic, for CPUs. It equals `learner.answer_loss`.

A causal model's state at a position depends on the prefix alone. So everything but attention runs
once for each distinct prefix of a batch, which drops the padding and the openings that rows share.
The last block feeds only the loss, and so runs its queries and MLP only where a token is scored.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jspace.lab.arithmetic.tokens import PAD, answer_mask
from jspace.lab.neural.model import NORM_EPSILON, Decoder, rotate
from jspace.lab.terms import VOCABULARY
from jspace.stats.stream import Integers

# Rows rarely agree for longer than this. Later positions are not compared.
_SHARED = 5


class Packed(NamedTuple):
    """A batch as a list of distinct prefixes. A slot is a place in the [row, position] grid."""

    tokens: Tensor  # [prefix]: its last token
    positions: Tensor  # [prefix]
    slots: Tensor  # [prefix]: one slot that has it
    prefixes: Tensor  # [row, position]: the prefix there; any, where there is padding
    query_slots: Tensor  # [row, k]: the slots that are scored, filled up with others
    query_mask: Tensor  # [row, 1, k, position]: what each may attend to
    scored: Tensor  # [target]: which of the row × k queries
    targets: Tensor  # [target]


def pack(tokens: Integers) -> Packed:
    inputs, targets, answers = tokens[:, :-1], tokens[:, 1:], answer_mask(tokens)
    rows, length = inputs.shape
    # Equal keys mean equal prefixes: a prefix read as a number, or else a slot's own negative one.
    keys = -1 - np.arange(inputs.size).reshape(rows, length)
    weights = np.triu((VOCABULARY + 1) ** np.arange(_SHARED)[:, None] * np.ones(_SHARED, int))
    keys[:, :_SHARED] = (inputs[:, :_SHARED] + 1) @ weights
    keys[targets == PAD] = keys[0, 0]
    _, slots, prefixes = np.unique(keys.ravel(), return_index=True, return_inverse=True)

    offsets = np.arange(answers.sum(axis=1).max())
    queries = np.minimum(answers.argmax(axis=1)[:, None] + offsets, length - 1)
    arrays = (
        inputs.ravel()[slots],
        slots % length,
        slots,
        prefixes.reshape(rows, length),
        queries + length * np.arange(rows)[:, None],
        np.arange(length) <= queries[:, None, :, None],
        np.flatnonzero(offsets < answers.sum(axis=1)[:, None]),
        targets[answers],
    )
    return Packed(*map(torch.from_numpy, arrays))


def packed_loss(model: Decoder, batch: Packed) -> Tensor:
    states = model.embedding(batch.tokens)  # [prefix, width]
    rows, length = batch.prefixes.shape
    width, heads = states.shape[1], model.heads
    # One product turns queries and keys, and leaves the values: [prefix, 3 · width / 2, 2].
    angles = model.angles[:length].repeat(1, heads, 1)
    still = torch.stack([torch.ones_like(angles[..., 0]), torch.zeros_like(angles[..., 1])], -1)
    turns = torch.cat([angles, angles, still], 1).index_select(0, batch.positions)

    for block in model.layers:
        qkv = rotate(_normed_linear(states, block.attention_norm.weight, block.qkv.weight), turns)
        grid = qkv.index_select(0, batch.prefixes.flatten()).view(rows, length, 3, heads, -1)
        queries, keys, values = grid.unbind(2)  # each [row, position, head, dim]
        if block is model.layers[-1]:
            wanted = batch.prefixes.flatten()[batch.query_slots.flatten()]
            queries = qkv[:, :width].index_select(0, wanted).view(rows, -1, heads, width // heads)
            mixed = _attend(queries, keys, values, batch.query_mask).index_select(0, batch.scored)
            states = states.index_select(0, wanted[batch.scored])
        else:
            mixed = _attend(queries, keys, values, None).index_select(0, batch.slots)
        states = torch.addmm(states, mixed, block.attention_out.weight.T)
        hidden = functional.gelu(_normed_linear(states, block.mlp_norm.weight, block.mlp_in.weight))
        states = torch.addmm(states, hidden, block.mlp_out.weight.T)
    return functional.cross_entropy(model.logits(states), batch.targets)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    q, k, v = (each.transpose(1, 2) for each in (queries, keys, values))
    mixed = functional.scaled_dot_product_attention(q, k, v, mask, is_causal=mask is None)
    return mixed.transpose(1, 2).reshape(queries.shape[0] * queries.shape[1], -1)


def _normed_linear(states: Tensor, gain: Tensor, weight: Tensor) -> Tensor:
    if torch.compiler.is_compiling():
        return functional.rms_norm(states, gain.shape, gain, NORM_EPSILON) @ weight.T
    unit: Tensor = _Normalise.apply(states)  # type: ignore[no-untyped-call]
    # The gain goes on whichever of the two is smaller.
    return unit @ (weight * gain).T if len(weight) < len(states) else (unit * gain) @ weight.T


class _Normalise(torch.autograd.Function):
    """y = x / rms(x), with dx = (dy − y · mean(dy · y)) / rms(x): half the passes of autograd's."""

    @staticmethod
    def forward(context: Any, states: Tensor) -> Tensor:
        squares = torch.linalg.vector_norm(states, dim=-1, keepdim=True).square_()
        scale = squares.div_(states.shape[-1]).add_(NORM_EPSILON).rsqrt_()
        unit: Tensor = states * scale
        context.save_for_backward(unit, scale)
        return unit

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        (unit, scale), [gradient] = context.saved_tensors, gradients
        along = (gradient * unit).sum(-1, keepdim=True)
        return torch.addcmul(gradient, unit, along, value=-1 / unit.shape[-1]).mul_(scale)
