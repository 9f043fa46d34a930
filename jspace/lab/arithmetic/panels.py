"""The sealed panels, built from the plan's `panel_seed` and shared by all seeds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from jspace.errors import InputError
from jspace.lab import layout, tables
from jspace.lab.arithmetic.pairs import pair_panel
from jspace.lab.arithmetic.problems import FINAL, GEOMETRY_FIT, GEOMETRY_SELECT, VALIDATION
from jspace.lab.arithmetic.samplers import Distribution, choose
from jspace.lab.arithmetic.targets import arm_targets
from jspace.lab.plan.model import LabPlan
from jspace.lab.terms import ASSAYED_ARMS
from jspace.stats.stream import Integers, Stream
from jspace.storage.folder import Folder
from jspace.storage.tables import Table

Panels = dict[str, pd.DataFrame]
Draw = Callable[[Stream, Integers], pd.DataFrame]

# A panel has run out when a round adds nothing, or after this many times its size in draws.
_MAX_ROUNDS = 32
_MIN_ROUND = 512


@dataclass(frozen=True)
class Recipe:
    schema: Table
    build: Callable[[Stream], pd.DataFrame]


def final_items(plan: LabPlan, panels: Panels) -> pd.DataFrame:
    """What every arm is scored on after its last step, in the order of the behaviour table."""
    names = ["iid", "carry", "borrow", "no_transfer", *(f"ood_{w}" for w in plan.panels.ood_widths)]
    return pd.concat([panels[name].assign(panel=name) for name in sorted(names)], ignore_index=True)


def recipes(plan: LabPlan) -> dict[str, Recipe]:
    sizes, stage, geometry = plan.panels, plan.curriculum[-1], plan.geometry
    last = Distribution((stage.structure,), stage.widths, stage.ragged, FINAL)
    carrying = replace(last, structures=("single", "chain"))
    ood = Distribution(("mixed",), sizes.ood_widths, False, FINAL)
    prompts = Distribution(("any",), plan.pair_widths, False, GEOMETRY_FIT)

    def scored(size: int, distribution: Distribution) -> Recipe:
        return Recipe(tables.PANEL, partial(_fill, size, partial(_with_answers, distribution)))

    select = partial(_with_donors, replace(prompts, split=GEOMETRY_SELECT))
    found = {
        "validation": scored(sizes.validation, replace(last, split=VALIDATION)),
        "validation_ood": scored(sizes.validation_ood, replace(ood, split=VALIDATION)),
        "iid": scored(sizes.iid, last),
        "carry": scored(sizes.carry, replace(carrying, operators="+")),
        "borrow": scored(sizes.borrow, replace(carrying, operators="-")),
        "no_transfer": scored(sizes.no_transfer, replace(last, structures=("none",))),
        **{f"ood_{w}": scored(sizes.ood, replace(ood, widths=(w,))) for w in sizes.ood_widths},
        "geometry_fit": Recipe(
            tables.FIT_PANEL, partial(_fill, geometry.fit_prefixes, partial(_bare, prompts))
        ),
        "geometry_select": Recipe(
            tables.SELECT_PANEL, partial(_fill, geometry.select_prefixes, select)
        ),
    }
    for arm in ASSAYED_ARMS:
        targets = partial(arm_targets, arm, transducer=plan.pseudo_fst)
        build = partial(pair_panel, plan.assays.pairs, plan.pair_widths, targets)
        found[f"pairs_{arm}"] = Recipe(tables.PAIR_PANEL, build)
    return found


def build_panels(plan: LabPlan) -> Panels:
    return {name: build_panel(plan, name) for name in recipes(plan)}


def build_panel(plan: LabPlan, name: str) -> pd.DataFrame:
    recipe = recipes(plan)[name]
    try:
        panel = recipe.build(Stream("panel", plan.panel_seed, name))
    except InputError as error:
        raise InputError(
            f"the panel {name} cannot be filled: {error}. Ask for fewer, or allow more widths"
        ) from None
    return panel[recipe.schema.names]


def read_panels(seal: Folder, plan: LabPlan) -> Panels:
    return {name: seal.table(layout.panel(name), r.schema) for name, r in recipes(plan).items()}


def _fill(size: int, draw: Draw, stream: Stream) -> pd.DataFrame:
    """The first `size` distinct problems drawn, so a width that runs out leaves its share."""
    step = max(size, _MIN_ROUND)
    panel = pd.DataFrame()
    for start in range(0, _MAX_ROUNDS * step, step):
        before = len(panel)
        drawn = draw(stream, np.arange(start, start + step))
        panel = pd.concat([panel, drawn] if before else [drawn], ignore_index=True)
        panel = panel.drop_duplicates(["operator", "left", "right"], ignore_index=True)
        if len(panel) >= size:
            return panel[:size].assign(item_id=np.arange(size))
        if len(panel) == before:
            break
    raise InputError(f"only {len(panel):,} of its {size:,} distinct problems can be found")


def _bare(distribution: Distribution, stream: Stream, index: Integers) -> pd.DataFrame:
    return pd.DataFrame(distribution.sample(stream, index).columns())


def _with_answers(distribution: Distribution, stream: Stream, index: Integers) -> pd.DataFrame:
    problems = distribution.sample(stream, index)
    return pd.DataFrame({**problems.columns(), "answer": problems.answer.astype(str)})


def _with_donors(distribution: Distribution, stream: Stream, index: Integers) -> pd.DataFrame:
    """Prompts, each with another from its bucket that differs in the column below the top."""
    problems = distribution.sample(stream, index)
    variants = problems.variants()
    differs = (variants.left != np.repeat(problems.left, 100)) | (
        variants.right != np.repeat(problems.right, 100)
    )
    allowed = (differs & variants.within(distribution.split)).reshape(-1, 100)
    choice = choose(allowed, stream.fork("donor"), index)
    rows = np.flatnonzero(choice >= 0)
    donors = variants[100 * rows + choice[rows]]
    return pd.DataFrame({**problems[rows].columns(), **donors.columns("donor_")})
