"""Times a step of training a subspace at the middle layer, beside GPT-NeoX with a forward hook.

    python benchmarks/subspace.py PROFILE [--device cuda] [--steps N]

A step edits 64 of 1,024 prompts at their last token, and takes Adam's step on a subspace of rank 4.
Before any timing, the gradients with a cache are held against those without.
"""

import argparse
from collections.abc import Callable

import numpy as np
import torch
from baseline import neox, profile, race, report
from torch import Tensor

import jspace
from jspace.lab.arithmetic.prompts import Prompts

ROUNDS, PROMPTS, BATCH, RANK = 7, 1_024, 64, 4

# The next token's logits for some rows, when the subspace of this matrix is edited.
Patched = Callable[[np.ndarray, Tensor], Tensor]


def ours(model: jspace.Model, prompts: np.ndarray | jspace.Cache, values: Tensor) -> Patched:
    def patched(rows: np.ndarray, write: Tensor) -> Tensor:
        edit = jspace.Edit(model.layers // 2, values[rows], subspace=jspace.Subspace(write))
        return model.logits(prompts[rows], edit)

    return patched


def hooked(model, prompts: np.ndarray, values: Tensor) -> Patched:
    tokens = torch.as_tensor(Prompts.parse(prompts).tokens(), device=values.device)
    block = model.gpt_neox.layers[len(model.gpt_neox.layers) // 2 - 1]

    def patched(rows: np.ndarray, write: Tensor) -> Tensor:
        def edit(module, inputs, states: Tensor) -> Tensor:
            basis, last = torch.linalg.qr(write).Q, states[:, -1]
            moved = last + (values[rows] - last) @ basis @ basis.T
            return torch.cat([states[:, :-1], moved[:, None]], 1)

        with block.register_forward_hook(edit):
            return model(tokens[rows], use_cache=False, logits_to_keep=1).logits[:, -1]

    return patched


def trainer(patched: Patched, width: int, device: str) -> Callable[[], Tensor]:
    """A step, which gives its gradient. Every trainer has the same start and the same batches."""
    generator = np.random.default_rng(1)
    start = torch.as_tensor(generator.normal(size=(width, RANK)), dtype=torch.float32)
    write = start.to(device).requires_grad_()
    optimizer, targets = torch.optim.Adam([write], 0.05), torch.full((BATCH,), 48, device=device)

    def step() -> Tensor:
        optimizer.zero_grad()
        logits = patched(generator.integers(PROMPTS, size=BATCH), write)
        torch.nn.functional.cross_entropy(logits, targets).backward()
        optimizer.step()
        return write.grad

    return step


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--steps", type=int, default=50, help="in each round")
    options = parser.parse_args()
    shape, device, count = profile(options.name).model, options.device, options.steps

    sizes = shape.model_dump(include={"layers", "width", "heads"})
    model = jspace.new_model(seed=1, **sizes, device=device)
    operands = np.random.default_rng(1).integers(100, 1000, (PROMPTS, 2))
    prompts = np.array([f"{left}+{right}=" for left, right in operands])
    values = model.states(prompts[::-1])[model.layers // 2]
    entrants = {
        "baseline": hooked(neox(shape).to(device).eval().requires_grad_(False), prompts, values),
        "jspace": ours(model, prompts, values),
        "jspace with a cache": ours(model, model.cache(prompts), values),
    }
    steps = {name: trainer(each, shape.width, device) for name, each in entrants.items()}
    _, plain, cached = (step() for step in steps.values())
    difference = (cached - plain).norm() / plain.norm()
    print(f"The cache changes the gradient by {difference:.1e} of its length")
    if not difference < 1e-4:
        raise SystemExit("That is more than rounding.")
    rounds = {name: lambda s=step: [s() for _ in range(count)] for name, step in steps.items()}
    report(f"A step on a subspace of {options.name} on {device}", race(rounds, ROUNDS), count)


if __name__ == "__main__":
    main()
