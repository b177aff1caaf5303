"""The package installed as users install it. Its dependencies are borrowed from this environment."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.system

ROOT = Path(__file__).parents[2]


def environment_with(folder, without=()):
    """Links every package here but suite itself, and those whose names start as in `without`."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    for item in Path(sysconfig.get_path("purelib")).iterdir():
        if "suite" not in item.name and not item.name.startswith(without):
            (packages / item.name).symlink_to(item)
    return folder / "bin"


def install(programs, requirement):
    pip = [
        programs / "python",
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    subprocess.run([*pip, requirement], check=True)


def run(programs, *words):
    return json.loads(
        subprocess.run([programs / "suite", *words, "--json"], stdout=subprocess.PIPE).stdout
    )


def test_a_wheel_runs_the_main_job_from_any_folder_with_one_framework(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", ROOT],
        check=True,
    )
    programs = environment_with(tmp_path / "env", without=("tensorflow", "keras"))
    install(programs, next((tmp_path / "dist").glob("*.whl")))
    lightning, keras = run(programs, "-m", "framework=lightning,keras")
    assert (lightning["status"], keras["status"]) == ("ok", "unsupported")
    assert lightning["metrics"]["quality"] >= 0.97
    assert (tmp_path / "mlruns/mlflow.db").exists()


def test_an_install_from_git_knows_its_commit_and_can_use_another_interpreter(tmp_path, store):
    repository = shutil.copytree(
        ROOT, tmp_path / "repository", ignore=shutil.ignore_patterns(".*", "mlruns", "__pycache__")
    )
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Snapshot"]):
        subprocess.run([*git, *words], check=True)
    programs = environment_with(tmp_path / "env")
    install(programs, f"git+{repository.as_uri()}")
    keras_only = environment_with(
        tmp_path / "keras", without=("torch", "hydra", "mlflow", "codecarbon", "psutil")
    )
    (result,) = run(
        programs, "model=toy_mlp", "framework=keras", f"framework.python={keras_only / 'python'}"
    )
    assert result["status"] == "ok"
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert (
        json.loads(store.artifact_text(result["run_id"], "system.json"))["suite_commit"] == commit
    )


def test_gpu_check_needs_only_pytorch_and_lightning(tmp_path):
    absent = (
        "hydra",
        "omegaconf",
        "mlflow",
        "codecarbon",
        "psutil",
        "pynvml",
        "tensorflow",
        "keras",
        "cv2",
        "rich",
        "platformdirs",
        "sklearn",
        "pandas",
    )
    command = [environment_with(tmp_path / "env", absent) / "python", ROOT / "scripts/gpu-check"]
    assert subprocess.run(command).returncode == 2
    rehearsal = ["--cpu", "fp32", "--batch-size=8", "--image-size=32", "--seconds=1"]
    output = subprocess.check_output([*command, *rehearsal], text=True)
    assert all(part in output for part in ("images/s  batch 4, float32", "A100 80 GB SXM 1,582"))
