"""Runs a request's trials one after another. In a sweep, no cell's failure stops the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from suite.config.request import Request, Trial
from suite.core.errors import Refusal, Unsupported
from suite.core.result import Result
from suite.hardware.select import check_request_fits, place
from suite.report.progress import note
from suite.store.location import Location

if TYPE_CHECKING:
    from suite.store.tracking import Store


@dataclass
class Sweep:
    """One command's trials. A single trial is a sweep without a parent run."""

    request: Request
    command: str
    location: Location = field(default_factory=Location.resolve)
    results: list[Result] = field(default_factory=list)
    interrupted: bool = False
    store: "Store | None" = None
    parent_id: str | None = None

    def run(self, on_result: Callable[[Result], None] = lambda _result: None) -> None:
        checked = [self._check(trial) for trial in self.request.trials]
        from suite.launch.trial import Interrupted

        try:
            for number, (trial, refusal) in enumerate(checked, start=1):
                if len(checked) > 1:
                    note(
                        f"[{number}/{len(checked)}] {trial.command.removeprefix('python -m suite ')}"
                    )
                self.results.append(self._run_one(trial, refusal))
                on_result(self.results[-1])
        except KeyboardInterrupt as stop:
            self.interrupted = True
            if isinstance(stop, Interrupted):
                self.results.append(stop.result)
        finally:
            if self.store and self.parent_id:
                self.store.end_sweep(self.parent_id, self.status)
        if self.store and self.parent_id:
            self._attach_report(self.store, self.parent_id)

    def _attach_report(self, store: "Store", parent_id: str) -> None:
        from suite.report.attach import attach_report

        try:
            attach_report(store, parent_id, self.results)
        except Refusal as refusal:
            note(f"The trials are stored, but their report is not attached. {refusal}")

    @property
    def status(self) -> str:
        if self.interrupted:
            return "killed"
        is_whole = len(self.results) == len(self.request.trials)
        return "ok" if is_whole and all(result.completed for result in self.results) else "failed"

    def _check(self, trial: Trial) -> tuple[Trial, Refusal | None]:
        """Everything that can be known before any work, for every cell first."""
        try:
            trial = replace(trial, spec=place(trial.spec, self.request.config_dir))
            check_request_fits(trial.spec)
        except Unsupported as refusal:
            if not self.request.is_sweep:
                raise
            return trial, refusal
        from suite.data.prepare import check_available
        from suite.measure.probes.modelled import grid_g_per_kwh

        check_available(trial.spec.dataset)
        grid_g_per_kwh(trial.spec.energy)
        if trial.spec.energy.wall_log:
            from suite.measure.wall import check_wall_log

            check_wall_log(Path(trial.spec.energy.wall_log))
        return trial, None

    def _run_one(self, trial: Trial, refusal: Refusal | None) -> Result:
        from suite.launch.trial import run_trial, store_refused

        if refusal is None:
            try:
                return run_trial(trial, self._open_store, self._warm_up)
            except Refusal as late:
                if not self.request.is_sweep and not self.results:
                    raise
                refusal = late
        return store_refused(trial, refusal, self._open_store)

    def _warm_up(self) -> None:
        """Loads MLflow while the worker loads its framework. A refused run creates no store."""
        from suite.store.tracking import Store

        if self.store is None and self.location.exists:
            self.store = Store(self.location)

    def _open_store(self) -> tuple["Store", str | None]:
        from suite.store.tracking import Store

        self.store = self.store or Store(self.location)
        if self.parent_id is None and (self.request.is_sweep or len(self.request.trials) > 1):
            name = self.command.removeprefix("python -m suite ").replace("-m ", "")
            experiment = self.request.trials[0].spec.experiment
            self.parent_id = self.store.start_sweep(experiment, f"sweep {name}", self.command)
        return self.store, self.parent_id
