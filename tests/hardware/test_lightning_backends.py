"""The real trainer over stand-ins for the vendors' libraries, with the CPU as their device."""

import importlib
import os
import sys
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import torch

from suite.core.errors import Unsupported
from suite.core.protocols import Step
from suite.core.spec import Device
from suite.trainers.lightning.backends import backend_for
from suite.trainers.lightning.device import claim_device
from suite.trainers.lightning.trainer import LightningTrainer
from tests.support.specs import requested_spec, staged_spec

BACKENDS = "suite.trainers.lightning.backends"


def on(kind, spec=None, **changes):
    device = Device(kind, "a card", "card", ["fp32", "bf16"], ids=["4", "6"])
    return replace(spec or requested_spec(), device=device, **changes)


def trained(spec):
    """The trainer and its weights after three steps."""
    trainer = LightningTrainer(spec, 1)
    feed = trainer.task.train_feed()
    trainer.fit(Step(next(feed), lr) for lr in (0.0, 0.1, 0.1))
    feed.close()
    return trainer, torch.cat([weight.flatten() for weight in trainer.net.parameters()])


# The vendors' functions that the backends and Lightning may call. Any other name is an error.
HABANA = {
    "torch": {
        "core": ["mark_step"],
        "hpu": [
            "is_available",
            "get_device_name",
            "device_count",
            "synchronize",
            "max_memory_allocated",
            "reset_peak_memory_stats",
        ],
        "distributed": {"hccl": ["initialize_distributed_hpu"]},
    }
}
TORCH_XLA = {
    "device": None,
    "sync": None,
    "backends": ["set_mat_mul_precision"],
    "_internal": {"pjrt": ["initialize_multiprocess", "initialize_singleprocess"]},
    "core": {
        "xla_model": [
            "xla_device",
            "xla_device_hw",
            "reduce_gradients",
            "wait_device_ops",
            "get_memory_info",
        ]
    },
}


def strict_mock(names):
    mock = MagicMock(spec=[] if names is None else list(names))
    for name in names or []:
        setattr(mock, name, strict_mock(names[name] if isinstance(names, dict) else None))
    return mock


@pytest.fixture
def library(monkeypatch):
    """Puts one mock in the place of these modules, and imports a backend over it."""
    imported = []

    def install(backend, root, names, *modules):
        monkeypatch.setitem(sys.modules, root, mock := strict_mock(names))
        mock.__version__, mock.__spec__ = "9.9", None
        for name in modules:
            part = mock
            for word in name.split("."):
                part = getattr(part, word)
            monkeypatch.setitem(sys.modules, f"{root}.{name}", part)
        imported.append(f"{BACKENDS}.{backend}")
        return mock, importlib.import_module(imported[-1])

    yield install
    for name in imported:
        del sys.modules[name]


@pytest.fixture
def bridge(library, monkeypatch):
    parts = ("torch", "torch.core", "torch.hpu", "torch.distributed")
    mock, backend = library("hpu", "habana_frameworks", HABANA, *parts)
    monkeypatch.setattr(backend, "DEVICE_TYPE", "cpu")
    mock.torch.hpu.max_memory_allocated.return_value = 2**30
    return mock.torch


@pytest.mark.parametrize("lazy", [True, False])
def test_gaudi_trains_to_the_cpus_weights_in_both_modes(bridge, monkeypatch, lazy):
    monkeypatch.setenv("PT_HPU_LAZY_MODE", str(int(lazy)))
    compilers = []
    monkeypatch.setattr(torch, "compile", lambda f, **how: compilers.append(how["backend"]) or f)
    on_cpu = staged_spec("model=toy_mlp")
    spec = on("hpu", on_cpu, compile=not lazy)
    assert claim_device(spec, 1)["hpu_mode"] == ("lazy" if lazy else "graph")
    trainer, weights = trained(spec)
    torch.testing.assert_close(weights, trained(on_cpu)[1])
    # After each backward pass and each update.
    assert (bridge.core.mark_step.call_count, compilers) == (
        (6, []) if lazy else (0, ["hpu_backend"])
    )
    bridge.hpu.synchronize.assert_not_called()
    trainer.sync()
    bridge.hpu.synchronize.assert_called_once()
    assert trainer.device_memory_gb() == 1


