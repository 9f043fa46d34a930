"""One optimiser step, and the state that a resumed run needs to take the next."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jspace.lab.arithmetic.tokens import PAD, SEP
from jspace.lab.neural.model import Decoder
from jspace.lab.plan.sections import Training
from jspace.stats.stream import Integers


def learning_rate(step: int, rules: Training) -> float:
    """For steps from 1: the peak at the end of the warm-up, and the final rate at the last step."""
    if step <= rules.warmup_steps:
        return rules.learning_rate * step / rules.warmup_steps
    if (left := rules.steps - step) < rules.decay_steps:
        drop = rules.learning_rate - rules.final_learning_rate
        return rules.final_learning_rate + drop * left / rules.decay_steps
    return rules.learning_rate


def answer_loss(model: Decoder, tokens: Integers) -> Tensor:
    """The mean cross-entropy over the answer and EOS tokens of a right-padded batch."""
    inputs, targets = tokens[:, :-1], tokens[:, 1:]
    scored = np.flatnonzero(((inputs == SEP).cumsum(axis=1) > 0) & (targets != PAD))
    states = model.forward(torch.as_tensor(inputs, device=model.device)).states[-1]
    logits = model.logits(states.flatten(0, 1)[torch.as_tensor(scored, device=model.device)])
    expected = torch.as_tensor(targets.ravel()[scored], device=model.device)
    return functional.cross_entropy(logits.float(), expected)


class Learner:
    """A model with its AdamW optimiser and, for FP16, its loss scaler."""

    def __init__(self, model: Decoder, rules: Training, dtype: torch.dtype) -> None:
        self.model, self.rules, self.dtype = model, rules, dtype
        matrices = [p for p in model.parameters() if p.ndim > 1]
        gains = [p for p in model.parameters() if p.ndim == 1]
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": gains, "weight_decay": 0}]
        self.optimizer = torch.optim.AdamW(
            groups,
            betas=rules.betas,
            eps=rules.epsilon,
            weight_decay=rules.weight_decay,
            fused=True,
        )
        self.scaler = torch.amp.GradScaler(model.device.type, enabled=dtype == torch.float16)

    def loss(self, tokens: Integers) -> Tensor:
        with torch.autocast(self.model.device.type, self.dtype, self.dtype != torch.float32):
            return answer_loss(self.model, tokens)

    def step(self, tokens: Integers, rate: float) -> float:
        """Take one step and return its loss. A loss that is not finite changes nothing."""
        loss = self.loss(tokens)
        if not math.isfinite(value := loss.item()):
            return value
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.zero_grad()
        torch.autograd.backward(self.scaler.scale(loss))
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.rules.clip_norm, foreach=True)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return value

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
        if self.scaler.is_enabled() and "scaler" in tensors:
            scale, tracker = tensors["scaler"].tolist()
            saved = {"scale": scale, "_growth_tracker": int(tracker)}
            self.scaler.load_state_dict(self.scaler.state_dict() | saved)
