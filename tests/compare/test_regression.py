import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.analysis.regression import check, parse_tolerance
from suite.core.errors import Refusal
from suite.core.result import Caveat
from tests.compare.builders import NEVER, about, published, rates, stopped, to_target
from tests.support.shown import check_text

FALLBACK = {"compile": False, "warnings": [Caveat("compile_fallback", "Compiling failed.")]}


@pytest.mark.parametrize(
    ("now", "outcome", "passed"),
    [
        (about(100), "ok", True),
        (about(130), "ok", True),
        (about(98), "ok", True),
        (about(96), "inconclusive", False),
        (rates(95), "inconclusive", False),
        (about(90), "slower", False),
        (about(90, system="delivered", observed={"device_name": "A100 PCIe"}), "slower", False),
        (about(70, **FALLBACK), "slower", False),
        (rates(80), "slower", False),
        (rates(70, 90, 110), "inconclusive", False),
        (stopped("out_of_memory"), "failed", False),
        (stopped("unsupported"), "failed", False),
        (about(100) + stopped("failed"), "failed", False),
        (about(100, sweep_id="old") * 9 + about(90, sweep_id="new"), "slower", False),
    ],
)
def test_outcomes_against_100_samples_a_second(now, outcome, passed):
    result = check(now, about(100), 0.05)
    assert ([finding.outcome for finding in result.findings], result.passed) == ([outcome], passed)
    assert ("PASS" if passed else "FAIL") in check_text(result)


def test_the_references_own_runs_are_not_checked_against_themselves():
    reference = about(100)
    assert not check(reference + about(90), reference, 0.05).passed


def test_the_same_system_is_preferred_as_a_reference():
    reference = about(200, system="large") + about(100, system="small")
    assert check(about(100, system="small"), reference, 0.05).passed
    assert not check(about(100, system="new"), reference, 0.05).passed


def test_time_and_misses_fail_at_an_unchanged_rate():
    reference = to_target(100, 101, 102)
    [finding] = check(to_target(150, 151, 152), reference, 0.05).findings
    assert (finding.outcome, finding.metric) == ("slower", "time_to_accuracy_s")
    assert not check(to_target(100, NEVER, NEVER), reference, 0.05).passed


def test_what_was_not_run_is_said():
    result = check(about(100), about(100) + about(5, model="bert"), 0.05)
    assert "FAIL: 1 of 2 not run" in check_text(result)


@pytest.mark.parametrize(
    ("now", "reference", "cause"),
    [
        ([], about(100), "no matching runs"),
        (about(100, precision="fp32"), about(100), "differs in precision"),
        (about(100, hw="t4"), about(100), "differs in hw"),
        (about(100), published(100), "no measured run"),
        (about(100, protocol="smoke"), about(100, protocol="smoke"), "no measured run"),
    ],
)
def test_nothing_comparable_is_never_a_pass(now, reference, cause):
    with pytest.raises(Refusal, match=cause):
        check(now, reference, 0.05)


@given(st.integers(0, 999))
def test_spellings_of_a_tolerance(tenths):
    for text in (f"{tenths / 10}%", f"{tenths / 10} %".replace(".", ","), f"{tenths / 1000}"):
        assert parse_tolerance(text) == pytest.approx(tenths / 1000)


@pytest.mark.parametrize("text", ["5", "100%", "-5%", "nan", "", "five"])
def test_a_bad_tolerance_is_refused(text):
    with pytest.raises(Refusal, match="5%"):
        parse_tolerance(text)
