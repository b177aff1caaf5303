"""Moves an outbox's results into the store. Every step can be cut off, and done again."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from suite.core.errors import Refusal
from suite.outbox.artifacts import write_result
from suite.outbox.disk import unless_disk_full
from suite.outbox.pending import Outbox, PendingResult

if TYPE_CHECKING:
    from suite.store.tracking import Store

# A store that rejects one result says so at once. One that is down takes long to fail, each time.
_FAILING_S = 2.0


class Uploader:
    """Uploads one outbox's trials, under their sweep's run if they have one."""

    def __init__(self, store: "Store", outbox: Outbox) -> None:
        self.store, self._outbox = store, outbox
        self.parent_id: str | None = None

    def announce(self, entry: PendingResult) -> bool:
        """Shows the trial as running, and gives it its ids. False if it is stored already."""
        from suite.store.once import open_trial

        entry.result.sweep_id = self.parent_id or self._open_parent()
        return open_trial(self.store, entry.folder.name, entry.result)

    def upload(self, entry: PendingResult) -> None:
        """Stores an ended trial unless the store has it already, and removes it from the disk."""
        if self.announce(entry):
            with unless_disk_full():
                entry.artifacts.mkdir(parents=True, exist_ok=True)
                write_result(entry.artifacts, entry.result)  # it may have its ids only now
            artifacts = entry.artifacts if entry.artifacts.is_dir() else None
            self.store.end_trial(entry.result, entry.curves, artifacts, entry.ended_at)
        entry.remove()

    def upload_each(
        self, entries: Iterable[PendingResult]
    ) -> tuple[list[PendingResult], Refusal | None]:
        """Uploads what it can. Returns the entries that are now stored, and the last refusal."""
        stored, refusal, failing_s = [], None, 0.0
        for entry in entries:
            began = time.monotonic()
            try:
                self.upload(entry)
                stored.append(entry)
            except Refusal as found:
                refusal, failing_s = found, failing_s + time.monotonic() - began
                if failing_s > _FAILING_S:
                    break
        return stored, refusal

    def end_parent(self) -> None:
        """Gives the sweep's own run its final status."""
        if (parent := self._outbox.parent) and (parent_id := self._open_parent()):
            self.store.end_sweep(parent_id, parent.status)

    def _open_parent(self) -> str | None:
        from suite.store.once import open_sweep

        if parent := self._outbox.parent:
            self.parent_id = open_sweep(
                self.store,
                self._outbox.folder.name,
                parent.experiment,
                parent.command,
                parent.started_at,
            )
        return self.parent_id
