import pytest

from suite.analysis.scaling import scaling_series
from tests.compare.builders import about, published, stopped
from tests.support.shown import scaling_text


def efficiencies(series):
    return [step.efficiency and round(step.efficiency.value, 2) for step in series.steps]


def vendor(rate_by_devices, **labels):
    return [r for n, rate in rate_by_devices.items() for r in published(rate, devices=n, **labels)]


def test_frameworks_and_recipes_form_their_own_series():
    results = vendor({8: 760, 1: 100}, framework="keras", recipe="lars")
    results += vendor({1: 100, 8: 720}, framework="keras", recipe="sgd")
    results += vendor({1: 100, 8: 400, 16: 480}, framework="pytorch")
    found = scaling_series(results)
    assert list(map(efficiencies, found)) == [[1, 0.95], [1, 0.9], [1, 0.5, 0.3]]
    text = scaling_text(found)
    assert text.count("published: Vendor: table.md") == 3
    assert "Still pays at 8 devices" in text
    assert "no longer pays beyond 8 devices; the next size run is 16 (spread unknown)." in text


def test_one_device_starts_both_a_weak_and_a_strong_series():
    results = about(100) + about(260, devices=4, communication_share=0.3)
    results += about(380, devices=4, batch_size=512) + about(
        400, devices=8, nodes=2, batch_size=1024
    )
    strong, weak = scaling_series(results)
    assert (strong.mode, efficiencies(strong)) == ("strong", [1, 0.65])
    assert (weak.mode, efficiencies(weak)) == ("weak", [1, 0.95, 0.5])
    assert (weak.knee.devices, weak.knee_is_clear) == (4, True)
    assert weak.steps[1].efficiency.interval == pytest.approx((0.929, 0.972), abs=1e-3)
    assert "30% (30% to 30%)" in scaling_text([strong])


def test_systems_with_the_same_card_keep_their_own_series():
    labels = {
        "H100": (1, 100),
        "Dell H100": (1, 200),
        "8x H100": (8, 400),
        "Dell 8x H100": (8, 1600),
    }
    results = [r for s, (n, rate) in labels.items() for r in published(rate, devices=n, system=s)]
    assert list(map(efficiencies, scaling_series(results))) == [[1, 0.5], [1, 1]]
    assert "not like for like" not in scaling_text(scaling_series(results))
    unlike = published(100, system="Dell") + published(700, devices=8, system="SMC")
    assert "not like for like: system differs" in scaling_text(scaling_series(unlike))


def test_times_scale_where_there_is_no_throughput():
    results = published(devices=8, metrics={"time_to_accuracy_s": 800})
    results += published(devices=64, nodes=8, metrics={"time_to_accuracy_s": 200})
    [series] = scaling_series(results)
    assert (series.steps[1].speedup.value, efficiencies(series)) == (4, [1, 0.5])


def test_a_size_that_failed_stays_visible():
    results = about(100) + about(190, devices=2) + stopped("unsupported", devices=4)
    [series] = scaling_series(results)
    assert efficiencies(series) == [1, 0.95, None]
    assert "unsupported" in scaling_text([series])


@pytest.mark.parametrize(
    "other",
    [
        published(700, devices=8, hw="a100"),
        about(700, devices=8, precision="fp32"),
        about(700, devices=8, dataset="synthetic"),
        about(700, batch_size=8),
    ],
)
def test_unlike_results_form_no_series(other):
    assert scaling_series(about(100) + other) == []
