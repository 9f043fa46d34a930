"""A cache gives what the prompts themselves would, for less work."""

import re
from functools import partial

import numpy as np
import pytest
import torch

import jspace
from jspace import Edit, Subspace

PROMPTS = ["372+465=8", "12+7=", "837-465=", "5+5=1", "250+125=", "461+128="]
ROWS = [4, 0, 2, 4, 1]
close = partial(torch.testing.assert_close, atol=1e-4, rtol=1e-4)


def drawn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(1))


@pytest.fixture(params=[None, 2], ids=["open", "cut"])
def model(request):
    return jspace.new_model(seed=1, layers=4, cut=request.param, device="cpu")


@pytest.mark.parametrize(
    "places",
    [
        [],
        [(0, -5, "residual")],
        [(2, 0, "residual")],
        [(4, 0, "residual")],
        [(2, -3, "mlp")],
        [(3, 0, "head1")],
        [(3, -2, "residual"), (1, 0, "head0")],
    ],
)
def test_answers_states_and_gradients_are_those_without_a_cache(model, places):
    def everything(prompts):
        write, values = drawn(48, 2).requires_grad_(), drawn(len(ROWS), 48).requires_grad_()
        edits = [
            Edit(layer, values, position=position, part=part, subspace=Subspace(write))
            for layer, position, part in places
        ]
        found = [model.logits(prompts, edits), model.ask(prompts, "ab", edits)]
        if edits:
            sum(each.square().mean() for each in found).backward()
        taps = ({}, {"position": -1}, {"part": "head2"})
        found += [model.states(prompts, edits, **tap) for tap in taps]
        return model.generate(prompts, edits), [*found, write.grad, values.grad]

    (answers, found), (plain_answers, plain) = (
        everything(each) for each in (model.cache(PROMPTS)[ROWS], [PROMPTS[row] for row in ROWS])
    )
    assert answers == plain_answers
    close(found, plain)


def test_only_what_follows_the_edit_is_computed(model):
    cache, ran = model.cache(PROMPTS[4:]), []
    for block in model.module.blocks:
        block.register_forward_pre_hook(lambda b, given: ran.append((b.layer, given[0].shape[1])))
    model.logits(cache, Edit(2, drawn(48), position=-1))
    assert ran == [(3, 2), (4, 2)]


def test_rows_are_selected_as_from_an_array_and_across_batches(model):
    prompts = np.array([f"{100 + n}+123=" for n in range(model.module.batch + 2)])
    cache, mask = model.cache(prompts), np.arange(len(prompts)) % 200 == 113
    for rows in (slice(-3, None), [-1, 0], mask):
        assert list(cache[rows]) == list(prompts[rows])
        close(model.logits(cache[rows]), model.logits(prompts[rows]))
    close(model.logits(cache[500:][torch.tensor([13])]), model.logits(prompts[-1:]))
    assert (model.held_out(cache) == model.held_out(prompts)).all()


@pytest.mark.parametrize("rows", [3, [], [6], [0.5], "a", [[0]], [True], None])
def test_a_selection_that_is_no_list_of_rows_is_refused(model, rows):
    with pytest.raises(jspace.InputError, match="rows"):
        model.cache(PROMPTS)[rows]


def test_stale_states_are_refused(model):
    cache = model.cache(PROMPTS)
    with pytest.raises(jspace.InputError, match=re.escape("another model's states")):
        jspace.new_model(seed=1, layers=4, device="cpu").logits(cache)
    model.module.blocks[0].qkv.weight.data[0, 0] *= -1
    with pytest.raises(jspace.InputError, match="weights have changed"):
        model.logits(cache[:2])
    close(model.logits(model.cache(cache)), model.logits(PROMPTS))


def test_weights_never_get_a_part_of_their_gradients(model):
    cache = model.cache(PROMPTS)
    model.module.requires_grad_()
    for read in (model.logits, model.states, lambda prompts: model.ask(prompts, "a")):
        with pytest.raises(jspace.InputError, match="only a part of their gradients"):
            read(cache)
    assert model.generate(cache) == model.generate(PROMPTS)
    with torch.no_grad():
        close(model.logits(cache), model.logits(PROMPTS))
