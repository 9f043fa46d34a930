import hashlib

import numpy as np
import pytest

from jspace.lab.arithmetic.curriculum import batches
from jspace.lab.arithmetic.problems import Problems
from jspace.lab.arithmetic.targets import pseudo_targets
from jspace.lab.arithmetic.tokens import SEP, decode
from jspace.lab.terms import ARMS, Unit
from support import naive, plans

PLAN = plans.resolve(
    plans.tiny(
        training={"batch_size": 7},
        curriculum=[plans.stage("single", 10, 2, 2), plans.stage("chain", 30, 3, 3)],
        derangement={"window": 50},  # no multiple of the batch
    )
)


def stream(arm, done=0, seed=1):
    """(operator, left, right, label) for every row."""
    return [
        ("-" if minus else "+", left, right, int(decode(row[row.index(SEP) + 1 :])[0]))
        for p, tokens in batches(PLAN, Unit(seed, arm), done)
        for minus, left, right, row in zip(
            p.subtract, p.left.tolist(), p.right.tolist(), tokens.tolist(), strict=True
        )
    ]


def test_three_arms_share_their_prompts_and_differ_in_their_labels():
    for correct, pseudo, deranged in zip(
        *map(stream, ("correct", "pseudo_fst", "deranged")), strict=True
    ):
        operator, left, right, label = correct
        assert correct[:3] == pseudo[:3] == deranged[:3]
        assert label == (left + right if operator == "+" else left - right) != deranged[3]
        assert len(str(label)) == len(str(pseudo[3])) == len(str(deranged[3]))
    assert stream("correct") != stream("correct", seed=2)


def test_stages_change_at_their_last_step_and_no_carry_never_carries():
    assert ["11" in naive.carries(*row[:3]) for row in stream("correct")] == [False] * 70 + [
        True
    ] * 140
    assert not any("1" in naive.carries(*row[:3]) for row in stream("no_carry"))


@pytest.mark.parametrize("arm", ARMS)
@pytest.mark.parametrize("done", [1, 8, 29, 30])
def test_a_resumed_stream_goes_on_where_it_stopped(arm, done):
    assert stream(arm, done) == stream(arm)[7 * done :]


@pytest.mark.parametrize(("minus", "left", "right"), [(0, 95, 17), (1, 1003, 998), (0, 7, 12345)])
def test_the_transducer_reads_columns_from_the_lowest(minus, left, right):
    state, digits = 0, ""
    for column in range(len(str(left - right if minus else left + right))):
        entry = (minus * 2 + state) * 100 + left // 10**column % 10 * 10 + right // 10**column % 10
        digits = str(naive.word("pseudo_fst/1/digit", entry) % 10) + digits
        state = naive.word("pseudo_fst/1/state", entry) % 2
    problem = Problems(np.array([bool(minus)]), np.array([left]), np.array([right]))
    assert str(pseudo_targets(problem, PLAN.pseudo_fst).item()) == max(digits[0], "1") + digits[1:]


def test_method_1_arms_never_change():
    assert (
        hashlib.sha256(repr(list(map(stream, ARMS))).encode()).hexdigest()[:16]
        == "b9aaaa97b7eb8447"
    )
