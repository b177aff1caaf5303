"""Price lists as providers and buyers write them."""

from pathlib import Path

import openpyxl
import pytest

from suite.core.errors import Refusal
from suite.cost.price_files import read_price_file
from suite.cost.pricing import load_prices
from suite.importers.names import hw_of
from tests.support.results import measured

CATALOG = (
    "InstanceType,AcceleratorName,AcceleratorCount,vCPUs,MemoryGiB,Price,Region,GpuInfo,SpotPrice\n"
)


def quotes(text, name="q.csv"):
    Path(name).write_text(text)
    return read_price_file(Path(name))[0]


def rent(text, device="H100", devices=8):
    Path("q.csv").write_text(text)
    run = measured(hw=hw_of(device), devices=devices, observed={"device_name": device})
    price = load_prices(["q.csv"]).hourly(run)
    return None if price is None or price.is_default else price.cost_per_hour


@pytest.mark.parametrize(
    "text",
    [
        "Cloud,device,GPUs,usd_per_hour,Per-GPU\nNimbus,H100,8,24.00,3.00\n",
        f"{CATALOG}cpu-4,,0,4,16,0.10,north-1,,\ngpu-h100-8,H100,8,128,1600,24.00,north-1,,10.00\n",
        "source,device,devices,usd_per_hour\nNimbus,H100,8,24.00\nCirrus,A40,1,\n",
        "hw,usd_per_hour,machine_usd\r\nh100,3,21000\r\n,,\r\nPrices exclude VAT,,\r\n",
        "hw,usd_per_hour\nh100,3*\nb200,Contact sales\n* Prices exclude VAT, storage, and egress\n",
        "GPU,Price per hour (USD)\r\nH100,3.00\r\n",
        "hw,usd_per_hour\r\nh100,$3.00/hr\r\n",
        "GPU,Price\n8x NVIDIA H100,$24 per hour\n",
        "GPU,Price\nH100 x8,$3 /GPU/hr\n",
        "GPU model,# of GPUs,$/GPU-hr\nH100,8,3\n",
        "GPU model,GPU count,Price per GPU hour ($),$/hr\nH100,8,2.99,24\n",
        "Accelerator,Num GPUs,Monthly price (k$)\nH100,8,17.52\n",
        "GPU,GPUs,Price,Unit,Currency\nH100,8,0.4,minute,usd\n",
        "GPU,GPUs,On-demand $/hr,Reserved $/hr,Storage $/month\nH100,8,24,16,5\n",
        "GPU,GPUs,$/hr\nH100,1,2.5\n,8,24\n",
        "| GPU | $/hr |\n|---|---|\n| **H100** | 3 |\n",
    ],
)
def test_eight_h100_cost_24_dollars_an_hour(text):
    assert rent(text) == pytest.approx(24)


def test_what_was_not_used_is_named(capsys):
    quotes(
        "Cloud,device,GPUs,usd_per_hour,Per-GPU\nNimbus,H100,8,24.00,3.00\nCirrus,A40,1,,\n",
        "n.csv",
    )
    notes = capsys.readouterr().err
    assert "'GPUs', 'usd_per_hour'; not used: 'Per-GPU'" in notes
    assert "line 3: no price" in notes


def test_an_accountants_cells_and_other_units():
    (quote,) = quotes(
        'system,usd_per_hour,machine_usd,host_usd\r\nold, $1.60 ," $21,000.00 ", $-   \r\n'
    )
    assert (quote.cost_per_hour, quote.machine_cost, quote.host_cost) == (1.6, 21000, None)
    (quote,) = quotes("hw,Server price,busy_kw,Idle power (W)\na100,$21k,700 W,150\n")
    assert (quote.machine_cost, quote.busy_kw, quote.idle_kw) == (21000, 0.7, 0.15)


@pytest.mark.parametrize(
    ("name", "text", "currency"),
    [
        ("q.csv", "hw,eur_per_hour\na100,1.6\n", "EUR"),
        ("q.csv", "hw;Price per hour\na100;1,60 \u20ac\n", "EUR"),
        ("q.csv", "hw,\u00a3/h\na100,1.6\n", "GBP"),
        ("q.csv", "hw,cost_per_hour,currency\na100,$1.60,CAD\n", "CAD"),
        ("q.csv", "hw,pln_per_hour\na100,1.6\n", "PLN"),
        ("q.yaml", "- {hw: a100, chf_per_hour: 1.6}", "CHF"),
    ],
)
def test_any_currency(name, text, currency):
    assert [(q.cost_per_hour, q.currency) for q in quotes(text, name)] == [(1.6, currency)]


