import numpy as np
import pytest
import torch

from jspace.lab.arithmetic.problems import TRAINING
from jspace.lab.arithmetic.samplers import Distribution
from jspace.lab.arithmetic.tokens import BOS, EOS, PAD, SEP, decode, encode
from jspace.lab.neural.generation import answer, generate
from jspace.lab.neural.model import Decoder, initial_model, rotate
from jspace.lab.neural.network import Hook, Prefixes, Reading
from jspace.lab.plan.sections import ModelShape
from jspace.stats.stream import Stream
from support import plans

SHAPE = ModelShape(layers=3, width=16, heads=2, rotary_base=10_000.0)
MODEL = initial_model(SHAPE, 1).requires_grad_(False)


def problems(widths, count=12):
    distribution = Distribution(("any",), widths, len(widths) > 1, TRAINING)
    return distribution.sample(Stream(1), np.arange(count))


def uncached(prompt, limit, hooks=()):
    tokens = [token for token in prompt.tolist() if token != PAD]
    for _ in range(limit):
        states = MODEL.forward(torch.tensor([tokens]), hooks=hooks).states
        tokens.append(int(MODEL.logits(states[-1])[0, -1].argmax()))
    return decode(tokens[-limit:])


def test_the_full_size_model_has_about_38_million_parameters():
    shape = plans.resolve(plans.profile("carry_discovery")).model
    with torch.device("meta"):
        size = sum(parameter.numel() for parameter in Decoder(shape).parameters())
    assert size == shape.parameters == 38_027_776


def test_batched_generation_equals_single_at_mixed_lengths():
    batch = problems((1, 2, 5, 18), 24)
    single = [
        uncached(row, width + 2) for row, width in zip(encode(batch), batch.width, strict=True)
    ]
    assert list(answer(MODEL, batch).itertuples(index=False)) == single


@pytest.mark.parametrize("layer", [1, 3])
def test_an_edit_fires_once_at_its_position_and_cached_equals_uncached(layer):
    prompts, calls = encode(problems((3,))), []

    def flip(state):
        calls.append(len(state))
        return -3 * state

    reading = Reading.of(MODEL, Prefixes(prompts), np.arange(12))
    hooks = [Hook(layer, reading.position, flip)]
    edited = generate(reading, np.full(12, 5), hooks)
    assert calls == [12]
    assert list(edited.itertuples(index=False)) == [uncached(row, 5, hooks) for row in prompts]
    assert not edited.equals(generate(reading, np.full(12, 5)))


def test_alternative_states_propagate_as_separate_edited_passes_would():
    prompts = encode(problems((3,)))
    reading = Reading.of(MODEL, Prefixes(prompts), np.arange(12))
    alternatives = torch.randn(12, 4, 16, generator=torch.Generator().manual_seed(0))
    together = reading.propagate(alternatives, 1, 3)
    for k in range(4):
        edit = Hook(1, reading.position, lambda state, k=k: alternatives[:, k])
        alone = MODEL.forward(torch.as_tensor(prompts), hooks=[edit]).states[3][:, -1]
        torch.testing.assert_close(together[:, k], alone)


def test_rotation_depends_on_distance_alone_and_stays_fp32_under_autocast():
    query, key = torch.randn(2, 8, generator=torch.Generator().manual_seed(0))
    turns = MODEL.angles
    with torch.autocast("cpu", torch.bfloat16):
        near, far, other = (
            (rotate(query, turns[a]) * rotate(key, turns[b])).sum().item()
            for a, b in ((3, 0), (58, 55), (4, 0))
        )
    assert near == pytest.approx(far, abs=1e-5)
    assert near != pytest.approx(other, abs=1e-2)


@pytest.mark.parametrize(
    "tokens",
    [
        [BOS, 49, SEP, 50],
        [BOS, 49, SEP, EOS],
        [BOS, EOS, 49, SEP],
        [BOS, SEP, 49, SEP],
        [BOS, 49, 50, PAD],
        [BOS, PAD, SEP, 50],
    ],
)
def test_a_prefix_cannot_hold_an_answer(tokens):
    with pytest.raises(ValueError, match="row 1"):
        Prefixes(np.array([[BOS, 49, SEP, PAD], tokens]))
