"""Checks this machine for a trial, without training, downloading or storing anything."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from suite.core.errors import Refusal
from suite.core.spec import PRECISIONS, Device, TrialSpec, Tuning
from suite.core.units import BYTES_PER_GB
from suite.data import cache, originals
from suite.hardware import cpu
from suite.hardware.cards import Card
from suite.hardware.select import check_request_fits, cpu_device, find_device
from suite.hardware.vendors import vendor_of
from suite.launch.process import Worker
from suite.measure.probes import modelled, probes_for, rapl
from suite.store.location import Location

_LOAD_SAMPLE_S = 0.5
_BUSY_PERCENT = 20
_LEAST_FREE_GB = 5


@dataclass(frozen=True)
class Diagnosis:
    """One line of `suite doctor`."""

    topic: str
    state: str  # ok; warning: it will run, but mind this; problem: it will not run
    detail: str
    fix: str | None = None


def examine(
    specs: list[TrialSpec], config_dir: Path | None, location: Location
) -> Iterator[Diagnosis]:
    """Every check in turn. `specs` are the same trial on each framework."""
    load_percent = psutil.cpu_percent(_LOAD_SAMPLE_S)  # before our own workers add to it
    try:
        device = find_device(specs[0], config_dir)
        count = f"{len(device.ids)} x " if len(device.ids) > 1 else ""
        yield Diagnosis(
            "device", "ok", f"{count}{device.name}, {device.memory_gb} GB (hw={device.hw})"
        )
    except Refusal as refusal:
        yield _problem("device", refusal)
        device = _any_device(specs[0], config_dir)
        specs = [replace(spec, devices=1, isa=None, tuning=Tuning()) for spec in specs]
    specs = [replace(spec, device=device) for spec in specs]
    for card in (cards := vendor_of(device.kind).cards_of(device)):
        for finding in _card(card):
            which = f" (card {card.index})" if len(cards) > 1 else ""
            yield replace(finding, topic=finding.topic + which)
    yield _cores(load_percent)
    yield _precisions(specs[0])
    yield from _frameworks(specs)
    yield from _energy(specs[0])
    yield _data(specs[0])
    yield _folder("cache", cache.cache_dir(), "SUITE_CACHE")
    yield _store(location)


def _ok_unless(is_amiss: bool, topic: str, detail: str, fix: str) -> Diagnosis:
    """A warning with its fix if something is amiss. Otherwise the same detail, as ok."""
    return Diagnosis(topic, "warning", detail, fix) if is_amiss else Diagnosis(topic, "ok", detail)


def _problem(topic: str, refusal: Refusal) -> Diagnosis:
    """A refusal's last sentence is its way out."""
    cause, stop, fix = str(refusal).rpartition(". ")
    return Diagnosis(topic, "problem", cause + stop.strip() or fix, fix if cause else None)


def _any_device(spec: TrialSpec, config_dir: Path | None) -> Device:
    try:
        one = replace(spec, devices=1, nodes=1, isa=None, tuning=Tuning())
        return find_device(replace(one, hw="auto", device_ids=None), config_dir)
    except Refusal:
        return cpu_device()


def _card(card: Card) -> Iterator[Diagnosis]:
    vendor = vendor_of(card.kind)
    if not (link := vendor.pcie_link(card)):
        if card.power_limit_w:
            yield Diagnosis("power limit", "ok", f"{card.power_limit_w:.0f} W")
        return
    width, max_width = link["width"], link["max_width"]
    # An idle card drops to a slower generation by itself, so only the width tells of a bad slot.
    text = f"x{width} of x{max_width}, generation {link['generation']} now, {link['max_generation']} at most"
    if width and max_width:
        fix = "Move the card to a full-width slot, or rent another machine."
        yield _ok_unless(width < max_width, "PCIe link", text, fix)
    else:
        yield Diagnosis("PCIe link", "ok", "the driver reports none")

    limit, default = card.power_limit_w, card.default_power_limit_w
    detail = f"{limit:.0f} W" if limit else "the driver reports none"
    if limit and default and limit < default:
        fix = f"sudo nvidia-smi -i {card.index} -pl {default:.0f}"
        yield Diagnosis(
            "power limit", "warning", f"{detail}, below the card's {default:.0f} W", fix
        )
    else:
        yield Diagnosis("power limit", "ok", detail)

    others = ", ".join(map(str, vendor.process_ids(card) or ()))
    detail = f"process {others} is using the card" if others else "none on the card"
    fix = "Wait for it, or pick another card with device_ids=N."
    yield _ok_unless(bool(others), "other users", detail, fix)


