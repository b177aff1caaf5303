"""Has Hydra compose a sweep's configs without repeating work.

A composition takes a tenth of a second, and most cells differ from their neighbours in one value or
one file. So Hydra composes each choice of files once, and applies a cell's other overrides to just
the top-level keys that they name.
"""

import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from omegaconf import OmegaConf

from suite.config.axes import parse
from suite.config.files import options
from suite.config.hydra_ import compose_config, compose_unresolved, hydra_arguments
from suite.core.paths import CONF_DIR

# A built-in file of these groups fills its own key and nothing else, so it is composed alone.
_SELF_CONTAINED = ("dataset", "hw", "precision", "framework", "protocol", "launcher")
_REFERS_TO_A_KEY = re.compile(r"\$\{(?!oc\.env:)|\?\?\?")


class SweepComposer:
    """The configs that it gives share their unchanged parts, so nobody may alter one."""

    def __init__(self, config_dir: Path | None) -> None:
        self._config_dir = config_dir
        remembering = lru_cache(maxsize=1024)
        self.whole = remembering(lambda overrides: compose_config(overrides, config_dir))
        self._parsed = remembering(lambda text: parse(*hydra_arguments([text])))
        self._files, self._overridden = remembering(self._composed), remembering(self._applied)

    def config(self, overrides: tuple[str, ...]) -> dict[str, Any]:
        """Equal to `whole(overrides)`, which is one composition of them all."""
        with suppress(Exception):  # the whole composition serves this cell, or names its fault
            if not _REFERS_TO_A_KEY.search("".join(overrides)):
                return self._from_parts(overrides)
        return self.whole(overrides)

    def _from_parts(self, overrides: tuple[str, ...]) -> dict[str, Any]:
        shared, alone, values = [], {}, defaultdict(list)
        for text in overrides:
            key, (group, _, name) = self._parsed(text).key_or_group, text.partition("=")
            if group in _SELF_CONTAINED and name in options(group):
                alone[group] = (f"{group}/{name}", ())
            elif any(os.path.isdir(top / key) for top in (CONF_DIR, self._config_dir) if top):
                shared.append(text)
            else:
                values[key.partition(".")[0]].append(text)
        base = ("config", (*shared, *(f"~{group}" for group in alone)))
        config = dict(self._files(base))
        if config.keys() & alone.keys():
            raise LookupError("another file writes under the key of a self-contained one")
        for source in alone.values():
            config |= self._files(source)
        for key, texts in values.items():
            config[key] = self._overridden(alone.get(key, base), key, tuple(texts))
        return config

    def _composed(self, source: tuple[str, tuple[str, ...]]) -> Any:
        """`source` is the file to start from, and the overrides that choose other files."""
        name, overrides = source
        composed = compose_unresolved(
            overrides, self._config_dir if name == "config" else None, name
        )
        if _REFERS_TO_A_KEY.search(repr(OmegaConf.to_container(composed))):
            raise LookupError("a value depends on another key")
        return OmegaConf.to_container(composed, resolve=True)

    def _applied(self, source: Any, key: str, texts: tuple[str, ...]) -> Any:
        part = OmegaConf.create({key: self._files(source)[key]}, flags={"struct": True})
        ConfigLoaderImpl._apply_overrides_to_config(list(map(self._parsed, texts)), part)
        overridden: Any = OmegaConf.to_container(part, resolve=True)
        return overridden[key]
