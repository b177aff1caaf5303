"""Which of the user's stored runs anchor a prediction, and how far off it was for them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from suite.config.request import Trial
from suite.core.device import PRECISIONS
from suite.core.footprint import Footprint
from suite.core.result import Result
from suite.core.spec import Device, TrialSpec
from suite.hardware.select import cpu_device
from suite.preflight.arrangement import step_of
from suite.preflight.estimate import Check
from suite.preflight.offers import hardware_named
from suite.preflight.prediction import OwnRun, Prediction, predict
from suite.preflight.survey import Survey

_SAME_FLOPS = 0.05  # within this share, a run on other data trained the same shapes
_SETTING = (
    *("model", "method", "workload_version", "recipe", "framework", "hw", "system", "precision"),
    *("batch_size", "accumulate", "activation_checkpointing", "compile", "layout", "devices"),
    *("nodes", "strategy", "threads", "isa", "kernels", "tuning"),
)
_Setting = tuple[object, ...]  # the device's name, and the values of _SETTING


class OwnRuns:
    """The stored trials that are evidence, grouped by their settings."""

    def __init__(self, results: Sequence[Result], survey: Survey, config_dir: Path | None) -> None:
        self._survey, self._config_dir = survey, config_dir
        self._groups: dict[_Setting, list[Result]] = {}
        for result in filter(_is_usable, results):
            setting = (_device_name(result), *(getattr(result, name) for name in _SETTING))
            self._groups.setdefault(setting, []).append(result)
        self._checks: dict[_Setting, Check] = {}

    @property
    def checks(self) -> list[Check]:
        """One for each setting that `anchoring` has met."""
        return list(self._checks.values())

    def specs(self, trial: Trial) -> list[TrialSpec]:
        """The trial as each group of its model ran, for the survey."""
        return [spec for _, _, spec in self._of_model(trial)]

    def anchoring(self, trial: Trial) -> list[OwnRun]:
        """The groups that trained the same network, each with its median rate."""
        found = []
        for setting, results, spec in self._of_model(trial):
            run = self._as_run(trial, results, spec)
            if isinstance(run, OwnRun):
                found.append(run)
            if isinstance(run, OwnRun) or setting not in self._checks:
                self._checks[setting] = _check(results, run)
        return found

    def _of_model(self, trial: Trial) -> Iterator[tuple[_Setting, list[Result], TrialSpec]]:
        spec = trial.spec
        for setting, results in self._groups.items():
            result = results[0]
            if (result.model, result.framework) == (spec.model.name, spec.framework):
                hardware = hardware_named(_device_name(result), self._config_dir)
                kind = "cpu" if result.hw == "cpu" else hardware.kind if hardware else "cuda"
                yield setting, results, _as_it_ran(spec, result, kind)

    def _as_run(self, trial: Trial, results: list[Result], spec: TrialSpec) -> OwnRun | str:
        result, name = results[0], _device_name(results[0])
        footprint = self._survey.footprint(trial, spec)
        if isinstance(footprint, str):
            return footprint
        if not self._is_same_work(trial, result, spec):
            return "it trained another version, size or method of the model"
        if result.threads or result.isa or result.kernels or result.tuning:
            return "its threads, instruction set, kernels or tuning were not the default"
        if any(each.has_warning("input_bound") for each in results):
            return "it waited for its data"
        hardware = hardware_named(name, self._config_dir)
        if result.hw == "cpu":
            hardware = self._survey.cpu if name == cpu_device().name else None
        if hardware is None or hardware.lacks(spec.precision):
            return "its device's peak or bandwidth is not known"
        rate = median(each.metrics["throughput"] for each in results)
        return OwnRun(hardware, footprint, step_of(spec), rate)

    def _is_same_work(self, trial: Trial, result: Result, as_ran: TrialSpec) -> bool:
        spec = trial.spec
        if result.workload_version != spec.model.version:
            return False
        if _trains_all(result.method) != _trains_all(spec.model.method):
            return False
        if result.recipe == spec.recipe_digest:
            return True
        footprint = self._survey.footprint(trial, replace(as_ran, activation_checkpointing=False))
        return isinstance(footprint, Footprint) and math.isclose(
            result.metrics.get("flops_per_sample", 0),
            footprint.of_pass(1).counted_flops,
            rel_tol=_SAME_FLOPS,
        )


def _is_usable(result: Result) -> bool:
    is_whole = result.batch_size and result.devices and result.precision in PRECISIONS
    is_timed = result.source == "measured" and result.metrics.get("throughput")
    return bool(is_whole and is_timed and result.completed and not result.void)


def _trains_all(method: str | None) -> bool:
    return method not in ("lora", "qlora")


def _device_name(result: Result) -> str:
    return result.observed.get("device_name") or result.hw or ""


def _as_it_ran(spec: TrialSpec, result: Result, kind: str) -> TrialSpec:
    nodes, precision = result.nodes or 1, result.precision or spec.precision
    return replace(
        spec,
        model=replace(spec.model, method=result.method),
        device=Device(kind, _device_name(result), result.hw or "", [precision]),
        precision=precision,
        batch_size=result.batch_size or spec.batch_size,
        accumulate=result.accumulate or 1,
        activation_checkpointing=bool(result.activation_checkpointing),
        compile=result.compile,
        layout=result.layout or "auto",
        devices=(result.devices or 1) // nodes,
        nodes=nodes,
        strategy=result.strategy or "ddp",
    )


def _check(results: list[Result], run: OwnRun | str) -> Check:
    if isinstance(run, str):
        return replace(Check.of(results, _device_name(results[0])), why_unused=run)
    check = Check.of(results, run.hardware.name)
    found = predict(run.footprint, run.step, run.hardware)
    return check.against(found.rate, found.range) if isinstance(found, Prediction) else check
