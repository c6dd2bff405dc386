import numpy as np
import pytest
from scipy.stats import binomtest

from verifenv.stats import Mean, share


def mean_of(values, low=0.0):
    mean = Mean(low)
    for value in values:
        mean.add(float(value))
    return mean


@pytest.mark.parametrize(("ones", "count"), [(0, 1), (0, 20), (3, 7), (177, 450), (50, 50)])
def test_on_zeros_and_ones_it_is_wilsons_interval(ones, count):
    expected = pytest.approx(tuple(binomtest(ones, count).proportion_ci(method="wilson")), abs=1e-12)
    assert mean_of([1] * ones + [0] * (count - ones)).interval == expected
    assert share(ones, count) == (ones / count, expected)


@pytest.mark.parametrize("count", [20, 200])
@pytest.mark.parametrize(
    ("values", "weights", "low"),
    [
        ([0.2, 0.5, 0.9], [0.3, 0.4, 0.3], 0),
        ([0, 0.97], [0.05, 0.95], 0),
        ([-1, 0, 1], [0.02, 0.83, 0.15], -1),
        ([-1, 1], [0.5, 0.5], -1),
    ],
)
def test_covers_the_true_mean(values, weights, low, count):
    draws = np.random.default_rng(0).choice(values, (1500, count), p=weights)
    truth = np.dot(values, weights)
    intervals = [mean_of(row, low).interval for row in draws]
    assert np.mean([a <= truth <= b for a, b in intervals]) >= 0.93


def test_equal_scores_leave_room_for_doubt_and_no_scores_are_undefined():
    low, high = mean_of([0.7] * 5).interval
    assert low < 0.5 < 0.8 < high
    assert (Mean().value, Mean().interval, share(0, 0)) == (None, None, (None, None))
