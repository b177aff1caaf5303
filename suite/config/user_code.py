"""Finds the source behind users' import paths, without running any of it."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from suite.core.errors import Refusal, suggestion
from suite.core.imports import is_ours
from suite.core.own import OwnCode
from suite.core.recipe import short_digest

MAX_FILES = 2000
MAX_CODE_MB = 20
_FOLDERS = ["", "model", "dataset", "task"]
# A result records their versions, and two machines seldom have the same build.
_FRAMEWORKS = ("suite", "torch", "torchvision", "keras", "tensorflow", "tf_keras")


@cache
def user_code(
    root: Path, paths: tuple[str, ...], main: tuple[str, ...], settings: str = ""
) -> OwnCode:
    """The modules that `paths` name, and those under `root` that they import.

    The digest covers those, `settings`, and installed packages that are under development or that
    one of the `main` paths names.
    """
    seen, named = ({path.partition(":")[0] for path in some} for some in (paths, main))
    sources: dict[str, bytes] = {}
    installed: dict[str, str] = {}
    pending, size = sorted(seen), 0
    while pending:
        module = pending.pop()
        found, top = _local_files(root, module), module.partition(".")[0]
        if not found and (digest := _installed_digest(top, is_named=module in named)):
            installed[top] = digest
        for file in found:
            if (name := file.relative_to(root).as_posix()) in sources:
                continue
            size += file.stat().st_size
            if len(sources) >= MAX_FILES or size > MAX_CODE_MB * 2**20:
                raise Refusal(
                    f"The code under {root} has more than {MAX_FILES:,} files or {MAX_CODE_MB} MB. "
                    "Move it out, and install it as a package."
                )
            sources[name] = file.read_bytes()
            imported = set(imports_in(sources[name], name)) - seen
            pending += sorted(imported)
            seen |= imported
    digests = {name: source_digest(source) for name, source in sources.items()}
    return OwnCode(short_digest([digests, installed, settings]), str(root), _FOLDERS, sources)


@cache
def check_import_path(root: Path, key: str, path: str, may_be_elsewhere: bool = False) -> None:
    """Refuses an import path whose module or name does not exist.

    With `may_be_elsewhere`, a module that is not installed here passes, because another interpreter
    or machine will import it.
    """
    module, _, attribute = path.partition(":")
    top = module.partition(".")[0]
    if is_ours(path):
        return
    if found := _local_files(root, module):
        if top in (*sys.stdlib_module_names, *_FRAMEWORKS, "numpy"):
            raise Refusal(f"{found[0]} has the name of Python's module '{top}'. Rename it.")
        if file := _module_file(root, module):
            names = _defined_names(_parsed(file, file.read_bytes()))
            if not names & {attribute.partition(".")[0], "*", "__getattr__"}:
                offer = suggestion(attribute, names) if names else "It defines nothing."
                raise Refusal(f"{key}={path}, but {file} has no '{attribute}'. {offer}")
            return
    if found or not (may_be_elsewhere or _installed_places(top)):
        raise Refusal(
            f"{key}={path}, but there is no module '{module}'. Put {module.replace('.', '/')}.py "
            f"beside the YAML file or in {root}, or install its package."
        )


def _module_file(root: Path, module: str) -> Path | None:
    places = (root / folder / module.replace(".", "/") for folder in _FOLDERS)
    files = (f for place in places for f in (place / "__init__.py", Path(f"{place}.py")))
    return next(filter(Path.is_file, files), None)


def _local_files(root: Path, module: str) -> list[Path]:
    """A package counts as a whole: it may import its parts by computed names."""
    parts = module.split(".")
    for depth in range(1, len(parts) + 1):
        if file := _module_file(root, ".".join(parts[:depth])):
            return _python_files(file.parent) if file.name == "__init__.py" else [file]
    return []


def _python_files(package: Path, most: int | None = MAX_FILES + 1) -> list[Path]:
    return sorted(islice(filter(Path.is_file, package.rglob("[!.]*.py")), most))


def _installed_places(top: str) -> list[Path]:
    with suppress(ImportError, ValueError):
        if spec := find_spec(top):
            return list(map(Path, spec.submodule_search_locations or [spec.origin or ""]))
    return []


def _installed_digest(top: str, *, is_named: bool) -> str | None:
    if top in _FRAMEWORKS or top in sys.stdlib_module_names:
        return None
    digests = {
        file.relative_to(place.parent).as_posix(): source_digest(file.read_bytes())
        for place in _installed_places(top)
        if is_named or not {"site-packages", "dist-packages"} & set(place.parts)
        for file in ([place] if place.is_file() else _python_files(place, None))
    }
    return short_digest(digests) if digests else None


def source_digest(source: bytes) -> str:
    """Ignores line ends and a byte order mark, so that a checkout on Windows gives the same."""
    return hashlib.sha256(source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")).hexdigest()


def _parsed(file: Path, source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError) as error:
        raise Refusal(f"{file} is not valid Python in UTF-8: {error}. Mend it.") from None


def imports_in(source: bytes, file_name: str) -> Iterator[str]:
    """The dotted names that a file imports. `file_name` is its path from the import root."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # Python will say so, if the file is ever imported
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = file_name.split("/")[: -node.level] if node.level else []
            for alias in node.names:
                yield ".".join(filter(None, [*package, node.module, alias.name]))


def _defined_names(tree: ast.Module) -> set[str]:
    names, pending = set(), list[ast.AST](tree.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
            continue
        if isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        pending += ast.iter_child_nodes(node)
    return names
