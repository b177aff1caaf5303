"""What a request's cells would need, worked out without their devices or their data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from sys import intern

from suite.config.request import Request, Trial
from suite.core.errors import Refusal
from suite.core.footprint import Footprint
from suite.core.result import Result
from suite.core.spec import TrialSpec
from suite.cost.costs import Job
from suite.cost.prices import Prices, cost_range
from suite.data.originals import check_available
from suite.hardware.select import check_request_fits
from suite.preflight.arrangement import as_run, can_checkpoint, changes, step_of, usable_memory_gb
from suite.preflight.estimate import Plan, PlannedCell, Range, duration_s
from suite.preflight.offers import Offer, every_known, offers_for
from suite.preflight.own_runs import OwnRuns
from suite.preflight.prediction import OwnRun, predict
from suite.preflight.step import memory_gb
from suite.preflight.survey import Survey


class Planner:
    """Plans a request's cells. They are read one at a time, and what they share is looked up once."""

    def __init__(
        self, request: Request, prices: Prices, job: Job | None, on_every_device: bool
    ) -> None:
        self._request, self._prices, self._job = request, prices, job
        self._every_known = every_known(request.config_dir) if on_every_device else None
        self._offers: dict[str, list[Offer]] = {}
        self._survey = Survey()

    def plan(self, results: Sequence[Result]) -> Plan:
        """`results` are the user's stored trials, which sharpen the predictions of their models."""
        own_runs = OwnRuns(results, self._survey, self._request.config_dir)
        for trial in self._trials():
            specs = [
                replace(trial.spec, device=o.device) for o in self._offers_of(trial) if o.device
            ]
            for spec in (*specs, *own_runs.specs(trial)):
                self._survey.want(trial, spec)
                for value in (False, True) if can_checkpoint(trial.spec) else ():
                    self._survey.want(trial, replace(spec, activation_checkpointing=value))
        self._survey.run()
        cells = []
        for trial in self._trials():
            runs = own_runs.anchoring(trial)
            cells += [self._cell(trial, offer, runs) for offer in self._offers_of(trial)]
        return Plan(cells, self._prices.currency, self._job, own_runs.checks)

    def _trials(self) -> Iterator[Trial]:
        return map(self._survey.shaped, self._request.cells)

    def _offers_of(self, trial: Trial) -> list[Offer]:
        spec = trial.spec
        if self._every_known and spec.hw == "auto":
            return self._every_known
        wanted = (spec.hw, spec.hw_patterns, spec.device_ids, spec.devices, spec.nodes, spec.isa)
        if (key := repr((wanted, spec.framework, spec.tuning.numa))) not in self._offers:
            self._offers[key] = offers_for(spec, self._request.config_dir)
        return self._offers[key]

    def _cell(self, trial: Trial, offer: Offer, runs: Sequence[OwnRun]) -> PlannedCell:
        spec = replace(trial.spec, device=offer.device)
        cell = _described(trial, spec)
        if reason := self._why_not_valid(spec, offer):
            cell.valid, cell.reason = False, intern(reason)
        elif spec.batch_search:
            cell.why_no_rate = "batch_size=auto leaves the batch to a search"
        elif isinstance(footprint := self._survey.footprint(trial, spec), str):
            cell.why_no_rate = footprint
        elif not self._fill(cell, trial, spec, offer, runs):
            cell.why_no_rate = "it does not fit"
            for words, other in changes(spec):
                if self._fill(changed := _described(trial, other), trial, other, offer, runs):
                    changed.command += f" {words}"
                    cell.change, cell.changed = words, changed
                    break
        return cell

    def _why_not_valid(self, spec: TrialSpec, offer: Offer) -> str | None:
        try:
            if not self._job:  # a job's time does not depend on having its data here
                check_available(spec.dataset)
            if offer.device:
                check_request_fits(
                    spec if offer.device.kind == "cpu" else replace(spec, threads=None)
                )
        except Refusal as refusal:
            return str(refusal)
        return offer.absence or None

    def _footprint(self, trial: Trial, spec: TrialSpec) -> Footprint | None:
        found = self._survey.footprint(trial, spec)
        return found if isinstance(found, Footprint) else None

    def _fill(
        self, cell: PlannedCell, trial: Trial, spec: TrialSpec, offer: Offer, runs: Sequence[OwnRun]
    ) -> bool:
        """Gives the cell its figures, and says whether its trial would run."""
        limit_gb = usable_memory_gb(spec)

        def needed_gb(attempt: TrialSpec) -> float:
            footprint, on_cpu = self._footprint(trial, attempt), spec.found_device.kind == "cpu"
            return memory_gb(footprint, step_of(attempt), on_cpu) if footprint else float("inf")

        ran = as_run(spec, lambda attempt: needed_gb(attempt) <= limit_gb) if limit_gb else spec
        is_whole = ran is not None and ran.accumulate == spec.accumulate
        cell.memory_gb = needed_gb(ran if ran and is_whole else spec)
        cell.device_memory_gb = spec.found_device.memory_gb
        cell.fits = is_whole if limit_gb else None
        if ran is None or (footprint := self._footprint(trial, ran)) is None:
            return False
        cell.accumulate = ran.accumulate
        cell.activation_checkpointing = bool(ran.activation_checkpointing)
        if not is_whole:
            cell.change, cell.split_memory_gb = f"accumulate={ran.accumulate}", needed_gb(ran)
        self._add_rate(cell, ran, footprint, offer, runs)
        if cell.throughput:
            self._add_time_and_cost(cell, ran, offer, cell.throughput)
        return True

    def _add_rate(
        self,
        cell: PlannedCell,
        spec: TrialSpec,
        footprint: Footprint,
        offer: Offer,
        runs: Sequence[OwnRun],
    ) -> None:
        hardware = self._survey.cpu if spec.found_device.kind == "cpu" else offer.hardware
        if isinstance(found := predict(footprint, step_of(spec), hardware, runs), str):
            cell.why_no_rate = intern(found)
            return
        cell.predicted_throughput, cell.throughput = found.rate, found.range
        cell.rate_basis = found.basis
        if tokens := footprint.tokens_per_sample:
            cell.predicted_tokens_per_s = found.rate and found.rate * tokens
            cell.tokens_per_s = (found.range[0] * tokens, found.range[1] * tokens)
        elif self._job and self._job.unit == "tokens":
            raise Refusal(f"{cell.model} has no tokens. Count its job in --samples.")

    def _add_time_and_cost(
        self, cell: PlannedCell, spec: TrialSpec, offer: Offer, rates: Range
    ) -> None:
        if times_s := duration_s(spec, rates):
            cell.time_s = (times_s[0] * cell.repeats, times_s[1] * cell.repeats)
        if job := self._job:
            rate = cell.predicted_throughput
            if job.unit == "tokens" and cell.tokens_per_s:
                rate, rates = cell.predicted_tokens_per_s, cell.tokens_per_s
            cell.job_time_s = rate and job.amount / rate
            cell.job_time_range_s = (job.amount / rates[1], job.amount / rates[0])
        device = spec.found_device
        rented = spec.nodes if device.kind == "cpu" else spec.ranks

        def rent(times_s: Range | None) -> Range | None:
            cost = times_s and cost_range(
                self._prices,
                cell.hw,
                device.name,
                *times_s,
                devices=rented,
                system=spec.system or offer.system,
            )
            if not cost:
                return None
            cell.price_source = intern(cost.source)
            return cost.low, cost.high

        cell.rent, cell.job_cost_range = rent(cell.time_s), rent(cell.job_time_range_s)
        if cell.job_time_s and (cost := rent((cell.job_time_s, cell.job_time_s))):
            cell.job_cost = cost[0]


def _described(trial: Trial, spec: TrialSpec) -> PlannedCell:
    device = spec.device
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
        recipe=spec.recipe_digest,
        method=spec.model.method,
        algorithm=spec.sampling.label if spec.sampling else None,
        devices=spec.ranks,
    )
