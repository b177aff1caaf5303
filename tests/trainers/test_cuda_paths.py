"""The CUDA-only code, over fakes that have PyTorch's signatures and log what is queued where."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import create_autospec

import numpy as np
import pytest
import torch
from torch._inductor import cudagraph_trees

from suite.core.errors import Unsupported
from suite.core.spec import Device
from suite.trainers.lightning.backends import backend_for
from suite.trainers.lightning.feed import ArrayLoader
from tests.support.specs import pretend_spec

CARD = torch.device("cuda", 1)


class FakeCuda(threading.local):
    """As in CUDA, each thread starts on the first card and its default stream."""

    device, stream = torch.device("cuda", 0), "compute"


@pytest.fixture
def queued(monkeypatch):
    log, thread = [], FakeCuda()

    def stream_named(name, device):
        assert device == CARD
        stream = create_autospec(real_stream, instance=True)
        stream.name = name
        stream.wait_stream.side_effect = lambda other: log.append(f"{name} waits for {other.name}")
        return stream

    def note(text, tensor=None):
        assert thread.device == CARD, "this would open a context on the first card"
        log.append(text)
        return tensor

    @contextmanager
    def on_stream(stream):
        assert thread.device == CARD, "leaving would open a context on the first card"
        thread.stream = stream.name
        yield
        thread.stream = "compute"

    def copied(tensor, device, *, non_blocking):
        assert (device, non_blocking) == (CARD, True)
        return note(f"copy on {thread.stream}", tensor)

    real_stream = torch.cuda.Stream
    fakes = {
        "set_device": lambda device: setattr(thread, "device", device),
        "current_stream": lambda device: stream_named(thread.stream, device),
        "stream": on_stream,
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(
            torch.cuda, name, create_autospec(getattr(torch.cuda, name), side_effect=fake)
        )
    monkeypatch.setattr(torch.cuda, "Stream", lambda device: stream_named("side", device))
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: note("pin", tensor))
    monkeypatch.setattr(torch.Tensor, "to", copied)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda _, s: note(f"keep for {s.name}"))
    thread.device = CARD  # the backend has moved the trainer's thread
    return log


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        (False, ["copy on compute"]),
        (True, ["copy on side", "compute waits for side", "keep for compute"]),
    ],
)
def test_a_batch_is_pinned_on_its_own_card_and_copied_before_its_step(queued, option, expected):
    loader = ArrayLoader(CARD)
    loader.prepare(pretend_spec(f"tuning.copy_stream={option}"), [])
    with ThreadPoolExecutor(1) as feed:
        pending = feed.submit(loader, {"inputs": np.arange(3)}).result()
    assert queued == ["pin"]
    assert pending()["inputs"].tolist() == [0, 1, 2]
    assert (queued[1:], loader.observe()["copy_stream"]) == (expected, option)


def cuda_backend(monkeypatch, *words):
    monkeypatch.setattr(torch.cuda, "set_device", create_autospec(torch.cuda.set_device))
    return backend_for(pretend_spec(*words, device=Device("cuda", "a card", "card", ["fp32"])))


@pytest.mark.parametrize("option", [False, True])
def test_training_passes_alone_are_recorded_and_each_step_is_marked(monkeypatch, option):
    def compiled(_function, *, dynamic, options):
        # The real wrapper rejects an option that Inductor lacks.
        settings = torch._TorchCompileInductorWrapper(None, options, dynamic).config
        return lambda: settings.get("triton.cudagraphs", False)

    monkeypatch.setattr(torch, "compile", compiled)
    monkeypatch.setattr(cudagraph_trees.MarkStepBox, "mark_step_counter", 0)
    backend = cuda_backend(monkeypatch, f"tuning.cuda_graphs={option}")
    is_recorded = backend.compile(print)
    assert (is_recorded(), torch.no_grad()(is_recorded)()) == (option, False)
    backend.begin_step()
    assert cudagraph_trees.CUDAGraphTreeManager.user_invoked_mark_step() == option


def test_the_recorded_graphs_are_counted_and_none_is_a_refusal(monkeypatch):
    manager = create_autospec(cudagraph_trees.CUDAGraphTreeManager, instance=True)
    lookup = create_autospec(cudagraph_trees.get_manager, return_value=manager)
    monkeypatch.setattr(cudagraph_trees, "get_manager", lookup)
    backend = cuda_backend(monkeypatch, "tuning.cuda_graphs=true")
    backward = SimpleNamespace(children={})
    manager.get_roots.return_value = [SimpleNamespace(children={1: [backward]})]
    assert backend.observe() == {"cuda_graphs": 2}
    manager.get_roots.return_value = []
    for lookup.return_value in (manager, None):
        with pytest.raises(Unsupported, match="recorded no graph"):
            backend.observe()
