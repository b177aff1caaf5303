"""Deals with a database whose schema is from another release of MLflow.

MLflow upgrades an older schema in place as soon as it opens the database, and older releases can
never open it again. So the schema is checked here first.
"""

import shutil
import sqlite3
import time
from contextlib import closing
from functools import cache
from pathlib import Path

from suite.core.errors import StoreUnavailable
from suite.core.guardian import temporary_folder
from suite.core.text import note
from suite.store import relocation
from suite.store.location import Location


@cache
def _revisions() -> list[str]:
    """The schema revisions that the installed MLflow knows, newest first."""
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    scripts = ScriptDirectory(db_migrations.__path__[0])
    return [script.revision for script in scripts.walk_revisions()]


def is_older(location: Location, revision: str | None) -> bool:
    """Whether MLflow would upgrade a database at `revision`. A newer schema is refused."""
    if revision and revision not in _revisions():
        raise StoreUnavailable(
            f"Cannot use the store at {location}: a newer release of MLflow made it. "
            "Run: pip install --upgrade mlflow"
        )
    return revision in _revisions()[1:]


def upgraded_copy(database: Path, copy: Path) -> Location:
    """Copies `database`, and upgrades the copy. It points at the artifacts beside `database`."""
    from mlflow.db import upgrade

    relocation.settled_copy(database, copy)
    upgrade.main([Location.of_file(copy).uri], standalone_mode=False)
    return Location.of_file(copy)


def upgrade_with_backup(database: Path) -> None:
    """A migration that is cut off spoils its database, so it runs on a copy.

    The copy then replaces the database's content in one transaction.
    """
    backup = database.with_name(f"{database.name}.backup-{time.strftime('%Y%m%d-%H%M%S')}")
    with temporary_folder() as folder, closing(sqlite3.connect(database, timeout=30)) as store:
        version = store.execute("PRAGMA data_version").fetchone()
        upgraded_copy(database, folder / "upgraded.db")
        (partial := Path(f"{database}.backup-partial")).write_bytes(b"")
        shutil.copymode(database, partial)
        with closing(sqlite3.connect(partial)) as kept:
            store.backup(kept)
        if store.execute("PRAGMA data_version").fetchone() != version:
            partial.unlink()
            raise StoreUnavailable(
                f"Cannot upgrade the store at {database}: another program is writing to it. "
                "Stop that program."
            )
        partial.replace(backup)
        with closing(sqlite3.connect(folder / "upgraded.db")) as upgraded:
            upgraded.backup(store)
    note(
        f"The store at {database} is upgraded for this release of MLflow, and older releases can "
        f"no longer open it. They can open its backup, {backup}."
    )
