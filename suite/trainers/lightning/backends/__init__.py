"""One backend for each kind of device."""

from suite.core.imports import load
from suite.core.spec import TrialSpec
from suite.trainers.lightning.backends.base import Backend

# Any other kind is found by its name: cuda is CudaBackend in cuda.py.
_BACKENDS = {"cpu": "base:Backend", "tpu": "xla:XlaBackend"}


def backend_class(spec: TrialSpec) -> type[Backend]:
    """Imports and returns the backend class for the kind of device that the trial found."""
    kind = spec.found_device.kind
    place = _BACKENDS.get(kind, f"{kind}:{kind.title()}Backend")
    found: type[Backend] = load(f"{__name__}.{place}")
    return found


def backend_for(spec: TrialSpec) -> Backend:
    """Creates the trial's backend, which selects this process's device."""
    return backend_class(spec)(spec)
