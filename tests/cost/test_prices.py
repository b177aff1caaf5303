import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.core.errors import Refusal
from suite.cost.prices import cost_range
from suite.cost.pricing import default_quotes, load_prices
from suite.cost.values import read_figure
from tests.support.results import measured


def card(name, hw="a100", **values):
    return measured(hw=hw, observed={"device_name": name}, **values)


@pytest.fixture
def quoted(tmp_path):
    def load(content, name="quotes.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_prices([name], **options)

    return load


def test_every_default_price_is_dated_and_sourced():
    quotes = default_quotes()
    assert quotes
    assert all(len(quote.date) == 10 and quote.source != "prices.yaml" for quote in quotes)


@pytest.mark.parametrize(
    ("name", "usd"),
    [
        ("NVIDIA A100-PCIE-40GB", 1.10),
        ("NVIDIA A100-SXM4-80GB", 1.59),
        ("A100 80GB SXM4", 1.59),
        ("NVIDIA A100 80GB PCIe", 1.39),
        ("NVIDIA H100 80GB HBM3", 3.29),
        ("NVIDIA H100 PCIe", 2.39),
        ("NVIDIA GeForce RTX 3090", 0.25),
        ("Tesla T4", 0.53),
        ("NVIDIA GeForce RTX 3090 Ti", None),
        ("NVIDIA H200 NVL", None),
        ("NVIDIA A100-SXM4-80GB MIG 1g.10gb", None),
        ("A100", None),
        ("AMD EPYC", None),
    ],
)
def test_each_variant_has_its_own_price(name, usd):
    price = load_prices().hourly(card(name))
    assert (price and price.cost_per_hour) == usd


def test_the_users_closest_quote_wins(quoted):
    prices = quoted(
        "system,device,hw,usd_per_hour\n,,a100,5\n,A100 SXM,,4\nLab 1,,,9\n,,cpu,0.1\n,,cpu,0.2\n"
    )
    sxm = "NVIDIA A100-SXM4-80GB"
    assert prices.hourly(card("NVIDIA A100-PCIE-40GB")).cost_per_hour == 5
    assert prices.hourly(card(sxm, devices=8)).cost_per_hour == 32
    assert prices.hourly(card(sxm, system="lab 1", devices=8)).cost_per_hour == 9
    assert prices.hourly(card("AMD EPYC", "cpu")).cost_per_hour == 0.1
    assert prices.hourly(card(sxm)).source == "your quote: quotes.csv, undated"
    assert prices.hourly(card("Tesla T4", "t4")).is_default


def test_spot_prices_and_the_billing_minimum(quoted):
    table = "hw,devices,usd_per_hour,spot_usd_per_hour,billing_minimum_s\na100,8,16,8,1h\n"
    assert quoted(table).hourly(measured()).billed(60) == 2
    assert quoted(table, spot=True).hourly(measured()).billed(7200) == 2


def test_the_environment_names_a_price_file(quoted, monkeypatch):
    quoted("hw,usd_per_hour\na100,7\n")
    monkeypatch.setenv("SUITE_PRICES", "quotes.csv")
    assert load_prices().hourly(measured()).cost_per_hour == 7


def test_a_plan_gets_a_range_or_nothing():
    prices = load_prices()
    any_a100 = cost_range(prices, "a100", None, 3600, 7200)
    assert (any_a100.low, any_a100.high) == pytest.approx((0.66, 3.18))
    one = cost_range(prices, "a100", "A100 PCIe 40 GB", 3600, 7200, devices=2)
    assert (one.low, one.high) == pytest.approx((2.2, 4.4))
    assert "2025-03-07" in one.source
    assert cost_range(prices, "cpu", None, 1, 2) is None


CLEAN = "hw,usd_per_hour,card_usd,date,source\na100,2.30,16250,2026-11-20,Shop\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode()),
        ("a.txt", CLEAN.replace(",", "\t").encode("utf-16")),
        (
            "a.csv",
            "Quotes\n\nHW;USD per hour;Card USD;Date;Source\nA100;2,30;16.250;20.11.2026;Shop",
        ),
        ("a.csv", CLEAN.replace("2.30,16250", '$2.30,"$16,250.00"') + ",,,,\n"),
        (
            "a.yaml",
            "- {hw: a100, usd_per_hour: 2.3, card_usd: 16250, date: 2026-11-20, source: Shop}",
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(quoted, name, content):
    (quote,) = quoted(content, name).best(measured(), "card_cost")
    figures = quote.cost_per_hour, quote.card_cost, quote.date, quote.source
    assert figures == (2.3, 16250, "2026-11-20", "Shop")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "hw,usd_per_hour\na100,2\nv100,cheap\n", "q.csv, line 3.*not a number"),
        ("q.csv", "hw,usd_per_hour\na100,-2\n", "line 2.*must lie between"),
        ("q.csv", "hw,usd_per_hour\na100,\u20ac2\n", "line 2.*not in USD"),
        (
            "q.csv",
            "hw,usd_per_hour,currency\na100,2,EUR\n",
            "line 2.*in USD, and the currency is EUR",
        ),
        ("q.csv", "hw,usd_per_hour\n,2\n", "line 2.*names no"),
        ("q.csv", "hw,usd_per_hour\na100,\n", "line 2.*no price"),
        ("q.csv", "hw,usd_per_hour,devices\na100,2,0\n", "line 2.*not 0"),
        ("q.csv", "hw;card_usd\na100;1.234\n", "line 2.*could be"),
        ("q.csv", "hw,usd_per_hour,hostusd\na100,2,3\n", "line 1.*host_usd"),
        ("q.csv", "gpu,memory\na100,2\n", "no header"),
        ("q.csv", "x" * 2**21, "larger than 1 MB"),
        ("q.yaml", "quotes:\n- hw: a100\n  usd_per_hr: 2\n", "line 3.*usd_per_hour"),
        ("q.yaml", "quotes:\n- hw: a100\n  usd_per_hour: .nan\n", "line 2.*not a number"),
        ("q.yaml", "quotes:\n- hw: a\n  hw: b\n", "line 3.*twice"),
        ("q.yaml", "assumptions:\n  utilisation: 60\n", "line 2.*60%"),
        ("q.yaml", "format: 2\n", "Upgrade"),
        ("q.yaml", "quotes: [\n", "not valid YAML"),
        ("q.yaml", "[" * 5000, "line 1.*(too deeply|nesting depth)"),
        ("q.yaml", "- hw: !!python/object/apply:print [x]\n", "line 1.*single value"),
        ("q.yaml", "", "no quotes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_line(quoted, name, content, message):
    with pytest.raises(Refusal, match=message):
        quoted(content, name)


@given(st.integers(1, 10**11))
def test_money_reads_back_in_either_convention(cents):
    english = f"{cents / 100:,.2f}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert read_figure("card_cost", f"${english}", "") == cents / 100
    assert read_figure("card_cost", f"{german} USD", "", ",") == cents / 100
