from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jspace.lab.arithmetic.derangement import derange, judge_windows
from jspace.lab.arithmetic.problems import Problems
from jspace.stats.stream import Stream
from support import plans

RULES = plans.resolve(plans.tiny()).derangement


def window(sums=(), differences=(), seed=0, **rules):
    answers = np.array([*sums, *differences])
    subtract = np.arange(len(answers)) >= len(sums)
    problems = Problems(
        subtract, np.where(subtract, answers + 1, answers - 1), np.ones_like(answers)
    )
    rules = RULES.model_copy(update=rules)
    result = derange(problems, rules, Stream(seed))
    return (
        result.labels.tolist(),
        result.strata,
        judge_windows(result.strata.assign(window=0), rules),
    )


VALUES = st.lists(st.sampled_from([2, 3, 4, 10, 11, 500, 10**18, 10**18 + 1]), max_size=15)


@given(VALUES.filter(len), VALUES, st.integers(0, 99))
def test_no_label_stays_and_only_an_impossible_stratum_loses_its_multiset(sums, differences, seed):
    labels, strata, _ = window(sums, differences, seed)
    rows = list(
        zip("+" * len(sums) + "-" * len(differences), sums + differences, labels, strict=True)
    )
    assert all(label != value and len(str(label)) == len(str(value)) for _, value, label in rows)

    def possible(group):
        return 2 * max(Counter(row[1] for row in group).values(), default=0) <= len(group)

    for width, audit in strata.groupby("width"):
        pool = [row for row in rows if len(str(row[1])) == width]
        parts = [[row for row in pool if row[0] == operator] for operator in "+-"]
        if all(map(possible, parts)):
            method, kept = "exact", parts
        else:
            method, kept = ("coarsened", [pool]) if possible(pool) else ("synthetic", [])
        assert set(audit["method"]) == {method}
        for group in kept:
            assert sorted(row[1] for row in group) == sorted(row[2] for row in group)


def test_equal_values_are_scattered_and_not_rotated_as_a_group():
    answers = list(range(10, 20)) * 50
    labels, _, _ = window(answers)
    assert len(set(zip(answers, labels, strict=True))) > 80  # of 90; a rotation has 10


@pytest.mark.parametrize(("rows", "method"), [(31, "synthetic"), (32, "impossible")])
def test_the_fallback_stops_at_31_rows_in_each_width(rows, method):
    _, strata, judged = window([5] * rows + [50] * 31)
    assert strata["method"].tolist() == [method, "synthetic"]
    assert judged["constructed"].item() == (method == "synthetic")


@pytest.mark.parametrize(("size", "passes"), [(8_000, True), (7_999, False)])
def test_the_cap_is_a_thousandth_of_the_window(size, passes):
    assert window([5] * 8, window=size)[2]["cap_passed"].item() == passes


def test_the_gates_are_row_weighted_means_over_eligible_strata():
    groups = [list(range(10, 50)), list(range(100, 900, 4)), [2, 3, 4] * 20]
    answers = [value for group in groups for value in group]
    labels, strata, judged = window(answers)
    assert strata["eligible"].tolist() == [False, True, True]
    pearson, first = 0, 0
    for rows in (slice(0, 40), slice(40, 240)):
        ours, theirs = answers[rows], labels[rows]
        chance = sum((n / len(ours)) ** 2 for n in Counter(str(v)[0] for v in ours).values())
        agree = np.mean([str(a)[0] == str(b)[0] for a, b in zip(ours, theirs, strict=True)])
        pearson += abs(np.corrcoef(ours, theirs)[0, 1]) * len(ours) / 240
        first += abs(agree - chance) * len(ours) / 240
    assert judged[["pearson", "first_digit_excess"]].iloc[0].tolist() == pytest.approx(
        [pearson, first]
    )


def test_later_candidates_serve_the_gates():
    answers = list(range(100, 500))
    _, strata, judged = window(answers, max_pearson=0.005, candidates=64)
    assert judged["gates_passed"].item()
    assert strata["candidate"].item() > 0
    _, strata, judged = window(answers, max_pearson=0.0)
    assert (judged["gates_passed"].item(), strata["candidate"].item()) == (False, 7)


def test_a_window_with_nothing_eligible_passes_and_says_so():
    judged = window([2, 3], max_pearson=0.0)[2]
    assert (judged["gates_passed"].item(), judged["gated"].item()) == (True, False)
