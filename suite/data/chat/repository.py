"""A language model's repository: a folder, or a name on the Hugging Face hub."""

import hashlib
from collections.abc import Iterable
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.core.text import note
from suite.data.files import tree
from suite.data.files.hub import hub_file, hub_names
from suite.data.files.json_files import parse_json
from suite.data.weights import WEIGHT_FILES
from suite.tables.text import read_text

_TOKENIZER_FILES = (
    *("tokenizer*", "*.model", "*.tiktoken", "vocab.*", "merges.txt", "chat_template.*"),
    *("special_tokens_map.json", "added_tokens.json"),
)
_SAMPLED_BYTES = 2**20
_NO_FILES_NEEDED = "or type dataset=synthetic, which needs no weights and no tokenizer"


class Repository:
    """A model's files, local or on the hub. Only those asked for are fetched, all into `folder`."""

    def __init__(self, name: str, trusts_code: bool) -> None:
        self.name, self._trusts_code = name, trusts_code
        self._is_local = Path(name).is_absolute()

    @cached_property
    def folder(self) -> Path:
        """Holds config.json, and the other files once they have been fetched."""
        if not (config := self._file("config.json")):
            raise Refusal(
                f"{self.name} has no config.json. model.repo needs a whole model in transformers' "
                "format, as save_pretrained writes it, and not an adapter or a GGUF file."
            )
        return config.parent

    @cached_property
    def config(self) -> dict[str, Any]:
        """The content of config.json. Also fetches the repository's own code, if that may run."""
        if self._trusts_code:
            self._files_like(["*.py"])
        config = self._json(self.folder / "config.json")
        if not isinstance(config.get("model_type"), str):
            raise Refusal(f"The config.json of {self.name} names no model_type. Is it a model's?")
        if config.get("quantization_config"):
            raise Refusal(
                f"{self.name} is already quantised. Give the original model as model.repo; "
                "method=qlora then holds it in 4 bits."
            )
        return config

    def tokenizer_signature(self) -> list[str]:
        """Fetches the tokenizer's files. The result changes whenever they do."""
        patterns = (*_TOKENIZER_FILES, *["*.py"] * self._trusts_code)
        if not (files := self._files_like(patterns)):
            raise Refusal(f"{self.name} has no tokenizer. Add its files, {_NO_FILES_NEEDED}.")
        return [tree.signature(file) for file in files]

    def weights_digest(self) -> str:
        """Fetches the weights. The result tells checkpoints apart by each file's middle and end."""
        digest = hashlib.sha256()
        for path in self._weight_files():
            with tree.damage_refused(path), path.open("rb") as file:
                size = path.stat().st_size
                for start in (size // 2, max(0, size - _SAMPLED_BYTES)):
                    file.seek(start)
                    digest.update(file.read(_SAMPLED_BYTES))
        return digest.hexdigest()

    def _weight_files(self) -> list[Path]:
        if not self._is_local:
            note(f"Fetching the weights of {self.name} from Hugging Face, unless they are cached")
        for name in WEIGHT_FILES:
            if name in self._names:
                return [self._needed(name)]
            if (index := f"{name}.index.json") in self._names:
                shards = self._json(self._needed(index)).get("weight_map", {}).values()
                return [self._needed(shard) for shard in sorted(set(shards))]
        raise Refusal(
            f"{self.name} has no {' or '.join(WEIGHT_FILES)}. Add its weights, or type "
            "protocol=throughput or method=pretrain, which need none."
        )

    @cached_property
    def _names(self) -> list[str]:
        if self._is_local:
            return sorted(path.name for path in self.folder.iterdir() if path.is_file())
        return hub_names(self.name, self.folder)

    @property
    def _way_out(self) -> str:
        return f"You can also give a copy as model.repo=FOLDER, {_NO_FILES_NEEDED}."

    def _file(self, name: str) -> Path | None:
        if not self._is_local:
            return hub_file(self.name, name, self._way_out)
        return path if (path := Path(self.name, name)).is_file() else None

    def _needed(self, name: str) -> Path:
        if found := self._file(name):
            return found
        raise Refusal(f"{self.name} lacks {name}, one of the files of its weights. Fetch it again.")

    def _files_like(self, patterns: Iterable[str]) -> list[Path]:
        return [self._needed(n) for n in self._names if any(fnmatch(n, p) for p in patterns)]

    def _json(self, path: Path) -> dict[str, Any]:
        content = parse_json(str(path), read_text(path).encode())
        if not isinstance(content, dict):
            raise Refusal(f"{path} must hold one JSON object. Fetch it again.")
        return content
