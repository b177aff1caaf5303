"""What SLIDE, and sparse gradients on the other frameworks, cannot do."""

from suite.core.errors import Unsupported
from suite.core.spec import TrialSpec

_SPARSE_KINDS = ("cpu", "cuda", "rocm")


def check_sparse_training(spec: TrialSpec) -> None:
    """Refuses the settings that an extreme classifier's trainer would have to ignore."""
    if spec.model.task != "extreme_classification":
        return
    recipe, device = spec.recipe, spec.found_device
    if recipe.dropout or recipe.clip_norm:
        raise Unsupported(
            f"{spec.model.name} has neither dropout nor clipping. Leave those recipe keys out."
        )
    if spec.strategy == "fsdp":
        raise Unsupported(f"{spec.model.name} cannot be sharded. Leave strategy out.")
    if spec.framework == "slide":
        _check_slide(spec)
    elif recipe.optimizer == "lazy_adam" and (spec.ranks > 1 or device.kind not in _SPARSE_KINDS):
        raise Unsupported(
            "Adam on touched rows needs sparse gradients, which run on one CPU or one NVIDIA or AMD "
            "GPU. Type optimizer=adam."
        )


def _check_slide(spec: TrialSpec) -> None:
    recipe = spec.recipe
    for holds, fact, way_out in (
        (spec.found_device.kind == "cpu", "runs on a CPU", "Type hw=cpu"),
        (spec.ranks == 1, "is one process", "Leave devices and nodes out, and set threads"),
        (spec.precision == "fp32", "computes in fp32", "Type precision=fp32"),
        (spec.accumulate == 1, "takes a batch whole", "Leave accumulate out, or lower batch_size"),
        (spec.compile is not False, "is always compiled", "Leave compile out"),
        (not spec.later_phases, "trains in one phase", "Leave recipe.later_phases out"),
        (
            recipe.optimizer in ("lazy_adam", "adam") and not recipe.weight_decay,
            "has only Adam, without weight decay",
            "Type optimizer=lazy_adam or optimizer=adam, and leave the decay out",
        ),
    ):
        if not holds:
            raise Unsupported(f"framework=slide {fact}. {way_out}.")
