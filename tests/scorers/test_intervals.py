import numpy as np
import pytest
from scipy.stats import binomtest

from handover_audit.scorers.intervals import lower_bound, threads_to_pass, upper_bound


@pytest.mark.parametrize("threads", [8, 100])
@pytest.mark.parametrize("correlation", [0.001, 0.3, 0.999])
@pytest.mark.parametrize("recall", [0.05, 0.3, 0.5, 0.8, 0.9, 0.99])
def test_coverage_with_correlated_probes(threads, correlation, recall):
    rng = np.random.default_rng(0)
    weight = 1 / correlation - 1
    abilities = rng.beta(recall * weight, (1 - recall) * weight, (1_000, threads))
    trials = (rng.binomial(4, abilities) / 4).tolist()
    assert np.mean([lower_bound(means) <= recall <= upper_bound(means) for means in trials]) >= 0.93


@pytest.mark.parametrize(("right", "threads"), [(0, 8), (3, 8), (8, 8), (97, 100), (1, 1)])
def test_all_or_nothing_threads_give_clopper_pearson(right, threads):
    means = [1.0] * right + [0.0] * (threads - right)
    exact = binomtest(right, threads).proportion_ci()
    assert (lower_bound(means), upper_bound(means)) == pytest.approx((exact.low, exact.high))


def test_the_bound_is_close_to_its_definition():
    means = [0.25, 0.5, 1, 1, 0.75, 0, 0.5, 1, 0.75, 0.75]
    weights = np.random.default_rng(0).dirichlet(np.ones(len(means) + 1), 100_000)
    assert lower_bound(means) == pytest.approx(np.quantile(weights @ [*means, 0], 0.025), abs=0.01)
    assert upper_bound(means) == pytest.approx(np.quantile(weights @ [*means, 1], 0.975), abs=0.01)


def test_threads_to_pass():
    assert threads_to_pass(0.9) == 36
    assert lower_bound([1.0] * 35) < 0.9 <= lower_bound([1.0] * 36)
    assert threads_to_pass(0.99) == 368
    assert threads_to_pass(0.9, mean=0.9) is None
