"""What tells runs apart, and what must stand beside their quality, shows wherever they do."""

import re

import pytest

from suite.analysis.compare import compare
from suite.core.result import Caveat
from suite.cost.costs import costs_of
from suite.cost.prices import Prices, Quote
from suite.cost.pricing import load_prices
from suite.cost.study import study_of
from suite.cost.terms import Terms
from suite.report.document import Table
from suite.report.formats import Report
from suite.report.repeats import repeats_table
from suite.report.tables.reference import reference_records
from suite.report.trials import summary, trial_table
from tests.report.made_up import repeats, trial
from tests.support.results import measured
from tests.support.shown import comparison_text, cost_text

GENERATED = {"warnings": [Caveat("generated_data", "It says nothing of real data.")]}


def header(results):
    """The columns, with those that stand above the table because all rows share them."""
    lines = trial_table(results).splitlines()
    shared = lines.pop(0).partition(": ")[2].split(", ") if lines[0].startswith("In every") else []
    return [*(pair.split()[0] for pair in shared), *lines[0].split()]


def test_the_algorithm_is_shown_where_there_is_one():
    sampled = measured(algorithm="sampled/1024")
    assert "sampled/1024" in trial_table([sampled])
    assert "Algorithm  sampled/1024" in summary(sampled)
    assert "algorithm sampled/1024" in repeats_table([sampled])
    assert "algorithm" not in header([measured()])
    assert "Algorithm" not in summary(measured())


@pytest.mark.parametrize("label", [{"system": "other"}, {"threads": 2}, {"isa": "avx2"}])
def test_the_trial_table_names_what_tells_its_rows_apart(label):
    assert set(header([measured(), measured(**label)])) - set(header([measured()])) == set(label)


def test_a_system_that_follows_from_the_device_gets_no_column():
    assert "system" not in header([measured(hw="a100"), measured(hw="h100")])


@pytest.mark.parametrize("axis", ["isa", "strategy", "algorithm"])
def test_an_optional_label_is_found_as_the_axis(axis):
    assert compare([measured(throughput=1), measured(throughput=2, **{axis: "x"})]).by == axis


def test_generated_data_is_flagged_beside_every_quality_and_time():
    results = [run for hw in ("a100", "h100") for run in repeats(hw, **GENERATED)]
    results += [trial("a100", devices=2, speed=1.8, **GENERATED)]
    study = study_of(results, Terms(load_prices()))
    curves = {run.run_id: [(1.0, 0.5), (2.0, 0.9)] for run in results}
    report = Report(study, curves, "")
    for text in (
        trial_table(results),
        repeats_table(results),
        comparison_text(study.comparison, {"equal": None}),
        cost_text(study.costs, None, None),
        report.text("csv"),
        report.document.recommendation,
    ):
        assert re.search("generated.data", text)
    assert any("generated data" in caveat for caveat in report.document.caveats)
    blocks = [block for section in report.document.sections for block in section.blocks]
    timed = {"time to target", "time", "Time to Train", "speed-up"}
    grids = [block for block in blocks if isinstance(block, Table) and timed & set(block.header)]
    assert len(grids) >= 4
    assert all("generated data" in str(row.values()) for grid in grids for row in grid.rows)
    (accuracy,) = (figure for figure in report.document.figures if figure.name == "accuracy")
    assert all("generated data" in panel.title for panel in accuracy.panels)


def test_systems_with_one_card_are_told_apart_among_the_prices():
    quotes = tuple(Quote(system=name, cost_per_hour=usd) for name, usd in (("a", 1), ("b", 2)))
    results = repeats("a100", system="a") + repeats("a100", system="b")
    text = comparison_text(compare(results, prices=Prices(quotes)), {"equal": None})
    assert "a  $1.00 an hour" in text
    assert "b  $2.00 an hour" in text


def test_renting_an_unlike_machine_asks_for_a_run_and_not_for_a_price():
    results = repeats("a100") + repeats("h100", batch_size=64)
    terms = Terms(Prices((Quote(hw="h100", cost_per_hour=3),)), {"machine_cost": 20_000})
    (cost,) = costs_of(results, terms, rented="h100")
    assert (cost.choice.missing, cost.training.rent_cost) == (["rented_speed"], None)
    assert "--prices" not in cost_text([cost, cost], None, "h100")


@pytest.mark.parametrize(
    ("metric", "quality", "shown"),
    [
        ({}, 0.93, ("93.0%", "93.00%")),
        ({"name": "F1"}, 0.84, ("84.0% F1", "84.00% F1")),
        ({"name": "BLEU", "is_share": False}, 0.5, ("0.500 BLEU", "0.5000 BLEU")),
        ("top-5", 0.93, ("93.0% top-5", "93.00% top-5")),  # as DAWNBench's entries are stored
    ],
)
def test_a_quality_is_shown_in_its_own_metric(metric, quality, shown):
    result = measured(quality=quality, throughput=1, observed={"quality_metric": metric})
    assert f" {shown[0]}" in trial_table([result])
    assert reference_records(study_of([result], Terms()))[0]["Accuracy"] == shown[1]


def test_a_recommendation_says_that_a_users_model_was_not_trained_as_written():
    departs = {"warnings": [Caveat("own_model_departs", "Not called: train_step.")]}
    study = study_of(repeats("a100", **departs) + repeats("h100", **departs), Terms())
    assert "own code would train it." in Report(study, {}, "").document.recommendation
