from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.cost.ownership import Case, decide

WORKED = Case(
    machine_cost=26_280,
    years=3,
    resale_share=0,
    busy_kw=1,
    idle_kw=0.2,
    pue=1.25,
    cost_per_kwh=0.2,
    upkeep_cost_per_year=0,
    utilisation=0.7,
    cost_per_hour=2.3,
)


def test_the_worked_case_breaks_even_at_half():
    verdict = decide(WORKED)
    assert verdict.break_even_utilisation == pytest.approx(0.5)
    assert verdict.cheaper == "buy"
    assert verdict.own_cost_per_busy_hour == pytest.approx(1.19 / 0.7)
    assert verdict.payback_month == 26  # 26,280 / ((1.61 - 0.19) * 730) = 25.4
    at_half = decide(replace(WORKED, utilisation=0.5))
    assert (at_half.cheaper, at_half.payback_month) == ("neither", 36)


def test_buying_never_beats_a_rented_machine_twice_as_fast():
    verdict = decide(replace(WORKED, rented_speed=2, utilisation=1))
    assert verdict.cheaper == "rent"
    assert (verdict.break_even_utilisation, verdict.payback_month) == (None, None)


def test_resale_upkeep_and_the_billing_minimum_count():
    def break_even(**changes):
        return decide(replace(WORKED, **changes)).break_even_utilisation

    assert break_even(resale_share=0.5) == pytest.approx(0.55 / 2.1)
    assert break_even(upkeep_cost_per_year=876) == pytest.approx(1.15 / 2.1)
    assert break_even(billing_minimum_s=3600, job_s=1800) == pytest.approx(1.05 / 4.4)
    assert break_even(billing_minimum_s=60, job_s=1800) == pytest.approx(0.5)


def test_the_nearest_flip_comes_first():
    flips = decide(WORKED).flips
    assert (flips[0].assumption, flips[0].flips_at) == ("cost_per_hour", pytest.approx(1.7))
    assert {f.assumption: f.flips_at for f in flips}["utilisation"] == pytest.approx(0.5)


@given(
    st.builds(
        replace,
        st.just(WORKED),
        machine_cost=st.integers(100, 500_000),
        resale_share=st.sampled_from([0, 0.3, 1]),
        utilisation=st.floats(0.01, 1),
        cost_per_hour=st.floats(0.01, 50),
        rented_speed=st.floats(0.2, 5),
    )
)
def test_verdict_break_even_payback_and_flips_agree(case):
    verdict = decide(case)
    if verdict.cheaper != "neither":
        share = verdict.break_even_utilisation
        assert (verdict.cheaper == "buy") == (share is not None and case.utilisation > share)
    assert (verdict.payback_month is None) == (verdict.cheaper == "rent")
    for flip in verdict.flips:
        step = flip.flips_at * (1e-3 if flip.flips_at > flip.value else -1e-3)
        beyond = replace(case, **{flip.assumption: flip.flips_at + step})
        assert (beyond.saving_cost_per_hour(beyond.utilisation) > 0) == (verdict.cheaper == "rent")
