"""Stores what earlier commands left on disk, because they were killed or their store was down."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from suite.core.errors import Refusal, StoreUnavailable
from suite.core.result import Result
from suite.core.text import note
from suite.outbox.pending import Outbox, PendingResult, outbox_folders, pending_root, trial_folders
from suite.store.location import Location

if TYPE_CHECKING:
    from suite.store.tracking import Store

RESULTS_WAIT = 3  # the exit status
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError)


def recover(location: Location, store: "Store | None" = None) -> None:
    """Uploads what waits. Raises StoreUnavailable if the store does not open; other trouble is a note."""
    stored = 0
    for folder in outbox_folders(pending_root(location)):
        outbox = None
        try:
            if not (outbox := Outbox.claim(folder)):
                continue
            if outbox.parent or trial_folders(folder):
                store = store or _open(location)
                stored += _upload(outbox, store)
            if not trial_folders(folder):
                outbox.remove()
        except (Refusal, *_DAMAGE) as error:
            if store is None and isinstance(error, StoreUnavailable):
                raise
            _say_left(folder, error)
        finally:
            if outbox:
                outbox.release()
    if stored:
        note(f"Stored {stored} result(s) that an earlier command had left on disk.")


def waiting_results(location: Location) -> list[Result]:
    """The trials on disk that have ended, oldest first. It needs no store, and changes nothing."""
    results = []
    for folder in outbox_folders(pending_root(location)):
        with suppress(Refusal, *_DAMAGE):
            if outbox := Outbox.claim(folder):
                outbox.release()
            for trial in trial_folders(folder):
                with suppress(*_DAMAGE):
                    if (entry := PendingResult.read(trial)).ended_at:
                        results.append(entry.result)
                    elif outbox:
                        from suite.outbox.salvage import salvaged

                        results.append(salvaged(entry).result)
    return results


def exit_status(location: Location, otherwise: int = 0) -> int:
    """RESULTS_WAIT, with a note, if an ended command's results are only on disk; else `otherwise`."""
    root, count = pending_root(location), 0
    for folder in outbox_folders(root):
        with suppress(Refusal, *_DAMAGE):  # it holds results all the same
            if not (outbox := Outbox.claim(folder)):
                continue
            outbox.release()
        count += len(trial_folders(folder))
    if count:
        note(
            f"{count} result(s) wait in {root}. The next command that opens this store will "
            "upload them, such as: suite runs"
        )
    return RESULTS_WAIT if count else otherwise


def _open(location: Location) -> "Store":
    from suite.store.tracking import Store

    try:
        return Store(location)
    except StoreUnavailable as refusal:
        raise StoreUnavailable(f"{refusal} Results wait in {pending_root(location)}.") from None


def _upload(outbox: Outbox, store: "Store") -> int:
    from suite.outbox.uploading import Uploader

    uploader = Uploader(store, outbox)
    stored, refusal = uploader.upload_each(_ended_entries(outbox))
    if refusal:
        _say_left(outbox.folder, refusal)
    else:
        uploader.end_parent()
    return len(stored)


def _ended_entries(outbox: Outbox) -> Iterator[PendingResult]:
    from suite.outbox.salvage import salvage

    for folder in trial_folders(outbox.folder):
        try:
            entry = PendingResult.read(folder)
            yield entry if entry.ended_at else salvage(entry)
        except _DAMAGE as error:
            _say_left(folder, error)


def _say_left(folder: Path, error: Exception) -> None:
    why = error if isinstance(error, Refusal) else f"It is damaged ({error!r}). Mend or delete it."
    note(f"What is in {folder} is not stored yet. {why}")
