"""Patches attention heads of DistilGPT2 from one prompt into its twin, to see which carry a copy.

python patching.py survey                       every head alone, on the selection prompts
python patching.py CONDITION SEED ITEMS OUTPUT  `chosen` or `random` heads, on the test prompts
"""

import csv
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import GPT2LMHeadModel

MODEL, REVISION = "distilbert/distilgpt2", "2290a62682d06624634c1f46a6ad5be0f47f38aa"
LAYERS, HEADS, HEAD_WIDTH, START_TOKEN = 6, 12, 64, 50256
PAIRS, LENGTH = 32, 10
# Even ids and odd ids, so that the two sets of prompts share nothing but the start token.
TOKENS = {"selection": range(1000, 10000, 2), "test": range(1001, 10000, 2)}

Head = tuple[int, int]  # a layer and a head in it, both counted from 0
Outputs = dict[int, Tensor]  # for each layer, [pair, head, width] at the last position

# Every head that shifts the lead by more than one logit in the survey.
CHOSEN: list[Head] = [(3, 2), (3, 10), (3, 11), (4, 6), (4, 9), (5, 9)]


class Pairs(NamedTuple):
    """Twin prompts [pair, position], and the token [pair] with which each should go on."""

    source: Tensor
    target: Tensor
    source_answer: Tensor
    target_answer: Tensor


def make_pairs(split: str, items: Sequence[int] = range(PAIRS)) -> Pairs:
    """Random tokens `.. A B .. C D .. A`, and their twins `.. A D .. C B .. A`.

    Twins hold the same tokens, so a head gains nothing by favouring whatever is in the prompt.
    """
    rng, rows = random.Random(split), []
    for _ in range(PAIRS):
        source = rng.sample(TOKENS[split], LENGTH)
        b, d = rng.sample(range(1, LENGTH, 2), 2)
        target = source.copy()
        target[b], target[d] = source[d], source[b]
        prompts = ([START_TOKEN, *tokens, tokens[b - 1]] for tokens in (source, target))
        rows.append((*prompts, source[b], target[b]))
    return Pairs(*map(torch.tensor, zip(*(rows[item] for item in items), strict=True)))


def load_model() -> GPT2LMHeadModel:
    return GPT2LMHeadModel.from_pretrained(MODEL, revision=REVISION).eval().requires_grad_(False)


def lead(model: GPT2LMHeadModel, prompts: Tensor, pairs: Pairs) -> Tensor:
    """The logit of the source's answer less that of the target's, after each prompt."""
    logits = model(prompts, logits_to_keep=1).logits[:, 0]
    rows = torch.arange(len(logits))
    return logits[rows, pairs.source_answer] - logits[rows, pairs.target_answer]


@contextmanager
def at_heads(model: GPT2LMHeadModel, visit: Callable[[int, Tensor], None]) -> Iterator[None]:
    """Lets `visit` read or overwrite the outputs of each layer's heads at the last position.

    They lie side by side in the input of `attn.c_proj`, which mixes them into the residual stream.
    """

    def hook(layer: int, _: nn.Module, inputs: tuple[Tensor]) -> None:
        visit(layer, inputs[0][:, -1].view(-1, HEADS, HEAD_WIDTH))

    with ExitStack() as hooks:
        for layer, block in enumerate(model.transformer.h):
            hooks.enter_context(block.attn.c_proj.register_forward_pre_hook(partial(hook, layer)))
        yield


def record(model: GPT2LMHeadModel, pairs: Pairs) -> tuple[Tensor, Outputs]:
    """The lead after the source prompts, and what the heads put out there."""
    outputs: Outputs = {}
    with at_heads(model, lambda layer, own: outputs.update({layer: own.clone()})):
        return lead(model, pairs.source, pairs), outputs


def patch(model: GPT2LMHeadModel, pairs: Pairs, outputs: Outputs, heads: list[Head]) -> Tensor:
    """The lead after the target prompts, when these heads put out what was recorded."""

    def replace(layer: int, own: Tensor) -> None:
        here = [head for at, head in heads if at == layer]
        own[:, here] = outputs[layer][:, here]

    with at_heads(model, replace):
        return lead(model, pairs.target, pairs)


def random_heads(seed: int) -> list[Head]:
    """As many heads of each layer as were chosen there. Chosen heads may come up like any other."""
    rng, counts = random.Random(seed), Counter(layer for layer, _ in CHOSEN)
    return [(layer, head) for layer in counts for head in rng.sample(range(HEADS), counts[layer])]


def survey() -> None:
    model, pairs = load_model(), make_pairs("selection")
    (_, outputs), unpatched = record(model, pairs), lead(model, pairs.target, pairs)
    shifts = {
        head: (patch(model, pairs, outputs, [head]) - unpatched).mean().item()
        for head in product(range(LAYERS), range(HEADS))
    }
    for (layer, head), shift in sorted(shifts.items(), key=lambda each: -each[1]):
        print(f"{layer}.{head:<3}{shift:+.2f}")


def score(condition: str, seed: str, items_file: str, output: str) -> None:
    """Writes how far the patch shifts each pair's lead, and how far the whole source would."""
    heads = {"chosen": CHOSEN, "random": random_heads(int(seed))}[condition]
    print("Patching the heads", heads)
    items = [int(item) for item in Path(items_file).read_text().split()]
    model, pairs = load_model(), make_pairs("test", items)
    (in_source, outputs), unpatched = record(model, pairs), lead(model, pairs.target, pairs)
    shift, gap = patch(model, pairs, outputs, heads) - unpatched, in_source - unpatched
    rows = zip(items, shift.tolist(), gap.tolist(), strict=True)
    with Path(output).open("w", newline="") as file:
        csv.writer(file).writerows([("item_id", "shift", "gap"), *rows])


if __name__ == "__main__":
    if sys.argv[1:] == ["survey"]:
        survey()
    else:
        score(*sys.argv[1:])
