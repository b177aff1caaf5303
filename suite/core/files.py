"""Files that a kill or a power cut leaves whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    """Afterwards the file holds the old text or the new one."""
    with replacing(path, f"{path.name}.draft") as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def replacing(path: Path, draft_name: str) -> Iterator[Path]:
    """A file to write beside `path`. If the block ends well, it takes the place of `path`."""
    draft = path.with_name(draft_name)
    try:
        yield draft
        flush_to_disk(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    flush_to_disk(path.parent)  # or a power cut could undo the rename


def flush_to_disk(path: Path) -> None:
    """Returns once a file's content, or a folder's list of names, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        if not path.is_dir():  # some network file systems cannot sync a folder
            raise
    finally:
        os.close(descriptor)
