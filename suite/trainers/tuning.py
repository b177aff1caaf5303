"""Where `kernels=` and the `tuning.` options can take effect. Anywhere else they are refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from suite.core.errors import Unsupported
from suite.core.spec import TrialSpec

_GPUS = ("cuda", "rocm")
# The kinds of device that have each option, and their name in a refusal.
_OFFERED = {
    "copy_stream": (_GPUS, "an NVIDIA or AMD GPU"),
    "cuda_graphs": (_GPUS, "an NVIDIA or AMD GPU"),
    "compiled_optimizer": (("cpu", *_GPUS), "a CPU, or an NVIDIA or AMD GPU"),
    "jpeg_route": (("cuda",), "an NVIDIA GPU"),
}
_is_tuned = ContextVar("is_tuned", default=True)


def check_tuning(spec: TrialSpec) -> None:
    """Raises Unsupported for the first option that this trial could not honour."""
    if spec.kernels == "stock" and spec.framework == "slide":
        raise Unsupported(
            "framework=slide consists of our own kernels, so it has no stock ones. "
            "Leave kernels out, or type framework=lightning."
        )
    for option in _OFFERED:
        value = getattr(spec.tuning, option)
        if value not in (False, "host") and (need := _unmet_need(spec, option)):
            raise refusal(f"{option}={str(value).lower()}", f"needs {need}")


def refusal(setting: str, cause: str) -> Unsupported:
    """The error for a `tuning.` setting, such as `cuda_graphs=true`, that cannot take effect."""
    return Unsupported(f"tuning.{setting} {cause}. Leave it out.")


def _unmet_need(spec: TrialSpec, option: str) -> str | None:
    kinds, devices = _OFFERED[option]
    if spec.framework != "lightning":
        return f"framework=lightning, and this trial has {spec.framework}"
    if spec.found_device.kind not in kinds:
        return f"{devices}, and this trial runs on {spec.found_device.name}"
    if option in ("cuda_graphs", "compiled_optimizer") and spec.is_sharded:
        return "whole weights, and strategy=fsdp shards them"
    if option == "cuda_graphs" and not spec.compiles:
        return "the compiler, which records the graphs, and compile=false switches it off"
    if option == "compiled_optimizer" and spec.recipe.optimizer == "lazy_adam":
        return "dense gradients, and those of lazy_adam are sparse"
    # The device is claimed before the data is prepared, so the feed may not be known yet.
    reads_files = spec.data is None or spec.data.feed == "jpeg"
    if option == "jpeg_route" and not (spec.model.task == "image_classification" and reads_files):
        return "an image classifier with dataset.feed=jpeg"
    return None


@contextmanager
def choosing_kernels(spec: TrialSpec) -> Iterator[None]:
    """Makes networks built inside the block follow `kernels=`, which builders are not passed."""
    token = _is_tuned.set(spec.kernels == "tuned")
    try:
        yield
    finally:
        _is_tuned.reset(token)


def builds_tuned_kernels() -> bool:
    """Whether the network that is being built may replace its framework's kernels with ours."""
    return _is_tuned.get()


def first_line(error: BaseException) -> str:
    """An error in one line, as the cause of a fallback or a refusal."""
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]
