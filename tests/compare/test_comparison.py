import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.analysis.cells import cells_of
from suite.analysis.compare import VIEWS, compare
from suite.analysis.crossing import duels
from suite.analysis.scaling import scaling_series
from suite.analysis.score import scoreboard
from suite.core.errors import Refusal
from suite.core.result import STATUSES, Caveat
from suite.cost.prices import Prices, Quote
from suite.report import records
from suite.report.repeats import repeats_table
from tests.compare.builders import NEVER, about, published, rates, stopped, to_target, trial
from tests.support.shown import break_even_text, comparison_text, scaling_text


def rows(results, by="hw", baseline="v100", view="equal", prices=None):
    return records.comparison_records(compare(results, by, baseline, prices), view)


def shown(results, by=None, baseline=None):
    comparison = compare(results, by, baseline)
    return comparison_text(comparison, {view: scoreboard(comparison, view) for view in VIEWS})


def test_a_difference_within_noise_has_no_winner():
    found = rows(rates(100, 104, 96, hw="v100") + rates(101, 105, 97))
    assert [row["verdict"] for row in found] == ["baseline", "no clear difference"]
    assert found[1]["like_for_like"]
    assert not any(row["is_winner"] for row in found)


def test_one_run_has_unknown_spread_and_no_win():
    _, row = rows(about(100, hw="v100") + rates(300))
    assert (row["verdict"], row["speedup"], row["is_winner"]) == ("spread unknown", 3, False)


def test_a_clear_difference_wins():
    _, row = rows(about(100, hw="v100") + about(200))
    assert (row["verdict"], row["is_winner"]) == ("faster", True)
    assert 1.9 < row["speedup_low"] < 2 < row["speedup_high"] < 2.1


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"precision": "fp32"}, "precision differs"),
        ({"compile": False}, "compilation differs"),
        ({"threads": 4}, "threads differs"),
        ({"data_fingerprint": "other"}, "data fingerprint differs"),
        ({"dataset": "synthetic", "feed": "synthetic"}, "dataset, feed differ"),
    ],
)
def test_any_other_difference_is_named_never_pooled_and_never_wins(other, words):
    _, row = rows(about(100, hw="v100") + about(200, **other))
    assert (row["mismatch"], row["is_winner"]) == (f"not like for like: {words}", False)
    assert len(cells_of(about(100) + about(200, **other))) == 2


def test_two_systems_or_editions_of_one_card_are_not_repeats():
    editions = [about(100, observed={"device_name": name}) for name in ("PCIe 40", "SXM 80")]
    assert len(cells_of(editions[0] + editions[1])) == 2
    found = rows(about(100, system="old") + about(120, system="new"), "system", "new")
    assert [(r["system"], r["verdict"]) for r in found] == [("new", "baseline"), ("old", "slower")]


def test_the_views_stay_apart():
    results = [
        *about(100, hw="v100", precision="fp32"),
        *about(250, hw="v100"),
        *about(150, precision="fp32"),
        *about(500),
        *about(750, precision="bf16"),
    ]
    equal = {r["precision"]: r for r in rows(results) if r["hw"] == "a100"}
    assert [equal[name]["speedup"] for name in ("fp32", "fp16")] == pytest.approx([1.5, 2])
    assert [row["like_for_like"] for row in equal.values()].count(True) == 2
    base, best = rows(results, view="best")
    assert (base["precision"], best["precision"], best["speedup"]) == ("fp16", "bf16", 3)
    assert best["is_winner"]
    assert best["differences"] == ["precision"]


def test_a_best_is_never_taken_from_other_work():
    results = about(100, hw="v100") + about(200) + about(900, dataset="synthetic", feed="synthetic")
    best = rows(results, view="best")
    assert [row["throughput"] for row in best if row["is_winner"]] == [200]


def test_a_stray_goes_with_the_nearest_baseline():
    results = about(1, hw="v100", batch_size=8) + about(2, hw="v100") + about(4, precision="bf16")
    assert rows(results)[-1]["speedup"] == pytest.approx(2)


def test_time_decides_where_there_is_a_target():
    results = to_target(100, 101, 102, hw="v100") + to_target(200, 202, 204, throughput=999)
    _, row = rows(results)
    assert (row["verdict"], row["basis"], row["speedup"]) == ("slower", "time_to_accuracy_s", 0.5)


