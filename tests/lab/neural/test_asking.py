"""New models, their queries and their cut."""

import re

import pytest
import torch

import jspace
from jspace import Edit
from jspace.lab.arithmetic.prompts import Prompts
from jspace.lab.neural.network import Prefixes, Reading

PROMPTS, DONORS = ["372+465=", "12+7=", "250+125="], ["214+315=", "88+9=", "460+380="]


def new(**options):
    return jspace.new_model(**{"seed": 1, "layers": 4, "device": "cpu"} | options)


@pytest.mark.parametrize("cut", [None, 2])
def test_each_query_is_answered_as_if_it_alone_followed_the_prompt(cut):
    model = new(cut=cut)
    for row, prompt in enumerate(PROMPTS):
        for column, letter in enumerate("abZ"):
            tokens = torch.tensor([[*Prompts.parse([prompt]).tokens()[0], ord(letter)]])
            alone = model.module.logits(model.module.forward(tokens).states[-1][0, -1])
            torch.testing.assert_close(model.ask(PROMPTS, "abZ")[row, column], alone)
            torch.testing.assert_close(model.ask([prompt], letter)[0, 0], alone)


@pytest.mark.parametrize("cut", [None, 1, 2, 3])
@pytest.mark.parametrize("layer", [1, 2, 3])
def test_the_state_at_the_cut_and_no_other_decides_all_that_follows(cut, layer):
    """Before the cut a state is joined by more of the question, and after it by earlier states."""
    model = new(cut=cut)
    edit = Edit(layer, model.states(DONORS)[layer])
    reads = (
        lambda prompts, *edits: model.ask(prompts, "ab", *edits),
        lambda prompts, *edits: model.logits([f"{prompt}1" for prompt in prompts], *edits),
    )
    for read in reads:
        assert torch.allclose(read(PROMPTS, edit), read(DONORS), atol=1e-4) == (layer == cut)


@pytest.mark.parametrize("cut", [None, 2])
def test_generating_a_token_at_a_time_keeps_the_cut(cut):
    module = new(cut=cut).module
    tokens = torch.as_tensor(Prompts.parse(["372+465=83"]).tokens())
    past = module.forward(tokens[:, :-3]).past
    for position in (-3, -2, -1):
        step = module.forward(tokens[:, position, None], past)
        past, whole = step.past, module.forward(tokens).states[-1][:, position]
        torch.testing.assert_close(step.states[-1][:, 0], whole)


@pytest.mark.parametrize("cut", [None, 2])
@pytest.mark.parametrize("layer", [1, 2, 3])
@pytest.mark.parametrize("position", [-3, -1, 0])
def test_bases_follow_states_as_edits_do(cut, layer, position):
    model, prompts = new(cut=cut), PROMPTS[::2]
    states = torch.randn(2, 3, 48, generator=torch.Generator().manual_seed(1))
    reading = Reading.of(model.module, Prefixes(Prompts.parse(prompts).tokens(), position), [0, 1])
    asked, plain = reading.finish(states, layer, ord("a")), reading.finish(states, layer)
    for choice in range(3):
        edit = Edit(layer, states[:, choice], position=position)
        torch.testing.assert_close(asked[:, choice], model.ask(prompts, "a", edit)[:, 0])
        torch.testing.assert_close(plain[:, choice], model.logits(prompts, edit))


@pytest.mark.parametrize(("cut", "layer"), [(None, 3), (3, 2)])
def test_bases_within_the_question_are_fitted_on_the_states_there(cut, layer):
    model, prompts = new(cut=cut), [f"{100 + 7 * n}+{400 - 3 * n}=" for n in range(60)]
    states = model.states(prompts, position=-3)[layer]
    leading = torch.linalg.svd(states - states.mean(0)).Vh[0]
    found = model.bases(layer, 1, prompts, position=-3, queries="a")["pca"]
    assert abs(leading @ found.write).item() == pytest.approx(1, abs=1e-4)
    reading = Reading.of(model.module, Prefixes(Prompts.parse(prompts).tokens(), -3), range(60))
    carried = reading.propagate(reading.states[0][:, None], 0, layer)
    torch.testing.assert_close(carried[:, 0], states)


def test_the_candidate_depends_on_the_queries_and_the_controls_do_not():
    model, prompts = new(cut=2), [f"{100 + 7 * n}+{400 - n}=" for n in range(60)]
    ab, ba, c = (model.bases(2, 1, prompts, queries=letters) for letters in ("ab", "ba", "c"))
    projectors = [each["candidate"].project(torch.eye(48)) for each in (ab, ba, c)]
    assert torch.allclose(projectors[0], projectors[1], atol=1e-4)
    assert not torch.allclose(projectors[0], projectors[2], atol=1e-2)
    assert torch.equal(ab["pca"].write, c["pca"].write)


def test_a_new_model_follows_its_seed_alone_and_can_be_trained():
    before = torch.get_rng_state()
    model, answers = new(cut=2), torch.tensor([[1, 2], [3, 4], [5, 6]])
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.equal(model.ask(PROMPTS, "a"), new(cut=2).ask(PROMPTS, "a"))
    assert not torch.equal(model.ask(PROMPTS, "a"), new(cut=2, seed=2).ask(PROMPTS, "a"))
    assert not model.ask(PROMPTS, "a").requires_grad
    optimizer = torch.optim.Adam(model.module.requires_grad_().parameters(), 3e-3)
    for _ in range(60):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model.ask(PROMPTS, "ab").mT, answers).backward()
        optimizer.step()
    assert torch.equal(model.ask(PROMPTS, "ab").argmax(-1), answers)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: new(cut=0), "1 to 3 for cut"),
        (lambda: new(cut=4), "1 to 3 for cut"),
        (lambda: new(width=50), "multiple of twice the 3 heads"),
        (lambda: new(layers=1), "layers"),
        (lambda: new(heads=2.0), "whole number for heads"),
        (lambda: new(seed=-1), "A seed is"),
        (lambda: new().ask(PROMPTS, ["carry"]), "one letter for each query"),
        (lambda: new().ask(PROMPTS, ""), "one letter for each query"),
        (lambda: new().ask(PROMPTS, "a1"), "one letter for each query"),
        (lambda: new().bases(2, 1, queries="é"), "one letter for each query"),
        (lambda: new().bases(4, 1, PROMPTS, queries="a"), "No query reads layer 4"),
        (lambda: new().ask(PROMPTS, Edit(1, torch.zeros(48))), "and not <class"),
        (lambda: new().bases(4, 1, PROMPTS, position=-1), "No answer depends on layer 4"),
        (lambda: new(cut=2).bases(2, 1, PROMPTS, position=-1), "No answer depends on layer 2"),
        (lambda: new().bases(2, 1, PROMPTS, position=-6), "a prompt's start"),
        (lambda: new().bases(2, 1, position=-1), "need prompts of your own"),
    ],
)
def test_what_could_never_work_is_refused_by_its_cause(call, words):
    with pytest.raises(jspace.InputError, match=re.escape(words)):
        call()
