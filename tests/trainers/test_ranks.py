"""Two ranks against one, at the same global batch, on every strategy."""

import pickle
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from suite.launch.environment import worker_environment
from tests.support.framework_probe import distance
from tests.support.specs import staged_spec

# 360 evaluation samples in batches of 28 leave a short batch, and one rank without a last one.
_TOY = ("model=toy_mlp", "protocol=smoke", "batch_size=56", "recipe.weight_decay=0.1", "threads=1")
_SGD = (*_TOY, "recipe.optimizer=sgd", "recipe.lr=0.1")
CASES = {
    "adamw": _TOY,
    "clipped_parts": (*_SGD, "recipe.clip_norm=0.1", "accumulate=2"),
    "compiled": (*_SGD, "compile=true"),
    "fp16": (*_SGD, "precision=fp16", "precision.allow_emulated=true"),
    "batch_norm": (*_TOY, "model=resnet18", "recipe.lr=1e-9"),
}
NOT_SHARDED = ("fp16", "dcgan", "bert_base_pretrain")
# One model of each task. Batch norm, and Mask R-CNN's loss, depend on which samples share a rank.
TASKS = (
    "bert_base_squad",
    "bert_base_pretrain",
    "transformer_base",
    "gpt2",
    "lstm_lm",
    "unet2d",
    "ddpm",
)
INEXACT_TASKS = ("dcgan", "ssd_resnet34", "mask_rcnn")
STRATEGIES = ("ddp", "fsdp", "multi_worker", "mirrored")


def _free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def _run(folder, specs, processes):
    folder.mkdir()
    for name, spec in specs.items():
        spec.write(folder / f"{name}.json")
    master, *ports = _free_ports(1 + processes)
    started = []
    for rank in range(processes):
        variables = {
            **worker_environment(spec, folder),
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(master),
            "GLOO_SOCKET_IFNAME": "lo",
            "SUITE_PEERS": ",".join(f"127.0.0.1:{port}" for port in ports),
            "WORLD_SIZE": str(processes),
            "RANK": str(rank),
            "LOCAL_RANK": str(rank),
        }
        command = [sys.executable, "-m", "tests.support.rank_probe", folder]
        started.append(subprocess.Popen(command, env=variables))
    try:
        assert [process.wait(timeout=900) for process in started] == [0] * processes
    finally:
        for process in started:
            process.kill()
    return {
        name: [pickle.loads(file.read_bytes()) for file in sorted(folder.glob(f"{name}.*.pickle"))]
        for name in specs
    }


def one_and_two(root, framework, cases):
    """What each rank saw, by strategy and case; `one` is a single device."""

    def specs(label, *more):
        return {
            f"{label}-{name}": staged_spec(*words, f"framework={framework}", *more)
            for name, words in cases.items()
            if not (label == "fsdp" and name in NOT_SHARDED)
            and not (framework == "lightning" and name == "compiled")  # it takes minutes
        }

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUITE_CACHE", str(root / "cache"))
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        if framework == "lightning":
            alone = specs("one")
            together = specs("ddp", "devices=2") | specs("fsdp", "devices=2", "strategy=fsdp")
        else:
            alone = specs("one") | specs("mirrored", "devices=2")
            together = specs("multi_worker", "devices=2")
        return _run(root / f"{framework}_alone", alone, 1) | _run(root / framework, together, 2)


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    root, by_framework = tmp_path_factory.mktemp("ranks"), {}

    def of(strategy, case):
        framework = "lightning" if strategy in ("ddp", "fsdp") else "keras"
        if framework not in by_framework:
            by_framework[framework] = None  # a failure is not tried again
            by_framework[framework] = one_and_two(root, framework, CASES)
        found = by_framework[framework]
        return found[f"one-{case}"][0], found[f"{strategy}-{case}"]

    return of


@pytest.mark.system
@pytest.mark.parametrize("case", ["adamw", "clipped_parts"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_two_ranks_reach_the_weights_and_the_score_of_one(seen, strategy, case):
    one, ranks = seen(strategy, case)
    assert np.mean([rank["loss"] for rank in ranks]) == pytest.approx(one["loss"], rel=1e-5)
    for rank in ranks:
        assert distance(rank["updated"], one["updated"], one["initial"]) < 1e-4
        assert rank["score"] == one["score"]
        assert rank["score"][1] == 360
        transport = "gloo" if strategy in ("ddp", "fsdp") else "ring"
        # PyTorch has no fused SGD for sharded weights.
        step = (
            {"optimizer_step": "unfused"} if (strategy, case) == ("fsdp", "clipped_parts") else {}
        )
        expected = {**one["observed"], "transport": transport, **step}
        assert (rank["flops"], rank["observed"]) == (one["flops"], expected)


@pytest.mark.system
def test_the_feed_puts_each_replicas_rows_on_its_device_before_the_step(seen):
    _, (process,) = seen("mirrored", "adamw")
    assert process["shares"] == [("CPU:0", 28), ("CPU:1", 28)]
    assert "Split" not in process["step_operations"]


@pytest.mark.system
@pytest.mark.parametrize("strategy", ["multi_worker", "mirrored"])
def test_xla_trains_and_evaluates_on_each_replicas_own_device(seen, strategy):
    one, ranks = seen(strategy, "compiled")
    assert ranks[0]["observed"]["compiled"]
    assert distance(ranks[0]["updated"], one["updated"], one["initial"]) < 1e-4
    assert ranks[0]["score"] == one["score"]


@pytest.mark.system
@pytest.mark.parametrize("strategy", ["ddp", "multi_worker", "mirrored"])
def test_loss_scaling_survives_the_exchange(seen, strategy):
    one, ranks = seen(strategy, "fp16")
    assert distance(ranks[0]["updated"], one["updated"], one["initial"]) < 0.02


@pytest.mark.system
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_ranks_with_batch_norm_evaluate_one_and_the_same_network(seen, strategy):
    one, ranks = seen(strategy, "batch_norm")
    first, last = ranks[0]["updated"], ranks[-1]["updated"]
    assert all(np.array_equal(first[name], last[name]) for name in first)
    np.testing.assert_allclose(
        first["bn1.running_mean"], one["updated"]["bn1.running_mean"], atol=1e-5
    )
    assert np.abs(first["bn1.running_mean"]).max() > 0.05
    assert ranks[0]["flops"] == one["flops"]


@pytest.mark.system
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_first_rank_saves_the_whole_network_that_every_rank_has(seen, strategy):
    _, ranks = seen(strategy, "batch_norm")
    for rank in ranks:
        np.testing.assert_equal(rank["saved"][0], ranks[0]["saved"][1])


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["lightning", "keras"])
def test_every_task_trains_on_two_ranks(tmp_path, framework):
    words = ("size=debug", "dataset=synthetic", "protocol=smoke", "recipe.dropout=0", "threads=1")
    cases = {name: (f"model={name}", *words) for name in (*TASKS, *INEXACT_TASKS)}
    seen, apart = one_and_two(tmp_path, framework, cases), {}
    for case, ranks in seen.items():
        one = seen[f"one-{case.partition('-')[2]}"][0]
        start = {name: weight for name, weight in one["initial"].items() if "running" not in name}
        assert all(np.array_equal(ranks[0]["updated"][n], ranks[-1]["updated"][n]) for n in start)
        assert ranks[0]["flops"] == one["flops"], case
        apart[case] = distance(ranks[0]["updated"], one["updated"], start)
    limits = {case: 1.5 if case.endswith(INEXACT_TASKS) else 0.02 for case in apart}
    assert {case: value for case, value in apart.items() if not value < limits[case]} == {}
