"""Reads results. An embedded store is read without MLflow, whose import takes seconds."""

import re
import weakref
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal, StoreUnavailable
from suite.core.guardian import temporary_folder
from suite.core.result import Curves, Result
from suite.store import relocation, schema
from suite.store.database import Database
from suite.store.filters import Filters, matches
from suite.store.location import Location
from suite.store.secrets import Secrets

_PAGE_SIZE = 1000
_SAFE_IN_QUERY = re.compile(r"[\w.:-]+", re.ASCII)


class Reader:
    """The half of a store that changes nothing. Opening an embedded one creates it."""

    def __init__(self, location: Location | None = None, *, upgrade: bool = False) -> None:
        """A command that adds runs passes `upgrade`. No other changes a store's schema."""
        self.location = location or Location.resolve()
        self.secrets = Secrets(self.location.uri)
        self._may_upgrade = upgrade
        self._cleanup = ExitStack()
        weakref.finalize(self, self._cleanup.close)
        self._database = None if upgrade else self._opened_database()
        if not self._database:
            _ = self.client  # so that a store that cannot be used says so now

    def _opened_database(self) -> Database | None:
        if not ((path := self.location.database_file) and self.location.exists):
            return None
        with self.reaching():
            database = self._cleanup.enter_context(closing(Database(path)))
            return database if database.has_known_schema() else None

    @cached_property
    def client(self) -> Any:
        """MLflow's client. Whoever imports MLflow takes this first, since it turns telemetry off."""
        from suite.store import connecting

        with self.reaching():
            return connecting.connect(self.location, self._cleanup, upgrade=self._may_upgrade)

    @property
    def is_copy(self) -> bool:
        """Whether the client reads a passing copy of an older MLflow's store, and must not write."""
        return bool(self.client.tracking_uri != self.location.uri)

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Turns a store that is down, locked or damaged into a Refusal."""
        try:
            yield
        except Refusal:
            raise
        except Exception as error:
            from suite.store import connecting

            if not isinstance(error, connecting.STORE_ERRORS):
                raise
            raise connecting.unavailable(self.location, self.secrets.text(str(error))) from None

    @contextmanager
    def reaching_artifacts(self) -> Iterator[None]:
        """Like `reaching`. The clients of S3 and its like raise errors of their own."""
        try:
            with self.reaching():
                yield
        except Refusal:
            raise
        except Exception as error:
            from suite.store import connecting

            cause = self.secrets.text(f"its artifacts fail with {type(error).__name__}: {error}")
            raise connecting.unavailable(self.location, cause) from None

    def experiments(self) -> dict[str, str]:
        """The names of the experiments that are not deleted, by id."""
        with self.reaching():
            if self._database:
                return self._database.experiments()
            return {e.experiment_id: e.name for e in all_pages(self.client.search_experiments)}

    def runs(self, experiment_ids: Collection[str], hint: str = "") -> list[Any]:
        """Our runs of every kind. A server is spared those that the query `hint` leaves out."""
        with self.reaching():
            if self._database:
                return self._database.runs(experiment_ids)
            query = hint or f"tags.`{schema.KIND_TAG}` != ''"
            search, ids = self.client.search_runs, list(experiment_ids)
            return list(all_pages(search, ids, query)) if ids else []

    def results(self, filters: Filters | None = None) -> list[Result]:
        """The trials that match, oldest first."""
        filters = filters or {}
        names = self.experiments()
        ids = [key for key, name in names.items() if name in filters.get("experiment", [name])]
        # The query only narrows the search; `matches` decides, so users' text never enters it.
        clauses = [f"tags.`{schema.KIND_TAG}` = 'trial'"] + [
            f"params.{key} = '{values[0]}'"
            for key, values in filters.items()
            if schema.PARAMETERS.get(key) is str
            and len(values) == 1
            and _SAFE_IN_QUERY.fullmatch(values[0])
        ]
        found = [
            schema.result_of(run, names[run.info.experiment_id])
            for run in self.runs(ids, " and ".join(clauses))
            if run.data.tags[schema.KIND_TAG] == "trial"
        ]
        return sorted(
            (r for r in found if matches(r, filters)), key=lambda r: (r.started_at, r.run_id)
        )

    def curves(self, run_id: str, names: Collection[str]) -> Curves:
        """The (step, Unix time in seconds, value) points of some of a run's curves, by name."""
        with self.reaching():
            if self._database:
                stored = self._database.curves(run_id)
                return {name: stored.get(name, []) for name in names}
            histories = {name: self.client.get_metric_history(run_id, name) for name in names}
        return {
            name: sorted((point.step, point.timestamp / 1000, point.value) for point in history)
            for name, history in histories.items()
        }

    def curve(self, run_id: str, name: str) -> list[tuple[int, float, float]]:
        """The points of one of a run's curves."""
        return self.curves(run_id, [name])[name]

    def artifacts(self, run_id: str) -> Any:
        """MLflow's repository of a run's files.

        MLflow's client caches one place for each run id, which is wrong for a copy of a store.
        """
        from suite.store import connecting

        folder = self._run_folder(run_id)
        uri = folder.as_uri() if folder else self.client.get_run(run_id).info.artifact_uri
        return connecting.artifact_repository(uri, self.location)

    def artifact_text(self, run_id: str, name: str) -> str | None:
        """The text of one of a run's files; None where it is missing or out of reach."""
        with suppress(StoreUnavailable), self.reaching_artifacts(), ExitStack() as stack:
            if folder := self._run_folder(run_id):
                path = folder / name
            else:
                place = str(stack.enter_context(temporary_folder()))
                path = Path(self.artifacts(run_id).download_artifacts(name, place))
            return path.read_text("utf-8", "replace") if path.is_file() else None
        return None

    def _run_folder(self, run_id: str) -> Path | None:
        database = self.location.database_file
        return relocation.run_folder(database, run_id) if database else None


def all_pages(search: Any, *arguments: Any) -> Iterator[Any]:
    """Every item that one of MLflow's paged searches finds."""
    token = None
    while True:
        page = search(*arguments, max_results=_PAGE_SIZE, page_token=token)
        yield from page
        if not (token := page.token):
            return
