"""Opens MLflow on a location, and says why where that fails."""

import logging
import os
import re
import sqlite3
import time
from contextlib import AbstractContextManager, ExitStack, nullcontext
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from filelock import FileLock

from suite.core.errors import Refusal, StoreUnavailable
from suite.core.guardian import temporary_folder
from suite.core.privacy import forbid_outside_contact
from suite.store import migrating, relocation
from suite.store.location import Location

forbid_outside_contact()
# With MLflow's defaults, one call to a server that is down blocks for four minutes.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")

from alembic.runtime.migration import MigrationContext  # noqa: E402
from alembic.util import CommandError  # noqa: E402
from mlflow import MlflowClient  # noqa: E402
from mlflow.exceptions import MlflowException  # noqa: E402
from mlflow.store.artifact import artifact_repository_registry  # noqa: E402
from sqlalchemy import NullPool, create_engine, make_url  # noqa: E402
from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError  # noqa: E402

for _noisy in ("mlflow", "alembic", "urllib3"):
    logging.getLogger(_noisy).setLevel(logging.ERROR)

STORE_ERRORS = (MlflowException, SQLAlchemyError, CommandError, sqlite3.Error, OSError)
_CONNECT_TIMEOUT_S = 10
_DRIVERS = {
    "postgresql": "In suite's folder, run: pip install '.[postgres]'",
    "mysql": "Run pip install pymysql, and start the address with mysql+pymysql://",
    "mssql": "Run pip install pyodbc, and start the address with mssql+pyodbc://",
}
_LOG_IN = "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN"
_ANOTHER = "or point MLFLOW_TRACKING_URI at another"
# The cause and the way out, by a pattern that matches the error's text.
_CAUSES = {
    "disk is full|No space left on device|Disk quota exceeded": (
        "its disk is full",
        "Free some space there",
    ),
    "readonly database|Read-only file system": (
        "it is read-only",
        f"Copy its folder to a place that you may write to, {_ANOTHER}",
    ),
    "Connection refused": ("nothing answers there", f"Start its server, {_ANOTHER}"),
    "[Tt]imed out|timeout expired": ("it did not answer in time", f"Check its server, {_ANOTHER}"),
    "Invalid Host header": (
        "it does not answer to that host name",
        "Add the name to the server's MLFLOW_SERVER_ALLOWED_HOSTS",
    ),
    "error code 401|UNAUTHENTICATED": ("it did not accept the log-in", _LOG_IN),
    "error code 403|PERMISSION_DENIED": (
        "this user may not do that",
        "Ask its admin for the right to edit the experiment, or add experiment=NAME",
    ),
}


def connect(location: Location, cleanup: ExitStack, *, upgrade: bool) -> Any:
    """MLflow's client, once the store has answered.

    An embedded store from an older MLflow is upgraded only with `upgrade`. Otherwise the client
    reads an upgraded copy, which `cleanup` removes.
    """
    database, opened = location.database_file, location
    with exclusive(location):
        if database:
            _ready_file(location, database)
        if not location.is_server and migrating.is_older(location, _schema_revision(location)):
            if not database:
                raise StoreUnavailable(
                    f"Cannot use the store at {location}: an older release of MLflow made it, and "
                    "others may depend on that. Install that release, or ask the database's owner "
                    "to back it up and run 'mlflow db upgrade'."
                )
            if upgrade:
                migrating.upgrade_with_backup(database)
            else:
                folder = cleanup.enter_context(temporary_folder("suite-store-"))
                opened = migrating.upgraded_copy(database, folder / "copy.db")
        client = MlflowClient(opened.uri)
        client.search_experiments(max_results=1)
    return client


def artifact_repository(uri: str, location: Location) -> Any:
    """MLflow's reader and writer of the files at `uri`."""
    return artifact_repository_registry.get_artifact_repository(uri, tracking_uri=location.uri)


def exclusive(location: Location) -> AbstractContextManager[Any]:
    """A lock for an embedded store: processes collide if they create it or an experiment at once."""
    database = location.database_file
    if database is None or (database.exists() and not relocation.is_writable(database)):
        return nullcontext()
    database.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(f"{database}.lock")


def unavailable(location: Location, error_text: str) -> StoreUnavailable:
    """The refusal that names the cause of an error from the store, and the way out."""
    known = (found for sign, found in _CAUSES.items() if re.search(sign, error_text))
    cause, way_out = next(known, None) or (
        error_text.partition("\n")[0][:300],
        f"Check it, {_ANOTHER}",
    )
    return StoreUnavailable(f"Cannot use the store at {location}: {cause}. {way_out}.")


def _ready_file(location: Location, database: Path) -> None:
    if make_url(location.uri).database != str(database):  # before SQLAlchemy 2.1
        raise Refusal(f"A database's address cannot hold the ? or % in {database}. Rename it.")
    if not database.exists():
        _create_database(database)
    else:
        relocation.experiment_folders(database)  # MLflow would retry a damaged file for two minutes


def _create_database(database: Path) -> None:
    """Creates it under another name first, since MLflow cannot open a half-made database."""
    prefix = f"{database.name}.new-"
    for leftover in database.parent.iterdir():
        if leftover.name.startswith(prefix):
            leftover.unlink()
    draft = database.with_name(f"{prefix}{time.time_ns()}")  # MLflow remembers each address
    MlflowClient(Location.of_file(draft).uri).search_experiments(max_results=1)
    draft.replace(database)


def _schema_revision(location: Location) -> str | None:
    """None for an empty database. It fails at once where MLflow would retry for two minutes."""
    dialect = re.split("[+:]", location.uri)[0]
    if dialect not in ("sqlite", *_DRIVERS):
        if entry_points(group="mlflow.tracking_store", name=dialect):
            return None
        raise Refusal(
            f"MLflow keeps no store at an address such as {location}. Name a folder, a server "
            "(http://HOST:PORT) or a database (postgresql://USER@HOST/NAME)."
        )
    timeout = "connect_timeout" if dialect in ("postgresql", "mysql") else "timeout"
    options = {timeout: _CONNECT_TIMEOUT_S}
    try:
        engine = create_engine(location.uri, poolclass=NullPool, connect_args=options)
        with engine.connect() as connection:
            return MigrationContext.configure(connection).get_current_revision()
    except (ImportError, NoSuchModuleError) as error:
        raise Refusal(
            f"The store at {location} needs a driver ({error}). {_DRIVERS.get(dialect, '')}"
        ) from None
    except ValueError:
        raise Refusal(
            f"{location} is not a database's address. Write {dialect}://USER@HOST:PORT/NAME."
        ) from None
