"""Where a public model comes from: a bundle that vouches for its weights, or training."""

import shutil
from pathlib import Path

import pytest
import torch

import jspace
from support import plans
from support.forging import editing, entry

STUDY = Path(__file__).parents[2] / "audits/cpu_confirmatory"
WEIGHTS = "training/seed_{}/{}/checkpoints/step_30.safetensors"
SEED = plans.tiny()["seeds"][0]
OURS, RECORD = WEIGHTS.format(SEED, "correct"), f"training/seed_{SEED}/correct/unit.json"


@pytest.fixture
def copied(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "results")


@pytest.mark.parametrize("arm", ["correct", "deranged"])
def test_training_gives_the_very_model_that_execute_did(tiny_seal, tiny_run, arm, capsys):
    state = torch.get_rng_state()
    with torch.no_grad():  # as in a notebook that has switched gradients off
        trained = jspace.train_model(tiny_seal / "plan.toml", seed=SEED, arm=arm, device="cpu")
    loaded = jspace.load_model(tiny_run, seed=SEED, arm=arm, device="cpu")
    torch.testing.assert_close(
        trained.module.state_dict(), loaded.module.state_dict(), atol=0, rtol=0
    )
    assert torch.equal(torch.get_rng_state(), state)
    assert "30" in capsys.readouterr().err


def test_a_confirmation_trains_without_its_lock_on_any_seed(tmp_path, capsys):
    path = plans.write(tmp_path, plans.profile("cpu_confirmatory", **_two_steps()))
    assert jspace.train_model(path, seed=2**31, progress=False).layers == 6
    assert capsys.readouterr() == ("", "")


def _two_steps():
    training = {"steps": 2, "warmup_steps": 0, "decay_steps": 0}
    return {"training": training, "curriculum": [plans.stage("any", 2)]}


def test_training_that_diverges_gives_no_model(tmp_path):
    path = plans.write(tmp_path, plans.tiny(training={"learning_rate": 1e12}))
    with pytest.raises(jspace.RunError, match="diverged"):
        jspace.train_model(path, seed=1, device="cpu")


def test_other_weights_are_refused_even_with_a_record_to_match(copied):
    shutil.copy(copied / WEIGHTS.format(SEED, "no_carry"), copied / OURS)
    with pytest.raises(jspace.RunError, match="has changed"):
        jspace.load_model(copied, seed=SEED)
    with editing(copied / RECORD) as record:
        record["checkpoints"][-1] = entry(copied, OURS)
    with pytest.raises(jspace.RunError, match=r"unit\.json"):
        jspace.load_model(copied, seed=SEED)
    with editing(copied / "inventory.json") as inventory:
        files = inventory["files"]
        files[[each["path"] for each in files].index(RECORD)] = entry(copied, RECORD)
    with pytest.raises(jspace.RunError, match="another in inventory"):
        jspace.load_model(copied, seed=SEED)


def test_an_unfinished_run_gives_the_models_that_it_has(copied):
    (copied / "inventory.json").unlink()
    (copied / RECORD).unlink()
    assert jspace.load_model(copied, seed=SEED, arm="no_carry").width == 16
    with pytest.raises(jspace.InputError, match="has not finished"):
        jspace.load_model(copied, seed=SEED)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"seed": 1}, "Its seeds are .101, 102"),
        ({"seed": "101"}, "whole number"),
        ({"seed": 101, "arm": "Correct"}, "Choose from correct"),
        ({"seed": 101, "arm": "no_carry"}, "published without the weights"),
        ({"seed": 101, "device": "tpu"}, "Choose from auto"),
    ],
)
def test_a_model_that_is_not_there(options, words):
    with pytest.raises(jspace.InputError, match=words):
        jspace.load_model(STUDY, **options)


def test_a_comparison_has_no_model():
    with pytest.raises(jspace.InputError, match="not a lab plan"):
        jspace.train_model(STUDY.parents[1] / "examples/digits/plan.toml", seed=1)
    with pytest.raises(jspace.InputError, match="holds a comparison"):
        jspace.load_model(STUDY.parent / "carry", seed=1)
