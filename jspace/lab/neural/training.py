"""Training one unit, from its last saved state to its last step."""

import math
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from pydantic import BaseModel

from jspace.errors import RunError
from jspace.lab import layout, tables
from jspace.lab.arithmetic.curriculum import batches
from jspace.lab.arithmetic.panels import Panels
from jspace.lab.arithmetic.problems import Problems
from jspace.lab.arithmetic.scoring import score_behavior
from jspace.lab.neural.checkpoints import resume_states, save_resume_state, serialize
from jspace.lab.neural.devices import environment, training_dtype
from jspace.lab.neural.generation import answer
from jspace.lab.neural.learner import Learner, learning_rate
from jspace.lab.neural.model import Decoder, initial_model
from jspace.lab.plan.model import LabPlan
from jspace.lab.records import Environment, Report, UnitRecord
from jspace.lab.terms import Speedup, Unit
from jspace.storage.documents import FileEntry, sha256
from jspace.storage.folder import WORK, Folder
from jspace.storage.writing import replace, writing


class Position(BaseModel):
    """How far a run has got. It is saved with the learner's tensors."""

    step: int = 0
    prompts: str = sha256(b"")  # chained over the batches that were trained on
    environments: tuple[Environment, ...] = ()
    checkpoints: list[FileEntry] = []
    metrics: list[dict[str, float]] = []

    def consume(self, problems: Problems) -> None:
        rows = np.stack([problems.subtract, problems.left, problems.right], axis=1)
        self.prompts = sha256(self.prompts.encode() + rows.astype("<i8").tobytes())


