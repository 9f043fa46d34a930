from dataclasses import replace

import pandas as pd
import pytest

from jspace.lab.analysis.evidence import below_floors
from jspace.lab.analysis.gates import competence
from jspace.lab.analysis.selection import first_common_site, site_scores
from jspace.lab.analysis.summary import summarize
from jspace.lab.arithmetic.panels import read_panels
from jspace.lab.gathering import Gathered
from jspace.lab.plan.model import LabPlan
from jspace.lab.plan.profile import PROFILES
from jspace.prereg.seal import Seal
from jspace.storage.folder import Folder
from support import plans

DEMO = plans.resolve(plans.profile("demo"))
LOCKED = {"layer_pairs": [[1, 2]], "ranks": [2]}


def gather(root):
    seal = Seal.open(Folder(root / "prereg"))
    plan = seal.plan(LabPlan)
    return Gathered(Folder(root), plan, read_panels(seal.folder, plan), amended=False)


@pytest.fixture(scope="module")
def run(confirmation):
    return gather(confirmation)


def altered(run, change):
    """The summary after `change` to the first unit, which is a `correct` arm."""
    return summarize(run.plan, "0" * 64, [change(run.units[0]), *run.units[1:]])


def causes(summary):
    return [[(o.cause, o.seed) for o in contrast.obstacles] for contrast in summary.contrasts]


def keeping(rescues):
    def change(data):
        rows = data.causal
        kept = rows["qualified"] & ((rows["assay"] != "rescue") | (rows["pair_id"] < rescues))
        return replace(data, causal=rows.assign(qualified=kept))

    return change


def test_a_short_denominator_fails_closed(run):
    assert causes(altered(run, keeping(128))) == [[], [], []]
    summary = altered(run, keeping(127))
    assert causes(summary) == [[], [], [("short_denominator", 101)]]
    assert [each.status for each in summary.contrasts] == [
        "SUPPORTED",
        "SUPPORTED",
        "NOT_EVALUABLE",
    ]
    assert summary.evidence == "COMPETENT"


def test_a_short_denominator_gives_no_lock(discovery):
    summary = altered(gather(discovery), keeping(31))
    assert (summary.lock, summary.evidence) == (None, "COMPETENT")


def test_a_diverged_seed_is_not_excluded_but_spoils_every_contrast(run):
    def diverge(data):
        record = data.record.model_copy(update={"outcome": "diverged"})
        return replace(data, record=record, behavior=None, geometry=None, causal=None)

    summary = altered(run, diverge)
    assert all(("diverged", 101) in each for each in causes(summary))
    assert summary.excluded_seeds == (108,)


def test_too_few_competent_seeds(run):
    summary = altered(run, lambda data: replace(data, behavior=data.behavior.assign(correct=False)))
    assert causes(summary) == [[("too_few_competent_seeds", None)]] * 3
    assert (summary.excluded_seeds, summary.evidence) == ((101, 108), "NONE")


def test_a_plan_below_the_floors_stays_at_none_whatever_it_finds(run):
    lax = run.plan.statistics.model_copy(update={"alpha": 0.1})
    summary = summarize(run.plan.model_copy(update={"statistics": lax}), "0" * 64, run.units)
    assert {contrast.status for contrast in summary.contrasts} == {"SUPPORTED"}
    assert (summary.evidence, summary.below_floors) == ("NONE", ("statistics.alpha",))


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("gates", "iid", 0.84),
        ("gates", "carry", "disabled"),
        ("gates", "borrow", 0),
        ("gates", "max_invalid", 1),
        ("derangement", "eligible_digits", 18),
        ("geometry", "min_fidelity", "disabled"),
        ("assays", "min_qualified", 511),
        ("assays", "min_rescue", 127),
    ],
)
def test_each_floor(section, key, value):
    values = plans.profile("cpu_confirmatory", geometry=LOCKED)
    plan = plans.resolve(plans.changed(values, **{section: {key: value}}))
    assert below_floors(plan) == (f"{section}.{key}",)


@pytest.mark.parametrize("name", PROFILES)
def test_every_profile_but_the_smoke_test_meets_the_floors(name):
    lax = below_floors(plans.resolve(plans.profile(name, geometry=LOCKED)))
    assert bool(lax) == (name == "workspace_smoke")


@pytest.mark.parametrize(
    ("right", "invalid", "missed"), [(85, 1, ()), (84, 1, ("iid",)), (85, 2, ("invalid",))]
)
def test_gates_hold_exactly_at_their_thresholds(right, invalid, missed):
    rows = [
        (p, i < right, i < 100 - invalid) for p in ("iid", "carry", "borrow") for i in range(100)
    ]
    behavior = pd.DataFrame([*rows, ("ood_4", False, False)], columns=["panel", "correct", "valid"])
    assert competence(behavior, "correct", DEMO.gates).missed_gates == missed


def scores(sse, tokens=(1, 2, 2), **rules):
    """`sse` is for layers 5->6 and then 3->4, at ranks 2 and 4."""
    sites = [(5, 6, 2), (5, 6, 4), (3, 4, 2), (3, 4, 4)]
    columns = ["upstream", "source", "rank", "sse", "own_token", "donor_token", "transplant_token"]
    rows = [(*site, error, *tokens) for site, error in zip(sites, sse, strict=True)]
    rules = {"layer_pairs": ((5, 6), (3, 4)), "ranks": (4, 2), **rules}
    return site_scores(
        pd.DataFrame(rows, columns=columns).assign(sst=100.0),
        DEMO.geometry.model_copy(update=rules),
    )


def test_the_plans_order_of_layers_comes_before_the_smallest_rank():
    first, second = scores([9, 1, 1, 1]), scores([9, 9, 9, 1])
    assert str(first_common_site([first])) == "layers 5->6, rank 4"
    assert str(first_common_site([first, second])) == "layers 3->4, rank 4"
    assert first_common_site([first, scores([1, 9, 9, 9])]) is None


def test_a_ratio_over_nothing_passes_only_a_disabled_threshold():
    alike = scores([1] * 4, tokens=(2, 2, 2))[0]
    assert (alike.fidelity, alike.passes) == (None, False)
    assert scores([1] * 4, tokens=(2, 2, 2), min_fidelity="disabled")[0].passes
