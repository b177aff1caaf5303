"""What a request's cells would need, worked out without their devices or their data."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from sys import intern
from typing import NamedTuple

from suite.config.request import Request, Trial
from suite.config.task import is_user_task
from suite.config.workload import on_lightning
from suite.core.child import call_in_child
from suite.core.device import PRECISIONS
from suite.core.errors import Refusal, Unsupported
from suite.core.guardian import temporary_folder
from suite.core.imports import load
from suite.core.spec import Dataset, Device, PreparedData, TrialSpec
from suite.cost.prices import Prices, cost_range
from suite.data.originals import check_available, find_original
from suite.data.sparse import prepare as sparse
from suite.hardware import catalog
from suite.hardware.select import check_request_fits, cpu_device, find_device, system_label
from suite.preflight import estimate
from suite.preflight.estimate import Footprint, Machine, Plan, PlannedCell

_SURVEY = "suite.trainers.lightning.footprint:survey"
_USABLE_MEMORY_SHARE = 0.9
_UNKNOWN_DATA = PreparedData(None, "", "", 0, 0, 0)


class _Offer(NamedTuple):
    device: Device | None
    bandwidth_gb_s: float | None = None
    system: str | None = None
    absence: str = ""  # why there is no device


def plan(request: Request, prices: Prices) -> Plan:
    """Cells are read one at a time, and what they share is looked up once."""
    data: dict[str, PreparedData] = {}
    offers: dict[str, list[_Offer]] = {}

    def shaped() -> Iterator[Trial]:
        for trial in request.cells:
            spec = trial.spec
            sizes = (spec.recipe.image_size, spec.recipe.options, spec.batch_tokens)
            if (key := repr((spec.model, spec.dataset, sizes))) not in data:
                data[key] = _data_of(trial)
            batch_size = data[key].batch_samples or spec.batch_size
            yield replace(trial, spec=replace(spec, data=data[key], batch_size=batch_size))

    footprints, local_cpu = _survey(shaped())
    planned = []
    for trial in shaped():
        wanted = trial.spec
        if (key := repr((wanted.hw, wanted.device_ids, wanted.devices, wanted.isa))) not in offers:
            offers[key] = _offers(wanted, request.config_dir)
        for device, bandwidth_gb_s, label, absence in offers[key]:
            spec = replace(wanted, device=device)
            cell = _described(trial, device)
            planned.append(cell)
            try:
                check_available(spec.dataset)
                if device is None:
                    raise Unsupported(absence)
                check_request_fits(spec if device.kind == "cpu" else replace(spec, threads=None))
            except Refusal as refusal:
                cell.valid, cell.reason = False, intern(str(refusal))
                continue
            if (footprint := footprints.get(_network_key(trial))) and not spec.batch_search:
                machine = Machine(False, device.peak_tflops, bandwidth_gb_s)
                _estimate(cell, spec, footprint, local_cpu if device.kind == "cpu" else machine)
            rented = spec.nodes if device.kind == "cpu" else spec.ranks
            if cell.time_s and (
                cost := cost_range(
                    prices,
                    cell.hw,
                    device.name,
                    *cell.time_s,
                    devices=rented,
                    system=spec.system or label,
                )
            ):
                cell.cost_usd, cell.price_source = (
                    (cost.low, cost.high),
                    intern(cost.source),
                )
    return Plan(planned, estimate.total(planned, "time_s"), estimate.total(planned, "cost_usd"))


def _described(trial: Trial, device: Device | None) -> PlannedCell:
    spec = trial.spec
    return PlannedCell(
        command=trial.command,
        model=spec.model.name,
        dataset=spec.dataset.name,
        framework=spec.framework,
        hw=device.hw if device else spec.hw,
        device=device.name if device else None,
        precision=spec.precision,
        protocol=spec.protocol.name,
        batch_size=None if spec.batch_search else spec.batch_size,
        repeats=trial.repeats,
        algorithm=spec.sampling.label if spec.sampling else None,
    )


def _estimate(cell: PlannedCell, spec: TrialSpec, footprint: Footprint, machine: Machine) -> None:
    cell.memory_gb = estimate.memory_gb(spec, footprint, machine.on_cpu)
    cell.device_memory_gb = spec.found_device.memory_gb
    if limit_gb := cell.device_memory_gb:
        own_limit_gb = spec.memory_limit_gb if machine.on_cpu else None
        sharing = spec.devices if machine.on_cpu else 1  # a CPU's ranks have one memory
        cell.fits = cell.memory_gb <= (own_limit_gb or _USABLE_MEMORY_SHARE * limit_gb / sharing)
    cell.throughput = estimate.throughput(spec, footprint, machine)
    if cell.throughput and (spec.prepared.train_samples or spec.protocol.name != "full"):
        low, high = estimate.duration_s(spec, cell.throughput, machine.on_cpu)
        cell.time_s = (low * cell.repeats, high * cell.repeats)


def _data_of(trial: Trial) -> PreparedData:
    """Other tasks than classification are sized on the shapes of their synthetic data."""
    spec = trial.spec
    if spec.model.task == "image_classification":
        return _expected_data(spec)
    if spec.model.task == "extreme_classification":
        return sparse.expected(spec) or _UNKNOWN_DATA
    if is_user_task(spec.model.task):  # only its data tells its shapes
        own_data: PreparedData = load(spec.task.prepare)(spec)
        return own_data
    shapes = Dataset("synthetic", None, options=trial.config["model"]["reference"])
    like_real = spec if spec.dataset.synthetic else replace(spec, dataset=shapes)
    data: PreparedData = load(spec.task.prepare)(like_real)
    if not spec.dataset.synthetic:
        # How many samples a text makes is not known until it is tokenised.
        is_text = not spec.recipe.image_size
        counts = _UNKNOWN_DATA if is_text else _expected_data(spec)
        data = replace(data, train_samples=counts.train_samples, eval_samples=counts.eval_samples)
    return data


def _expected_data(spec: TrialSpec) -> PreparedData:
    """The prepared copy's counts if there is one, else the published set's, else none."""
    options = spec.dataset.options
    counts = {split: options.get(f"{split}_samples", 0) for split in ("train", "eval")}
    classes = options.get("classes")
    is_readable = not spec.dataset.path or Path(spec.dataset.path).exists()
    if not spec.dataset.synthetic and is_readable and (entry := find_original(spec.dataset)):
        counts, classes = entry.facts["samples"], classes or entry.facts.get("classes")
    return PreparedData(
        None, "", "", classes or 10, counts["train"], counts["eval"], spec.recipe.image_size
    )


def _offers(spec: TrialSpec, config_dir: Path | None) -> list[_Offer]:
    """The device that is here, or else every variant of the one named."""
    try:
        device = find_device(spec, config_dir)
    except Unsupported as absent:
        entry = catalog.entries(config_dir).get(spec.hw)
        if not entry or not entry.variants or entry.retired:
            return [_Offer(None, absence=str(absent))]
        return [_listed(entry, variant) for variant in entry.variants]
    entry = catalog.entry_for(device.name, config_dir)
    variant = entry.variant_named(device.name) if entry else None
    return [_Offer(device, variant.bandwidth_gb_s if variant else None, system_label(device))]


def _listed(entry: catalog.DeviceFacts, variant: catalog.Variant) -> _Offer:
    peaks = variant.peak_tflops
    precisions = entry.precisions or list(peaks)
    device = Device(
        entry.kind or "cuda",
        variant.name,
        entry.id,
        precisions,
        variant.memory_gb,
        peak_tflops=peaks,
    )
    return _Offer(device, variant.bandwidth_gb_s, system_label(device))


def _network_key(trial: Trial) -> tuple[str | None, str]:
    """Without a network where none can stand for the cell: FLOPs say little of a sampled softmax."""
    spec = trial.spec
    is_known = not spec.sampling and spec.prepared is not _UNKNOWN_DATA
    net = trial.config["model"]["nets"].get("lightning") if is_known else None
    sizes = (spec.model.task, spec.recipe.image_size, spec.recipe.options, spec.model.architecture)
    return net, repr((*sizes, spec.prepared.classes, spec.net_arguments))


def _as_surveyed(trial: Trial) -> TrialSpec:
    spec = trial.spec
    model, task = on_lightning(trial.config, spec.protocol)
    return replace(
        spec,
        framework="lightning",
        model=model,
        task=task,
        data=replace(
            spec.prepared, train_samples=max(spec.batch_size, spec.prepared.train_samples)
        ),
        device=cpu_device(),
    )


def _survey(trials: Iterable[Trial]) -> tuple[dict[tuple[str | None, str], Footprint], Machine]:
    """The PyTorch network stands for both frameworks: the pair is the same network."""
    samples = {_network_key(trial): trial for trial in trials}
    specs = {key: _as_surveyed(trial) for key, trial in samples.items() if key[0]}
    with temporary_folder() as folder:
        files = [Path(folder, f"{number}.json") for number in range(len(specs))]
        for file, spec in zip(files, specs.values(), strict=True):
            spec.write(file)
        found = call_in_child(_SURVEY, [str(file) for file in files])
    footprints = [Footprint(**values) for values in found["footprints"]]
    # The narrow types' own peaks are not measured, so a CPU is planned at its fp32 peak.
    peaks = dict.fromkeys(PRECISIONS, found["cpu_tflops"])
    return dict(zip(specs, footprints, strict=True)), Machine(
        True, peaks, found["cpu_bandwidth_gb_s"]
    )
