"""Every way to get the same work done, against cases worked by hand."""

import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.analysis.cells import cells_of
from suite.core.units import duration
from suite.cost.costs import Job
from suite.cost.decision import Answer, decide
from suite.cost.pricing import load_terms
from suite.cost.work import Question
from suite.report.names import Names
from suite.report.verdict import cost_sentence, option_name
from tests.compare.builders import fill, rates

RUNS = [
    *rates(99.9, 100, 100.1, system="old", hw="a100"),
    *rates(299.7, 300, 300.3, system="new", hw="h100"),
]
QUOTES = "system,usd_per_hour,machine_usd,busy_kw,idle_kw\nold,{},{},0.5,0.1\nnew,{},{},1,0.2\n"
PRICES = (1, 10_000, 4, 25_000)
# That is 16,667 hours of old, or 5,556 of new. A machine can be busy for 7,884 hours a year.
YEARLY = Job(6e9, "samples")


def decided(prices=PRICES, runs=RUNS, flags=None, **question):
    Path("quotes.csv").write_text(QUOTES.format(*prices))
    terms = load_terms(flags or {}, ["quotes.csv"])
    decision = decide(cells_of(runs, terms), terms, Question(**{"yearly": YEARLY} | question))
    names = Names(decision.field.cells)
    return decision, {option_name(option, names): option for option in decision.options}


def test_each_option_costs_what_it_does_by_hand():
    decision, options = decided(flags={"grid_g_per_kwh": "400"})
    # Three years at a PUE of 1.25 make 3.75 times a year's kWh, each for $0.20.
    new_kwh = (5555.56 * 1 + (8760 - 5555.56) * 0.2) * 3.75
    old_kwh = (16_666.67 * 0.5 + (3 * 8760 - 16_666.67) * 0.1) * 3.75
    assert {name: option.cost.value for name, option in options.items()} == pytest.approx(
        {
            "buy 1 \u00d7 new": 25_000 + 0.2 * new_kwh,
            "buy 3 \u00d7 old": 30_000 + 0.2 * old_kwh,
            "rent 3 \u00d7 old": 3 * 16_666.67,
            "rent new": 3 * 4 * 5555.56,
        },
        rel=1e-5,
    )
    best = decision.choice
    assert best is options["buy 1 \u00d7 new"]
    assert (best.energy_kwh.value, best.co2_kg.value) == pytest.approx(
        (new_kwh, 0.4 * new_kwh), 1e-5
    )
    assert best.cost.interval[0] < best.cost.value < best.cost.interval[1]
    assert decision.saving.value == pytest.approx(1 - 29_647.3 / 36_971, rel=1e-4)


def test_what_one_owns_is_kept_and_the_rest_bought_or_rented():
    decision, options = decided(owned={"old": 3})
    assert decision.choice is options["keep 3 \u00d7 old"]
    assert decision.choice.cost.value == pytest.approx(6971, rel=1e-4)
    decision, options = decided(owned={"old": 1})
    mixed = options["keep old and rent 2 \u00d7 old"]
    assert mixed.cost.value == pytest.approx(3022.2 + 3 * (16_666.67 - 7884), rel=1e-5)
    assert decision.choice is options["keep old and buy 2 \u00d7 old"]
    assert decision.choice.cost.value == pytest.approx(20_000 + 6971, rel=1e-4)


def test_a_deadline_rules_out_the_cheapest_machine():
    cheap_old = (0.1, 1000, 4, 25_000)
    assert decided(cheap_old)[0].choice.machines[0].cells[0].first.system == "old"
    decision, options = decided(cheap_old, flags={"deadline_s": "2h"}, job=Job(1.08e6, "samples"))
    assert decision.choice is options["buy 1 \u00d7 new"]
    assert decision.choice.job_s.value == pytest.approx(3600)
    assert options["buy 3 \u00d7 old"].is_late


@pytest.mark.parametrize(("rented_speed", "seconds"), [("0.5", 3600), ("2", 1800)])
def test_a_missed_deadline_names_the_quickest_way(rented_speed, seconds):
    flags = {"deadline_s": "60", "rented_speed": rented_speed}
    decision, _ = decided(flags=flags, job=Job(1.08e6, "samples"))
    sentence = cost_sentence(decision, Names(decision.field.cells))
    assert sentence.endswith(f"new takes {duration(seconds)} a job.")


