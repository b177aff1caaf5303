import json
from pathlib import Path

import pytest

from suite import api
from suite.cost.costs import Job, costs_of
from suite.cost.pricing import load_prices
from suite.cost.terms import Terms
from tests.report.made_up import published, repeats, trial
from tests.support.shown import cost_text

WORKED = (
    "--buy 26,280 --years 3 --busy-kw 1 --idle-kw 0.2 --pue 1.25 --electricity 0.20 --rent 2.30"
)


def verdict(suite, *arguments):
    status, out, err = suite("cost", *arguments, "--json")
    assert (status, err) == (0, "")
    (cost,) = json.loads(out)["costs"]
    return cost["buy_or_rent"]


def terms(table, **flags):
    Path("q.csv").write_text(table)
    return Terms(load_prices(["q.csv"]), flags)


def test_the_worked_case_needs_no_store(suite):
    assert verdict(suite, *WORKED.split())["break_even_utilisation"] == pytest.approx(0.5)
    assert "breaks even at 50% utilisation" in suite("cost", *WORKED.split())[1]
    assert "buying never wins" in suite("cost", *WORKED.split(), "--rented-speed", "2")[1]
    assert not Path("mlruns").exists()


def test_the_worked_case_from_a_file_under_a_flag(suite):
    Path("case.yaml").write_text(
        "assumptions: {machine_usd: 26280, busy_kw: 1, idle_kw: 0.2, usd_per_hour: 2.30, "
        "utilisation: 40%}"
    )
    found = verdict(suite, "--prices", "case.yaml")
    assert (found["cheaper"], found["break_even_utilisation"]) == ("rent", pytest.approx(0.5))
    assert verdict(suite, "--prices", "case.yaml", "--utilisation", "60%")["cheaper"] == "buy"


def test_a_bare_card_price_gives_no_verdict(suite):
    bare = ["--card-price", "20000", "--busy-kw", "1", "--idle-kw", "0.2", "--rent", "2.3"]
    found = verdict(suite, *bare)
    assert (found["cheaper"], found["missing"]) == (None, ["host_usd"])
    assert "a rented hour includes the server" in found["summary"]
    whole = verdict(suite, *bare, "--host-price", "6280")
    assert whole["break_even_utilisation"] == pytest.approx(0.5)
    (from_defaults,) = costs_of([trial("a100")], Terms(load_prices()))
    assert from_defaults.choice.missing == ["host_cost", "card_cost", "cost_per_hour"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "state a case"),
        (f"{WORKED} --utilisation 60", "0.6 or 60%"),
        (f"{WORKED} --pue 0.5", "between 1 and 5"),
        (f"{WORKED} --years nan", "not a number"),
        (f"{WORKED} --idle-kw 2", "exceeds the busy power"),
        (f"{WORKED} --card-price 5", "--buy covers"),
        (f"{WORKED} --samples lots", "takes a count"),
        (f"{WORKED} --samples 1e9", "No runs"),
        ("--prices absent.csv", "Cannot read"),
    ],
)
def test_bad_requests_are_refused(suite, arguments, message):
    status, out, err = suite("cost", *arguments.split())
    assert (status, out) == (2, "")
    assert message in err


def test_stored_runs_are_priced_without_being_changed(store, suite):
    store.add(trial("a100", time_to_accuracy_s=1800))
    store.add(trial("h100"))
    before = suite("runs", "--json")
    status, out, _ = suite("cost", "hw=a100", "--buy", "26280", "--rent", "2.3", "--json")
    (cost,) = json.loads(out)["costs"]
    assert (status, cost["training"]["rent_usd"]["value"]) == (0, pytest.approx(1.15))
    assert cost["buy_or_rent"]["assumptions"]["busy_kw"]["value"] == 0.48
    assert "describes one machine" in suite("cost", "--buy", "26280")[2]
    Path("q.csv").write_text("hw,usd_per_hour\na100,2\nh10O,3\n")
    assert suite("cost", "--prices", "q.csv")[2] == "No run here fits your quotes for h10O.\n"
    assert suite("runs", "--json") == before


def test_a_training_is_billed_its_minimum_and_owned_at_its_utilisation():
    table = "hw,usd_per_hour,billing_minimum_s,machine_usd,busy_kw,idle_kw\na100,2.3,1h,26280,1,0.2"
    (cost,) = costs_of([trial("a100", time_to_accuracy_s=1800)], terms(table, utilisation=0.5))
    assert cost.training.rent_cost.value == pytest.approx(2.3)
    assert cost.training.own_cost.value == pytest.approx(1.15)
    assert cost.choice.verdict.break_even_utilisation == pytest.approx(1.05 / 4.4)


