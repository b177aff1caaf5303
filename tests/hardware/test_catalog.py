import pytest
import yaml

from suite.core.errors import Refusal, Unsupported
from suite.core.paths import CONF_DIR
from suite.core.result import Result
from suite.cost.pricing import load_prices
from suite.hardware import catalog
from suite.importers.names import hw_of
from tests.support.gpus import card, install

# The name that a driver reports: its hw, its variant's memory and its best 16-bit peak.
NAMES = {
    "Tesla K80": ("k80", 12, None),
    "Tesla M40": ("m40", 12, None),
    "Tesla M40 24GB": ("m40", 24, None),
    "Tesla T4": ("t4", 16, 65),
    "Tesla V100-SXM2-32GB": ("v100", 32, 125),
    "NVIDIA A100-SXM4-40GB": ("a100", 40, 312),
    "NVIDIA H100 PCIe": ("h100", 80, 756),
    "NVIDIA H200": ("h200", 141, 989),
    "NVIDIA H200 NVL": ("h200", None, None),
    "NVIDIA B200": ("b200", 180, 2250),
    "NVIDIA GB200": ("gb200", 186, 2500),
    "NVIDIA Blackwell GPU (GB200)": ("gb200", 186, 2500),
    "NVIDIA B300 SXM6 AC": ("b300", 288, 2250),
    "NVIDIA GB300": ("gb300", None, 2500),
    "NVIDIA RTX PRO 6000 Blackwell Server Edition": ("rtx_pro_6000", 96, 500),
    "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition": ("rtx_pro_6000", 96, 436),
    "RTXPRO6000WS": ("rtx_pro_6000", 96, 500),
    "AMD Instinct MI325X 256GB HBM3E DLC": ("mi325x", 256, 1300),
    "AMD Instinct MI355X": ("mi355x", 288, 2500),
    "TPU7x (Ironwood)": ("tpu_v7", 192, 2307),
    "NVIDIA L4": ("l4", 24, 121),
    "NVIDIA L40S": ("l40s", 48, 362),
    "NVIDIA RTX A5500": ("rtx_a5500", 24, 136.4),
    "NVIDIA GeForce RTX 3070 Ti": ("rtx_3070_ti", 8, 43.5),
    "GeForce RTX 3090": ("rtx_3090", 24, 71),
    "NVIDIA GeForce RTX 3090 Ti": ("rtx_3090_ti", 24, 80),
    "NVIDIA GeForce RTX 4090": ("rtx_4090", 24, 165.2),
    "NVIDIA GeForce RTX 5090": ("rtx_5090", 32, 209.5),
    "Radeon Instinct MI25": ("mi25", 16, 24.58),
    "AMD Instinct MI250X/MI250": ("mi250x", 64, 191.5),
    "MI300X-O": ("mi300x", 192, 1307.4),
    "Apple M1 (8-core GPU)": ("m1", 16, 2.6),
    "Apple M1 (7-core GPU)": ("m1", None, None),
    "Apple M2 (10-core GPU)": ("m2", 24, None),
    "Apple M3 Max (40-core GPU)": ("m3", None, None),
    "Apple M4 (10-core GPU)": ("m4", 32, None),
    "Apple M5 (10-core GPU)": ("m5", 32, None),
    "TPU v3": ("tpu_v3", 32, 123),
    "TPU v4": ("tpu_v4", 32, 275),
    "TPU v5 lite": ("tpu_v5e", 16, 197),
    "TPU v5p": ("tpu_v5p", 95, 459),
    "TPU v6 lite": ("tpu_v6e", 32, 918),
    "HL-205": ("gaudi", 32, None),
    "HL-225B": ("gaudi2", 96, 432),
    "Intel(R) Gaudi(R) 2": ("gaudi2", 96, 432),
    "HL-325L": ("gaudi3", 128, 1677),
    "GAUDI3": ("gaudi3", 128, 1677),
    "HL-338": ("gaudi3", None, None),
}


