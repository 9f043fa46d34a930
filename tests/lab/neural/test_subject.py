"""The public model: each edit against the same change made by hand in the module."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import load_file

import jspace
from jspace import Edit, Subspace

STUDY = Path(__file__).parents[3] / "audits/cpu_confirmatory"
PROMPTS, DONORS = ["372+465=", "837-465=", "250+125="], ["214+315=", "529-214=", "460+380="]
ZERO = torch.zeros(48)


@pytest.fixture(scope="module")
def model():
    return jspace.load_model(STUDY, seed=101, device="cpu")


def test_it_adds_and_subtracts_and_goes_on_from_a_begun_answer(model):
    assert model.generate([*PROMPTS, "372+465=8", "372+465=83"]) == [
        *("837", "372", "375"),
        *("837", "837"),
    ]
    assert model.generate(["372+465=1"])[0].startswith("1")
    assert model.logits(PROMPTS).argmax(-1).tolist() == list(b"833")


def test_prompts_of_mixed_shapes_keep_their_order_and_their_own_values(model):
    prompts = ["372+465=8", "12+7=", "837-465=", "5+5=1", "250+125="]
    values = torch.randn(5, 48, generator=torch.Generator().manual_seed(1))
    singly = [model.logits([p], Edit(3, v)) for p, v in zip(prompts, values, strict=True)]
    torch.testing.assert_close(
        model.logits(prompts, Edit(3, values)), torch.cat(singly), atol=1e-3, rtol=0
    )


def test_more_prompts_than_one_batch(model):
    prompts = [f"{100 + n}+123=" for n in range(model.module.batch + 2)]
    torch.testing.assert_close(model.states(prompts)[4][-2:], model.states(prompts[-2:])[4])


def test_the_parts_add_up_to_the_stream(model):
    stream = model.states(PROMPTS)
    written = [model.states(PROMPTS, part=part) for part in model.parts if part != "residual"]
    assert (list(stream), list(written[0])) == ([*range(7)], [*range(1, 7)])
    for layer in range(1, 7):
        total = stream[layer - 1] + sum(each[layer] for each in written)
        torch.testing.assert_close(total, stream[layer], atol=1e-4, rtol=0)


@pytest.mark.parametrize("part", ["residual", "head0", "head2", "mlp"])
@pytest.mark.parametrize("position", [-3, 0])
def test_putting_a_state_back_changes_nothing_and_another_value_arrives(model, part, position):
    where = {"position": position, "part": part}
    own, other = (model.states(prompts, **where)[2] for prompts in (PROMPTS, DONORS))
    assert torch.equal(model.logits(PROMPTS, Edit(2, own, **where)), model.logits(PROMPTS))
    assert torch.equal(model.states(PROMPTS, Edit(2, other, **where), **where)[2], other)
    assert not torch.equal(model.logits(PROMPTS, Edit(2, other, **where)), model.logits(PROMPTS))


@pytest.mark.parametrize(
    ("part", "matrix", "columns"),
    [("head1", "attention_out", slice(16, 32)), ("mlp", "mlp_out", slice(None))],
)
def test_zeroing_a_part_everywhere_equals_zeroing_its_weights(model, part, matrix, columns):
    changed = jspace.load_model(STUDY, seed=101, device="cpu")
    getattr(changed.module.blocks[2], matrix).weight[:, columns] = 0
    edits = [Edit(3, ZERO, position=position, part=part) for position in range(-9, 1)]
    torch.testing.assert_close(
        model.logits(PROMPTS, edits), changed.logits(PROMPTS), atol=1e-3, rtol=0
    )


def test_an_edit_acts_at_its_position_while_the_answer_is_generated(model):
    donors = model.states(["214+315=5"], position=1)[6]
    assert model.generate(["372+465="], Edit(6, donors, position=1))[0][:2] == "82"


def test_a_subspace_takes_the_values_coordinates_and_keeps_the_rest(model):
    write = np.random.default_rng(1).normal(size=(48, 3))  # neither orthogonal nor of unit length
    own, other = model.states(PROMPTS)[4], model.states(DONORS)[4]
    edited = model.states(PROMPTS, Edit(4, other, subspace=Subspace(write)))[4]
    inside, outside = np.split(np.linalg.svd(write)[0], [3], axis=1)
    assert edited.numpy() @ inside == pytest.approx(other.numpy() @ inside, abs=1e-4)
    assert edited.numpy() @ outside == pytest.approx(own.numpy() @ outside, abs=1e-4)


def test_gradients_reach_a_subspace_and_not_the_model(model):
    write = torch.eye(48)[:, :2].requires_grad_()
    edit = Edit(4, model.states(DONORS)[4], subspace=Subspace(write))
    model.logits(PROMPTS, edit).square().sum().backward()
    assert write.grad.abs().sum() > 0
    assert all(parameter.grad is None for parameter in model.module.parameters())


@pytest.mark.slow
def test_the_default_bases_are_the_published_ones(model):
    stored, found = load_file(STUDY / "geometry/seed_101/correct.safetensors"), model.bases(6, 8)
    write, read = stored["5-6/balanced_write"], stored["5-6/balanced_read"]
    projectors = {
        "candidate": write[:, :8] @ read[:, :8].T,
        "complement": write[:, 8:] @ read[:, 8:].T,
        **{name: stored[f"5-6/{name}"] @ stored[f"5-6/{name}"].T for name in ("pca", "random")},
    }
    for name, projector in projectors.items():
        assert (
            pytest.approx(projector, abs=0.02)
            == found[name].project(np.eye(48, dtype=int)).numpy().T
        )


def test_bases_see_no_digit_past_their_position(model):
    questions = [f"{100 + 7 * n}+{400 - n}=" for n in range(20)]
    plain, told = (model.bases(3, 2, [q + end for q in questions]) for end in ("", "999"))
    assert torch.equal(plain["candidate"].write, told["candidate"].write)


def test_the_panels_are_held_out_and_half_of_all_problems_are(model):
    panel = pd.read_parquet(STUDY / "prereg/panels/iid.parquet").head(200)
    prompts = panel["left"].astype(str) + panel["operator"] + panel["right"].astype(str) + "="
    assert model.held_out(prompts).all()
    assert 0.4 < model.held_out([f"{n}+{n + 31}=" for n in range(100, 900)]).mean() < 0.6


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m: m.generate("1+1="), "Give a list of prompts"),
        (lambda m: m.generate([]), "no prompts"),
        (lambda m: m.generate(["372 + 465"]), "'372 + 465' is not a prompt"),
        (lambda m: m.generate(["072+465="]), "leading zeros"),
        (lambda m: m.generate(["1+1=222"]), "too many digits"),
        (lambda m: m.states(PROMPTS, position=1), "Write the answer's first digits"),
        (lambda m: m.states(PROMPTS, part="head3"), "Choose from residual, head0"),
        (lambda m: m.logits(PROMPTS, Edit(7, ZERO)), "0 to 6"),
        (lambda m: m.logits(PROMPTS, Edit(0, ZERO, part="mlp")), "1 to 6"),
        (lambda m: m.logits(PROMPTS, Edit(2.0, ZERO)), "whole number"),
        (lambda m: m.logits(PROMPTS, Edit(2, ZERO, position=-10)), "is before"),
        (lambda m: m.generate(PROMPTS, Edit(2, ZERO, position=5)), "past the end"),
        (lambda m: m.logits(PROMPTS, Edit(2, torch.zeros(2, 48))), "must be [3, 48]"),
        (lambda m: m.logits(PROMPTS, Edit(2, m.states(DONORS))), "a tensor or an array"),
        (lambda m: m.logits(PROMPTS, Edit(2, ZERO / 0)), "not finite"),
        (lambda m: m.logits(PROMPTS, [(2, ZERO)]), "must be a jspace.Edit"),
        (lambda m: m.logits(PROMPTS, Edit(2, ZERO, subspace=np.eye(48))), "jspace.Subspace"),
        (lambda m: m.logits(PROMPTS, Edit(2, ZERO, subspace=Subspace(np.eye(4)))), "width 48"),
        (lambda m: Subspace(np.zeros((2, 48))), "a direction in each column"),
        (lambda m: Subspace(np.ones((48, 2))), "independent"),
        (lambda m: Subspace(np.eye(4)).project(ZERO), "cannot project"),
        (lambda m: m.generate(PROMPTS, None), "must be a jspace.Edit"),
        (lambda m: m.bases(3, 2, upstream=3), "0 to 2"),
        (lambda m: m.bases(3, 4, PROMPTS), "more than 3 prompts"),
        (lambda m: m.bases(3, 2, position=1), "prompts of your own"),
    ],
)
def test_what_could_never_work_is_refused_by_its_cause(model, call, words):
    with pytest.raises(jspace.InputError, match=re.escape(words)):
        call(model)
