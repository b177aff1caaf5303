"""What the check needs, and how wheels supply it on a machine without a network."""

import shutil
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.tags import sys_tags
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from acceptance import ROOT

# Too large to carry, or tied to one that is. The machine must have these itself.
ON_THE_MACHINE = (
    *("torch", "torchvision", "pytorch-lightning"),
    *("transformers", "tokenizers", "safetensors", "huggingface-hub"),
    *("numpy", "pillow", "scipy", "pandas", "matplotlib", "opencv-python-headless"),
)
# They serve only Keras, whose case is skipped without them, or data that the check does not read.
_NOT_NEEDED = ("keras", "tensorflow", "tensorflow-datasets", "importlib-resources", "scikit-learn")
# What Lightning's models use of the extras `text` and `vision`, on data that is generated.
_FOR_THE_MODELS = (
    *("diffusers", "pycocotools", "tokenizers", "transformers>=5"),
    *("peft", "torchao"),
)
# A SQLite store needs neither MLflow's server nor its web pages.
_FOR_THE_STORE = ("sqlalchemy", "alembic")
# Each of these provides the same module as the package that it stands for.
_OTHER_NAMES = {
    "opencv-python-headless": ("opencv-python", "opencv-contrib-python"),
    "mlflow-skinny": ("mlflow",),
}


def needs() -> list[Requirement]:
    """The project's own requirements, cut down to those of the check's cases."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    found = [Requirement(text) for text in (*declared, *_FOR_THE_MODELS, *_FOR_THE_STORE)]
    for requirement in found:
        if requirement.name == "mlflow":
            requirement.name = "mlflow-skinny"
    return [requirement for requirement in found if requirement.name not in _NOT_NEEDED]


def supply(wanted: list[Requirement], folder: Path, site: Path) -> tuple[list[str], list[str]]:
    """Unpacks into `site` each wheel of `folder` that this machine lacks or has in a wrong version.

    Returns the packages that were unpacked, and the requirements that nothing meets.
    """
    offered = _wheels_in(folder)
    chosen: dict[str, Path] = {}
    unmet: list[str] = []
    queue, seen = list(wanted), set()
    while queue:
        requirement = queue.pop()
        name = canonicalize_name(requirement.name)
        if str(requirement) in seen or (name not in chosen and _is_installed(requirement)):
            continue
        seen.add(str(requirement))
        version, wheel = offered.get(name, (None, None))
        if version and wheel and requirement.specifier.contains(version, prereleases=True):
            chosen[name] = wheel
            queue += _requirements_of(wheel, requirement.extras)
        else:
            unmet.append(f"{name}{requirement.specifier}")
    _unpack(sorted(chosen.values()), site)
    return sorted(chosen), sorted(set(unmet))


def _is_installed(requirement: Requirement) -> bool:
    for name in (requirement.name, *_OTHER_NAMES.get(requirement.name, ())):
        for found in metadata.distributions(name=name):
            return requirement.specifier.contains(found.version, prereleases=True)
    return False


def _wheels_in(folder: Path) -> dict[str, tuple[Version, Path]]:
    """Those that this interpreter can load, by package."""
    supported, found = set(sys_tags()), {}
    for path in sorted(folder.glob("*.whl")):
        name, version, _, tags = parse_wheel_filename(path.name)
        if tags & supported:
            found[str(name)] = (version, path)
    return found


def _requirements_of(wheel: Path, extras: set[str]) -> list[Requirement]:
    (info,) = (item for item in zipfile.Path(wheel).iterdir() if item.name.endswith(".dist-info"))
    stated = map(Requirement, metadata.PathDistribution(info).requires or [])
    return [
        requirement
        for requirement in stated
        if not requirement.marker
        or any(requirement.marker.evaluate({"extra": extra}) for extra in ("", *extras))
    ]


def _unpack(wheels: list[Path], site: Path) -> None:
    """Unzipping needs no pip. The list is written last, so an interrupted call starts over."""
    listing, names = site / "unpacked.txt", "\n".join(wheel.name for wheel in wheels)
    if listing.exists() and listing.read_text() == names:
        return
    shutil.rmtree(site, ignore_errors=True)
    site.mkdir(parents=True)
    for wheel in wheels:
        shutil.unpack_archive(wheel, site, "zip")
    listing.write_text(names)
