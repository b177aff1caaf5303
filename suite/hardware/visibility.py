"""The variables that show a worker its own devices and instruction sets, and no others."""

import os
import sys

from suite.core.spec import TrialSpec
from suite.hardware import cpu
from suite.hardware.vendors import all_vendors, vendor_of

# Each library's own names for the caps, lowest first. `avx512` is everything short of AMX, bf16 included.
_CAPS = {
    "ONEDNN_MAX_CPU_ISA": ("SSE41", "AVX2", "AVX512_CORE_FP16", "AVX512_CORE_AMX_FP16"),
    "MKL_ENABLE_INSTRUCTIONS": ("SSE4_2", "AVX2", "AVX512_E3", "AVX512_E5"),
    "ATEN_CPU_CAPABILITY": ("default", "avx2", "avx512", None),
    "OPENBLAS_CORETYPE": ("Nehalem", "Haswell", None, None),
    "NUMBA_CPU_NAME": ("nehalem", "haswell", None, None),
    "NUMBA_CPU_FEATURES": ("", "", None, None),
    "XLA_FLAGS": tuple(
        f"--xla_cpu_max_isa={name}" for name in ("SSE4_2", "AVX2", "AVX512_BF16", "AMX_FP16")
    ),
}
# Inherited from the user's shell, these would cap a trial whose result says that it was not.
ISA_VARIABLES = (
    "ONEDNN_MAX_CPU_ISA",
    "DNNL_MAX_CPU_ISA",
    "MKL_ENABLE_INSTRUCTIONS",
    "ATEN_CPU_CAPABILITY",
)


def device_environment(spec: TrialSpec, python: str = sys.executable) -> dict[str, str]:
    """For every rank on this node: a rank's device is the one at its local rank in `Device.ids`."""
    variables: dict[str, str] = {}
    for vendor in all_vendors():
        variables |= vendor.hiding_variables()
    variables |= vendor_of(spec.found_device.kind).variables(spec, python)
    return variables | (_capping(spec.isa) if spec.isa else {})


def _capping(isa: str) -> dict[str, str]:
    level = cpu.INSTRUCTION_SETS.index(isa)
    variables = {name: cap for name, caps in _CAPS.items() if (cap := caps[level]) is not None}
    variables["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {variables['XLA_FLAGS']}".strip()
    return variables
