"""One optimiser step, and the state that a resumed run needs to take the next."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jspace.lab.arithmetic.tokens import MAX_LENGTH, PAD, answer_mask
from jspace.lab.neural.graphs import Graphed
from jspace.lab.neural.model import Decoder
from jspace.lab.neural.packed import Packed, pack, packed_loss
from jspace.lab.plan.sections import Training
from jspace.lab.terms import Speedup
from jspace.stats.stream import Integers

_UNSCORED = -100


def learning_rate(step: int, rules: Training) -> float:
    """For steps from 1: the peak at the end of the warm-up, and the final rate at the last step."""
    if step <= rules.warmup_steps:
        return rules.learning_rate * step / rules.warmup_steps
    if (left := rules.steps - step) < rules.decay_steps:
        drop = rules.learning_rate - rules.final_learning_rate
        return rules.final_learning_rate + drop * left / rules.decay_steps
    return rules.learning_rate


def padded_batch(tokens: Integers) -> Tensor:
    """[2, row, position]: inputs and labels, in one of a few lengths so that graphs are few."""
    labels = np.where(answer_mask(tokens), tokens[:, 1:], _UNSCORED)
    length = labels.shape[1]
    batch = np.full(
        (2, len(tokens), min(length + -length % 4, MAX_LENGTH)), [[[PAD]], [[_UNSCORED]]]
    )
    batch[..., :length] = tokens[:, :-1], labels
    return torch.from_numpy(batch)


def answer_loss(model: Decoder, batch: Tensor) -> Tensor:
    """The mean cross-entropy over the answer and EOS tokens of a padded batch."""
    logits = model.logits(model.forward(batch[0]).states[-1]).float()
    return functional.cross_entropy(
        logits.flatten(0, 1), batch[1].flatten(), ignore_index=_UNSCORED
    )


class Learner:
    """A model with its AdamW optimiser and, for FP16, its loss scaler."""

    def __init__(
        self, model: Decoder, rules: Training, dtype: torch.dtype, speedups: Sequence[Speedup] = ()
    ) -> None:
        self.model, self.rules, self.dtype, device = model, rules, dtype, model.device
        self.parameters = list(model.parameters())
        matrices, gains = ([p for p in self.parameters if p.ndim == n] for n in (2, 1))
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": gains, "weight_decay": 0}]
        # A tensor, because a captured graph would keep a plain number for ever.
        self.rate = torch.zeros((), device=device)
        self.optimizer = torch.optim.AdamW(
            groups,
            lr=self.rate,
            betas=rules.betas,
            eps=rules.epsilon,
            weight_decay=rules.weight_decay,
            fused=True,
            capturable="cuda_graphs" in speedups,
        )
        self.scaler = torch.amp.GradScaler(device.type, enabled=dtype == torch.float16)

        self.packed = device.type == "cpu" and dtype == torch.float32
        self._loss: Callable[[Decoder, Any], Tensor] = packed_loss if self.packed else answer_loss
        if "compile" in speedups:
            self._loss = torch.compile(self._loss, dynamic=self.packed or None)
        self._graphed = Graphed(device) if "cuda_graphs" in speedups else None

    def step(self, tokens: Integers, rate: float) -> Tensor:
        """Take one step. Its loss stays on the device, so that the host need not wait for it."""
        self.rate.fill_(rate)
        if self.packed:
            return self._update(pack(tokens))
        batch = padded_batch(tokens)
        batch = batch.pin_memory() if self.model.device.type == "cuda" else batch
        if self._graphed is not None:
            return self._graphed(self._update, batch)
        return self._update(batch.to(self.model.device, non_blocking=True))

    @torch.no_grad()
    def loss(self, tokens: Integers) -> Tensor:
        return answer_loss(self.model, padded_batch(tokens).to(self.model.device))

    def _update(self, batch: Packed | Tensor) -> Tensor:
        half = self.dtype != torch.float32
        # Autocast's cache of weights would go stale inside a captured graph.
        with torch.autocast(self.model.device.type, self.dtype, half, cache_enabled=False):
            loss = self._loss(self.model, batch)
        self.optimizer.zero_grad()
        torch.autograd.backward(self.scaler.scale(loss))
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(self.parameters, self.rules.clip_norm, foreach=True)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
        """Everything that the next step depends on, as flat tensors."""
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
        if scaler := self.scaler.state_dict():
            tensors["scaler"] = torch.tensor([scaler["scale"], scaler["_growth_tracker"]])
        return tensors

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        weights: dict[str, Tensor] = {}
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            match key.split("/"):
                case ["model", name]:
                    weights[name] = value
                case ["optimizer", index, name]:
                    moments.setdefault(int(index), {})[name] = value.clone()
        self.model.load_state_dict(weights)
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})
        for group in self.optimizer.param_groups:  # loading gave each a copy
            group["lr"] = self.rate
        if self.scaler.is_enabled() and "scaler" in tensors:
            scale, tracker = tensors["scaler"].tolist()
            saved = {"scale": scale, "_growth_tracker": int(tracker)}
            self.scaler.load_state_dict(self.scaler.state_dict() | saved)
