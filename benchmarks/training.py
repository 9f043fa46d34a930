"""Times a training step, data included, beside GPT-NeoX on batches that were made beforehand.

python benchmarks/training.py PROFILE [--device cuda] [--compile] [--steps N] [--profile]
"""

import argparse
import time
from collections.abc import Callable
from itertools import cycle, islice

import numpy as np
import torch
from baseline import neox, profile, race, report

from jspace.lab.arithmetic.curriculum import batches
from jspace.lab.arithmetic.tokens import answer_mask
from jspace.lab.neural.devices import training_dtype
from jspace.lab.neural.learner import Learner
from jspace.lab.neural.model import initial_model
from jspace.lab.plan.model import LabPlan
from jspace.lab.terms import Speedup, Unit

ROUNDS, RATE = 5, 1e-4


def last_stage(plan: LabPlan):
    return batches(plan, Unit(1, "correct"), plan.curriculum[-2].last_step)


def baseline_step(plan: LabPlan, device: torch.device, count: int) -> Callable[[], None]:
    model, dtype = neox(plan.model).to(device).train(), training_dtype(device)
    optimizer = torch.optim.AdamW(model.parameters(), RATE, fused=True)
    made = []
    for _, tokens in islice(last_stage(plan), count):
        # Shifted here, so that the model reads no more positions than ours would when padded.
        labels = np.where(answer_mask(tokens), tokens[:, 1:], -100)
        made.append([torch.tensor(each, device=device) for each in (tokens[:, :-1], labels)])
    stream = cycle(made)

    def step() -> None:
        inputs, labels = next(stream)
        with torch.autocast(device.type, dtype, dtype != torch.float32):
            loss = model(inputs, labels=labels, shift_labels=labels, use_cache=False).loss
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()

    return step


def our_step(plan: LabPlan, device: torch.device, *speedups: Speedup) -> Callable[[], object]:
    model = initial_model(plan.model, 1).to(device)
    learner = Learner(model, plan.training, training_dtype(device), speedups)
    stream = last_stage(plan)
    return lambda: learner.step(next(stream)[1], RATE)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--steps", type=int, default=128, help="in each round; 128 is one window")
    parser.add_argument(
        "--profile", action="store_true", help="also show where our step's time goes"
    )
    options = parser.parse_args()
    plan, device, count = profile(options.name), options.device, options.steps

    steps = {
        "baseline": baseline_step(plan, device, count * (ROUNDS + 1)),
        "jspace": our_step(plan, device),
    }
    if device.type == "cuda":
        steps["jspace --cuda-graphs"] = our_step(plan, device, "cuda_graphs")
    if options.compile:
        steps["jspace --compile"] = our_step(plan, device, "compile")
    rounds = {
        name: lambda step=step: [step() for _ in range(count)] for name, step in steps.items()
    }
    for name, first_round in rounds.items():
        began = time.perf_counter()
        first_round()
        print(f"{name}: the untimed first round took {time.perf_counter() - began:.0f} s")
    report(f"A step of {options.name} on {device}", race(rounds, ROUNDS), count)
    if device.type == "cuda":
        print(f"Peak memory of all together: {torch.cuda.max_memory_reserved() / 1e9:.1f} GB")
    if options.profile:
        with torch.profiler.profile() as trace:
            rounds["jspace --compile" if options.compile else "jspace"]()
        print(trace.key_averages().table("self_cpu_time_total", 12, max_name_column_width=40))


if __name__ == "__main__":
    main()
