"""A sweep whose cells Hydra's Optuna sweeper picks, a few at a time."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Glob, IntervalSweep
from hydra.utils import instantiate
from omegaconf import OmegaConf, open_dict

from suite.config.axes import parse
from suite.config.hydra_ import compose_unresolved
from suite.config.hydra_keys import HydraKeys
from suite.core.errors import Refusal
from suite.core.guardian import temporary_folder
from suite.core.metrics import METRICS
from suite.core.spec import TrialSpec

Point = tuple[str, ...]  # an override for each key that is searched
# Runs the points, and gives the metric of each: None where it has none.
Measure = Callable[[list[Point]], list[float | None]]
_DIRECTIONS = {"higher": "maximize", "lower": "minimize"}
_MOST_POINTS = 10_000


@dataclass(frozen=True)
class Search:
    """What is searched, and how."""

    keys: HydraKeys
    config_dir: Path | None
    space: list[str]  # overrides with several values each
    fixed: list[str]
    metric: str = "throughput"

    @property
    def first_point(self) -> Point:
        """One point of the space, by which the request is checked before anything runs."""
        point = []
        for override in map(parse, self.space):
            sweep = override._value
            first = sweep.start if isinstance(sweep, IntervalSweep) else None
            if first is None and isinstance(sweep, Glob):
                raise Refusal(f"Optuna takes no glob(), as in {override.input_line}. Use choice().")
            value = next(override.sweep_string_iterator(), "") if first is None else first
            point.append(f"{override.get_key_element()}={value}")
        return tuple(point)

    @property
    def most_points(self) -> int:
        """`hydra.sweeper.n_trials`."""
        return int(self.keys.node["sweeper"]["n_trials"])

    def aiming_at(self, metric: str, first: TrialSpec) -> "Search":
        """The search for the best `metric`, unless its settings or its `first` trial contradict that."""
        if METRICS[metric].to_target and not first.target:
            raise Refusal(f"optimized_metric={metric} needs protocol=full, real data and a target.")
        sweeper, right = self.keys.node["sweeper"], _DIRECTIONS[str(METRICS[metric].better)]
        if sweeper["direction"] not in (None, right, [right]):
            raise Refusal(
                f"A search has one aim, and for {metric} that is to {right}. Leave "
                "hydra.sweeper.direction out, and choose the metric with optimized_metric=."
            )
        for key in ("n_trials", "n_jobs"):
            if not isinstance(sweeper[key], int) or not 0 < sweeper[key] <= _MOST_POINTS:
                raise Refusal(f"hydra.sweeper.{key} must be a number from 1 to {_MOST_POINTS:,}.")
        return replace(self, metric=metric)

    def run(self, measure: Measure) -> None:
        """Lets the sweeper ask for points until it has had `n_trials`."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        logging.getLogger("hydra_plugins.hydra_optuna_sweeper._impl").disabled = True
        launcher = _Launcher(measure)
        config = compose_unresolved(self.keys.overrides, self.config_dir, with_hydra=True)
        with temporary_folder() as folder:
            with open_dict(config):
                config.hydra.sweep.dir = str(folder)  # for its own summary, which we do not use
                config.hydra.sweeper.direction = _DIRECTIONS[str(METRICS[self.metric].better)]
                config.hydra.sweeper.params = OmegaConf.create({})  # they are in `space` already
            try:
                sweeper = instantiate(config.hydra.sweeper).sweeper
                # Its `setup` takes only a launcher from a package of Hydra's plugins.
                sweeper.config, sweeper.hydra_context, sweeper.launcher = config, self, launcher
                sweeper.sweep(self.space)
            except Exception as error:
                if launcher.is_measuring or isinstance(error, Refusal):
                    raise
                # With no value at all it has no best point, and the caller says why.
                if not (isinstance(error, ValueError) and set(launcher.values) == {None}):
                    cause = str(error).partition("\n")[0] or type(error).__name__
                    raise Refusal(f"Optuna stopped: {cause}. Check hydra.sweeper.") from None


def search_of(keys: HydraKeys, overrides: Sequence[str], config_dir: Path | None) -> Search | None:
    """None unless Optuna is the sweeper and some override has several values."""
    space = [word for word in overrides if parse(word).is_sweep_override()]
    fixed = [word for word in overrides if word not in space]
    return Search(keys, config_dir, space, fixed) if keys.searches and space else None


@dataclass(frozen=True)
class _Returned:
    """Stands for Hydra's `JobReturn`."""

    value: float | None

    @property
    def return_value(self) -> float:
        if self.value is None:
            raise Refusal("More trials had no result than hydra.sweeper.max_failure_rate allows.")
        return self.value


class _Launcher:
    """What the sweeper takes for one of Hydra's launchers."""

    def __init__(self, measure: Measure) -> None:
        self._measure = measure
        self.values: list[float | None] = []
        self.is_measuring = False

    def launch(self, points: Sequence[Sequence[str]], **_: Any) -> list[_Returned]:
        self.is_measuring = True
        values = self._measure([tuple(point) for point in points])
        self.is_measuring = False
        self.values += values
        return [_Returned(value) for value in values]