def test_each_currency_of_a_row_is_a_quote_and_assumptions_keep_theirs():
    rented, bought = sorted(
        quotes("hw,usd_per_hour,machine_eur\na100,2,9000\n"), key=lambda q: q.currency == "EUR"
    )
    assert (rented.cost_per_hour, bought.machine_cost, bought.currency) == (2, 9000, "EUR")
    Path("q.yaml").write_text("assumptions: {eur_per_kwh: 0.3, upkeep_usd_per_year: 5, years: 4}")
    stated = read_price_file(Path("q.yaml"))[1].values()
    assert [(each.value, each.currency) for each in stated] == [(0.3, "EUR"), (5, "USD"), (4, None)]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("q.csv", 'hw,usd_per_hour\r\na100,"1,006"\r\nh100,"3,673"\r\n', "could be 1006"),
        (
            "q.yaml",
            "quotes:\n  - hw: a100\n    usd_per_hour: 1,006\n    busy_kw: 0,7\n",
            "could be 1006",
        ),
        ("q.csv", "hw,machine_usd,source\r\na100,21,000\r\n", "split a number"),
        ("q.csv", "hw,machine_usd,source\r\nh100,280,000\r\n", "split a number"),
        ("q.csv", "hw,machine_usd\nh100,280.000\n", "could be 280000"),
        ("q.csv", "hw,machine_usd\na100,21\n", "21 USD cannot be the purchase"),
        ("q.csv", "hw,usd_per_hour\na100,1006\n", "1,006 USD cannot be the rent"),
        ("q.csv", "system,busy_kw\nold,700\n", "700 kW cannot be the busy power"),
        ("q.csv", "GPU,Price (USD)\nA100,1.6\n", "a rent or a purchase"),
        ("q.csv", "GPU,Price per hour\nA100,1.6\n", "names no currency"),
        ("q.csv", "GPU,Qty,Server price ($)\nA100,2,21000\n", "devices or machines"),
        ("q.csv", "GPU,GPUs,$/hr\n8x A100,4,12\n", "two different numbers"),
        ("q.csv", "hw,machine_usd\na100,900/month\n", "not a number for the purchase"),
        ("q.csv", "hw,usd_per_hour\na100,from 2\n", "not a number"),
        ("q.csv", f"{CATALOG},A100,1,,,2.9,north-1,,\n", "without their host"),
        ("q.xlsx", "hw,usd_per_hour\n", "cannot be read as a workbook"),
    ],
)
def test_an_ambiguous_or_absurd_figure_is_refused(name, text, cause):
    with pytest.raises(Refusal, match=cause):
        quotes(text, name)


@pytest.mark.parametrize(
    ("quoted", "reported", "fits"),
    [
        ("GB200", "NVIDIA Blackwell GPU (GB200)", True),
        ("H100 HGX (80GB)", "NVIDIA H100-SXM5-80GB", True),
        ("MI325X", "AMD Instinct MI325X 256GB HBM3E DLC", True),
        ("NVIDIA H100 Tensor Core GPU", "NVIDIA H100 80GB HBM3", True),
        ("A100 80G", "NVIDIA A100-SXM4-80GB", True),
        ("RTXA6000", "NVIDIA RTX A6000", True),
        ("RTX6000-Ada", "NVIDIA RTX 6000 Ada Generation", True),
        ("RTXPRO6000", "NVIDIA RTX PRO 6000 Blackwell Server Edition", True),
        ("Ironwood", "TPU7x", True),
        ("RTX PRO 6000", "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", False),
        ("RTX 6000", "NVIDIA RTX 6000 Ada Generation", False),
        ("H100 HGX", "NVIDIA H100 PCIe", False),
        ("B200", "NVIDIA GB200", False),
        ("A10", "NVIDIA A10G", False),
    ],
)
def test_names_match_between_quotes_drivers_and_publishers(quoted, reported, fits):
    assert rent(f"device,devices,usd_per_hour\n{quoted},8,48\n", reported) == (48 if fits else None)


def test_a_catalog_gives_the_cheapest_instance_of_the_runs_edition_and_size():
    rows = (
        "gpu_1x_h100_pcie,H100,1.0,,,2.5,a,,", "gpu_1x_h100_sxm5,H100,1.0,,,3.3,a,,",
        "gpu_8x_h100_sxm5,H100,8.0,,,25,a,,", "gpu_8x_h100_sxm5,H100,8.0,,,24,b,,0",
        "gpu_8x_h100_sxm5,H100,8.0,,,,c,,9", "p4d,A100,8,,,22,a,,", "slice,L4,0.125,,,0.2,a,,",
    )  # fmt: skip
    text, sxm = CATALOG + "\n".join(rows), "NVIDIA H100 80GB HBM3"
    assert [rent(text, sxm, 8), rent(text, sxm, 1), rent(text, "H100 PCIe", 1)] == [24, 3.3, 2.5]
    assert [rent(text, f"A100-SXM4-{size}GB") for size in (40, 80)] == [22, None]


def test_a_workbook_with_merged_cells_and_currency_formats():
    book = openpyxl.Workbook()
    book.active.append(["Notes on the offer"])
    sheet = book.create_sheet("Offer")
    for row in (
        ["Autumn"],
        [],
        ["GPU", "GPUs", "Price per hour"],
        ["H100", 1, 3.125],
        [None, 8, 24],
    ):
        sheet.append(row)
    sheet.merge_cells("A4:A5")
    sheet["C4"].number_format = sheet["C5"].number_format = "#,##0.00\\ [$\u20ac-407]"
    hidden = book.copy_worksheet(sheet)
    hidden.sheet_state = "hidden"
    book.save("q.xlsx")
    found = [
        (q.device, q.devices, q.cost_per_hour, q.currency)
        for q in read_price_file(Path("q.xlsx"))[0]
    ]
    assert found == [("H100", 1, 3.125, "EUR"), ("H100", 8, 24, "EUR")]
    sheet["C5"] = "cheap"
    book.save("q.xlsx")
    with pytest.raises(Refusal, match=r"q\.xlsx \[Offer\], line 5"):
        read_price_file(Path("q.xlsx"))
