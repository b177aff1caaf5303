import pytest

from suite.core.result import Caveat
from suite.cost.frontiers import frontiers
from suite.cost.prices import Prices, Quote
from suite.cost.pricing import load_prices
from suite.cost.study import study_of
from suite.cost.terms import Terms
from suite.report.formats import Report
from tests.report.made_up import everything, published, repeats, trial

TOY = [Caveat("toy_workload", "Too small.")]


RENTS = {"V100": 3.06, "A100": 1.59, "H100": 3.29, "RTX 4090": 0.4}
QUOTED = Prices(tuple(Quote(device=name, cost_per_hour=usd) for name, usd in RENTS.items()))
WITH_GAUDI = Prices((*QUOTED.quotes, Quote(hw="gaudi", cost_per_hour=1.6)))


def document(results, prices=QUOTED, **options):
    return Report(study_of(results, Terms(prices), **options), {}, "").document


def estimated(results):
    for result in results:
        result.observed["energy_method"] = {"gpu": "estimated"}
    return results


def missed(results):
    for result in results:
        result.status = "target_missed"
        del result.metrics["time_to_accuracy_s"]
    return results


def test_speed_and_rent_may_point_different_ways():
    found = document(everything())
    assert found.recommendation.startswith("Rent rtx_4090 server: at $7,358 over 3 years")
    assert found.recommendation.endswith("on rtx_4090 server the speed changed during the run.")
    assert "Ruled out: v100 server (bert_large: does not fit)." in found.findings
    by_speed = document(everything(), load_prices())
    assert by_speed.recommendation.startswith("Choose h100 server for speed: it is 1.66 times")
    assert any("default" in caveat for caveat in by_speed.caveats)


def test_one_machine_may_win_both():
    results = repeats("v100") + repeats("a100")
    assert document(results).recommendation.startswith("Rent a100 server: ")
    assert document(results, Prices(())).recommendation.startswith("Choose a100 server for speed")


@pytest.mark.parametrize(
    ("results", "words"),
    [
        (repeats("a100") + repeats("a100", system="b", speed=1.005), "Too close to call"),
        ([trial("v100"), trial("h100")], "spread unknown"),
        (repeats("v100", warnings=TOY) + repeats("h100", warnings=TOY), "toy workloads"),
        (repeats("v100", "resnet18") + repeats("h100"), "like for like"),
        (repeats("v100") + repeats("h100", dataset="other"), "like for like"),
        ([*repeats("a100"), published(8, 99_000, 0.1)], "only one configuration"),
        ([published(1, 1, 9), published(8, 8, 1)], "published by others"),
        (repeats("v100", protocol="smoke") + repeats("h100", protocol="smoke"), "smoke run"),
        (repeats("v100", "bert_large"), "does not fit"),
        (missed(repeats("v100") + repeats("h100")), "no run reached its target"),
        (repeats("v100") + missed(repeats("h100")), "Only v100 server finished"),
        (repeats("v100") + repeats("h100", status="failed"), "only one configuration"),
    ],
)
def test_nothing_is_chosen_without_evidence(results, words):
    sentence = document(results).recommendation
    assert words in sentence
    assert not sentence.startswith(("Choose", "Rent", "Buy"))


def test_tuned_settings_are_named():
    found = document(repeats("a100", precision="bf16") + repeats("v100"), by="hw")
    assert found.caveats[0].endswith("at its best settings, which differ in precision.")
    assert found.caveats[0] in found.to_know


def test_a_toy_workload_does_not_outvote_a_real_one():
    toys = repeats("v100", "resnet18", warnings=TOY, speed=99)
    toys += repeats("a100", "resnet18", warnings=TOY)
    found = document(toys + repeats("v100") + repeats("a100"))
    assert found.recommendation.startswith("Rent a100 server")
    assert any("leaves out resnet18" in caveat for caveat in found.caveats)


def test_the_mix_weighs_the_recommendation():
    results = repeats("v100", "resnet18", speed=4) + repeats("a100", "resnet18")
    results += repeats("v100") + repeats("a100")
    for mix, name in (({"resnet18": 9, "resnet50": 1}, "v100"), ({"resnet50": 1}, "a100")):
        assert f"Choose {name}" in document(results, Prices(()), mix=mix).recommendation


def test_the_cheapest_is_only_among_the_priced():
    odd = repeats("h100", observed={"device_name": "Odd card"})
    found = document(odd + repeats("a100") + repeats("v100"))
    assert found.recommendation.startswith("Rent a100 server")
    assert any("for renting h100 server, give the hourly rent" in each for each in found.to_know)


def test_estimated_energy_is_never_ranked():
    assert "most frugal" in str(document(repeats("v100") + repeats("h100")).findings)
    results = repeats("v100") + estimated(repeats("h100"))
    found = document(results)
    assert "most frugal" not in str(found.findings)
    assert "Energy on h100 server is estimated, so it is not ranked." in found.caveats
    (frontier,) = frontiers(study_of(results, Terms()).costs, "energy_kwh")
    assert [place.cell.labels["hw"] for place in frontier.efficient] == ["v100"]


def test_the_frontier_holds_only_what_nothing_beats():
    first, *_, last = frontiers(study_of(everything(), Terms(WITH_GAUDI)).costs, "rent_cost")
    assert [place.cell.labels["hw"] for place in first.efficient] == [
        "h100",
        "a100",
        "rtx_4090",
    ]
    assert (len(last.places), last.efficient) == (3, [])  # the published rows


def test_a_refused_recommendation_names_what_else_differs():
    sentence = document(repeats("v100") + repeats("h100", dataset="other")).recommendation
    assert "they also differ in dataset" in sentence
