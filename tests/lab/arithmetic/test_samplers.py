import hashlib
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from jspace.errors import InputError
from jspace.lab.arithmetic import problems as splits
from jspace.lab.arithmetic.problems import Problems
from jspace.lab.arithmetic.samplers import Distribution
from jspace.lab.arithmetic.tokens import BOS, EOS, PAD, SEP, decode, encode
from jspace.stats.stream import Stream
from support import naive

SPLITS = [
    splits.TRAINING,
    splits.VALIDATION,
    splits.GEOMETRY_FIT,
    splits.GEOMETRY_SELECT,
    splits.PAIRS,
    splits.FINAL,
]
PATTERNS = {"none": "0+", "single": "0*10*", "chain": "0*11+0*", "any": "[01]+"}


def rows(problems):
    return list(zip(*(column.tolist() for column in problems.columns().values()), strict=True))


def draw(distribution, count, seed=0):
    return rows(distribution.sample(Stream(seed), np.arange(count)))


@pytest.mark.parametrize("structure", PATTERNS)
@given(st.integers(1, 18), st.booleans(), st.sampled_from(SPLITS), st.integers(0, 99))
def test_every_problem_has_its_structure_width_and_split(structure, width, ragged, split, seed):
    distribution = Distribution((structure,), (width,), ragged, split)
    try:
        drawn = draw(distribution, 16, seed)
    except InputError:
        assert width == 1
        assume(False)
    for operator, left, right in drawn:
        assert re.fullmatch(PATTERNS[structure], naive.carries(operator, left, right))
        assert len(str(max(left, right))) == width
        assert ragged or len(str(min(left, right))) == width
        assert min(left, right, left - right if operator == "-" else 1) > 0
        assert naive.bucket(operator, left, right) in split


@pytest.mark.parametrize("structure", ["none", "single", "chain"])
def test_every_two_digit_problem_of_a_structure_can_be_drawn(structure):
    expected = {
        (operator, left, right)
        for operator in "+-"
        for left in range(1, 100)
        for right in range(1, left if operator == "-" else 100)
        if max(left, right) > 9
        and naive.bucket(operator, left, right) < 8
        and re.fullmatch(PATTERNS[structure], naive.carries(operator, left, right))
    }
    assert set(draw(Distribution((structure,), (2,), True, splits.TRAINING), 150_000)) == expected


def test_mixed_gives_equal_shares_although_chains_have_fewer_cells():
    drawn = draw(Distribution(("mixed",), (1, 18), False, splits.TRAINING, "-"), 8_000)
    patterns = [naive.carries(*row) for row in drawn]
    for structure in ("single", "chain"):
        share = np.mean([bool(re.fullmatch(PATTERNS[structure], each)) for each in patterns])
        assert share == pytest.approx(0.25, abs=0.02)


@given(st.lists(st.integers(0, 10**12), min_size=1, max_size=6))
def test_a_row_depends_on_its_index_alone(indices):
    distribution = Distribution(("mixed",), (2, 5, 9), True, splits.TRAINING)
    alone = [rows(distribution.sample(Stream(1), np.array([index])))[0] for index in indices]
    assert rows(distribution.sample(Stream(1), np.array(indices))) == alone


@given(st.integers(1, 5 * 10**17 - 1), st.integers(1, 5 * 10**17))
def test_a_family_lies_in_exactly_one_split(a, b):
    family = Problems(
        np.array([False, False, True, True]), np.array([a, b, a + b, a + b]), np.array([b, a, a, b])
    )
    assert Counter(int(family.within(split).sum()) for split in SPLITS) == {0: 5, 4: 1}


def test_sequences_are_bytes_with_the_most_significant_digit_first():
    big = 10**18 - 1
    problems = Problems(
        np.array([False, True, False]), np.array([123, 10, big]), np.array([45, 9, big])
    )
    tokens = encode(problems, problems.answer).tolist()
    assert [[token for token in row if token != PAD] for row in tokens] == [
        [BOS, *b"123+45=", SEP, *b"168", EOS],
        [BOS, *b"10-9=", SEP, *b"1", EOS],
        [BOS, *f"{big}+{big}=".encode(), SEP, *str(2 * big).encode(), EOS],
    ]


def test_other_tokens_are_spelled_out():
    assert decode([49, 45, PAD, EOS, 50]) == ("1<45><256>", True)
    assert decode([49, 50]) == ("12", False)


def test_method_1_streams_never_change():
    drawn = draw(Distribution(("mixed",), tuple(range(1, 19)), True, splits.TRAINING), 2_000)
    assert hashlib.sha256(repr(drawn).encode()).hexdigest()[:16] == "19cc5b203ad7fd38"
