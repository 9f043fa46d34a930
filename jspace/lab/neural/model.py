"""A pre-normalised causal decoder with rotary positions, for training and assays alike."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from jspace.lab.arithmetic.tokens import MAX_LENGTH, SEP
from jspace.lab.neural.network import MLP, Hook, Pass, Past, apply_hooks, batch_size, head_names
from jspace.lab.plan.sections import ModelShape
from jspace.lab.terms import VOCABULARY
from jspace.stats.stream import Stream

# Fixed, because PyTorch's default follows the dtype and would differ under autocast.
NORM_EPSILON = 1e-6


class Block(nn.Module):
    def __init__(self, layer: int, width: int, heads: int) -> None:
        super().__init__()
        self.layer, self.heads = layer, heads
        self.attention_norm = nn.RMSNorm(width, NORM_EPSILON)
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.attention_out = nn.Linear(width, width, bias=False)
        self.mlp_norm = nn.RMSNorm(width, NORM_EPSILON)
        self.mlp_in = nn.Linear(width, 4 * width, bias=False)
        self.mlp_out = nn.Linear(4 * width, width, bias=False)

    def forward(
        self,
        states: Tensor,
        turns: Tensor,
        mask: Tensor | None,
        cached: tuple[Tensor, Tensor] | None,
        hooks: Sequence[Hook] = (),
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        qkv = self.qkv(self.attention_norm(states)).unflatten(-1, (3, self.heads, -1))
        queries, keys, values = qkv.permute(2, 0, 3, 1, 4)  # each [batch, head, position, dim]
        queries, keys = rotate(queries, turns), rotate(keys, turns)
        if cached is not None:
            keys, values = torch.cat([cached[0], keys], 2), torch.cat([cached[1], values], 2)
        mixed = attend(queries, keys, values, mask)
        offset = keys.shape[2] - queries.shape[2]
        attended = self.attention_out(mixed.transpose(1, 2).flatten(2))
        for head, part in enumerate(head_names(self.heads)):
            if any((hook.layer, hook.part) == (self.layer, part) for hook in hooks):
                # The output is a sum over the heads, in which this one's term is exchanged.
                own = mixed[:, head] @ self.attention_out.weight.chunk(self.heads, 1)[head].T
                attended = attended + (apply_hooks(own, self.layer, offset, hooks, part) - own)
        states = states + attended
        written = self.mlp_out(functional.gelu(self.mlp_in(self.mlp_norm(states))))
        return states + apply_hooks(written, self.layer, offset, hooks, MLP), (keys, values)


class Decoder(nn.Module):
    """Implements `Network`.

    With a `cut`, all that the tokens after SEP learn of the question passes through one state,
    which is SEP's after that block.
    """

    angles: Tensor

    def __init__(self, shape: ModelShape, cut: int | None = None) -> None:
        super().__init__()
        self.cut = cut
        self.embedding = nn.Embedding(VOCABULARY, shape.width)
        self.heads, self.batch = shape.heads, batch_size(shape.layers, shape.width)
        self.layers = [Block(n + 1, shape.width, shape.heads) for n in range(shape.layers)]
        self.blocks = nn.ModuleList(self.layers)
        self.norm = nn.RMSNorm(shape.width, NORM_EPSILON)
        self.head = nn.Linear(shape.width, VOCABULARY, bias=False)
        pairs = shape.width // shape.heads // 2
        angles = np.outer(np.arange(MAX_LENGTH), shape.rotary_base ** -(np.arange(pairs) / pairs))
        table = torch.as_tensor(np.stack([np.cos(angles), np.sin(angles)], -1), dtype=torch.float32)
        self.register_buffer("angles", table, persistent=False)  # [position, pair, (cos, sin)]

    @property
    def device(self) -> torch.device:
        return self.angles.device

    def forward(
        self,
        tokens: Tensor,
        past: Past | None = None,
        hooks: Sequence[Hook] = (),
        natural: Pass | None = None,
    ) -> Pass:
        seen = tokens if past is None else torch.cat([past.tokens, tokens], 1)
        offset = seen.shape[1] - tokens.shape[1]
        mask = None  # plainly causal, which the fastest kernels need
        if self.cut is not None or (past is not None and tokens.shape[1] > 1):
            positions = torch.arange(seen.shape[1], device=self.device)
            mask = positions <= positions[offset:, None]
        turns = self.angles[offset : seen.shape[1]]
        states, cache = [apply_hooks(self.embedding(tokens), 0, offset, hooks)], []
        for index, block in enumerate(self.blocks):
            if natural is not None and all(hook.untouched_blocks > index for hook in hooks):
                state, cached = natural.states[index + 1], natural.past.cache[index]
            else:
                before = past.cache[index] if past else None
                state, cached = block(
                    states[-1], turns, self._sever(mask, seen, index), before, hooks
                )
            states.append(apply_hooks(state, index + 1, offset, hooks))
            cache.append(cached)
        return Pass(states, Past(seen, cache))

    def propagate(self, past: Past, states: Tensor, start: int, stop: int) -> Tensor:
        # The alternatives stand side by side at one position. Each sees the past and itself.
        position, count = past.tokens.shape[1], states.shape[1]
        columns = torch.arange(position + count, device=self.device)
        mask = (columns < position) | (columns == columns[position:, None])
        turns, plain = self.angles[position], count == 1 and self.cut is None
        for index in range(start, stop):
            sees = None if plain else self._sever(mask, past.tokens, index, position)
            states, _ = self.blocks[index](states, turns, sees, past.cache[index])
        return states

    def ask(self, past: Past, queries: Tensor) -> Tensor:
        """Logits [batch, query, token] after each of `queries`, which do not see each other."""
        states = self.embedding(queries).expand(len(past.tokens), -1, -1)
        return self.logits(self.propagate(past, states, 0, len(self.layers)))

    def logits(self, states: Tensor) -> Tensor:
        logits: Tensor = self.head(self.norm(states))
        return logits

    def _sever(
        self, mask: Tensor | None, tokens: Tensor, index: int, last: int = MAX_LENGTH
    ) -> Tensor | None:
        """A block's mask [new, all], in which nothing looks back across the cut.

        Up to the cut SEP belongs to the question, and from then on to what follows. Columns past
        `last` are alternatives at that position.
        """
        if mask is None or self.cut is None:
            return mask
        question = (tokens != SEP).cumprod(1).sum(1) + (index < self.cut)
        positions = torch.arange(mask.shape[1], device=self.device).clamp(max=last)
        beyond = positions >= question[:, None]
        return (mask & (beyond[:, -len(mask) :, None] == beyond[:, None]))[:, None]


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """Causal attention, unless there is a mask. A lone query is the latest, and sees every key."""
    if mask is None and queries.shape[2] == 1:  # all of decoding, where the fused kernel is slower
        scores = (queries * keys).sum(-1, keepdim=True) / math.sqrt(queries.shape[-1])
        return (scores.softmax(2) * values).sum(2, keepdim=True)
    return functional.scaled_dot_product_attention(
        queries, keys, values, mask, is_causal=mask is None
    )


def rotate(vectors: Tensor, turns: Tensor) -> Tensor:
    """Turn each pair of neighbouring dimensions by its (cos, sin), in FP32 whatever the input."""
    pairs = torch.unflatten(vectors.float(), -1, (-1, 2))
    if torch.compiler.is_compiling():  # the compiler has no complex numbers, and fuses this
        (x, y), (cos, sin) = pairs.unbind(-1), turns.unbind(-1)
        turned = torch.stack([x * cos - y * sin, x * sin + y * cos], -1)
    else:
        turned = torch.view_as_real(torch.view_as_complex(pairs) * torch.view_as_complex(turns))
    return turned.flatten(-2).to(vectors.dtype)


@torch.no_grad()
def initial_model(shape: ModelShape, seed: int, cut: int | None = None) -> Decoder:
    """PyTorch's default distributions, drawn from a stream that no version or device changes."""
    with torch.random.fork_rng(devices=[]):  # the layers draw weights that are then replaced
        model = Decoder(shape, cut)
    for name, module in model.named_modules():
        if isinstance(module, nn.Embedding | nn.Linear):
            stream, index = Stream("weights", seed, name), np.arange(module.weight.numel())
            if isinstance(module, nn.Embedding):
                values = stream.normal(index)
            else:
                values = (2 * stream.uniform(index) - 1) / math.sqrt(module.in_features)
            module.weight.copy_(torch.as_tensor(values).view_as(module.weight))
    return model
