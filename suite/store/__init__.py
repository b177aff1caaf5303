"""Results at rest. The only importer of MLflow."""

from suite.core.result import Result
from suite.store.filters import Filters
from suite.store.location import Location


def stored_results(
    filters: Filters | None = None, location: Location | None = None
) -> list[Result]:
    """The trials that match, oldest first. Looking at a store that does not exist creates none."""
    location = location or Location.resolve()
    if not location.exists:
        return []
    from suite.store.tracking import Store  # importing MLflow takes seconds

    return Store(location).results(filters)
