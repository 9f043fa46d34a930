"""The queries study's assays and registered contrasts, on networks whose workings are known."""

import importlib
import sys
import tomllib
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import torch

import jspace
from support import plans

pytestmark = pytest.mark.slow
STUDY = Path(__file__).parents[2] / "studies/queries"
FIT, TEST = (pd.read_csv(STUDY / f"{name}.csv", index_col="item_id") for name in ("fit", "test"))
CONTRASTS = [
    contrast
    for contrast in tomllib.loads((STUDY / "plan.toml").read_text(encoding="utf-8"))["contrasts"]
    if (contrast["treatment"], contrast["controls"]) == ("cut_single", ["cut_random"])
]
MARGINS = {contrast["metric"]: contrast["margin"] for contrast in CONTRASTS}
EVERY = {"transfer", "specificity", "no_dissociation", "rescue", "nines"}
PASSED = {
    "Shared": EVERY,
    "Private": {"transfer", "specificity", "rescue"},
    "Recomputed": set(),
    "ColumnSum": {"transfer", "no_dissociation", "rescue"},
    "Downstream": set(),
}
PASSED_BY_THE_SCEPTICS = {
    "Dormant": {"transfer", "specificity", "no_dissociation"},
    "Flag": EVERY - {"nines"},
    "Graded": EVERY - {"nines"},
    "Pooled": {"transfer", "specificity", "rescue"},
    # These are the limits that the study's page states.
    **dict.fromkeys(["Aligned", "Running", "Paired", "Levered"], EVERY),
}


def scripts():
    """The scripts import each other by short names, which must not outlast this."""
    names = [path.stem for path in STUDY.glob("*.py") if path.stem != "figure"]
    others = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(STUDY)
        found = {name: importlib.import_module(name) for name in names}
    for name in names:
        del sys.modules[name]
    sys.modules.update(others)
    return SimpleNamespace(**found)


study = scripts()


def network(name):
    return getattr(study.known, name)()


def sites(model):
    return study.assays.at_site(model, FIT[::2], TEST)


@cache
def tried(name):
    model = network(name)
    return study.trial.trial(model, model.span(), FIT[::2], TEST)


@pytest.mark.parametrize("name", PASSED | PASSED_BY_THE_SCEPTICS)
def test_no_choice_of_subspace_passes_an_assay_that_the_network_should_fail(name):
    _, test = sites(network(name))
    assert test.kept(test.answers(), study.task.QUERIES).all()
    passed = {assay for assay, margin in MARGINS.items() if tried(name)[assay] > margin}
    assert passed == (PASSED | PASSED_BY_THE_SCEPTICS)[name]


@pytest.mark.parametrize("name", PASSED)
def test_the_registered_contrasts_tell_the_networks_apart(name, tmp_path):
    """They are taken as claims about this one network, and its direction suits all four users."""
    model = network(name)
    fit, test = sites(model)
    drawn = torch.randn(model.width, 1, generator=torch.Generator().manual_seed(1))
    directions = {
        "cut_single": study.assays.trained(fit, study.task.USERS),
        "cut_random": jspace.Subspace(drawn),
    }
    assays = study.assays.Assays(fit, test)
    scores = {condition: assays.scores(direction) for condition, direction in directions.items()}
    words = dict.fromkeys(["name", "hypothesis", "already_seen"], "known")
    plan = {"kind": "comparison", "method": 3, **words, "items": "test.csv", "contrasts": CONTRASTS}
    TEST.to_csv(tmp_path / "test.csv")
    sealed = jspace.seal(plans.write(tmp_path, plan), tmp_path / "seal")
    rows = pd.concat(scores, names=["condition"]).reset_index()
    audit = jspace.verify(jspace.record(sealed.path, rows, tmp_path / "results").path)
    supported = {each.name for each in audit.contrasts if each.status == "SUPPORTED"}
    assert supported == {f"cut_single_{assay}" for assay in PASSED[name]}


def test_one_query_is_enough_to_find_a_shared_carry():
    fit, test = sites(network("Shared"))
    scores = study.assays.Assays(fit, test).scores(study.assays.trained(fit, "h"))
    assert scores[[*EVERY]].mean().min() > 0.95


def test_a_shared_carry_can_fail_in_another_basis():
    _, test = sites(network("Sheared"))
    assert test.kept(test.answers(), study.task.QUERIES).all()
    assert tried("Sheared")["rescue"] < MARGINS["rescue"]


def test_the_rejected_assays_err_as_the_page_says():
    assert tried("Downstream")[["probe", "others_kept", "own_rescue"]].min() == 1
    assert tried("Downstream")["rescue"] == 0
    assert tried("Shared")["no_edit_found"] < 0.6 < tried("Recomputed")["no_edit_found"]


def test_a_copy_of_the_hundreds_moves_no_carry():
    """The carry study's pairs let it pass in one case of six."""
    model = network("ColumnSum")
    model.planted = ("first", "hundreds")
    scores = study.assays.Assays(*sites(model)).scores(model.span())
    assert not scores.to_numpy().any()


def test_every_item_is_what_plain_arithmetic_says():
    def facts(prompt):
        a, b = prompt[:3], prompt[4:7]
        assert str(int(a)) + "+" + str(int(b)) + "=" == prompt
        columns = [int(x) + int(y) for x, y in zip(a, b, strict=True)]
        carry = int(int(a[1:]) + int(b[1:]) >= 100)
        return SimpleNamespace(carry=carry, columns=columns, tops=a[0] + b[0], ends=a[2] + b[2])

    items, sides = pd.concat([FIT, TEST]), ["recipient", "donor", "sham", "twin"]
    for item in items.itertuples():
        recipient, donor, sham, twin = (facts(getattr(item, side)) for side in sides)
        assert item.carry == recipient.carry == sham.carry == 1 - donor.carry == 1 - twin.carry
        assert (sham.tops, twin.tops, twin.ends) == (donor.tops, recipient.tops, recipient.ends)
        nines = {recipient.columns[1] == 9, donor.columns[1] == 9}
        assert nines == {item.decided_by == "units"}
    prompts = items[sides].stack()
    assert prompts.is_unique
    assert jspace.new_model(seed=0, device="cpu").held_out(prompts).all()


def test_the_answers_are_those_of_plain_arithmetic():
    answers = study.task.Sums.of(["372+465=", "958+947=", "100+100="]).answers()
    assert [bytes(row).decode() for row in answers.tolist()] == ["8114370", "9120051", "2001000"]


def test_the_sealed_script_still_runs(tmp_path, monkeypatch):
    """A replication starts it with whichever release is installed."""
    for name, table in {"fit": FIT, "test": TEST}.items():
        table[::32].to_csv(tmp_path / f"{name}.csv")
    monkeypatch.chdir(tmp_path)
    for module, name in [(study.task, "STEPS"), (study.assays, "STEPS"), (study.run, "BLIND")]:
        monkeypatch.setattr(module, name, 4)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    study.run.main(1, "scores.parquet")
    rows = pd.read_parquet("scores.parquet")
    assert rows.groupby("condition")[[*EVERY]].count().eq(len(TEST[::32])).all(axis=None)
    assert rows["condition"].nunique() == 10
