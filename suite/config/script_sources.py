"""Names a command's workload by its arguments and by the code behind them, without running any."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from suite.config.user_code import MAX_CODE_MB, MAX_FILES, imports_in, source_digest
from suite.core.errors import Refusal
from suite.core.recipe import short_digest

_SOURCES = (".py", ".sh", ".bash", ".ipynb", ".r", ".jl", ".yaml", ".yml", ".toml", ".cfg", ".gin")
_PYTHON = re.compile(r"python[\d.]*")
_PATH = re.compile(r"[^\s\"'=;&|()<>]+")
# In Python: a file that it runs by name, and Hydra's folder of settings.
_NAMED_FILE = re.compile(rb"""["']([\w./-]{1,200}\.py)["']""")
_HYDRA_FOLDER = re.compile(rb"""config_path\s*=\s*["']([\w./-]{1,200})["']""")


def script_digest(command: Sequence[str], folder: Path) -> str:
    """The same on every machine with the same code, wherever that and the interpreter are kept."""
    pending: list[tuple[Path, Path]] = []  # a file, and the folder from which it imports
    words = ["python" if _PYTHON.fullmatch(name := Path(command[0]).name) else name]
    if program := _script_program(command[0], folder):
        pending.append((program, program.parent))
    for before, word in pairwise(command):
        is_config = bool(re.search("config|deepspeed", before + word))
        files = list(_files_named(word, folder, is_config))
        pending += [(file, file.parent) for file in files]
        if before == "-m":
            pending += [(file, folder) for file in _module_files(f"{word}.__main__", folder)]
        words.append(files[0].name if files and folder / word == files[0] else word)
    return short_digest([words, sorted(_digests(pending, folder))])


def _script_program(program: str, folder: Path) -> Path | None:
    """The program's own file, if it is the user's script and not something installed."""
    path = folder / program
    if "/" in program and not shutil.which(path.name) and not _PYTHON.fullmatch(path.name):
        with suppress(OSError), path.open("rb") as file:
            is_installed = (path.parent / "python").exists()
            return path if file.read(2) == b"#!" and not is_installed else None
    return None


def _files_named(text: str, folder: Path, is_config: bool = False) -> Iterator[Path]:
    """A JSON file is as likely to be data or a result, which must not rename the workload."""
    suffixes = (*_SOURCES, ".json") if is_config else _SOURCES
    for name in dict.fromkeys([text, text.partition("=")[2], *_PATH.findall(text)]):
        if name.lower().endswith(suffixes) and os.path.isfile(folder / name):
            yield folder / name


def _module_files(module: str, root: Path) -> Iterator[Path]:
    """The files that importing it runs: each package's on the way, and its own."""
    for part in module.split("."):
        root /= part
        yield from filter(os.path.isfile, (root / "__init__.py", Path(f"{root}.py")))


def _digests(pending: list[tuple[Path, Path]], folder: Path) -> Iterator[tuple[str, str]]:
    seen: set[Path] = set()
    size = 0
    while pending:
        file, root = pending.pop()
        if file.resolve() in seen:
            continue
        seen.add(file.resolve())
        size += file.stat().st_size
        if len(seen) > MAX_FILES or size > MAX_CODE_MB * 2**20:
            raise Refusal(
                f"The command's code has more than {MAX_FILES:,} files or {MAX_CODE_MB} MB. Move "
                "its libraries out of the script's folder, and install them as packages."
            )
        try:
            source = file.read_bytes()
        except OSError as error:
            raise Refusal(f"Cannot read {file}: {error.strerror}.") from None
        yield file.name, source_digest(source)
        pending += _used_by(file, source, root, folder)


def _used_by(file: Path, source: bytes, root: Path, folder: Path) -> Iterator[tuple[Path, Path]]:
    if file.suffix == ".py" or b"python" in source.partition(b"\n")[0]:
        name = file.relative_to(root if file.is_relative_to(root) else file.parent).as_posix()
        for module in imports_in(source, name):
            for top in dict.fromkeys((root, folder)):
                yield from ((found, top) for found in _module_files(module, top))
        for named in _NAMED_FILE.findall(source):
            yield from ((found, root) for found in _files_named(named.decode(), folder))
        # A folder that also holds the script would hold Hydra's own outputs.
        for named in set(_HYDRA_FOLDER.findall(source)):
            pattern = "*.yaml" if named.strip(b"./") == b"" else "**/*.yaml"
            yield from ((found, root) for found in (file.parent / named.decode()).glob(pattern))
    elif file.suffix in (".sh", ".bash", ""):
        for place in dict.fromkeys((folder, file.parent)):
            text = source.decode(errors="replace")
            yield from ((found, found.parent) for found in _files_named(text, place))