@pytest.mark.parametrize(("name", "facts"), NAMES.items())
def test_a_name_fits_one_file_and_its_own_variant(name, facts):
    (entry,) = [e for e in catalog.entries().values() if catalog.matches(e.patterns, name)]
    variant = entry.variant_named(name) or catalog.Variant("", "")
    peak = variant.peak_tflops.get("bf16") or variant.peak_tflops.get("fp16")
    assert (entry.id, variant.memory_gb, peak) == facts
    assert hw_of(name) == entry.id


@pytest.mark.parametrize(
    ("name", "hw"),
    [
        ("NVIDIA L40", "l40"),
        ("NVIDIA T400", "t400"),
        ("NVIDIA GH200 480GB", "gh200_480gb"),
        ("NVIDIA GeForce RTX 4090 D", "rtx_4090_d"),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", "rtx_4090_laptop_gpu"),
        ("AMD Instinct MI300A", "mi300a"),
        ("Arcturus GL-XL [Instinct MI100]", "mi100"),
        ("Apple M10", "apple_m10"),
    ],
)
def test_an_unlisted_device_keeps_its_own_name(name, hw):
    assert (catalog.entry_for(name), catalog.hw_label(name)) == (None, hw)


def test_every_file_is_tested_and_every_figure_has_a_source():
    devices = {e.id: e for e in catalog.entries().values() if e.id not in ("auto", "cpu")}
    assert set(devices) == {hw for hw, _, _ in NAMES.values()}
    for entry in devices.values():
        assert entry.kind
        for variant in entry.variants:
            stated = {name for name, value in vars(variant).items() if value} - {"name", "pattern"}
            assert stated <= set(entry.sources), entry.id
            assert set(variant.peak_tflops) <= set(entry.precisions), entry.id


def test_a_retired_device_says_so_and_keeps_its_price(monkeypatch, placed):
    with pytest.raises(Unsupported, match=r"ROCm.*only prices and imported"):
        placed("mi25")
    install(monkeypatch, card("Tesla K80", (3, 7)))
    with pytest.raises(Unsupported, match="only prices and imported"):
        placed()
    install(monkeypatch, card("Tesla K80", (3, 7)), card())
    assert placed().device.hw == "a100"
    assert load_prices().hourly(Result("m", "ok", hw="k80")).cost_per_hour == 0.9


@pytest.mark.parametrize(
    ("name", "usd"),
    [
        ("TPU v5e", 1.2),
        ("NVIDIA H200", 4.59),
        ("NVIDIA H200 NVL", None),
        ("AMD Instinct MI300X partition 1/8", None),
    ],
)
def test_a_default_price_fits_only_its_own_variant(name, usd):
    price = load_prices().hourly(
        Result("m", "ok", hw=catalog.hw_label(name), observed={"device_name": name})
    )
    assert (price and price.cost_per_hour) == usd


@pytest.mark.parametrize(
    "fault", ["kind: gpu", "precisions: [fp4]", "variants: [{name: a, pattern: a, tdp_w: 300 W}]"]
)
def test_a_faulty_device_file_is_refused(tmp_path, fault):
    (tmp_path / "hw").mkdir()
    (tmp_path / "hw/own.yaml").write_text(f"id: own\n{fault}\n")
    with pytest.raises(Refusal, match=r"own\.yaml is not a device file"):
        catalog.entries(tmp_path)


@pytest.mark.parametrize("name", ["own", "a100"])
def test_a_users_file_reads_in_any_letter_case_and_wins_over_ours(tmp_path, name):
    (tmp_path / "hw").mkdir()
    text = f"id: {name}\nkind: CUDA\npatterns: [T4]\nprecisions: [FP32]\n"
    (tmp_path / f"hw/{name}.yaml").write_text(text)
    entry = catalog.entry_for("Tesla T4", tmp_path)
    assert (entry.id, entry.kind, entry.precisions) == (name, "cuda", ["fp32"])


def test_no_default_card_price_is_a_share_of_a_server():
    """Lambda's column is a server's price over its cards, so the host would be counted twice."""
    quotes = yaml.safe_load((CONF_DIR / "prices.yaml").read_text())["quotes"]
    sources = [quote["source"].lower() for quote in quotes if "card_usd" in quote]
    assert sources
    assert [source for source in sources if "lambda" in source] == []
