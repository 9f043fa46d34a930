"""`examples/patching`: its hook against sums by hand, and its study with three draws."""

import importlib.util
import shutil
import tomllib
from pathlib import Path

import pytest

import jspace
from support import plans

EXAMPLE = Path(__file__).parents[1] / "examples/patching"
ITEMS = [0, 5]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def script():
    pytest.importorskip("transformers")
    spec = importlib.util.spec_from_file_location("patching", EXAMPLE / "patching.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def model(script):
    from huggingface_hub import hf_hub_download

    try:
        for name in ("config.json", "model.safetensors"):
            hf_hub_download(script.MODEL, name, revision=script.REVISION)
    except OSError as error:
        pytest.skip(f"{script.MODEL} cannot be downloaded: {error}")
    return script.load_model()


def written_by(model, prompts, layer, head):
    """What a head adds to the residual stream at the last position, from the weights alone."""
    block, own = model.transformer.h[layer], slice(64 * head, 64 * (head + 1))
    stream = model.transformer(prompts, output_hidden_states=True).hidden_states[layer]
    projected = block.ln_1(stream) @ block.attn.c_attn.weight + block.attn.c_attn.bias
    query, key, value = (part[..., own] for part in projected.chunk(3, dim=-1))
    attention = (query[:, -1:] @ key.mT / 64**0.5).softmax(dim=-1)
    return (attention @ value)[:, 0] @ block.attn.c_proj.weight[own]


def test_a_patch_swaps_what_its_heads_write_and_nothing_else(script, model):
    pairs = script.make_pairs("selection", ITEMS)
    unpatched = script.lead(model, pairs.target, pairs).tolist()
    _, outputs = script.record(model, pairs)

    def check(layer, heads, change):
        def add(module, inputs, output):
            output[0][:, -1] += change

        with model.transformer.h[layer].attn.register_forward_hook(add):
            expected = script.lead(model, pairs.target, pairs).tolist()
        patched = script.patch(model, pairs, outputs, [(layer, head) for head in heads]).tolist()
        assert patched == pytest.approx(expected, abs=1e-3)
        assert patched != pytest.approx(unpatched, abs=0.1)

    for layer, head in [(3, 10), (5, 9)]:
        source, target = (written_by(model, prompts, layer, head) for prompts in pairs[:2])
        check(layer, [head], source - target)

    whole = []
    with model.transformer.h[4].attn.register_forward_hook(lambda *call: whole.append(call[2][0])):
        model.transformer(pairs.source)
        model.transformer(pairs.target)
    check(4, range(12), (whole[0] - whole[1])[:, -1])

    _, own = script.record(model, pairs._replace(source=pairs.target))
    assert script.patch(model, pairs, own, script.CHOSEN).tolist() == pytest.approx(unpatched)


def test_the_study_runs_from_its_seal_to_its_audit(script, model, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "study"))
    jspace.seal("plan.toml", tmp_path / "uncut")
    # Each draw is a start of PyTorch, and three are the fewest that any confidence allows.
    cut = {"draw_seeds": 3, "alpha": 0.25, "confidence": 0.5, "items": ITEMS}
    sealed = jspace.seal(plans.write(Path(), tomllib.loads(Path("plan.toml").read_text()) | cut))
    seeds = jspace.draw(sealed.path, "marmalade")
    audit = jspace.verify(jspace.execute(sealed.path, progress=False).path)
    assert audit.verified

    # The draws change with jspace's source, so the result is held against the same draws.
    pairs = script.make_pairs("test", ITEMS)
    in_source, outputs = script.record(model, pairs)
    unpatched = script.lead(model, pairs.target, pairs)
    chosen, *drawn = (
        (script.patch(model, pairs, outputs, heads) - unpatched).sum().item()
        / (in_source - unpatched).sum().item()
        for heads in [script.CHOSEN, *map(script.random_heads, seeds)]
    )
    assert chosen > 0.5
    effect = audit.to_frame()["mean_effect"].item()
    assert effect == pytest.approx(chosen - sorted(drawn)[1], abs=1e-3)


def test_the_test_prompts_are_new_and_twins_differ_in_their_answer(script):
    selection, test = script.make_pairs("selection"), script.make_pairs("test")
    assert not {*selection.source[:, 1:].flatten().tolist()} & {*test.source.flatten().tolist()}
    for source, target, *answers in zip(*(part.tolist() for part in test), strict=True):
        assert sorted(source) == sorted(target)
        assert [each[each.index(each[-1]) + 1] for each in (source, target)] == answers
        assert answers[0] != answers[1]


def test_random_heads_match_the_chosen_layers_and_leave_no_head_out(script):
    draws = [script.random_heads(seed) for seed in range(200)]
    for heads in draws:
        assert sorted(layer for layer, _ in set(heads)) == [layer for layer, _ in script.CHOSEN]
    assert len(set().union(*draws)) == 3 * 12
