"""What each arm is scored against."""

import numpy as np

from jspace.lab.arithmetic.problems import POWERS, Problems, digit_at, digit_count
from jspace.lab.plan.sections import PseudoFst
from jspace.lab.terms import Arm
from jspace.stats.stream import Integers, Stream


def arm_targets(arm: Arm, problems: Problems, transducer: PseudoFst) -> Integers:
    """The `deranged` arm trains on shuffled labels, but it too is scored on the true answer."""
    return pseudo_targets(problems, transducer) if arm == "pseudo_fst" else problems.answer


def pseudo_targets(problems: Problems, transducer: PseudoFst) -> Integers:
    """Run a sealed random transducer from the lowest column, for the true answer's length.

    Its table maps (operator, state, left digit, right digit) to (digit, next state), as column
    arithmetic does with a carry. It starts in state 0, and a leading 0 is written as 1.
    """
    shape = (2, transducer.states, 10, 10)
    index = np.arange(np.prod(shape)).reshape(shape)
    stream = Stream("pseudo_fst", transducer.table_seed)
    digits = stream.fork("digit").below(index, 10)
    states = stream.fork("state").below(index, transducer.states)

    length = digit_count(problems.answer)
    operator = problems.subtract.astype(np.int64)
    target, state = np.zeros_like(length), np.zeros_like(length)
    for column in range(int(length.max(initial=0))):
        entry = (operator, state, digit_at(problems.left, column), digit_at(problems.right, column))
        digit = np.where(column == length - 1, np.maximum(digits[entry], 1), digits[entry])
        # Only a sum reaches a nineteenth column, where both digits are 0; 9·10¹⁸ plus the
        # columns below could overflow, so that digit stops at 8.
        digit = np.minimum(digit, 8) if column == len(POWERS) - 1 else digit
        target += np.where(column < length, digit, 0) * POWERS[column]
        state = states[entry]
    return target
