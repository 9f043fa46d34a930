import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jspace.stats.stream import Stream
from support import naive


def test_it_is_splitmix64():
    stream = Stream()
    stream.key = np.uint64(0)
    assert stream.words(np.arange(2)).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@given(st.integers(0, 2**53), st.integers(0, 2**62), st.integers(1, 9 * 10**18))
def test_it_agrees_with_plain_integers(seed, index, bound):
    drawn = Stream("name", seed).fork("part").below(np.array([index]), bound)
    assert drawn.tolist() == [naive.word(f"name/{seed}/part", index) % bound]


def test_normal_draws_are_normal():
    assert stats.kstest(Stream("normal").normal(np.arange(50_000)), "norm").pvalue > 0.01
