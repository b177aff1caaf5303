"""Where the store is. Nothing here imports MLflow, or creates anything."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from suite.core.errors import Refusal

_SQLITE = "sqlite:///"
_DATABASE_FILE = "mlflow.db"


@dataclass(frozen=True)
class Location:
    uri: str

    @classmethod
    def resolve(cls, chosen: str | None = None) -> "Location":
        """`chosen` is a URI, a database file or its folder; else MLFLOW_TRACKING_URI; else ./mlruns."""
        chosen = chosen or os.environ.get("MLFLOW_TRACKING_URI") or "mlruns"
        if chosen.startswith("file:"):
            raise Refusal(
                f"MLflow no longer opens file stores such as {chosen}. Use sqlite:///PATH/mlflow.db."
            )
        if "://" in chosen and not chosen.startswith(_SQLITE):
            return cls(chosen)
        path = Path(chosen.removeprefix(_SQLITE)).expanduser().resolve()
        is_file = chosen.startswith(_SQLITE) or path.suffix in (".db", ".sqlite") or path.is_file()
        return cls(f"{_SQLITE}{path if is_file else path / _DATABASE_FILE}")

    @property
    def database_file(self) -> Path | None:
        return Path(self.uri.removeprefix(_SQLITE)) if self.uri.startswith(_SQLITE) else None

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def exists(self) -> bool:
        return self.database_file is None or self.database_file.is_file()

    def __str__(self) -> str:
        """Without any user name or password."""
        if self.database_file:
            return str(self.database_file)
        parts = urlsplit(self.uri)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
