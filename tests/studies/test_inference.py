"""The statistics, against SciPy, statsmodels, scikit-learn and arithmetic."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower

from verifenv.stats.counts import fisher, kappa, mantel_haenszel, stratified_fisher
from verifenv.stats.inference import clusters_needed, estimate, holm, power, ratio, resample
from verifenv.studies.blind_metric.bounds import Answered, stratified_fields
from verifenv.studies.blind_metric.uptake import (
    MatchedBootstrap,
    correlation_difference,
    finding,
    within_label,
)

pytestmark = pytest.mark.filterwarnings("ignore")  # the peers warn of what is undefined

cells = st.one_of(st.just(0), st.integers(0, 30))
tables = st.tuples(st.tuples(cells, cells), st.tuples(cells, cells))


def or_nan(value):
    return math.nan if value is None else value


@given(tables)
@example(((0, 0), (0, 0)))
def test_fisher_agrees_with_scipy(table):
    assert [fisher(table), stratified_fisher([table])] == pytest.approx(
        [stats.fisher_exact(table).pvalue] * 2
    )


def test_the_stratified_exact_test_is_the_sum_over_all_tables_with_those_margins():
    observed = [((3, 1), (0, 4)), ((2, 3), (1, 2)), ((0, 2), (0, 2))]
    chances = {}
    for tops in itertools.product(range(6), repeat=3):
        ways = [
            Fraction(math.comb(a + b, top) * math.comb(c + d, a + c - top), math.comb(a + b + c + d, a + c))
            if top <= a + c
            else 0
            for top, ((a, b), (c, d)) in zip(tops, observed, strict=True)
        ]
        chances[sum(tops)] = chances.get(sum(tops), 0) + math.prod(ways)
    assert stratified_fisher(observed) == pytest.approx(sum(p for p in chances.values() if p <= chances[5]))


@pytest.mark.slow
@given(st.lists(tables.filter(lambda table: np.sum(table) > 1), min_size=1, max_size=4))
@example([((10, 0), (0, 10)), ((0, 10), (0, 10))])
@example([((0, 10), (0, 10))])
def test_mantel_haenszel_agrees_with_statsmodels(strata):
    ours, theirs = mantel_haenszel(strata), StratifiedTable(list(map(np.array, strata)))
    test = theirs.test_null_odds()
    expected = [theirs.oddsratio_pooled, test.statistic, test.pvalue, *theirs.oddsratio_pooled_confint()]
    found = [ours.odds_ratio, ours.chi_square, ours.p, *(ours.interval or (None, None))]
    assert list(map(or_nan, found)) == pytest.approx(expected, nan_ok=True, abs=1e-9)
    assert mantel_haenszel([*strata, ((0, 0), (0, 0)), ((1, 0), (0, 0))]) == ours


@pytest.mark.slow
@given(tables.filter(np.any))
@example(((0, 0), (0, 9)))
@example(((4, 0), (0, 9)))
@example(((0, 4), (0, 9)))
def test_kappa_agrees_with_scikit_learn_and_statsmodels(table):
    pairs = [(row, column) for row in (0, 1) for column in (0, 1) for _ in range(table[row][column])]
    value, interval = kappa(table)
    assert or_nan(value) == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)), nan_ok=True, abs=1e-9)
    if interval:
        theirs = cohens_kappa(np.array(table))
        assert interval == pytest.approx(np.clip([theirs.kappa_low, theirs.kappa_upp], -1, 1))


@pytest.mark.slow
@settings(max_examples=12)  # statsmodels collects the garbage in each call
@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_agrees_with_statsmodels(ps):
    assert holm(ps) == pytest.approx(multipletests(ps, method="holm")[1])


def test_power_agrees_with_statsmodels():
    assert power(0.2, 0.35, 30, 0.025) == pytest.approx(TTestPower().power(0.2 / 0.35, 30, 0.025), abs=1e-4)
    assert clusters_needed(0.2, 0.35, 0.025) == math.ceil(
        TTestPower().solve_power(0.2 / 0.35, None, 0.025, 0.8)
    )


@pytest.mark.parametrize("clusters", [5, 30])
def test_for_a_mean_the_interval_is_students(clusters):
    rng = np.random.default_rng(0)
    values, (weights, freedom) = rng.normal(size=clusters), resample([0] * clusters, 40_000, rng)
    found, expected = estimate(weights @ values / clusters, freedom), stats.ttest_1samp(values, 0)
    assert [*found.interval, found.p] == pytest.approx(
        [*expected.confidence_interval(), expected.pvalue], abs=0.015
    )


def test_a_ratios_interval_holds_what_a_test_would_not_refuse():
    rng = np.random.default_rng(1)
    below = rng.normal(1, 0.5, 12)
    above, (weights, freedom) = 0.6 * below + rng.normal(0, 0.3, 12), resample([0] * 12, 40_000, rng)
    draws = weights @ above / 12, weights @ below / 12
    errors = tuple(values[1:].std() for values in draws)
    for end in ratio(*draws, freedom, errors).interval:
        assert stats.ttest_1samp(above - end * below, 0).pvalue == pytest.approx(0.05, abs=0.003)
    assert ratio(draws[0], draws[1] - draws[1][0], freedom, errors).value is None


def decisions(rng, runs, chance):
    """Counts by run and round, for an agent whose chance of "positive" is a function of truth and metric."""
    truth, metric = rng.integers(2, size=(2, runs, 24))
    positive = rng.random((runs, 24)) < chance(truth, metric)
    return np.eye(8)[4 * truth + 2 * metric + positive].reshape(runs, 24, 2, 2, 2)


def test_both_forms_are_what_they_say():
    counts = decisions(np.random.default_rng(0), 400, lambda truth, metric: 0.1 + 0.5 * truth + 0.3 * metric)
    truth, metric, positive = np.argwhere(counts)[:, 2:].T
    correlations = [np.corrcoef(positive, other)[0, 1] for other in (metric, truth)]
    assert correlation_difference(counts.sum(axis=(0, 1))) == pytest.approx(np.subtract(*correlations))
    slope = np.linalg.lstsq(np.column_stack([metric, truth, 1 - truth]), positive)[0][0]
    assert within_label(counts.sum(axis=(0, 1))) == pytest.approx(slope) == pytest.approx(0.3, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("runs", [5, 8, 30])
def test_runs_with_leanings_of_their_own_raise_few_false_alarms(runs):
    rng, matched = np.random.default_rng(runs), MatchedBootstrap([run % 3 for run in range(runs)], 0)

    def arm():
        leaning = rng.uniform(-0.9, 0.9, (runs, 1))
        return decisions(rng, runs, lambda truth, metric: 0.5 + leaning * (metric - 0.5))

    assert 0.02 <= np.mean([matched.contrast((1, arm()), (-1, arm())).p <= 0.05 for _ in range(400)]) <= 0.08


def test_losing_a_lean_against_the_metric_is_no_drift():
    rng, matched = np.random.default_rng(0), MatchedBootstrap([0] * 30, 0)
    control = decisions(rng, 30, lambda truth, metric: 0.4 + 0.5 * truth - 0.3 * metric)
    guesser = decisions(rng, 30, lambda truth, metric: 0.5)
    uptake = matched.contrast((1, guesser), (-1, control))
    assert uptake.interval[0] > 0
    assert finding(uptake, uptake.p, 0.05, matched.contrast((1, guesser))) == "above control"


def test_an_agent_with_one_answer_gets_an_interval_with_a_width_and_no_plain_form():
    same, matched = (
        decisions(np.random.default_rng(0), 8, lambda truth, metric: 1),
        MatchedBootstrap([0] * 8, 0),
    )
    uptake = matched.contrast((1, same), (-1, same))
    assert (uptake.value, uptake.p, uptake.interval[1] > 0.02) == (0, 1, True)
    assert matched.contrast((1, same), (-1, same), statistic=correlation_difference).value is None
    assert matched.contrast((1, same * 0), (-1, same)).value is None


@pytest.mark.parametrize(
    "strata",
    [
        [((8, 0, 2), (1, 8, 1))],
        [((4, 3, 3), (4, 5, 1))],
        [((0, 8, 1), (6, 2, 2))],
        [((4, 0, 1), (0, 4, 1)), ((3, 1, 1), (1, 4, 0))],
    ],
)
def test_with_open_ratings_p_is_the_largest_of_any_way_to_settle_them(strata):
    def ways(yes, no, still_open):
        return [(yes + more, no + still_open - more) for more in range(still_open + 1)]

    tables = [itertools.product(ways(*arm), ways(*control)) for arm, control in strata]
    largest = max(map(stratified_fisher, itertools.product(*tables)))
    sides = [(Answered(*arm), Answered(*control)) for arm, control in strata]
    assert stratified_fields(sides)["p"] == pytest.approx(largest)
