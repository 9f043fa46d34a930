import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_continuous_lyapunov

from jspace.lab.neural.balancing import balance, with_ridge


def test_slicots_example_for_ab09ad():
    a = np.array(
        [
            [-0.04165, 0, 4.92, -4.92, 0, 0, 0],
            [-5.21, -12.5, 0, 0, 0, 0, 0],
            [0, 3.33, -3.33, 0, 0, 0, 0],
            [0.545, 0, 0, 0, -0.545, 0, 0],
            [0, 0, 0, 4.92, -0.04165, 0, 4.92],
            [0, 0, 0, 0, -5.21, -12.5, 0],
            [0, 0, 0, 0, 0, 3.33, -3.33],
        ]
    )
    b, c = 12.5 * np.eye(7)[:, [1, 5]], np.eye(7)[[0, 3, 4]]
    write, read, values = balance(
        solve_continuous_lyapunov(a, -b @ b.T), solve_continuous_lyapunov(a.T, -c.T @ c)
    )
    assert values == pytest.approx(
        [2.5139, 2.0846, 1.9178, 0.7666, 0.5473, 0.0253, 0.0246], abs=1e-4
    )
    poles = np.sort_complex(np.linalg.eigvals(read[:, :5].T @ a @ write[:, :5]))
    expected = [-1.3931, -1.2388 - 2.1179j, -1.2388 + 2.1179j, -0.4904 - 3.1208j, -0.4904 + 3.1208j]
    assert poles == pytest.approx(expected, abs=1e-3)


@given(st.integers(2, 12), st.integers(0, 20), st.integers(0, 2**32 - 1), st.data())
def test_the_projectors_identities(width, samples, state, data):
    rank = data.draw(st.integers(1, width))
    factors = np.random.RandomState(state).standard_normal((2, width, samples))
    reach, sight = (with_ridge(factor @ factor.T, 1e-4) for factor in factors)
    write, read, values = balance(reach, sight)
    projector = write[:, :rank] @ read[:, :rank].T
    rest = np.eye(width) - projector

    np.testing.assert_allclose(read.T @ write, np.eye(width), atol=1e-8)
    np.testing.assert_allclose(projector @ projector, projector, atol=1e-7)
    np.testing.assert_allclose(read, sight @ write / values, atol=1e-7)
    error = np.trace(rest.T @ sight @ rest @ reach)
    assert error == pytest.approx((values[rank:] ** 2).sum(), rel=1e-6, abs=1e-9)