def test_cards_multiply_and_the_host_adds_its_price_and_power():
    table = "hw,card_usd,host_usd,host_kw\na100,1000,5000,0.3"
    (cost,) = costs_of([trial("a100", devices=4)], terms(table))
    case = cost.choice.case
    assert (case.machine_cost, case.cost_per_hour) == pytest.approx((9000, 4 * 1.59))
    assert (case.busy_kw, case.idle_kw) == pytest.approx((0.78, 0.41))
    at_wall = trial("a100")
    at_wall.observed["energy_method"] = {"wall": "measured"}
    assert costs_of([at_wall], terms(table))[0].choice.case.busy_kw == 0.48


def test_renting_another_machine_uses_its_measured_speed():
    table = "hw,usd_per_hour,machine_usd,busy_kw,idle_kw\na100,9,26280,1,0.2\nh100,2.3,,,"
    runs = [
        trial("a100", time_to_accuracy_s=3600),
        trial("h100", time_to_accuracy_s=1800),
        trial("a100", precision="fp32"),
    ]
    fair, unfair = costs_of(runs, terms(table), rented="h100")
    assert fair.choice.case.rented_speed == 2
    assert fair.choice.verdict.break_even_utilisation is None
    assert fair.training.rent_cost.value == pytest.approx(1.15)
    assert (unfair.choice.verdict, unfair.training.rent_cost) == (None, None)


def test_a_projection_is_labelled_and_keeps_the_energy_label():
    run = trial("a100", throughput=1000, tokens_per_s=128_000, samples_per_joule=2)
    run.observed["energy_method"] = {"gpu": "estimated"}
    for job in (Job(3.6e6, "samples"), Job(128 * 3.6e6, "tokens")):
        costs = costs_of([run], Terms(load_prices()), job)
        bill = costs[0].projection
        figures = bill.time_s.value, bill.rent_cost.value, bill.energy_kwh.value
        assert figures == pytest.approx((3600, 1.59, 0.5))
        text = cost_text(costs, job, None)
        assert "A projection, not a measurement" in text
        assert "500 Wh, estimated" in text
    assert costs_of([trial("a100")], Terms(), Job(1e9, "tokens"))[0].projection is None


def test_unfinished_work_has_no_cost_per_training():
    missed = trial("a100", status="target_missed")
    del missed.metrics["time_to_accuracy_s"]
    runs = [missed, *repeats("v100", "bert_large"), trial("h100", protocol="smoke")]
    costs = costs_of([*runs, published(8, 1000, 1)], Terms(load_prices()))
    assert [cost.training is None for cost in costs] == [True, True, True, False]
    text = cost_text(costs, None, None)
    for words in ("missed the target", "does not fit", "smoke run", "published: Example vendor"):
        assert words in text


def test_help_gives_the_highest_utilisation_which_a_stated_case_does_not_use(suite, capsys):
    with pytest.raises(SystemExit):
        suite("cost", "--help")
    assert "highest utilisation (default: 0.9)" in " ".join(capsys.readouterr().out.split())
    assert "max_utilisation" not in verdict(suite, *WORKED.split())["assumptions"]


def test_the_price_of_electricity_flips_the_verdict_in_yen_too(suite):
    case = "--currency JPY --buy 2628000 --busy-kw 1 --idle-kw 0.2 --electricity 20 --rent 230"
    flips = {
        flip["assumption"]: flip["flips_at"] for flip in verdict(suite, *case.split())["flips"]
    }
    # An hour's rent of 161, less 100 of depreciation, pays for 0.95 kWh.
    assert flips["jpy_per_kwh"] == pytest.approx(61 / 0.95)


@pytest.mark.parametrize("name", ["deadline_s", "max_utilisation", "grid_g_per_kwh"])
def test_the_api_refuses_an_assumption_that_only_a_decision_uses(name):
    with pytest.raises(api.Refusal, match=f"{name} .* decide"):
        api.cost(assumptions={name: 1})


def test_the_api_refuses_a_stated_speed_for_a_machine_that_was_measured():
    with pytest.raises(api.Refusal, match="Give one"):
        api.cost(assumptions={"rented_speed": 2}, rent_instead="h100")
