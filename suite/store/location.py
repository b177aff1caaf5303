"""Where the store is. Nothing here imports MLflow, or creates anything."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from suite.core.errors import Refusal

_SQLITE = "sqlite:///"
_DATABASE_FILE = "mlflow.db"
_READ_AS_SYNTAX = re.compile(r"\?|%(?=[0-9a-fA-F]{2})")
# MLflow's name for Databricks, and a host or a URI that lacks its "://".
_DATABRICKS = re.compile(r"databricks(-uc)?(://.*)?")
_HALF_AN_ADDRESS = re.compile(r"(?!sqlite:|[\w+.-]+://)([^/]*:.*|(localhost|\d+(\.\d+){3})/?)")


@dataclass(frozen=True)
class Location:
    """The address of an embedded database, a database server or an MLflow server."""

    uri: str = field(repr=False)  # it may hold a password

    @classmethod
    def resolve(cls, chosen: str | None = None) -> "Location":
        """`chosen` is a URI, a database file or its folder; else MLFLOW_TRACKING_URI; else ./mlruns."""
        is_existing_path = bool(chosen and os.path.exists(chosen))
        chosen = chosen or os.environ.get("MLFLOW_TRACKING_URI") or "mlruns"
        if chosen.startswith("file:"):
            raise Refusal(
                f"MLflow no longer opens file stores such as {chosen}. Use sqlite:///PATH/mlflow.db."
            )
        if re.match(r"sqlite:(?!///(?!:memory:|file:|\?|$))", chosen):
            raise Refusal(f"{chosen} names no database file. Write sqlite:///PATH/mlflow.db.")
        if _DATABRICKS.fullmatch(chosen) and not is_existing_path:
            raise Refusal(
                "suite cannot keep its results in Databricks. Set MLFLOW_TRACKING_URI to an MLflow "
                "server or a folder, or unset it. For a folder of that name, write ./databricks."
            )
        if _HALF_AN_ADDRESS.fullmatch(chosen) and not is_existing_path:
            shown = chosen.rpartition("@")[2][:200]
            raise Refusal(
                f"The store '{shown}' is neither a whole address nor plainly a folder. For a server, "
                "write http://HOST:PORT or https://HOST:PORT. For a folder, put ./ in front."
            )
        if "://" in chosen and not chosen.startswith(_SQLITE):
            # Without a driver's name, SQLAlchemy's releases disagree on which they take.
            return cls(re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", chosen))._checked()
        if chosen.startswith(_SQLITE):
            name, mark, options = chosen.removeprefix(_SQLITE).partition("?")
            return cls(cls.of_file(_absolute(unquote(name))).uri + mark + options)
        path = _absolute(chosen)
        is_file = path.suffix in (".db", ".sqlite") or os.path.isfile(path)
        return cls.of_file(path if is_file else path / _DATABASE_FILE)

    @classmethod
    def of_file(cls, database: Path) -> "Location":
        """The embedded store whose database is the file at this absolute path."""
        return cls(_SQLITE + _READ_AS_SYNTAX.sub(lambda found: quote(found[0]), str(database)))

    def _checked(self) -> "Location":
        if self.is_server and re.search(r"://[^/@]*:(?!\d+/)[^@]*[/?#].*@", self.uri):
            raise Refusal(
                f"The password for {self} holds /, ? or #, which end the address. Give it in "
                "MLFLOW_TRACKING_PASSWORD, and the name in MLFLOW_TRACKING_USERNAME."
            )
        return self

    @property
    def database_file(self) -> Path | None:
        """The SQLite file of an embedded store; None for any other."""
        if not self.uri.startswith(_SQLITE):
            return None
        return Path(unquote(self.uri.removeprefix(_SQLITE).partition("?")[0]))

    @property
    def is_server(self) -> bool:
        """Whether this is an MLflow server, rather than a database."""
        return self.uri.startswith(("http://", "https://"))

    @property
    def exists(self) -> bool:
        """False only for an embedded store that has not been created yet."""
        try:
            return self.database_file is None or self.database_file.is_file()
        except OSError as error:
            raise Refusal(f"Cannot look at the store {self}: {error.strerror}. Check it.") from None

    def __str__(self) -> str:
        """Without any user name or password."""
        if self.database_file:
            return str(self.database_file)
        scheme, _, rest = self.uri.partition("://")
        rest = re.sub(r"[?&]password=.*", "", rest).rpartition("@")[2]
        return f"{scheme}://{re.split('[?#]', rest)[0]}"


def _absolute(name: str) -> Path:
    try:
        return Path(name).expanduser().resolve()
    except (OSError, RuntimeError, ValueError) as error:  # an unknown ~user, a loop of links, a NUL
        raise Refusal(f"{name[:200]!r} cannot be a store's path ({error}). Check it.") from None
