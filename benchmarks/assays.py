"""Times all assays on 512 pairs, beside GPT-NeoX's batched `generate` with forward hooks.

    python benchmarks/assays.py

Both models are untrained, and so decode every output to its limit of five tokens.
"""

import numpy as np
import torch
from baseline import neox, profile, race, report

from jspace.lab.arithmetic.panels import build_panels
from jspace.lab.arithmetic.problems import Problems
from jspace.lab.arithmetic.tokens import encode
from jspace.lab.neural.assays import Move, run_assays
from jspace.lab.neural.geometry import fit_bases
from jspace.lab.neural.model import initial_model
from jspace.lab.neural.network import Prefixes
from jspace.lab.records import Site
from jspace.lab.terms import EDITED_BASES

SITE = Site(upstream=5, source=6, rank=8)


@torch.no_grad()
def hooked_assays(model, pairs, bases) -> None:
    clean, corrupt = (
        torch.tensor(encode(Problems.from_frame(pairs, s))) for s in ("clean_", "corrupt_")
    )
    projectors = {b: torch.tensor(bases.projector(b, SITE.rank)) for b in EDITED_BASES}

    def generate(prompts, *edits):
        def hook(change):
            def at_sep(module, inputs, states):
                if states.shape[1] > 1:  # the pass over the prompt
                    states[:, -1] = change(states[:, -1])

            return at_sep

        layers = model.gpt_neox.layers
        handles = [layers[layer - 1].register_forward_hook(hook(f)) for layer, f in edits]
        model.generate(
            prompts, attention_mask=torch.ones_like(prompts), max_new_tokens=5, do_sample=False
        )
        for handle in handles:
            handle.remove()

    kept = {}
    generate(clean, (SITE.source, lambda state: kept.setdefault("clean", state.clone())))
    generate(corrupt, (SITE.upstream, lambda state: kept.setdefault("corrupt", state.clone())))
    transplant = (SITE.upstream, lambda state: kept["corrupt"])
    generate(clean, transplant)
    for basis in EDITED_BASES:
        restore = (SITE.source, Move(kept["clean"], basis, projectors))
        generate(clean, (SITE.source, Move(torch.tensor(bases.mean), basis, projectors)))
        generate(corrupt, restore)
        generate(clean, transplant, restore)


def main() -> None:
    plan = profile("demo")
    panels, ours, theirs = build_panels(plan), initial_model(plan.model, 1), neox(plan.model).eval()
    prefixes = Prefixes(encode(Problems.from_frame(panels["geometry_fit"])[np.arange(64)]))
    bases, pairs = (
        fit_bases(ours, prefixes, SITE.pair, plan.geometry, 1),
        panels["pairs_correct"][:512],
    )
    entrants = {
        "baseline": lambda: hooked_assays(theirs, pairs, bases),
        "jspace": lambda: run_assays(ours, pairs, SITE, bases),
    }
    report("All assays on 512 pairs, at the demo's shape", race(entrants, 5))


if __name__ == "__main__":
    main()
