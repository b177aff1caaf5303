"""Reads the store, after uploading whatever waits for it."""

from suite.core.result import Result
from suite.outbox.recovery import recover
from suite.store.filters import Filters
from suite.store.location import Location
from suite.store.reader import Reader


def stored_results(
    filters: Filters | None = None, location: Location | None = None
) -> list[Result]:
    """The trials that match, oldest first. Looking creates no store, unless results wait for it."""
    location = location or Location.resolve()
    recover(location)
    if not location.exists:
        return []
    return Reader(location).results(filters)
