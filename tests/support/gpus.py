import json
from itertools import count

from suite.hardware.vendors import cuda
from tests.support.fake_nvml import pynvml as fake

_serial = count()


def card(name="NVIDIA A100-SXM4-80GB", capability=(8, 0), **facts):
    uuid = f"GPU-{next(_serial):08x}-fake"
    return {
        "name": name,
        "uuid": uuid,
        "capability": capability,
        "memory_gb": 80,
        "limit_w": 400,
        **facts,
    }


def install(monkeypatch, *cards, visible=None):
    """Makes these the machine's cards, as far as NVML can tell."""
    monkeypatch.setenv("FAKE_CARDS", json.dumps(cards))
    monkeypatch.setattr(cuda, "pynvml", fake)
    if visible is None:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    else:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