def test_misses_are_counted_and_never_dropped():
    results = to_target(100, 110, 120, 130, NEVER, hw="v100") + to_target(1, 1, 1, NEVER, NEVER)
    base, row = rows(results)
    assert (base["time_to_accuracy_s"], base["is_winner"]) == (120, True)
    assert (row["time_to_accuracy_s"], row["verdict"]) == (None, "missed the target")
    for text in (repeats_table(results), shown(results)):
        assert "120 s (84.9 to 155)" in text
        assert "4 of 5 reached" in text
        assert "no figure" in text


def test_one_hit_does_not_beat_one_miss():
    assert not any(r["is_winner"] for r in rows(to_target(9, hw="v100") + to_target(NEVER)))


def test_diverging_is_a_miss_and_crashing_is_shown():
    extra = {"protocol": "full", "target": 0.9}
    results = to_target(100, 110, 120, 130) + stopped("diverged", seed=8, throughput=1e6, **extra)
    results += stopped("failed", seed=9, **extra)
    [cell] = cells_of(results)
    assert (cell.reached, len(cell.attempts)) == (4, 5)
    assert cell.figures["throughput"].value == 101.5
    assert "1 more not ranked: diverged\n1 more not ranked: failed" in repeats_table(results)


def test_one_seed_repeats_throughput_but_not_time():
    [cell] = cells_of([trial_ for s in (100, 102, 107) for trial_ in to_target(s)])
    time = cell.figures["time_to_accuracy_s"]
    assert (time.value, time.interval, cell.figures["throughput"].n) == (103, None, 3)


def test_cells_that_did_not_run_stay_beside_their_siblings_and_never_win():
    results = about(100, hw="v100", batch_size=8) + about(100, hw="v100") + about(150)
    results += stopped("unsupported", hw="h100") + stopped("out_of_memory", hw="t4", throughput=1e6)
    _, *found = rows(results)
    assert [(r["hw"], r["verdict"], r["is_winner"]) for r in found] == [
        ("v100", "baseline", False),
        ("a100", "faster", True),
        ("h100", "unsupported", False),
        ("t4", "does not fit", False),
    ]
    assert {(row["group"], row["mismatch"]) for row in found} == {(1, None)}
    assert {"h100", "t4"} < {row["hw"] for row in rows(results, view="best")}


@pytest.mark.parametrize(
    "flaw", [{"protocol": "smoke"}, {"warnings": [Caveat("profiled", "Not ranked.")]}]
)
def test_unranked_runs_give_no_figure(flaw):
    _, row = rows(about(100, hw="v100") + about(900, **flaw))
    assert (row["throughput"], row["runs"]) == (None, 0)


def test_a_failed_baseline_gives_no_ratio():
    _, row = rows(stopped("out_of_memory", hw="v100") + about(100))
    assert row["verdict"] == "no ratio (baseline: does not fit)"


def test_published_rows_are_marked_unpooled_and_never_like_for_like():
    results = about(100, hw="v100") + published(900) + published(800)
    found = rows(results)[1:]
    assert [(r["speedup"], r["like_for_like"], r["is_winner"]) for r in found] == [
        (9, False, False),
        (8, False, False),
    ]
    assert "published: Vendor: table.md" in shown(results).partition("Published by others")[2]
    assert (
        "precision=fp16" not in shown(results).partition("Published by others")[2]
    )  # the publisher did not say


def test_rates_in_different_units_have_no_ratio():
    tokens = published(9e4, observed={"throughput_unit": "tokens/s"})
    assert rows(about(100, hw="v100") + tokens)[1]["throughput_ratio"] is None


def test_energy_and_money_to_the_target():
    prices = Prices((Quote(hw="v100", cost_per_hour=2), Quote(hw="a100", cost_per_hour=6)))
    results = to_target(3600, hw="v100", energy_to_accuracy_kwh=0.3, throughput=100)
    results += to_target(1800, energy_to_accuracy_kwh=0.2, throughput=200)
    _, row = rows(results, prices=prices)
    assert (row["usd_to_accuracy"], row["usd_to_accuracy_ratio"]) == (3, 1.5)
    assert row["samples_per_usd"] == 120_000
    assert row["energy_to_accuracy_kwh_ratio"] == pytest.approx(2 / 3)
    minimum = Prices((Quote(hw="a100", cost_per_hour=6, billing_minimum_s=3600),))
    assert [row["usd_to_accuracy"] for row in rows(results, prices=minimum)] == [None, 6]


