"""An MLPerf Training result set: the runs of one benchmark on one system, scored by its rules."""

import math
import os
import re
from pathlib import Path
from statistics import fmean

from suite.core.errors import Refusal
from suite.core.result import Caveat, Result
from suite.core.units import JOULES_PER_KWH
from suite.importers.mlperf_log import Run, read_run
from suite.importers.mlperf_power import EnergyUnknown, energy_j
from suite.importers.mlperf_system import System, system_of
from suite.importers.names import framework_name
from suite.importers.published import PublishedResult, published, read_json, text_of
from suite.tables.table import column_key

RUN_FILES = "result_*.txt"
_ALIASES = {"mask": "maskrcnn", "resnet50": "resnet", "3d_unet": "unet3d"}
_MODELS = {"maskrcnn": ("mask_rcnn", "coco"), "resnet": ("resnet50", "imagenet")}
# From mlperf-logging 4.1.68: the runs that a set needs (benchmark_meta.py), and the targets that
# have been the same in every round (the compliance checker's closed_*.yaml).
RUNS_NEEDED = {
    **dict.fromkeys(("gpt3", "llama31_405b", "deepseekv3_671b", "qwen35_397b_grpo"), 3),
    **dict.fromkeys(("resnet", "ssd", "retinanet", "maskrcnn", "dlrm"), 5),
    **dict.fromkeys(("bert", "rnnt", "minigo", "gnmt", "transformer", "stable_diffusion"), 10),
    **dict.fromkeys(("ncf", "dlrm_dcnv2", "dlrmv4", "gnn", "rgat", "llama2_70b_lora"), 10),
    **dict.fromkeys(("llama31_8b", "flux1", "gpt_oss_20b"), 10),
    "unet3d": 40,
}
_TARGETS = {"resnet": 0.759, "unet3d": 0.908, "retinanet": 0.34, "gnn": 0.72, "rgat": 0.72}
# The other benchmarks log a loss, an error rate or several scores.
_LOGS_ACCURACY = (*_TARGETS, "bert", "ssd", "dlrm", "dlrm_dcnv2")


def is_run_file(path: Path) -> bool:
    """Whether the file is named like a run's log."""
    return path.match(RUN_FILES)


def read_set(files: list[Path]) -> PublishedResult:
    """`files` are the runs, all in one folder."""
    folder = Path(os.path.abspath(files[0])).parent
    runs = sorted(map(read_run, files), key=lambda run: run.time_s)
    if not any(run.last for run in runs):
        raise Refusal(
            f"{files[0]}, line 1: neither this file nor another of its set has a :::MLLOG entry "
            "of a run. Logs in other forms, as before round 0.6, cannot be read."
        )
    benchmark = logged_as = _benchmark(runs, folder)
    # The round is in the repository's name. A system's name may hold an earlier one.
    above = folder.parents[2] if folder.parent.parent.name == "results" else folder
    rounds = re.findall(r"(?:^|[/_-])(v\d+\.\d)(?=/|-)", f"{above.as_posix()}/")[-1:]
    if benchmark == "ssd" and rounds and float(rounds[0][1:]) >= 2:
        benchmark = "retinanet"  # it replaced SSD in round 2.0, and kept that name until 5.0
    result = _labelled(benchmark, rounds, runs, folder)
    dropped = 4 if benchmark == "unet3d" else 1
    converged = [run for run in runs if math.isfinite(run.time_s)]
    result.observed |= {
        "runs": len(runs),
        "runs_converged": len(converged),
        "run_times_s": [round(run.time_s, 3) for run in converged],
    }
    needed = RUNS_NEEDED.get(benchmark, 3)
    if len(runs) < needed:
        message = f"{len(runs)} of the {needed} runs that MLPerf requires, so not its score."
        result.warnings.append(Caveat("incomplete_set", f"{message} Import the whole folder."))
    kept = runs[dropped:-dropped] or runs
    if math.isinf(kept[-1].time_s):
        result.status = "target_missed"
        result.reason = f"Only {len(converged)} of {len(runs)} runs converged: there is no score."
    else:
        _score(result, benchmark, kept, folder)
    facts = ("mlperf", logged_as, sorted((run.start_s or 0, run.time_s) for run in runs))
    notes = [f"{result.origin}: {warning.message}" for warning in result.warnings]
    notes += [
        f"{result.origin}: {run.path.name} lacks run_start or run_stop, so it counts as a run that "
        "did not converge. If its download was cut off, fetch it again."
        for run in runs
        if not {"run_start", "run_stop"} <= run.last.keys()
    ]
    guessed = () if "system_configuration" in result.observed else ("system",)
    return PublishedResult(result, facts, guessed=guessed, notes=notes)


