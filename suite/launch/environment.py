"""The interpreter and the environment that a worker starts with."""

import os
import re
import shutil
import sys
from pathlib import Path

from suite.core.errors import Unsupported
from suite.core.imports import OWN_FOLDERS_VARIABLE
from suite.core.paths import PACKAGE_DIR
from suite.core.privacy import NO_OUTSIDE_CONTACT
from suite.core.spec import TrialSpec
from suite.hardware.cpu import usable_cores
from suite.hardware.visibility import ISA_VARIABLES, device_environment
from suite.store.secrets import is_store_variable

# glibc would hand every large tensor back to the kernel, and fault its pages in again each step.
KEEP_FREED_MEMORY = f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={2**40}"
# These would change the precision behind the framework's back.
_OVERRIDING_VARIABLES = (
    "NVIDIA_TF32_OVERRIDE",
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
    "ONEDNN_DEFAULT_FPMATH_MODE",
    "DNNL_DEFAULT_FPMATH_MODE",
    "TF_SET_ONEDNN_FPMATH_MODE",
)
# The supervisor starts the ranks. With these, a framework would take itself for another job's.
OTHER_LAUNCHERS_VARIABLES = re.compile(
    r"SLURM_.*|TORCHELASTIC_.*|TF_CONFIG|MASTER_(ADDR|PORT)|(LOCAL_|GROUP_|NODE_)?(RANK|WORLD_SIZE)"
)


def interpreter(spec: TrialSpec) -> str:
    """`framework.python`; else the environment that scripts/setup made for it; else our own."""
    if spec.python:
        if found := shutil.which(os.path.expanduser(spec.python)):
            return found
        raise Unsupported(
            f"framework.python={spec.python} is not a program. Give an environment's bin/python."
        )
    sibling = Path(f"{sys.prefix}-{spec.framework}", "bin", "python")
    return str(sibling) if sibling.exists() else sys.executable


def worker_environment(spec: TrialSpec, scratch: Path) -> dict[str, str]:
    """`scratch` gets a link to this package, so another interpreter sees it and nothing else of ours."""
    link = scratch / PACKAGE_DIR.name
    if not link.exists():
        link.symlink_to(PACKAGE_DIR)
    threads = str(spec.threads or usable_cores())
    own_folders = spec.model.code.import_folders(scratch) if spec.model.code else []
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in (*_OVERRIDING_VARIABLES, *ISA_VARIABLES)
        and not (OTHER_LAUNCHERS_VARIABLES.fullmatch(name) or is_store_variable(name))
    }
    # TensorFlow turns oneDNN on by itself only for some processors, and `isa` caps nothing else.
    forces_onednn = spec.found_device.kind == "cpu" and (spec.kernels == "tuned" or spec.isa)
    return {
        "GLIBC_TUNABLES": KEEP_FREED_MEMORY,
        **({"TF_ENABLE_ONEDNN_OPTS": "1"} if forces_onednn else {}),
        **inherited,
        **(spec.variables.values if spec.variables else {}),
        **NO_OUTSIDE_CONTACT,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(scratch), os.environ.get("PYTHONPATH")])),
        # As if its environment were active: TensorFlow looks for ptxas there.
        "PATH": os.pathsep.join(
            [str(Path(interpreter(spec)).parent), os.environ.get("PATH", os.defpath)]
        ),
        OWN_FOLDERS_VARIABLE: os.pathsep.join(own_folders),
        "PYTHONSAFEPATH": "1",
        "PYTHONFAULTHANDLER": "1",
        "PYTHONUNBUFFERED": "1",
        "KERAS_BACKEND": "tensorflow",
        "OMP_NUM_THREADS": threads,
        "MKL_NUM_THREADS": threads,
        "OPENBLAS_NUM_THREADS": "1",
        **device_environment(spec, interpreter(spec)),
    }
