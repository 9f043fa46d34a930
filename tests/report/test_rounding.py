"""A figure is rounded to its uncertainty, and keeps its side of the margin and of alpha."""

import numpy as np
import pytest

from jspace.report.cells import cell_text
from jspace.report.findings import finding, rounded
from jspace.report.rounding import p_number
from jspace.view.contrast import ConditionView
from support.views import view


def written(effect, low, high, **changes):
    contrast = view(mean_effect=effect, ci_low=low, ci_high=high, **changes)
    return rounded(contrast, contrast)


@pytest.mark.parametrize(
    ("figures", "changes", "effect", "interval"),
    [
        ((0.003107, -0.03279, 0.039), {}, "+0.003", "-0.033 to +0.039"),
        ((0.3675, 0.2618, 0.4731), {}, "+0.37", "+0.26 to +0.47"),
        ((-0.0001, -0.3, 0.3), {}, "0.00", "-0.30 to +0.30"),
        ((123456.7, 120012.0, 126901.4), {}, "+123,500", "+120,000 to +126,900"),
        ((1000.1251, 1000.1148, 1000.1354), {}, "+1000.125", "+1000.115 to +1000.135"),
        ((3.456e-12, 1.234e-12, 5.678e-12), {}, "+3.5e-12", "+1.2e-12 to +5.7e-12"),
        ((0.25, 0.25, 0.25), {}, "+0.25", "+0.25 to +0.25"),
        ((0.123456, None, None), {}, "+0.1235", "-"),
        ((0.123456, None, None), {"seed_effects": {"1": 0.0, "2": 0.25}}, "+0.12", "-"),
        ((0.3, 0.1004, 0.4996), {"margin": 0.1}, "+0.3000", "+0.1004 to +0.4996"),
        ((0.3, 0.1, 0.5), {"margin": 0.1}, "+0.30", "+0.10 to +0.50"),
        ((0.3, 0.124, 0.476), {"margin": 0.123}, "+0.300", "+0.124 to +0.476"),
        ((-3.0, -4.04, -1.96), {"effect_of": None, "direction": "less"}, "3.0", "2.0 to 4.0"),
        # Method 1 holds the estimate against the margin.
        ((0.099, -0.2, 0.4), {"margin": 0.1, "standard_error": None}, "+0.099", "-0.200 to +0.400"),
    ],
)
def test_an_effect_and_its_interval(figures, changes, effect, interval):
    assert written(*figures, **changes) == (effect, interval)


@pytest.mark.parametrize("direction", ["greater", "less", "two-sided", "equivalent"])
def test_no_end_moves_onto_or_across_the_margin_or_0(direction):
    random = np.random.default_rng(0)
    for _ in range(500):
        scale = 10.0 ** random.integers(-15, 15)
        margin = float(f"{scale * random.uniform(0.1, 1):.{random.integers(1, 9)}g}")
        lines = [0, margin, *([] if direction in ("greater", "less") else [-margin])]
        near = random.choice(lines) + scale * random.normal() * 10.0 ** -random.integers(0, 9)
        ends = sorted([float(near), float(near + scale * random.normal())])
        _, text = written(sum(ends) / 2, *ends, margin=margin, direction=direction)
        read = np.array([float(each.replace(",", "")) for each in text.split(" to ")])
        assert np.abs(read - ends).max() <= 0.06 * (ends[1] - ends[0]) / 2
        for line in lines:
            assert (np.sign(read - line) == np.sign(np.subtract(ends, line))).all(), text


@pytest.mark.parametrize(
    ("p", "alpha", "text"),
    [
        (0.015625, 0.05, "0.016"),
        (0.0500004, 0.05, "0.0500004"),
        (0.04996, 0.05, "0.04996"),
        (0.05, 0.05, "0.05"),
        (3 * 0.05, 0.15, "0.15"),  # which passes, although it is a little more
        (0.0124, 0.0123, "0.0124"),
        (1.234e-30, 0.05, "1.2e-30"),
    ],
)
def test_a_p_keeps_its_side_of_alpha(p, alpha, text):
    assert cell_text(p_number(p, alpha)) == text


def test_the_means_have_the_decimals_of_their_effect():
    means = {"new": 0.05842, "old": 0.05531}
    conditions = tuple(ConditionView.of(name, [mean] * 2) for name, mean in means.items())
    contrast = view(mean_effect=0.00311, ci_low=-0.03279, ci_high=0.039, conditions=conditions)
    assert finding(contrast) == (
        "Over 2 seeds, score was 0.058 in new and 0.055 in old. The effect, new minus old, is "
        "+0.003 (95% interval -0.033 to +0.039). The Holm p is 0.01."
    )


def test_conditions_of_unequal_size_each_have_their_own_count():
    conditions = (ConditionView.of("new", [0.5] * 3), ConditionView.of("old", [0.25]))
    contrast = view(mean_effect=0.25, ci_low=0.1, ci_high=0.4, conditions=conditions)
    assert finding(contrast).startswith(
        "On average, score was 0.50 in new (3 runs) and 0.25 in old (1 run). "
    )
