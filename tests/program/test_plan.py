import json

import pytest

from suite.config.request import read_request
from suite.cost.pricing import load_terms
from suite.preflight.offers import Offer
from suite.preflight.plan import Planner


@pytest.mark.system
def test_a_sweep_is_planned_without_its_devices_or_data(suite, tmp_path):
    words = (
        "model=resnet50",
        "hw=v100,a100,h100",
        "precision=fp32,fp16,bf16",
        "batch_size=256",
        "repeats=2",
        "layout=channels_first",  # like the published runs below
    )
    status, output, _ = suite("plan", *words, "--json")
    plan = json.loads(output)
    cells = {(cell["device"], cell["precision"]): cell for cell in plan["cells"]}
    assert (status, plan["basis"]) == (0, "estimate")
    assert "no native bf16" in cells["V100 SXM2 16 GB", "bf16"]["reason"]
    # Lambda ran 256 images at a time in fp16 on this card, and only 128 in fp32.
    assert [cells["V100 SXM2 16 GB", precision]["fits"] for precision in ("fp16", "fp32")] == [
        True,
        False,
    ]
    published = {
        ("V100 SXM2 16 GB", "fp32"): 369,
        ("V100 SXM2 16 GB", "fp16"): 833,
        ("A100 SXM 80 GB", "fp16"): 1582,
        ("H100 PCIe 80 GB", "fp16"): 1866,
        ("H100 SXM 80 GB", "fp16"): 2616,
    }
    ranges = {key: cells[key]["throughput"] for key in published}
    # They are 80% ranges, so one in five may miss, though not by much.
    assert sum(slow < published[key] < fast for key, (slow, fast) in ranges.items()) >= 4
    for key, (slow, fast) in ranges.items():
        assert 0.85 * slow < published[key] < fast < 2.5 * slow
        shortest_s, longest_s = cells[key]["time_s"]
        assert 2 * 40 * 9469 / fast < shortest_s < longest_s
    a100 = cells["A100 SXM 80 GB", "fp16"]
    assert 0 < a100["cost_usd"][0] < a100["cost_usd"][1]
    assert a100["price_source"]
    assert plan["time_s"][1] > plan["time_s"][0] > 0
    assert [path.name for path in tmp_path.iterdir()] == ["tmp"]


@pytest.mark.system
def test_the_table_labels_its_estimates_and_names_what_is_not_valid(suite):
    output = suite("plan", "dataset=digits,imagenet")[1]
    assert all(
        part in output for part in ("time (estimate)", "likely", "no price", "Not valid: imagenet")
    )


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["lightning", "keras"])
def test_the_memory_estimate_is_within_a_fifth_of_the_measured_peak(suite, store, framework):
    words = ("dataset=synthetic", "batch_size=40", "protocol=smoke", f"framework={framework}")
    (cell,) = json.loads(suite("plan", *words, "--json")[1])["cells"]
    suite(*words)
    assert cell["memory_gb"] == pytest.approx(store.results()[0].metrics["peak_memory_gb"], rel=0.2)


def test_each_cell_is_refused_a_device_for_its_own_settings(monkeypatch):
    def offers_for(spec, _folder):
        return [Offer(None, absence=f"none for {spec.framework} with numa={spec.tuning.numa}")]

    monkeypatch.setattr("suite.preflight.plan.offers_for", offers_for)
    monkeypatch.setattr("suite.preflight.plan.Survey.run", lambda _: None)
    request = read_request(["framework=lightning,keras", "tuning.numa=false,true"], multirun=True)
    plan = Planner(request, load_terms({}, []).prices, None, False).plan([])
    assert len({cell.reason for cell in plan.cells}) == 4
