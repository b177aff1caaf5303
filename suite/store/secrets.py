"""Keeps the store's passwords and tokens out of messages, runs and bundles. No MLflow here."""

import configparser
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from suite.core.guardian import temporary_folder
from suite.core.script import MASK

_STORE_VARIABLE = re.compile(r"MLFLOW_(TRACKING|AUTH|FLASK|BACKEND|REGISTRY)_\w+|PGPASSWORD")
_SECRET_VARIABLES = (
    *("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN", "MLFLOW_AUTH_ADMIN_PASSWORD"),
    *("PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "HF_TOKEN"),
)
# MLflow's own least. A shorter password may be a plain word, whose masking would spoil results.
_LEAST_CHARS = 12
_USER_INFO = re.compile(r"(?<=://)[^/\s\"'<>]+@")
_IN_QUERY = re.compile(r"(?<=[?&]password=)[^&\s\"'\\]+")
_MAX_TEXT_BYTES = 256 * 2**20


def is_store_variable(name: str) -> bool:
    """Workers and cluster jobs never reach the store, so they get none of these."""
    return bool(_STORE_VARIABLE.fullmatch(name))


def _saved_password() -> str:
    """From the file in which MLflow's client looks, too."""
    saved = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error, UnicodeError):
        saved.read(os.path.expanduser("~/.mlflow/credentials"))
    return saved.get("mlflow", "mlflow_tracking_password", fallback="")


class Secrets:
    """Those that this process was given, in `uri` or in any other way that MLflow takes them."""

    def __init__(self, uri: str = "") -> None:
        values = [_saved_password(), *(os.environ.get(name, "") for name in _SECRET_VARIABLES)]
        for each in (uri, os.environ.get("MLFLOW_TRACKING_URI", "")):
            user_info = each.partition("://")[2].rpartition("@")[0]
            written = [user_info.partition(":")[2], *_IN_QUERY.findall(each)]
            values += [*written, *map(unquote, written)]
        spellings = {
            spelling
            for value in values
            if len(value) >= _LEAST_CHARS or _is_no_word(value)
            for spelling in (value, json.dumps(value)[1:-1], quote(os.fsencode(value), safe=""))
        }
        self._spellings = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        """The text with each secret masked, and without the log-in of any address."""
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        # Each pattern is slow on a long log, and needs its word.
        text = _USER_INFO.sub("", text) if "://" in text else text
        return _IN_QUERY.sub(MASK, text) if "password=" in text else text

    def value(self, value: Any) -> Any:
        """The texts in JSON-like data."""
        if isinstance(value, dict):
            return {key: self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def is_in(self, data: bytes) -> bool:
        """Whether the bytes hold one of the secrets."""
        return any(os.fsencode(spelling) in data for spelling in self._spellings)

    @contextmanager
    def masked_folder(self, folder: Path) -> Iterator[Path]:
        """The folder itself, or a cleaned copy where one of its text files holds a secret."""
        changed = {}
        for path in folder.rglob("*"):
            if path.is_file() and path.stat().st_size <= _MAX_TEXT_BYTES:
                text = path.read_bytes().decode(errors="surrogateescape")
                if "\0" not in text[:1024] and (masked := self.text(text)) != text:
                    changed[path.relative_to(folder)] = masked.encode(errors="surrogateescape")
        if not changed:
            yield folder
            return
        with temporary_folder() as copy:
            shutil.copytree(folder, copy, dirs_exist_ok=True)
            for name, data in changed.items():
                Path(copy, name).write_bytes(data)
            yield copy


def _is_no_word(value: str) -> bool:
    """Our names and numbers are in lower case, with no sign but these three."""
    return len(value) >= 6 and not re.fullmatch(r"[a-z0-9_.-]+|[A-Z][a-z]+", value)
