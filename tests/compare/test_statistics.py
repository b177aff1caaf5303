import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from suite.analysis.statistics import ENDLESS, geometric_mean, mean, ratio, trimmed_mean

samples = st.lists(st.floats(1e-3, 1e9), min_size=1, max_size=12)


def test_a_mean_has_students_interval():
    values = [100, 104, 96]
    expected = stats.t.interval(0.95, 2, loc=100, scale=stats.sem(values))
    assert mean(values).interval == pytest.approx(expected)


def test_one_run_has_no_interval_and_gives_none_to_a_ratio():
    assert mean([100]).interval is None
    assert ratio(mean([200]), mean([100, 104, 96])).side_of(1) is None


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([100, 110, 120, 130, ENDLESS], 120),
        ([100, 110, 120, ENDLESS, ENDLESS], None),
        ([100, 110, 120, 130, 900], 120),
        ([100, 130, 110], 110),
        ([100, 110], 105),
        ([100, ENDLESS], None),
        ([ENDLESS], None),
        ([], None),
    ],
)
def test_trimmed_mean(times, expected):
    estimate = trimmed_mean(times)
    assert (estimate and estimate.value) == expected


def test_a_miss_widens_the_interval_and_among_three_leaves_none():
    assert (
        trimmed_mean([100, 110, 120, 130, ENDLESS]).margin
        > trimmed_mean([100, 110, 120, 130, 140]).margin
    )
    assert trimmed_mean([100, 110, ENDLESS]).interval is None


def test_times_bunched_at_one_evaluation_still_show_spread():
    assert trimmed_mean([50, 60, 60, 60, 70]).margin > 0.1


def test_energy_averages_the_runs_that_time_kept():
    assert trimmed_mean([5, 1, 9, 2, 3], ranked_by=[10, 20, 30, 40, 50]).value == 4


def test_geometric_mean_is_weighted():
    assert geometric_mean([mean([16]), mean([1])], [3, 1]).value == pytest.approx(8)


@given(samples, samples)
def test_ratios_are_finite_and_mirror_each_other(one, other):
    forth, back = (ratio(*map(trimmed_mean, pair)) for pair in ((one, other), (other, one)))
    assert forth.value * back.value == pytest.approx(1)
    if forth.interval:
        assert 0 < forth.interval[0] <= forth.value <= forth.interval[1] < ENDLESS
        assert forth.interval[0] * back.interval[1] == pytest.approx(1)


@given(samples)
def test_a_miss_never_improves_the_time(times):
    with_miss = trimmed_mean([*times, ENDLESS])
    assert with_miss is None or with_miss.value >= trimmed_mean(times).value * (1 - 1e-12)


NOISES = {
    "normal": lambda rng, shape: rng.normal(100, 8, shape),
    "skewed": lambda rng, shape: 100 * rng.lognormal(0, 0.25, shape),
    "whole epochs": lambda rng, shape: (
        np.ceil(rng.normal(5.6, 0.7, shape)) * rng.normal(1, 0.03, shape)
    ),
}


def coverage(estimates, truth):
    return np.mean([estimate.side_of(truth) == 0 for estimate in estimates])


@pytest.mark.parametrize("repeats", [3, 5, 10])
@pytest.mark.parametrize("estimator", [mean, trimmed_mean])
@pytest.mark.parametrize("noise", NOISES)
def test_95_percent_intervals_cover_about_95_percent(noise, estimator, repeats):
    rng = np.random.default_rng(0)
    slow, fast = (
        [estimator(runs) for runs in (scale * NOISES[noise](rng, (3000, repeats))).tolist()]
        for scale in (1, 2)
    )
    assert 0.93 <= coverage(slow, np.mean([estimate.value for estimate in slow])) <= 0.98
    assert 0.93 <= coverage(map(ratio, fast, slow), 2) <= 0.985


@pytest.mark.parametrize("repeats", [5, 10])
def test_coverage_holds_when_a_tenth_of_runs_miss(repeats):
    times = np.random.default_rng(0).normal(100, 8, (3000, repeats))
    estimates = map(trimmed_mean, np.where(times > 110, ENDLESS, times).tolist())
    assert 0.93 <= coverage(filter(None, estimates), 100) <= 0.98


@pytest.mark.parametrize("repeats", [3, 5, 10])
def test_a_scores_interval_covers_too_with_unequal_noise(repeats):
    rng = np.random.default_rng(0)

    def speedup(truth, noise):
        ours, theirs = rng.normal(truth, truth * noise, repeats), rng.normal(1, 0.02, repeats)
        return ratio(mean(ours.tolist()), mean(theirs.tolist()))

    scores = [geometric_mean([speedup(16, 0.03), speedup(1, 0.1)], [3, 1]) for _ in range(2000)]
    assert 0.93 <= coverage(scores, 8) <= 0.98