def test_gaudi_ranks_use_hccl_and_what_it_lacks_is_refused(bridge, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("LOCAL_RANK", "1")
    claim_device(spec := on("hpu", devices=2), 1)
    bridge.distributed.hccl.initialize_distributed_hpu.assert_called_once_with(
        world_size=2, rank=1, local_rank=1
    )
    strategy = backend_for(spec).ddp_strategy()
    assert (strategy.process_group_backend, strategy.determine_ddp_device_ids()) == ("hccl", None)
    for changes, cause in (({"precision": "fp16"}, "bf16"), ({"strategy": "fsdp"}, "strategy=ddp")):
        with pytest.raises(Unsupported, match=cause):
            claim_device(replace(spec, **changes), 1)
    bridge.hpu.is_available.return_value = False
    with pytest.raises(Unsupported, match="cannot open it"):
        claim_device(spec, 1)


@pytest.fixture
def xla(library, monkeypatch):
    mock, _ = library(
        "xla", "torch_xla", TORCH_XLA, "backends", "core", "core.xla_model", "_internal"
    )
    for module in (
        "pytorch_lightning.strategies.single_xla",
        "pytorch_lightning.plugins.precision.xla",
        "lightning_fabric.accelerators.xla",
        "lightning_fabric.plugins.io.xla",
    ):
        monkeypatch.setattr(f"{module}._XLA_AVAILABLE", True)
    monkeypatch.setattr("lightning_fabric.accelerators.xla._using_pjrt", lambda: True)
    for name, answer in (("auto_device_count", 4), ("is_available", True)):
        for package in ("lightning_fabric", "pytorch_lightning"):
            monkeypatch.setattr(
                f"{package}.accelerators.xla.XLAAccelerator.{name}",
                staticmethod(lambda answer=answer: answer),
            )
    monkeypatch.setenv("TPU_VISIBLE_CHIPS", "4,6")
    mock.device.return_value = mock.core.xla_model.xla_device.return_value = torch.device("cpu")
    mock.core.xla_model.xla_device_hw.return_value = "TPU"
    mock.core.xla_model.get_memory_info.return_value = {"peak_bytes_used": 2**31}
    return mock


def test_a_tpu_trains_to_the_cpus_weights_and_waits_only_at_a_sync(xla):
    on_cpu = staged_spec("model=toy_mlp")
    claim_device(spec := on("tpu", on_cpu), 1)
    xla.backends.set_mat_mul_precision.assert_called_once_with("highest")
    trainer, weights = trained(spec)
    torch.testing.assert_close(weights, trained(on_cpu)[1])
    model = xla.core.xla_model
    assert (model.reduce_gradients.call_count, model.wait_device_ops.call_count) == (3, 0)
    trainer.sync()
    assert (model.wait_device_ops.call_count, trainer.device_memory_gb()) == (1, 2)


def test_a_tpu_rank_takes_its_own_chip_and_never_xlas_cpu(xla, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    claim_device(spec := on("tpu", devices=2), 1)
    xla._internal.pjrt.initialize_multiprocess.assert_called_once_with(1, 2)
    assert os.environ["TPU_VISIBLE_CHIPS"] == "6"
    xla.core.xla_model.xla_device_hw.return_value = "CPU"
    with pytest.raises(Unsupported, match="runs on the CPU"):
        claim_device(spec, 1)


@pytest.mark.parametrize(
    ("kind", "way_out"),
    [
        ("rocm", "whl/rocm"),
        ("mps", "arm64 Python"),
        ("tpu", r"torch_xla\[tpu\]"),
        ("hpu", "gaudi.Dockerfile"),
    ],
)
def test_a_build_without_the_vendor_is_refused_with_the_install(monkeypatch, kind, way_out):
    monkeypatch.setattr(torch.version, "hip", None)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    for name in ("torch_xla", "habana_frameworks"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(Unsupported, match=way_out):
        claim_device(on(kind), 1)


def test_rocm_needs_kernels_for_the_card_and_keeps_the_monitors_name(monkeypatch):
    card = SimpleNamespace(gcnArchName="gfx942:sramecc+:xnack-")
    monkeypatch.setattr(torch.version, "hip", "7.2")
    monkeypatch.setattr(torch.backends.cudnn, "version", lambda: 3005000)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["gfx90a", "gfx942"])
    found = claim_device(on("rocm"), 1)
    assert (found["device_name"], found["libraries"]["hip"]) == ("a card", "7.2")
    card.gcnArchName = "gfx900"
    with pytest.raises(Unsupported, match=r"no kernels.*gfx900"):
        claim_device(on("rocm"), 1)


def test_mps_waits_at_a_sync_and_keeps_the_most_memory_seen(monkeypatch):
    monkeypatch.setattr(torch, "mps", mps := MagicMock())
    mps.driver_allocated_memory.side_effect = [900, 300, 500, 400]
    backend = backend_for(on("mps"))
    backend.sync()
    backend.reset_peak_memory()
    for _ in range(3):
        backend.sync()
    assert (mps.synchronize.call_count, backend.peak_memory_bytes()) == (4, 500)


def test_a_cap_that_pytorch_did_not_follow_is_refused(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    assert claim_device(requested_spec(), 1)["cpu_capability"] == "AVX512"
    with pytest.raises(Unsupported, match="chose its AVX512"):
        claim_device(replace(requested_spec(), isa="avx2"), 1)
