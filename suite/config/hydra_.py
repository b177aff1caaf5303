"""One composition by Hydra, with users' files read through `user_files`."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote, unquote

from hydra import compose, initialize_config_dir
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult
from omegaconf import DictConfig, OmegaConf

from suite.config.files import GROUPS, built_in_entry, options
from suite.config.hydra_plugins import register_plugins
from suite.config.user_files import user_entry
from suite.core.errors import Refusal, suggestion
from suite.core.paths import CONF_DIR
from suite.core.spec import Recipe

_OPEN_ENDED = ("recipe.", "tags.", "launcher.names.", "launcher.options.")


class _UserSource(FileConfigSource):
    def __init__(self, provider: str, path: str) -> None:
        super().__init__(provider, unquote(path))

    @staticmethod
    def scheme() -> str:
        return "user"

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        group = str(path.parent.relative_to(self.path))
        text, entry = user_entry(group, path)
        header = self._get_header_dict(text)
        if group == "sweep":
            header["package"] = "_global_"
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(entry), header)


def hydra_arguments(overrides: Sequence[str], config_dir: Path | None = None) -> list[str]:
    """Some keys are absent from the files until set, so Hydra must be told to add them."""
    arguments = [f"++{item}" if item.startswith(_OPEN_ENDED) else item for item in overrides]
    if not config_dir:
        return arguments
    Plugins.instance().register(_UserSource)
    return [f"hydra.searchpath=['user://{quote(str(config_dir.absolute()))}']", *arguments]


def compose_unresolved(
    overrides: Sequence[str],
    config_dir: Path | None,
    name: str = "config",
    *,
    with_hydra: bool = False,
) -> DictConfig:
    """Composes from the file `name`, and leaves interpolations and errors as Hydra gives them."""
    register_plugins()
    with initialize_config_dir(str(CONF_DIR), version_base="1.3"):
        return compose(name, hydra_arguments(overrides, config_dir), with_hydra)


def compose_config(overrides: Sequence[str], config_dir: Path | None) -> dict[str, Any]:
    """The composed config as plain values. Hydra's errors become refusals, with a suggestion."""
    try:
        composed = compose_unresolved(overrides, config_dir)
        return cast(dict[str, Any], OmegaConf.to_container(composed, resolve=True))
    except Refusal:
        raise
    except Exception as error:  # odd files and overrides also trip Hydra's own assertions
        _refuse_unknown_keys(overrides, config_dir)
        cause = f" ({error.__cause__})".partition("\n")[0] if error.__cause__ else ""
        raise Refusal(f"Cannot compose the configuration: {error}{cause}") from None


def known_keys(choices: Sequence[str], config_dir: Path | None) -> set[str]:
    """Every key that can be typed beside these choices of files."""
    keys = {*GROUPS, *_dotted_keys(compose_config(choices, config_dir))}
    return keys | {f"recipe.{field.name}" for field in fields(Recipe) if field.name != "options"}


def _refuse_unknown_keys(overrides: Sequence[str], config_dir: Path | None) -> None:
    chosen = dict(item.partition("=")[::2] for item in overrides)
    groups = [f"{key}={value}" for key, value in chosen.items() if key in GROUPS]
    if len(groups) == len(overrides):
        return
    known = known_keys(groups, config_dir)
    for key in chosen:
        if key not in known and not key.startswith(("+", "~", "hydra", *_OPEN_ENDED)):
            _refuse_key_of_another_file(key)
            short_keys = [name for name in known if name.count(".") <= max(1, key.count("."))]
            with_group = [name for name in sorted(short_keys) if name.endswith(f".{key}")]
            offer = suggestion(with_group[0] if with_group else key, short_keys)
            hint = offer if offer.startswith("Did") else "See them all with --cfg job."
            raise Refusal(f"There is no key '{key}'. {hint}") from None


def _refuse_key_of_another_file(key: str) -> None:
    group, _, inner = key.partition(".")
    names = options(group) if group in ("protocol", "launcher") else {}
    if owners := [f"{group}={name}" for name in names if inner in built_in_entry(group, name)]:
        raise Refusal(f"'{key}' is a key of {' and '.join(owners)}. Add {' or '.join(owners)}.")


def _dotted_keys(config: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in config.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from _dotted_keys(value, f"{prefix}{key}.")
