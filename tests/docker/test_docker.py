"""What can be checked of the images without an engine."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import grimp
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from suite.core.errors import Unsupported, naming_the_extra

ROOT = Path(__file__).parents[2]
DOCKERFILES = sorted(ROOT.glob("docker/*.Dockerfile"))
PASSWORDS = {"DATABASE_PASSWORD": "a", "ADMIN_PASSWORD": "b", "SESSION_KEY": "c"}
MODULES = {
    "opencv-python-headless": "cv2",
    "pillow": "PIL",
    "pytorch-lightning": "pytorch_lightning",
}
# What a framework's own build brings. `lightning` is tried before `pytorch_lightning`.
BUILDS = {
    "keras": {"numpy", "tensorflow"},
    "lightning": {"numpy", "torch", "torchvision", "torch_xla", "habana_frameworks", "lightning"},
}
FAKE_PYTHON = """#!/bin/bash
case "$1 $2" in
  "-m venv") mkdir -p "${@: -1}/bin"; cp "$0" "${@: -1}/bin/pip" ;;
  install*) echo "$0 $*" >> "$ORDERS" ;;
esac
"""


def tool(name):
    found = shutil.which(
        name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    )
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def compose(**variables):
    Path("empty.env").touch()  # in place of the developer's own docker/.env
    command = [
        tool("docker-compose"),
        "--env-file",
        "empty.env",
        "-f",
        ROOT / "docker/compose.yaml",
        "config",
    ]
    return subprocess.run(
        command, env={"PATH": os.defpath, **variables}, capture_output=True, text=True
    )


def lines_of(name):
    return re.findall(r"^[^#\n].*", (ROOT / "docker" / name).read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph(
        "suite", include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None
    )


@pytest.mark.parametrize("framework", BUILDS)
def test_a_workers_environment_has_what_every_task_and_network_imports(imports, framework):
    """Imports inside functions count too. If this fails, add the package to docker/worker-*.txt."""
    packages = ("suite.tasks", f"suite.trainers.{framework}")
    reached = {"suite.worker"}.union(*map(imports.find_descendants, packages))
    reached |= {other for module in reached for other in imports.find_upstream_modules(module)}
    needed = {
        name for name in reached if name.split(".")[0] not in ("suite", *sys.stdlib_module_names)
    }
    listed = [*lines_of("worker-tasks.txt"), *lines_of(f"worker-{framework}.txt")]
    installed = {MODULES.get(name, name) for name in listed} | BUILDS[framework]
    assert {"pycocotools", "sacrebleu"} <= needed
    assert needed - installed == set()


def test_a_missing_library_is_installed_into_the_environment_that_lacks_it(monkeypatch):
    def advice():
        with pytest.raises(Unsupported) as refusal, naming_the_extra("vision", "ssd"):
            raise ModuleNotFoundError(name="pycocotools")
        return str(refusal.value)

    monkeypatch.setattr(sys, "executable", "/my envs/bin/python")
    assert "'/my envs/bin/python' -m pip install '.[vision]' -c docker/constraints.txt" in advice()
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [])  # a worker's own
    assert "'/my envs/bin/python' -m pip install pycocotools -c docker/constraints.txt" in advice()


def test_the_cuda_image_may_use_the_cards_jpeg_decoder():
    text = (ROOT / "docker/cuda.Dockerfile").read_text()
    assert "video" in re.search(r"NVIDIA_DRIVER_CAPABILITIES=(\S+)", text)[1].split(",")


def test_every_dependency_has_a_pin_that_it_allows():
    """If this fails, run docker/pin."""
    pins = dict(line.split("==") for line in lines_of("constraints.txt"))
    assert all(re.fullmatch(r"[a-z0-9-]+ [\w.]+", " ".join(pin)) for pin in pins.items())
    assert {name for f in ROOT.glob("docker/worker-*.txt") for name in lines_of(f)} <= set(pins)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = project["optional-dependencies"].values()
    extras = [each for extra in listed for each in extra if not each.startswith("suite[")]
    for wanted in map(Requirement, [*project["dependencies"], *extras]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier, wanted


@pytest.mark.parametrize("dockerfile", DOCKERFILES, ids=lambda path: path.stem)
def test_an_image_is_pinned_and_keeps_clashing_frameworks_apart(dockerfile, tmp_path):
    text, image = dockerfile.read_text(), dockerfile.stem
    assert re.search(r"^(ARG BASE=|FROM )\S+:\d+\.\d+", text, re.MULTILINE)
    assert f"/src/docker/install {image}" in text
    (python := tmp_path / "python").write_text(FAKE_PYTHON)
    python.chmod(0o755)
    arguments = dict(re.findall(r"^ARG (\w+)=(.*)", text, re.MULTILINE))
    environment = {"PATH": os.defpath, "PYTHON": python, "ORDERS": tmp_path / "orders", **arguments}
    subprocess.run(
        [ROOT / "docker/install", image, tmp_path / "suite"], env=environment, check=True
    )
    orders = (tmp_path / "orders").read_text().splitlines()
    own = {
        "cuda": {"keras"},
        "rocm": {"keras"},
        "tpu": {"keras", "lightning"},
        "gaudi": {"lightning"},
    }
    assert set(re.findall(r"/suite-(\w+)/bin/pip", " ".join(orders))) == own.get(image, set())
    for order in orders:
        unpinned = [word for word in order.split()[2:] if re.fullmatch(r"\w[\w\[\]-]*", word)]
        assert "--constraint" in order or not unpinned, order


@pytest.mark.system
def test_the_dockerfiles_pass_the_linter():
    linted = subprocess.run([tool("hadolint"), *DOCKERFILES], capture_output=True, text=True)
    assert (len(DOCKERFILES), linted.returncode, linted.stdout) == (6, 0, "")


@pytest.mark.system
def test_the_server_is_on_loopback_and_has_no_default_password():
    services = yaml.safe_load(compose(**PASSWORDS).stdout)["services"]
    (port,) = services["mlflow"]["ports"]
    assert ("127.0.0.1" in str(port), "ports" in services["database"]) == (True, False)
    for name in PASSWORDS:
        refused = compose(**{**PASSWORDS, name: ""})
        assert (refused.returncode != 0, "docker/.env" in refused.stderr) == (True, True)
