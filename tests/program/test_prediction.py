import json
import re
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from suite.preflight.rate import calibration
from suite.preflight.step import Step, memory_gb
from suite.summary.summarize import requested
from tests.support.results import measured
from tests.support.specs import requested_spec

ROOT = Path(__file__).parents[2]
JOB = ("model=llama31_8b", "method=lora", "precision=bf16", "--tokens", "100M")


def planned(suite, *words):
    status, out, errors = suite("plan", *words, "--json")
    assert status == 0, errors
    plan = json.loads(out)
    return plan, {cell["device"]: cell for cell in plan["cells"]}


def test_the_shipped_fit_and_its_published_errors_are_what_the_script_gives(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from calibration.published import measurements
    from calibration.summary import calibrate

    fitted, table = calibrate(measurements())
    for name, values in asdict(calibration()).items():
        for key, value in values.items():
            assert asdict(fitted)[name][key] == pytest.approx(value, rel=0.01, abs=0.002)
    assert table in (ROOT / "docs/reference/prediction.md").read_text()


@pytest.mark.system
def test_a_job_is_predicted_on_every_device_and_a_run_sharpens_it(suite, store):
    plan, cells = planned(suite, *JOB)
    a100, h100 = cells["A100 SXM 80 GB"], cells["H100 SXM 80 GB"]
    assert 1.5 < h100["predicted_tokens_per_s"] / a100["predicted_tokens_per_s"] < 3
    assert h100["throughput"][0] < h100["predicted_throughput"] < h100["throughput"][1]
    assert h100["job_time_s"] == pytest.approx(1e8 / h100["predicted_tokens_per_s"])
    assert (h100["job_usd"] > 0, h100["activation_checkpointing"]) == (True, False)
    # torchtune has this job on that card in 16.2 GiB.
    assert cells["RTX 4090"]["activation_checkpointing"] is True
    assert cells["RTX 4090"]["memory_gb"] == pytest.approx(16.2, rel=0.15)
    assert cells["TPU v5e"]["change"] == "method=qlora"
    assert cells["MI300X"]["predicted_throughput"] is None
    assert re.match(r"suite -m model=llama31_8b .* hw=\w+,", plan["shortlist"]["command"])
    assert store.results() == []

    labels = asdict(requested(requested_spec(*JOB[:3])))
    rate = a100["predicted_throughput"] / 2
    kept = ("model", "method", "recipe", "batch_size", "accumulate", "precision")
    observed = {"device_name": "NVIDIA A100-SXM4-80GB"}
    store.add(measured(**{k: labels[k] for k in kept}, throughput=rate, observed=observed))
    plan, anchored = planned(suite, *JOB)
    for device in ("A100 SXM 80 GB", "H100 SXM 80 GB"):
        halved = pytest.approx(cells[device]["predicted_throughput"] / 2)
        assert anchored[device]["predicted_throughput"] == halved
    assert plan["your_runs"][0]["error"] == pytest.approx(1.0)


@pytest.mark.system
def test_a_70b_model_is_planned_from_its_config_in_little_memory(tmp_path):
    shape = {"hidden_size": 8192, "intermediate_size": 28_672, "num_hidden_layers": 80}
    heads = {"num_attention_heads": 64, "num_key_value_heads": 8, "vocab_size": 128_256}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "llama", **shape, **heads}))
    words = ("model=hf", f"model.repo={tmp_path}", "precision=bf16", "hw=h100", "--tokens", "1B")
    # Its weights alone would take 131 GB, which this limit on written memory refuses.
    limited = ["prlimit", f"--data={8 * 2**30}", sys.executable, "-m", "suite", "plan", "--json"]
    cell = json.loads(subprocess.check_output([*limited, *words]))["cells"][0]
    assert (cell["fits"], cell["change"]) == (False, "method=qlora")
    assert 131 < cell["memory_gb"] < 200


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_cpus_memory_allows_for_the_largest_gradient_that_is_handed_back(is_frozen):
    import torch

    from suite.trainers.lightning.tracing import trace

    wide = torch.nn.Linear(8, 1000).requires_grad_(not is_frozen)
    net = torch.nn.Sequential(wide, torch.nn.ReLU(), torch.nn.Linear(1000, 2), torch.nn.ReLU())
    footprint = trace(net, lambda copies: net(torch.ones(4 * copies, 8)).norm().backward(), 4)
    # No gradient passes back through a frozen first layer's output.
    largest_bytes = 64 * 4 * (2 if is_frozen else 1000)
    assert footprint.of_pass(64).largest_gradient_bytes == largest_bytes

    without = replace(footprint, per_sample=replace(footprint.per_sample, largest_gradient_bytes=0))
    step = Step("fp32", micro_batch=64)
    more_gb = memory_gb(footprint, step, on_cpu=True) - memory_gb(without, step, on_cpu=True)
    assert (more_gb > 0) == (largest_bytes > footprint.largest_weight_bytes)
    assert memory_gb(footprint, step) == memory_gb(without, step)
