"""The parsers on the real output of each vendor's monitor."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from suite.hardware.cards import Reading
from suite.hardware.vendors import cuda, hpu, mps, rocm


def facts(card):
    return card.name, card.memory_gb, card.power_limit_w, card.native_precisions[-1:]


@pytest.mark.parametrize(
    ("file", "expected", "watts"),
    [
        ("tesla-t4", ("Tesla T4", 15.0, 70, ["fp16"]), 26.78),
        ("a100-sxm4-v12", ("NVIDIA A100-SXM4-80GB", 80.0, 500, ["bf16"]), 67.03),
        ("rtx-3090-v12", ("NVIDIA GeForce RTX 3090", 24.0, 200, ["bf16"]), 27.23),
        ("rtx-3080-v13", ("NVIDIA GeForce RTX 3080", 10.0, 320, ["bf16"]), 139.62),
    ],
)
def test_nvidia_smi(smi, file, expected, watts):
    (card,) = cuda.parse_cards(report := smi(f"nvidia-smi/{file}.xml"))
    assert (facts(card), card.is_slice) == (expected, "a100" in file)
    assert re.fullmatch(r"0000:[0-9a-f]{2}:[0-9a-f]{2}\.0", card.bus)
    assert cuda.parse_readings(report)[card.board].watts == watts


@pytest.mark.parametrize(
    ("file", "count", "expected", "watts"),
    [
        ("mi100_rocm602", 4, ("Arcturus GL-XL [Instinct MI100]", 32.0, 290, ["bf16"]), 36),
        ("vega-10-XT", 1, ("AMD GPU 0x6861", 16.0, 170, ["fp16"]), 15),
        (
            "rx6700xt_rocm612",
            1,
            ("Navi 22 [Radeon RX 6700/6700 XT / 6800M]", 12.0, 211, ["fp16"]),
            6,
        ),
    ],
)
def test_rocm_smi(smi, file, count, expected, watts):
    found = rocm.parse_rocm_smi(
        report := "WARNING: low-power state\n\n" + smi(f"rocm-smi/{file}.json")
    )
    assert (len(found), facts(found[0])) == (count, expected)
    assert rocm.parse_rocm_smi_readings(report)[0] == Reading(watts, 0)


@pytest.mark.parametrize("form", ["%s", '{"gpu_data": %s}'])
def test_amd_smi(smi, form):
    assert rocm.parse_amd_smi_readings(form % smi("amd-smi/metric-power.json")) == {0: Reading(10)}


def test_hl_smi(smi):
    (card,) = hpu.parse_cards(table := smi("hl-smi/gaudi3-hl-325.txt"))
    assert (facts(card), card.driver) == (("HL-325", 128, 900, []), "1.18.0-ee698fb")
    assert hpu.parse_readings(table) == {"0000:21:00.0": Reading(264, 0)}
    assert hpu.parse_readings(table.replace("264W", " N/A"))[card.board].watts is None


def test_powermetrics(smi):
    first = smi("powermetrics/m1-macbook-air.txt").split("*** Sampled")[1]
    assert mps.parse_readings(first) == {
        "cpu": Reading(0.947),
        "gpu": Reading(0.153),
        "ram": Reading(0.22),
    }
    readings = mps.parse_readings(smi("powermetrics/m1.xml") + "\0")
    assert readings["cpu"].watts + readings["gpu"].watts == pytest.approx(0.0594301)
    assert readings["gpu"].utilisation == pytest.approx(1 - 0.983341)


@pytest.mark.parametrize(
    ("file", "parse"),
    [
        ("nvidia-smi/tesla-t4.xml", cuda.parse_readings),
        ("rocm-smi/vega-10-XT.json", rocm.parse_rocm_smi_readings),
        ("amd-smi/metric-power.json", rocm.parse_amd_smi_readings),
        ("hl-smi/gaudi3-hl-325.txt", hpu.parse_readings),
        ("powermetrics/m1.xml", mps.parse_readings),
    ],
)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(share=st.floats(0, 1))
def test_output_that_is_cut_short_gives_the_right_power_or_none(smi, file, parse, share):
    whole = parse(output := smi(file))
    for board, reading in parse(output[: round(share * len(output))]).items():
        assert reading.watts == whole[board].watts


@pytest.mark.parametrize("architecture", ["Ampere", "Ada Lovelace", "Hopper", "Blackwell"])
def test_nvidia_smi_shows_fp8_from_ada_on(architecture):
    gpu = f"<gpu><product_architecture>{architecture}</product_architecture></gpu>"
    (card,) = cuda.parse_cards(f"<nvidia_smi_log>{gpu}</nvidia_smi_log>")
    assert ("fp8" in card.native_precisions) == (architecture != "Ampere")
