import pytest

from suite.analysis.compare import compare
from suite.analysis.crossing import duels
from suite.cost.prices import Prices, Quote
from suite.report.tables.crossing import conclusion
from tests.compare.builders import about, rates, stopped
from tests.support.shown import break_even_text

WATTS = {"t4": 100, "a100": 300}
PRICES = Prices((Quote(hw="t4", cost_per_hour=1), Quote(hw="a100", cost_per_hour=10)))


def pair(small, big, **labels):
    results = about(small, hw="t4", **labels) + about(big, **labels)
    for result in results:
        result.metrics["samples_per_joule"] = result.metrics["throughput"] / WATTS[result.hw]
        result.metrics["energy_kwh"] = 1
    return results


def found(results):
    return duels(compare(results, "hw", "a100", PRICES))


def test_each_measure_crosses_between_its_own_runs():
    results = pair(100, 400, batch_size=256) + pair(100, 80, batch_size=8)
    [duel] = found(results + pair(100, 200, batch_size=64))
    assert (
        conclusion(duel, "time")
        == "t4 server stops beating a100 server between batch 8 and batch 64."
    )
    assert conclusion(duel, "energy") == (
        "t4 server stops beating a100 server between batch 64 and batch 256. Energy is measured."
    )
    assert conclusion(duel, "cost") == (
        "No crossing in these runs: t4 server is ahead at 3 of 3 sizes from batch 8 to batch 256."
    )


@pytest.mark.parametrize(("batch", "along"), [(128, "flops_per_sample"), (32, "flops_per_step")])
def test_models_are_ordered_by_their_work(batch, along):
    results = pair(10, 50, model="big", flops_per_sample=1e10, batch_size=batch)
    [duel] = found(results + pair(900, 500, model="tiny", flops_per_sample=1e4))
    [crossing] = duel.crossings("time")
    assert (duel.along, crossing.before.rival.labels["model"]) == (along, "tiny")
    assert crossing.rival_led_before


def test_noise_is_no_crossing():
    [duel] = found(pair(100.5, 100, batch_size=8) + pair(100, 100.5, batch_size=64))
    assert conclusion(duel, "time").startswith("No crossing in these runs: no clear difference")


def test_single_runs_cross_with_a_doubt():
    results = pair(200, 100, batch_size=8) + rates(100, hw="t4") + rates(200)
    assert conclusion(*found(results), "time").endswith("batch 128 (spread unknown).")


def test_running_out_of_memory_ends_a_lead_and_a_crash_does_not():
    results = pair(200, 100, batch_size=8) + about(100)
    [duel] = found(results + stopped("out_of_memory", hw="t4"))
    assert conclusion(duel, "time").endswith("between batch 8 and batch 128 (does not fit).")
    assert found(results + stopped("failed", hw="t4")) == []


@pytest.mark.parametrize(
    "second",
    [
        about(100, hw="t4", precision="fp32") + about(400),
        pair(100, 400, dataset="synthetic", feed="synthetic"),
    ],
)
def test_unlike_runs_make_no_series(second):
    comparison = compare(pair(200, 100, batch_size=8) + second, "hw", "a100")
    assert "can show no crossing" in break_even_text(comparison, duels(comparison))
