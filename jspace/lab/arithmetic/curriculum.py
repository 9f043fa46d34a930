"""The training streams of the four arms. Row i depends on the plan, the seed and i alone."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from jspace.lab.arithmetic.derangement import Window, derange
from jspace.lab.arithmetic.problems import TRAINING, Problems
from jspace.lab.arithmetic.samplers import Distribution
from jspace.lab.arithmetic.targets import arm_targets
from jspace.lab.arithmetic.tokens import encode, trim
from jspace.lab.plan.model import LabPlan
from jspace.lab.plan.sections import Stage
from jspace.lab.terms import Arm, Unit
from jspace.stats.stream import Integers, Stream


def stage_distribution(stage: Stage, arm: Arm) -> Distribution:
    structure = "none" if arm == "no_carry" else stage.structure
    return Distribution((structure,), stage.widths, stage.ragged, TRAINING)


def window_problems(plan: LabPlan, unit: Unit, window: int) -> Problems:
    """The prompts of one window. Past the last step, the last stage goes on."""
    size = plan.derangement.window
    index = np.arange(window * size, (window + 1) * size)
    ends = [stage.last_step * plan.training.batch_size for stage in plan.curriculum[:-1]]
    stages = np.searchsorted(ends, index, side="right")
    stream = Stream("training", unit.seed, "no_carry" if unit.arm == "no_carry" else "paired")
    return Problems.join(
        [
            stage_distribution(plan.curriculum[n], unit.arm).sample(stream, index[stages == n])
            for n in np.unique(stages)
        ]
    )


def deranged_window(plan: LabPlan, seed: int, window: int) -> tuple[Problems, Window]:
    problems = window_problems(plan, Unit(seed, "deranged"), window)
    return problems, derange(problems, plan.derangement, Stream("derangement", seed, window))


def audit_windows(plan: LabPlan, seed: int, windows: Iterable[int]) -> pd.DataFrame:
    """The rows of `derangement.parquet` for these windows."""
    tables = [
        deranged_window(plan, seed, window)[1].strata.assign(seed=seed, window=window)
        for window in windows
    ]
    return pd.concat(tables, ignore_index=True)


def batches(plan: LabPlan, unit: Unit, done: int) -> Iterator[tuple[Problems, Integers]]:
    """The problems and the tokens of each step after the first `done`."""
    size = plan.training.batch_size
    window, offset = divmod(done * size, plan.derangement.window)
    problems, targets = _window_rows(plan, unit, window)
    problems, targets = problems[offset:], targets[offset:]
    remaining = plan.training.steps - done
    while remaining:
        while len(problems) < size:
            window += 1
            more, their_targets = _window_rows(plan, unit, window)
            problems = Problems.join([problems, more])
            targets = np.concatenate([targets, their_targets])
        ready = min(len(problems) // size, remaining)
        tokens = encode(problems, targets)
        for start in range(0, ready * size, size):
            yield problems[start : start + size], trim(tokens[start : start + size])
        problems, targets = problems[ready * size :], targets[ready * size :]
        remaining -= ready


def _window_rows(plan: LabPlan, unit: Unit, window: int) -> tuple[Problems, Integers]:
    if unit.arm == "deranged":
        problems, shuffled = deranged_window(plan, unit.seed, window)
        return problems, shuffled.labels
    problems = window_problems(plan, unit, window)
    return problems, arm_targets(unit.arm, problems, plan.pseudo_fst)
