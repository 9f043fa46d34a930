from unittest import mock

import pytest
import safetensors.torch
import torch

from jspace.lab.arithmetic.curriculum import batches
from jspace.lab.arithmetic.tokens import PAD, SEP
from jspace.lab.neural.checkpoints import serialize
from jspace.lab.neural.devices import training_dtype
from jspace.lab.neural.learner import Learner, answer_loss, learning_rate, padded_batch
from jspace.lab.neural.model import initial_model
from jspace.lab.terms import Unit
from support import plans

PLAN = plans.resolve(plans.tiny(curriculum=[plans.stage("mixed", 30, 1, 3, ragged=True)]))
BATCHES = [tokens for _, tokens in batches(PLAN, Unit(1, "correct"), 0)]


def learner(dtype=torch.float32):
    return Learner(initial_model(PLAN.model, 1), PLAN.training, dtype)


def test_the_rate_warms_up_holds_and_decays():
    rules = plans.resolve(plans.profile("carry_discovery")).training
    steps = [1, 1_000, 2_000, 54_000, 57_000, 60_000]
    expected = [1.5e-7, 1.5e-4, 3e-4, 3e-4, 1.65e-4, 3e-5]
    assert [learning_rate(step, rules) for step in steps] == pytest.approx(expected)


def test_the_loss_is_the_mean_over_answer_and_eos_tokens():
    model, losses = learner().model, []
    for row in BATCHES[0].tolist():
        tokens = [token for token in row if token != PAD]
        log_p = model.logits(model.forward(torch.tensor([tokens])).states[-1])[0].log_softmax(-1)
        losses += [-log_p[i, tokens[i + 1]] for i in range(tokens.index(SEP), len(tokens) - 1)]
    torch.testing.assert_close(
        answer_loss(model, padded_batch(BATCHES[0])), torch.stack(losses).mean()
    )


def test_weight_decay_skips_norm_gains():
    subject = learner()
    names = {parameter: name for name, parameter in subject.model.named_parameters()}
    for group in subject.optimizer.param_groups:
        assert all(("norm" in names[p]) == (group["weight_decay"] == 0) for p in group["params"])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_a_restored_learner_goes_on_bit_for_bit(dtype):
    first, second = learner(dtype), learner(dtype)
    losses = [first.step(tokens, 0.01) for tokens in BATCHES[:8]]
    second.restore(safetensors.torch.load(serialize(first.state())))
    for subject in (first, second):
        losses += [subject.step(tokens, 0.01) for tokens in BATCHES[8:12]]
    assert serialize(first.state()) == serialize(second.state())
    assert first.scaler.state_dict() == second.scaler.state_dict()
    assert losses[-1] < losses[0] - 1


def test_a_step_that_the_scaler_skips_is_no_divergence():
    subject = learner(torch.float16)
    subject.scaler.load_state_dict(subject.scaler.state_dict() | {"scale": 2.0**40})
    before = serialize(subject.model.state_dict())
    assert 0 < subject.step(BATCHES[0], 0.01) < 10
    assert serialize(subject.model.state_dict()) == before
    assert subject.scaler.get_scale() == 2.0**39


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float16)])
def test_emulated_bf16_does_not_count(native, dtype):
    def supported(including_emulation=True):
        return native or including_emulation

    with mock.patch("torch.cuda.device"), mock.patch("torch.cuda.is_bf16_supported", supported):
        assert training_dtype(torch.device("cuda")) == dtype