def _logged(runs: list[Run], key: str) -> str:
    texts = (text_of(run.last[key].value) for run in runs if key in run.last)
    return next((text for text in texts if "PLACEHOLDER" not in text.upper()), "")


def _benchmark(runs: list[Run], folder: Path) -> str:
    def named(text: str) -> str:
        return _ALIASES.get(column_key(text), column_key(text))

    logged = {named(_logged([run], "submission_benchmark")) for run in runs} - {""}
    if len(logged) > 1:
        raise Refusal(f"{folder} mixes runs of {', '.join(sorted(logged))}. Give each a folder.")
    in_logs, in_path = next(iter(logged), ""), named(folder.name)
    # RetinaNet replaced SSD, and its logs may keep the old name.
    return in_path if not in_logs or (in_logs, in_path) == ("ssd", "retinanet") else in_logs


def _labelled(benchmark: str, rounds: list[str], runs: list[Run], folder: Path) -> Result:
    described = system_of(folder)
    is_in_repository = described or folder.parent.parent.name == "results"
    label = folder.parent.name if is_in_repository else _logged(runs, "submission_platform")
    system = described or System(label)
    texts = system.texts
    name = " ".join(["MLPerf Training", *rounds])
    submitter = texts.get("submitter") or _logged(runs, "submission_org")
    division = texts.get("division") or _logged(runs, "submission_division")
    model, dataset = _MODELS.get(benchmark, (benchmark, None))
    batch = next((r.last["global_batch_size"] for r in runs if "global_batch_size" in r.last), None)
    return published(
        f"{name}, {submitter}" if submitter else name,
        "/".join(folder.parts[-4 if is_in_repository else -1 :]),
        name=f"{model} {system.name}",
        model=model,
        dataset=dataset,
        recipe=" ".join(["mlperf", *rounds, division.lower()]).strip(),
        protocol="full",
        target=_TARGETS.get(benchmark),
        target_kind="published",
        batch_size=int(batch.number) if batch and batch.number and batch.number >= 1 else None,
        framework=framework_name(texts.get("framework", "")),
        hw=system.hw,
        system=system.name or None,
        nodes=system.nodes,
        devices=system.devices,
        observed={
            "device_name": system.device_name,
            "framework_version": texts.get("framework"),
            "system_configuration": texts,
        },
    )


def _scaling_factor(folder: Path) -> float:
    if not (path := folder / "scaling.json").is_file():
        return 1.0
    factor = read_json(path).get("scaling_factor")
    if isinstance(factor, bool) or not isinstance(factor, int | float) or not 0 < factor < 100:
        raise Refusal(f"{path}, line 1: scaling_factor must be a number near 1.")
    return float(factor)


def _score(result: Result, benchmark: str, kept: list[Run], folder: Path) -> None:
    factor = result.observed["scaling_factor"] = _scaling_factor(folder)
    score_s = result.metrics["time_to_accuracy_s"] = factor * fmean(run.time_s for run in kept)
    last = (run.last.get("eval_accuracy") for run in kept)
    qualities = [e.number for e in last if e and e.number is not None and 0 < e.number <= 1]
    if benchmark in _LOGS_ACCURACY and len(qualities) == len(kept):
        result.metrics["quality"] = fmean(qualities)
    if not (folder / "power").is_dir():
        return
    try:
        spent = [energy_j(run) for run in kept]
    except EnergyUnknown as cause:
        result.warnings.append(Caveat("energy_unknown", f"There is no energy: {cause}."))
        return
    joules = factor * fmean(sum(parts.values()) for parts in spent)
    result.metrics["energy_kwh"] = joules / JOULES_PER_KWH
    result.metrics["energy_to_accuracy_kwh"] = joules / JOULES_PER_KWH
    result.metrics["avg_power_w"] = joules / score_s
    # A component is an estimate if any of its logs holds one.
    used = dict(sorted({part for parts in spent for part in parts}))
    details = ("the submitter's meter", "the submitter's constant estimate")
    result.observed |= {
        "energy_method": {
            name: "estimated" if guess else "measured" for name, guess in used.items()
        },
        "energy_detail": {name: details[guess] for name, guess in used.items()},
        "energy_scope": f"whole {' and '.join(used)}, at the power supply",
    }