def test_a_close_call_gives_each_option_its_own_cost():
    decision, _ = decided((1, 10_000, 4, 32_300))
    assert cost_sentence(decision, Names(decision.field.cells)) == (
        "Too close to call: buying 1 \u00d7 new costs $36,947 over 3 years, "
        "against $36,971 for buying 3 \u00d7 old."
    )


def test_by_default_the_work_is_what_the_slowest_does_at_the_stated_utilisation():
    (load,) = decided(flags={"utilisation": "50%"}, yearly=None)[0].loads
    assert (load.unit, load.amount) == ("samples", pytest.approx(100 * 0.5 * 8760 * 3600))


def test_the_choice_turns_just_where_it_is_said_to():
    decision, _ = decided()
    turn = next(t for t in decision.turns if t.assumption == "machine_cost" and t.factor > 1)
    assert turn.value * turn.factor == pytest.approx(25_000 + 36_971 - 29_647.3, rel=1e-4)


def test_noise_makes_it_too_close_to_call_and_one_run_no_choice():
    noisy = [*rates(70, 100, 130, system="old", hw="a100"), *RUNS[3:]]
    assert decided(runs=noisy)[0].answer is Answer.TOO_CLOSE
    assert decided(runs=RUNS[2:])[0].answer is Answer.SPREAD_UNKNOWN


RENT, PURCHASE = st.integers(1, 30), st.integers(1000, 90_000)


@given(st.tuples(RENT, PURCHASE, RENT, PURCHASE), st.integers(1, 50), st.integers(0, 3))
def test_doubling_every_price_doubles_every_cost_and_changes_no_choice(prices, billions, owned):
    question = {"yearly": Job(billions * 1e9, "samples"), "owned": {"old": owned} if owned else {}}
    (before, options), (after, dearer) = (
        decided([factor * p for p in prices], flags={"cost_per_kwh": f"{factor * 0.2}"}, **question)
        for factor in (1, 2)
    )
    assert (list(dearer), after.answer) == (list(options), before.answer)
    for name, option in options.items():
        assert dearer[name].cost.value == pytest.approx(2 * option.cost.value)


def test_quotes_in_euros_give_an_answer_in_euros_and_a_workbook_of_real_numbers(suite, store):
    fill(store, [*RUNS[:3], *rates(299.7, 300, 300.3, system="=1+1", hw="h100")])
    book = openpyxl.Workbook()
    book.active.append(["hw", "eur_per_hour", "machine_eur", "busy_kw", "idle_kw"])
    book.active.append(["a100", 1, 10_000, 0.5, 0.1])
    book.active.append(["h100", 4, 25_000, 1, 0.2])
    book.save("quotes.xlsx")
    words = ("--prices", "quotes.xlsx", "--yearly-samples", "6B", "--electricity", "0.20")
    out = suite("cost", *words)[1]
    assert out.startswith("Buy 1 \u00d7 =1+1: at \u20ac29,647 over 3 years, it costs 20% less than")
    assert "$" not in out
    assert suite("report", *words, "-o", "report.json")[0] == 0
    assert json.loads(Path("report.json").read_text())["recommendation"] == out.partition("\n")[0]
    assert suite("report", *words, "-o", "report.xlsx")[0] == 0
    written = openpyxl.load_workbook("report.xlsx")
    assert written.sheetnames == ["Decision", "Comparison", "Assumptions"]
    cells = [cell for sheet in written for row in sheet.iter_rows() for cell in row]
    assert any(c.data_type == "n" and c.value == pytest.approx(29_647.3, 1e-5) for c in cells)
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}


def test_mixed_currencies_need_a_rate(suite, store):
    fill(store, RUNS)
    Path("quotes.csv").write_text("system,usd_per_hour,eur_per_hour\nold,1,\nnew,,2\n")
    status, _, errors = suite("cost", "--prices", "quotes.csv")
    assert (status, "--exchange" in errors) == (2, True)
    rate = ("--exchange", "EUR=1.25USD", "--currency", "USD", "--yearly-samples", "6B", "--json")
    decision = json.loads(suite("cost", "--prices", "quotes.csv", *rate)[1])["decision"]
    assert decision["choice"] == "rent new"
    assert decision["options"][0]["lifetime_usd"] == pytest.approx(3 * 2.5 * 5555.56, rel=1e-5)
