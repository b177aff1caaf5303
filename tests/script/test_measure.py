"""`suite measure` on scripts whose steps take a known time."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from suite import api
from suite.config.script_secrets import mask_secrets
from suite.config.script_sources import script_digest

pytestmark = pytest.mark.usefixtures("store", "quiet_machine")
QUICK = ("energy.idle_s=0", "protocol.window_s=0.1", "hw=cpu")
REPORTING = """
import time
from suite.api import report_quality, report_step
for step in range(1, STEPS):
    time.sleep(0.02)
    report_step(8, tokens=80)
    if step % 20 == 0:
        time.sleep(0.3)
        report_quality(step / 100)
"""
TORCH = """
import os, torch
ranks = int(os.environ.get("WORLD_SIZE", 1))
net = torch.nn.Linear(4, 2)
data = torch.utils.data.TensorDataset(torch.randn(96, 4), torch.randint(2, (96,)))
sampler = None
if ranks > 1:
    torch.distributed.init_process_group("gloo")
    net = torch.nn.parallel.DistributedDataParallel(net)
    sampler = torch.utils.data.DistributedSampler(data)
loader = torch.utils.data.DataLoader(data, 4, sampler=sampler)
optimizer = torch.optim.SGD(net.parameters(), 0.1)
for epoch in range(2):
    for number, (x, y) in enumerate(loader, 1):
        with torch.autocast("cpu", torch.bfloat16):
            torch.nn.functional.cross_entropy(net(x), y).backward()
        if number % 3 == 0:
            optimizer.step()
            optimizer.zero_grad()
    with torch.no_grad():
        for x, _ in torch.utils.data.DataLoader(data, 32):
            net.eval()(x)
    net.train()
