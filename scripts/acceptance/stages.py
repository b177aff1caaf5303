"""Every case, in stages, the most valuable first. To add a case, add its function and a line here."""

from functools import partial

from acceptance import ROOT
from acceptance.case import Case
from acceptance.cases import features, headline, language, memory, races, readiness

_MODELS_PER_STAGE = 18
# A case that reads the headline's result runs the headline when it is asked for alone.
_HEADLINE_S = 390


def _race(option: str, workload: races.Workload) -> Case:
    name = option.removeprefix("tuning.").partition("=")[0].replace("_", "-")
    return Case(f"race-{name}", 420, partial(races.race, option=option, workload=workload))


def _model_stages() -> dict[str, list[Case]]:
    """A new file in conf/model gets its case without a change here."""
    # model=hf has no network until a repository is named.
    names = sorted({path.stem for path in (ROOT / "conf/model").glob("*.yaml")} - {"hf"})
    cases = [Case(name, 180, partial(features.three_steps, model=name)) for name in names]
    count = -(-len(cases) // _MODELS_PER_STAGE)
    return {f"models-{number + 1}": cases[number::count] for number in range(count)}


STAGES = {
    "main": [
        Case("packages", 10, readiness.packages),
        Case("doctor", 150, readiness.doctor),
        Case("headline", _HEADLINE_S, headline.headline),
        Case("rate-goal", _HEADLINE_S, headline.goal),
        Case("rate-published", _HEADLINE_S, headline.published),
        Case("energy", _HEADLINE_S, headline.energy),
        Case("mlflow", _HEADLINE_S, headline.mlflow),
        Case("plan-memory", _HEADLINE_S, headline.plan_memory),
        Case("bare-loop", _HEADLINE_S + 60, headline.bare_loop),
    ],
    "language": [
        Case("llama-lora", 300, language.lora),
        Case("qwen-pretrain", 240, language.pretraining),
        Case("fp8", 480, language.fp8),
        Case("llama-lora-memory", 300, language.lora_memory),
    ],
    "features": [
        Case("device-name", 150, readiness.device_name),
        Case("wrong-device", 40, readiness.wrong_device),
        *(
            Case(name, 90, partial(features.precision, name=name))
            for name in ("fp16", "bf16", "tf32", "fp32")
        ),
        Case("jpeg-feed", 300, features.jpeg_feed),
        Case("resume", 150, features.resume),
        Case("transformer", 240, features.transformer),
    ],
    "limits": [
        Case("out-of-memory", 150, memory.out_of_memory),
        Case("split-batch", 200, memory.split_batch),
        Case("batch-auto", 400, memory.batch_auto),
        Case("keras", 200, features.keras),
        Case("two-devices", 200, features.two_devices),
    ],
    **_model_stages(),
    "tuning-step": [
        _race("tuning.cuda_graphs=true", races.small_steps),
        _race("tuning.compiled_optimizer=true", races.small_steps),
        _race("kernels=stock", races.small_steps),
    ],
    "tuning-feed": [
        _race("tuning.copy_stream=true", races.jpeg_files),
        _race("tuning.jpeg_route=device", races.jpeg_files),
        _race("tuning.numa=true", races.jpeg_files),
    ],
}
