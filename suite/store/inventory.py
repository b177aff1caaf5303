"""Every run of ours in a store, with the identity that it keeps from store to store."""

from dataclasses import dataclass
from typing import Any

from suite.core.result import Result
from suite.store import schema
from suite.store.portable import IDENTITY_TAG
from suite.store.reader import Reader

# The kind of a run that an import has written but not yet released. No command lists it.
STAGED = "importing"


@dataclass(frozen=True)
class Stored:
    """One of our runs, as the store holds it."""

    run: Any  # MLflow's
    experiment: str
    result: Result | None  # None for a sweep's parent, and for a staged run

    @property
    def run_id(self) -> str:
        """MLflow's id for it in this store."""
        return str(self.run.info.run_id)

    @property
    def identity(self) -> str:
        """What it is known by in every store: its first id, or a published result's digest."""
        return str(self.run.data.tags.get(IDENTITY_TAG, self.run_id))


def inventory(store: Reader, *, staged: bool = False) -> list[Stored]:
    """Oldest first: the trials and sweeps, or else only the staged runs."""
    names, found = store.experiments(), []
    query = f"tags.`{schema.KIND_TAG}` {'=' if staged else '!='} '{STAGED}'"
    for run in store.runs(names, query):
        if (run.data.tags[schema.KIND_TAG] == STAGED) == staged:
            experiment = names[run.info.experiment_id]
            is_trial = run.data.tags[schema.KIND_TAG] == "trial"
            result = schema.result_of(run, experiment) if is_trial else None
            found.append(Stored(run, experiment, result))
    return sorted(found, key=lambda stored: (stored.run.info.start_time, stored.run_id))