"""
LIGHTNING = """
import pytorch_lightning as pl, torch
class Net(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = torch.nn.Linear(4, 2)
    def training_step(self, batch):
        return torch.nn.functional.cross_entropy(self.net(batch[0]), batch[1])
    validation_step = training_step
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)
data = torch.utils.data.TensorDataset(torch.randn(96, 4), torch.randint(2, (96,)))
loaders = [torch.utils.data.DataLoader(data, size) for size in (4, 32)]
pl.Trainer(max_epochs=2, accumulate_grad_batches=3, logger=False).fit(Net(), *loaders)
"""
TRAINER = """
import torch, transformers as t
shape = dict(vocab_size=9, n_embd=8, n_head=1, n_layer=1, bos_token_id=1, eos_token_id=1)
rows = [{"input_ids": torch.arange(8), "labels": torch.arange(8)}] * 96
arguments = t.TrainingArguments(
    "out", per_device_train_batch_size=4, gradient_accumulation_steps=3, num_train_epochs=2,
    eval_strategy="epoch", save_strategy="no", report_to=[], use_cpu=True,
)
t.Trainer(t.GPT2LMHeadModel(t.GPT2Config(**shape)), arguments, None, rows, rows).train()
"""
KERAS = """
import keras, numpy as np
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)])
model.compile(keras.optimizers.SGD(gradient_accumulation_steps=3), "mse")
x, y = np.ones((96, 4)), np.ones((96, 2))
model.fit(x, y, batch_size=4, epochs=2, validation_data=(x, y), verbose=0)
"""


def measure(suite, *words, script=None):
    if script:
        Path("train.py").write_text(script)
    status, out, errors = suite("measure", *QUICK, "--json", *words)
    assert out, errors
    return status, json.loads(out)


def bare_python():
    """An interpreter that can import none of our packages."""
    return [str(Path(sys.base_prefix, "bin", "python3")), "train.py"]


def test_reported_steps_give_a_rate_without_evaluation_and_a_time_to_accuracy(suite):
    script = REPORTING.replace("STEPS", "61")
    status, (result,) = measure(
        suite, "model=ours", "target=0.4", "--", *bare_python(), script=script
    )
    metrics = result["metrics"]
    assert (status, result["model"], result["batch_size"]) == (0, "ours", 8)
    assert result["observed"]["samples_trained"] == 59 * 8  # nobody knows when the first step began
    assert metrics["tokens_per_s"] == pytest.approx(10 * metrics["throughput"])
    assert metrics["throughput"] < 8 / 0.02
    assert metrics["eval_s"] >= 3 * 0.3
    assert metrics["time_to_accuracy_s"] >= metrics["train_time_to_accuracy_s"] + 2 * 0.3
    assert (metrics["samples_to_accuracy"], metrics["quality"]) == (39 * 8, 0.6)


def test_protocol_throughput_stops_a_script_that_would_not_end(suite):
    words = ("protocol=throughput", "protocol.min_time_s=0.3", "protocol.tolerance=1")
    _, (result,) = measure(
        suite, *words, "--", *bare_python(), script=REPORTING.replace("STEPS", "10**9")
    )
    assert (result["status"], result["observed"]["stopped_by"]) == ("ok", "settled")
    assert result["metrics"]["command_s"] is None


def test_the_reporting_calls_do_nothing_outside():
    assert (api.report_step(8), api.report_quality(0.5)) == (None, None)


def test_arguments_arrive_as_typed_and_secrets_are_not_stored(suite, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "theirs")
    script = (
        "import json, os, sys; print(sys.argv)\n"
        "json.dump([sys.argv[1:], dict(os.environ)], open('seen.json', 'w'))"
    )
    typed = ["$HOME; touch ran", "a b", "--api-key", "s3cr3t-value", "--max-tokens=512"]
    _, results = measure(suite, "repeats=2", "--", *bare_python(), *typed, script=script)
    arguments, environment = json.loads(Path("seen.json").read_text())
    assert (arguments, Path("ran").exists()) == (typed, False)
    assert environment["MLFLOW_EXPERIMENT_NAME"] == "theirs"
    assert "--api-key '***' --max-tokens=512" in results[0]["command"]
    stored = b"".join(p.read_bytes() for p in (tmp_path / "mlruns").rglob("*") if p.is_file())
    assert (b"max-tokens=512" in stored, b"s3cr3t" in stored) == (True, False)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("--token=hf_abcdefghijklmnopqrstu", "--token=***"),
        ("db=postgresql://me:hunter2@host/db", "db=postgresql://me:***@host/db"),
        ("wandb.api_key=0123", "wandb.api_key=***"),
        ("--pad_token=<pad>", "--pad_token=<pad>"),
        ("--label-key=text", "--label-key=text"),
    ],
)
def test_secrets_are_told_from_settings(typed, kept):
    assert mask_secrets(["python", typed], {})[0] == ["python", kept]


def test_any_other_command_gets_its_time_and_energy_and_a_failure_its_cause(suite):
    status, (result,) = measure(suite, "--", shutil.which("sleep"), "0.3")
    metrics = result["metrics"]
    assert (status, metrics["throughput"], result["warnings"][0]["code"]) == (0, None, "no_rate")
    assert (metrics["command_s"] >= 0.3, metrics["energy_kwh"] > 0) == (True, True)
    status, (result,) = measure(suite, "--", *bare_python(), script="raise KeyError('lr')")
    assert (status, result["status"]) == (1, "failed")
    assert "KeyError: 'lr'" in result["reason"]


def test_a_changed_script_module_or_argument_is_another_workload(tmp_path):
    (tmp_path / "train.py").write_text("import net")
    (tmp_path / "net.py").write_text("width = 1")
    first = script_digest(["python", "train.py"], tmp_path)
    assert script_digest(["/other/bin/python3.12", str(tmp_path / "train.py")], tmp_path) == first
    assert script_digest(["python", "train.py", "--wide"], tmp_path) != first
    (tmp_path / "net.py").write_text("width = 2")
    assert script_digest(["python", "train.py"], tmp_path) != first


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["python", "train.py"], "Give the command after --"),
        (["batch_size=8", "--", "true"], "the script decides how it trains"),
        (["--", "python train.py"], "goes to no shell"),
    ],
)
def test_a_wrong_request_is_refused_with_the_way_out(suite, words, cause):
    status, _, errors = suite("measure", *words)
    assert (status, cause in errors) == (2, True)


def test_measured_scripts_are_compared_like_any_trial(suite):
    for system in ("old", "new"):
        script = REPORTING.replace("STEPS", "19")
        measure(suite, f"system={system}", "repeats=2", "--", *bare_python(), script=script)
    frame = api.compare("system", "old")
    assert (list(frame.system), bool(frame.like_for_like[1])) == (["old", "new"], True)
    assert frame.speedup[1] > 0
    assert suite("report")[0] == 0


@pytest.mark.system
@pytest.mark.parametrize(
    ("script", "framework", "precision"),
    [
        (TORCH, "pytorch", "bf16"),
        (LIGHTNING, "lightning", "fp32"),
        (TRAINER, "transformers", "fp32"),
        (KERAS, "keras", "fp32"),
    ],
    ids=["pytorch", "lightning", "transformers", "keras"],
)
def test_unchanged_scripts_are_counted_under_accumulation(suite, script, framework, precision):
    _, (result,) = measure(suite, "--", sys.executable, "train.py", script=script)
    labels = [
        result[name] for name in ("status", "framework", "precision", "batch_size", "accumulate")
    ]
    assert labels == ["ok", framework, precision, 12, 3], result["reason"]
    assert result["observed"]["samples_trained"] == 2 * 96
    assert result["metrics"]["peak_memory_gb"] > 0.1


@pytest.mark.system
def test_the_samples_of_all_ranks_are_added_up(suite):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    _, (result,) = measure(suite, "--", *torchrun, *local, "train.py", script=TORCH)
    assert [result[name] for name in ("status", "devices", "batch_size")] == ["ok", 2, 24]
    assert result["observed"]["samples_trained"] == 2 * 96