def test_warnings_and_energy_labels_stand_beside_the_figures():
    def metered(method, scope):
        observed = {"energy_method": {"gpu": method}, "energy_scope": scope}
        return {"observed": observed, "energy_kwh": 1, "samples_per_joule": 7}

    results = rates(100, hw="v100", **metered("estimated", "gpu"))
    results += rates(222, warnings=[Caveat("throttled", "Hot.")], **metered("measured", "wall"))
    lines = shown(results).splitlines()
    assert any("222" in line and line.endswith("[1]") for line in lines)
    assert "[1] Heat or the power supply slowed the device." in lines
    assert any("7.00, estimated" in line for line in lines)
    assert any("7.00, measured" in line and line.endswith("[1]") for line in lines)
    assert "[1] the meters' scopes differ" in lines


@pytest.mark.parametrize(
    ("other", "axis"),
    [({"hw": "t4"}, "hw"), ({"system": "b"}, "system"), ({"threads": 2}, "threads"), ({}, "hw")],
)
def test_the_default_axis_is_the_one_that_varies(other, axis):
    assert compare(about(1) + about(2, **other)).by == axis


def test_the_default_axis_passes_over_devices_that_were_not_there():
    results = about(1) + about(2, framework="keras") + stopped("unsupported", hw="h100")
    assert compare(results).by == "framework"


def test_a_baseline_alone_names_its_axis():
    results = about(1) + about(2, hw="t4") + about(3, precision="fp32")
    assert compare(results, baseline="fp32").by == "precision"


def test_experiments_are_pooled_unless_they_are_the_axis():
    results = about(100, experiment="before") + about(80, experiment="after")
    assert len(compare(results).cells) == 1
    assert rows(results, "experiment", "before")[1]["speedup"] == pytest.approx(0.8)


def test_an_unknown_baseline_is_refused_with_the_nearest():
    with pytest.raises(Refusal, match="Did you mean 'a100'"):
        compare(about(1), "hw", "a10")


def test_names_cannot_steer_the_terminal():
    name = "x\x1b[2J\ny"
    results = [
        r for model in (name, "b") for hw in (name, "c") for r in about(1, hw=hw, model=model)
    ]
    assert "\x1b" not in shown(results) + repeats_table(results)


any_trial = st.builds(
    trial,
    model=st.sampled_from("ab"),
    hw=st.sampled_from(["v100", "a100"]),
    system=st.sampled_from([None, "one", "two"]),
    status=st.sampled_from(["ok"] * 12 + list(STATUSES)),
    source=st.sampled_from(["measured"] * 5 + ["published"]),
    batch_size=st.sampled_from([8, 16, None]),
    devices=st.sampled_from([1, 1, 2, None]),
    seed=st.sampled_from([0, 1, 2, None]),
    metrics=st.dictionaries(
        st.sampled_from(
            ["throughput", "time_to_accuracy_s", "energy_to_accuracy_kwh", "flops_per_sample"]
        ),
        st.sampled_from([0.0, 1.0, 2.5, 1e9]),
    ),
)


@given(st.lists(any_trial, min_size=1, max_size=25), st.sampled_from([None, "hw", "batch_size"]))
def test_every_trial_appears_once_and_everything_renders(results, by):
    for number, result in enumerate(results):
        result.run_id = f"{number:02}"
    comparison = compare(results, by)
    equal = records.comparison_records(comparison, "equal")
    assert sorted(i for row in equal for i in row["run_ids"]) == [r.run_id for r in results]
    assert all(row["runs"] and row["source"] == "measured" for row in equal if row["is_winner"])
    machines, series = compare(results, "hw"), scaling_series(results)
    everything = [
        equal,
        records.break_even_records(duels(machines)),
        records.scaling_records(series),
    ]
    assert json.loads(json.dumps(everything, allow_nan=False)) == everything
    assert shown(results, by) and repeats_table(results)  # noqa: PT018
    assert break_even_text(machines, duels(machines)) and scaling_text(series)  # noqa: PT018
