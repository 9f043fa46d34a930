"""What generation, geometry and the assays need from a model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jspace.lab.arithmetic.problems import Problems
from jspace.lab.arithmetic.tokens import BOS, EOS, PAD, SEP, encode
from jspace.stats.stream import Integers

# The most prompts in one pass, and the most of prompts × layers × width. The second gives the
# 12 × 512 models 128 prompts, which keeps every stage well within 4 GiB.
_MAX_BATCH, _MAX_STATES = 512, 1 << 20

RESIDUAL, MLP = "residual", "mlp"


def head_names(heads: int) -> list[str]:
    """The parts of a block's attention, in the order of their weights."""
    return [f"head{index}" for index in range(heads)]


def batch_size(layers: int, width: int) -> int:
    """Prompts in one pass. Rounding depends on it, so it follows the model and not the device."""
    fitting = max(_MAX_STATES // (layers * width), 1)
    return min(1 << (fitting.bit_length() - 1), _MAX_BATCH)


@dataclass(frozen=True)
class Hook:
    """Replaces a state [batch, width] at one layer and one absolute position.

    The state is the residual stream after that layer's block, or what a `part` of the block, which
    is a head or the MLP, adds to the stream.
    """

    layer: int
    position: int
    apply: Callable[[Tensor], Tensor]
    part: str = RESIDUAL

    @property
    def untouched_blocks(self) -> int:
        """How many blocks compute the same with this hook as without it."""
        return self.layer if self.part == RESIDUAL else self.layer - 1


@dataclass(frozen=True)
class Past:
    """The tokens read so far. It is never changed, so any number of passes can continue it."""

    tokens: Tensor  # [batch, position]
    cache: Sequence[tuple[Tensor, Tensor]]  # each block's keys and values

    def __getitem__(self, rows: Tensor) -> "Past":
        cache = [(k.index_select(0, rows), v.index_select(0, rows)) for k, v in self.cache]
        return Past(self.tokens[rows], cache)


@dataclass(frozen=True)
class Pass:
    states: Sequence[Tensor]  # [layer][batch, position, width]; layer 0 is the embedding
    past: Past

    def __getitem__(self, rows: Tensor) -> "Pass":
        return Pass([state.index_select(0, rows) for state in self.states], self.past[rows])

    @classmethod
    def join(cls, parts: Sequence["Pass"]) -> "Pass":
        """One pass with the rows of all."""
        states = [torch.cat(each) for each in zip(*(part.states for part in parts), strict=True)]
        blocks = zip(*(part.past.cache for part in parts), strict=True)
        cache = [(torch.cat([k for k, _ in b]), torch.cat([v for _, v in b])) for b in blocks]
        return cls(states, Past(torch.cat([part.past.tokens for part in parts]), cache))

    def split(self, position: int) -> tuple[Past, "Pass"]:
        """Of a pass from BOS: what lies before `position`, and the pass that goes on from there."""
        cache = [(k[:, :, :position], v[:, :, :position]) for k, v in self.past.cache]
        rest = Pass([state[:, position:] for state in self.states], self.past)
        return Past(self.past.tokens[:, :position], cache), rest


class Network(Protocol):
    batch: int  # prompts in one pass

    @property
    def device(self) -> torch.device: ...

    def forward(
        self,
        tokens: Tensor,
        past: Past | None = None,
        hooks: Sequence[Hook] = (),
        natural: Pass | None = None,
    ) -> Pass:
        """Read `tokens` [batch, position], after `past`.

        `natural` is the same pass without hooks, which spares the blocks before the first hook.
        """

    def propagate(self, past: Past, states: Tensor, start: int, stop: int) -> Tensor:
        """Take alternative states [batch, k, width] of the next position from layer to layer."""

    def logits(self, states: Tensor) -> Tensor:
        """Next-token logits from states of the last layer."""


@dataclass(frozen=True)
class Prefixes:
    """Right-padded prompts [row, position] that end at their only SEP, and so hold no answer.

    They are read at SEP. Only a researcher's own assay states another `position`, which is in the
    question if it is negative, and otherwise after that many tokens of the answer.
    """

    tokens: Integers
    position: int = 0

    def __post_init__(self) -> None:
        tokens, written = self.tokens, max(self.position, 0)
        ends_at_sep = tokens[np.arange(len(tokens)), self.lengths - 1 - written] == SEP
        beyond = np.arange(tokens.shape[1]) >= self.lengths[:, None]
        sound = (tokens[:, 0] == BOS) & ends_at_sep & ((tokens == SEP).sum(axis=1) == 1)
        sound &= ~(tokens == EOS).any(axis=1) & ((tokens == PAD) == beyond).all(axis=1)
        if not sound.all():
            row = int(np.argmin(sound))
            raise ValueError(
                f"A prefix must run from BOS to its only SEP, with no answer and no EOS; "
                f"row {row} is {tokens[row].tolist()}."
            )

    @classmethod
    def of(cls, problems: Problems) -> "Prefixes":
        return cls(encode(problems))

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def lengths(self) -> Integers:
        return np.asarray((self.tokens != PAD).sum(axis=1))

    def groups(self, size: int) -> Iterator[Integers]:
        """Row numbers in batches of equal length, so that no model ever reads padding."""
        lengths = self.lengths
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            yield from (rows[start : start + size] for start in range(0, len(rows), size))


@dataclass(frozen=True)
class Reading:
    """A batch of prompts, read as far as their position, and the natural states there."""

    network: Network
    past: Past  # of the tokens before that position
    last: Pass
    unread: Tensor  # [batch, position]: the tokens after it

    @classmethod
    @torch.no_grad()
    def of(cls, network: Network, prefixes: Prefixes, rows: Integers) -> "Reading":
        batch = prefixes.tokens[rows]
        tokens = torch.as_tensor(batch[batch != PAD].reshape(len(rows), -1), device=network.device)
        at = tokens.shape[1] - 1 + min(prefixes.position, 0)
        past = network.forward(tokens[:, :at]).past
        return cls(network, past, network.forward(tokens[:, [at]], past), tokens[:, at + 1 :])

    @property
    def states(self) -> list[Tensor]:
        """[layer][batch, width]"""
        return [state[:, 0] for state in self.last.states]

    @property
    def position(self) -> int:
        """The absolute position of the last token read."""
        return self.past.tokens.shape[1]

    def propagate(self, states: Tensor, start: int, stop: int) -> Tensor:
        return self.network.propagate(self.past, states, start, stop)

    def finish(self, states: Tensor, layer: int, query: int | None = None) -> Tensor:
        """The logits after the prompt and any query, from states [batch, k, width] at `layer`."""
        rest = self.unread if query is None else functional.pad(self.unread, (0, 1), value=query)
        if not rest.numel():
            return self.network.logits(self.propagate(states, layer, len(self.states) - 1))
        count, choices = states.shape[:2]
        rows = torch.arange(count, device=states.device).repeat_interleave(choices)
        last, hook = self.last[rows], Hook(layer, self.position, lambda _: states.flatten(0, 1))
        past = self.network.forward(last.past.tokens[:, -1:], self.past[rows], [hook], last).past
        final = self.network.forward(rest[rows], past).states[-1][:, -1]
        return self.network.logits(final).view(count, choices, -1)


def apply_hooks(
    states: Tensor, layer: int, offset: int, hooks: Sequence[Hook], part: str = RESIDUAL
) -> Tensor:
    """Edit one part's `states` [batch, position, width], whose first position is `offset`."""
    for hook in hooks:
        index = hook.position - offset
        if (hook.layer, hook.part) == (layer, part) and 0 <= index < states.shape[1]:
            edited = hook.apply(states[:, index])
            states = states.clone()
            states[:, index] = edited
    return states