@dataclass
class Trainer:
    plan: LabPlan
    unit: Unit
    panels: Panels
    folder: Folder
    device: torch.device
    source: str
    speedups: tuple[Speedup, ...]
    report: Report

    def __post_init__(self) -> None:
        model = initial_model(self.plan.model, self.unit.seed)
        self.initial_weights = sha256(serialize(model.state_dict()))
        self.rules = self.plan.training
        self.learner = Learner(
            model.to(self.device), self.rules, training_dtype(self.device), self.speedups
        )
        self.work = self.folder.within(layout.work(self.unit))
        self.position, self.saved = Position(), 0

    def run(self) -> UnitRecord:
        """Train to the last step, or to a loss that is not finite, and write the metrics."""
        self._resume()
        position, rules = self.position, self.rules
        here = environment(self.device, self.source, self.speedups, position.step)
        position.environments = here.after(position.environments, self.report)
        self._save()
        measured = set(rules.metric_steps(rules.steps))
        stream = batches(self.plan, self.unit, position.step)
        stops = {*measured, *rules.checkpoint_steps, *range(0, rules.steps, rules.resume_every)}
        began, first = time.monotonic(), position.step
        losses: list[torch.Tensor] = []  # since the last stop; between stops the host never waits
        for step, (problems, tokens) in enumerate(stream, first + 1):
            position.consume(problems)
            losses.append(self.learner.step(tokens, rate := learning_rate(step, rules)))
            if step not in stops:
                continue
            values, losses = torch.stack(losses).cpu().numpy(), []
            finite = np.isfinite(values)
            if step == rules.steps:  # no later step would show what the last update did
                finite[-1] &= math.isfinite(self.learner.loss(tokens).item())
            if not finite.all():
                position.step += int(finite.argmin())
                self.report("diverged", step=position.step + 1, message="the loss is not finite")
                break
            position.step, loss = step, float(values[-1])
            if step in measured:
                position.metrics.append({"step": step, "loss": loss, "lr": rate} | self._evaluate())
            if step % rules.progress_every == 0 or step == rules.steps:
                pace = _pace(step - first, began, rules.steps - step)
                self.report("train", step=step, loss=loss, lr=rate, **pace)
            if step % rules.resume_every == 0 or step in rules.checkpoint_steps:
                self._save()
        for problems, _ in stream:  # so that a diverged arm's pairing can still be checked
            position.consume(problems)
        return self._finish()

    def _resume(self) -> None:
        for step, tensors in resume_states(self.work):
            if tensors is None:
                self.report("damaged", step=step, message="resume state; going back further")
                continue
            self.position = Position.model_validate_json(tensors["position"].numpy().tobytes())
            self.learner.restore(tensors)
            self.saved = step
            self.report("resume", step=step)
            return

    def _save(self) -> None:
        """Save the resume state, and after it any research checkpoint that is due."""
        position, weights = self.position, None
        if position.step in self.rules.checkpoint_steps:
            weights = serialize(self.learner.model.state_dict())
            entry = FileEntry.of(layout.checkpoint(self.unit, position.step), weights)
            position.checkpoints = list(dict.fromkeys([*position.checkpoints, entry]))
        if position.step > self.saved:
            text = bytearray(position.model_dump_json().encode())
            state = self.learner.state() | {"position": torch.frombuffer(text, dtype=torch.uint8)}
            save_resume_state(self.work, position.step, state)
            self.saved = position.step
        if weights is not None:
            self._keep(position.checkpoints[-1], weights)

    def _keep(self, entry: FileEntry, weights: bytes) -> None:
        if self.folder.exists(entry.path):
            if (found := self.folder.entry(entry.path)) == entry:
                return
            # It is damaged, or a GPU has trained past it again to other bits. It is kept aside.
            aside = self.folder.locate(f"{WORK}/superseded_{found.sha256}.safetensors")
            with writing(aside):
                replace(self.folder.locate(entry.path), aside)
        self.folder.write(entry.path, weights)

    def _evaluate(self) -> dict[str, float]:
        step, validation = self.position.step, self.panels["validation"]
        due = {}
        if step % self.rules.light_every == 0:
            due["validation_light"] = validation[: len(validation) // 2]
        if step % self.rules.full_every == 0 or step == self.rules.steps:
            due |= {"validation": validation, "validation_ood": self.panels["validation_ood"]}
        scores = {}
        for name, items in due.items():
            outputs = answer(self.learner.model, Problems.from_frame(items))
            scored = score_behavior(outputs, items, self.unit.arm, self.plan.pseudo_fst)
            scores[name] = float(scored["correct"].mean())
        if scores:
            message = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
            self.report("evaluate", step=step, message=message)
        return scores

    def _finish(self) -> UnitRecord:
        unit, position = self.unit, self.position
        metrics = pd.DataFrame(position.metrics, columns=tables.METRICS.names[2:], dtype="float64")
        metrics = metrics.astype({"step": "int64"}).assign(seed=unit.seed, arm=unit.arm)
        self.folder.write_table(
            layout.metrics(unit), tables.METRICS, metrics.astype({"arm": "str"})
        )
        return UnitRecord(
            seed=unit.seed,
            arm=unit.arm,
            outcome="completed" if position.step == self.rules.steps else "diverged",
            steps=position.step,
            initial_weights=self.initial_weights,
            prompt_stream=position.prompts,
            checkpoints=tuple(position.checkpoints),
            environments=position.environments,
        )


def train_alone(plan: LabPlan, unit: Unit, device: torch.device, report: Report) -> Decoder:
    """The model that `Trainer` arrives at, without its files, evaluations and resumption."""
    model = initial_model(plan.model, unit.seed).to(device)
    rules, began = plan.training, time.monotonic()
    learner = Learner(model, rules, training_dtype(device))
    with torch.enable_grad():  # type: ignore[no-untyped-call, unused-ignore]
        for step, (_, tokens) in enumerate(batches(plan, unit, 0), 1):
            loss = learner.step(tokens, rate := learning_rate(step, rules))
            if step % rules.progress_every == 0 or step == rules.steps:
                if not learner.loss(tokens).isfinite():
                    raise RunError(f"The training of {unit} diverged by step {step}.")
                pace = _pace(step, began, rules.steps - step)
                report("train", step=step, loss=loss.item(), lr=rate, **pace)
    model.zero_grad()
    return model.requires_grad_(False)


def _pace(done: int, began: float, left: int) -> dict[str, float]:
    speed = done / max(time.monotonic() - began, 1e-6)
    return {"steps_per_second": speed, "eta_seconds": left / speed}
