import arviz
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal

from tinsley.stats.chains import bulk_ess, gelman_rubin, split_r_hat, tail_ess


def chains(seed, memory, count=4, steps=1001):
    noise = np.random.default_rng(seed).standard_t(4, (count, steps))
    return signal.lfilter([1], [1, -memory], noise)


@given(st.integers(0, 1000), st.floats(-0.5, 0.95), st.floats(0, 0.3), st.booleans())
def test_r_hat_and_ess_match_arviz(seed, memory, offset, ties):
    draws = chains(seed, memory) + offset * np.arange(4)[:, None]
    draws = draws.round(1) if ties else draws
    assert split_r_hat(draws) == pytest.approx(arviz.rhat(draws), rel=1e-9)
    assert bulk_ess(draws) == pytest.approx(arviz.ess(draws), rel=0.01)
    assert tail_ess(draws) == pytest.approx(
        arviz.ess(draws, method="tail", prob=(0.025, 0.975)), rel=0.01
    )


def test_r_minus_1_is_the_largest_eigenvalue_in_any_units():
    draws = np.stack([chains(seed, 0.9, count=6) for seed in range(3)], axis=2)
    within = np.mean([np.cov(chain.T) for chain in draws], axis=0)
    expected = linalg.eigvalsh(np.cov(draws.mean(axis=1).T), within).max()
    assert gelman_rubin(draws) == pytest.approx(expected)
    assert gelman_rubin(draws @ [[1e-9, 0, 0], [0, 1, 1e6], [0, 1e-4, 1.001e6]]) == pytest.approx(
        expected
    )