def _cores(load_percent: float) -> Diagnosis:
    quota = f", under a quota of {cpu.quota_cores():g}" if cpu.quota_cores() else ""
    detail = f"{cpu.usable_cores()} usable cores of {os.cpu_count()} CPUs{quota}; {load_percent:.0f}% busy"
    if reached := cpu.instruction_sets():
        detail += f"; isa up to {reached[-1]}"
    is_busy = load_percent > _BUSY_PERCENT
    return _ok_unless(is_busy, "cores", detail, "Stop the other work before measuring.")


def _precisions(spec: TrialSpec) -> Diagnosis:
    try:
        check_request_fits(spec)
    except Refusal as refusal:
        return _problem("precision", refusal)
    native = spec.found_device.native_precisions
    absent = ", ".join(name for name in PRECISIONS if name not in native)
    return Diagnosis(
        "precision", "ok", f"native: {', '.join(native)}; not native: {absent or 'none'}"
    )


def _frameworks(specs: list[TrialSpec]) -> Iterator[Diagnosis]:
    with ExitStack() as stack:
        started = []
        for spec in specs:
            try:
                started.append((spec.framework, stack.enter_context(Worker(spec))))
            except Refusal as refusal:
                yield _problem(spec.framework, refusal)
        for framework, worker in started:
            try:
                ready = worker.wait_until_ready()
            except Refusal as refusal:
                yield _problem(framework, refusal)
                continue
            versions = ", ".join(
                f"{name} {version}" for name, version in ready["libraries"].items()
            )
            yield Diagnosis(framework, "ok", f"sees {ready['device_name']} ({versions})")


def _energy(spec: TrialSpec) -> Iterator[Diagnosis]:
    for probe in probes_for(spec.found_device, spec.energy):
        topic, detail = f"{probe.component} energy", f"{probe.method}: {probe.detail}"
        if probe.method == "measured":
            yield Diagnosis(topic, "ok", detail)
        else:
            wall = "Give a wall meter's log as energy.wall_log"
            fix = rapl.remedy(rapl.POWERCAP_DIR) if probe.component == "cpu" else wall
            yield Diagnosis(topic, "warning", detail, fix)
    try:
        grid = modelled.grid_g_per_kwh(spec.energy)
        detail = "not reported without energy.country" if grid is None else f"{grid:g} g/kWh"
        yield Diagnosis("CO2", "ok", detail)
    except Refusal as refusal:
        yield _problem("CO2", refusal)


def _data(spec: TrialSpec) -> Diagnosis:
    dataset = spec.dataset
    try:
        originals.check_available(dataset)
        if dataset.synthetic or originals.find_original(dataset):
            return Diagnosis("data", "ok", f"{dataset.name} is ready")
    except Refusal as refusal:
        return _problem("data", refusal)
    if not dataset.path and not originals.needs_download(dataset):
        return Diagnosis(
            "data", "ok", f"{dataset.name} is on this machine, and is prepared on first use"
        )
    missing = "has not been checked yet" if dataset.path else "has yet to be downloaded"
    return Diagnosis(
        "data", "warning", f"{dataset.name} {missing}", "Run suite prepare with the same keys."
    )


def _folder(topic: str, path: Path, variable: str) -> Diagnosis:
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    fix = f"Point {variable} at another place."
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        return Diagnosis(topic, "problem", f"{path} cannot be written", fix)
    free_gb = shutil.disk_usage(nearest).free / BYTES_PER_GB
    detail = f"{path}, {free_gb:,.0f} GB free"
    return _ok_unless(free_gb < _LEAST_FREE_GB, topic, detail, fix)


def _store(location: Location) -> Diagnosis:
    if location.exists:
        from suite.store.tracking import Store

        try:
            Store(location)
        except Refusal as refusal:
            return _problem("store", refusal)
    if location.database_file:
        return _folder("store", location.database_file.parent, "MLFLOW_TRACKING_URI")
    if not location.is_server:
        detail = f"{location} answers, but a database holds no artifacts: they stay on this machine"
        return Diagnosis(
            "store", "warning", detail, "To share them, put an MLflow server before it."
        )
    return Diagnosis("store", "ok", f"{location} answers")
