"""One backend for each kind of device."""

from suite.core.imports import load
from suite.core.spec import TrialSpec
from suite.trainers.lightning.backends.base import Backend

# For any other kind, such as cuda, it is CudaBackend in cuda.py.
_BACKENDS = {"cpu": "base:Backend", "tpu": "xla:XlaBackend"}


def backend_class(spec: TrialSpec) -> type[Backend]:
    kind = spec.found_device.kind
    place = _BACKENDS.get(kind, f"{kind}:{kind.title()}Backend")
    found: type[Backend] = load(f"{__name__}.{place}")
    return found


def backend_for(spec: TrialSpec) -> Backend:
    return backend_class(spec)(spec)
