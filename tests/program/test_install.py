"""The package installed as users install it. Its dependencies are borrowed from this environment."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.extending import examples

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


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(autouse=True)
def nothing_from_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def test_the_examples_of_extending_run_from_a_wheel(wheel, tmp_path, store):
    programs = environment_with(tmp_path / "env")
    install(programs, wheel)
    examples.write_examples(tmp_path)
    answers = {}
    for words in examples.COMMANDS:
        trains = "=" in words[0]
        brief = ["threads=1", "energy.idle_s=0.1"] if trains else []
        ran = subprocess.run([programs / "suite", *words, *brief, "--json"], stdout=subprocess.PIPE)
        assert ran.returncode == 0, (words, ran.stdout)
        answers.setdefault("train" if trains else words[0], []).append(json.loads(ran.stdout))

    results = {result["model"]: result for results in answers["train"] for result in results}
    assert results.keys() == {"small_cnn", "lit_mlp", "keras_mlp", "char_gru", "linear"}
    for name, result in results.items():
        assert result["status"] == "ok"
        wanted = ["throughput", "flops_per_sample", "energy_kwh", "quality"]
        wanted += ["tokens_per_s" if name == "char_gru" else "time_to_accuracy_s"]
        assert all(result["metrics"][metric] > 0 for metric in wanted), name
    assert "own_model_departs" not in json.dumps(results)
    assert results["char_gru"]["metrics"]["quality"] < 2
    assert results["lit_mlp"]["observed"]["own_optimizer"] == ["NAdam", "OneCycleLR"]
    (priced,) = answers["plan"][-1]["cells"]
    assert (priced["device"], priced["cost_usd"][0] > 0) == ("X100 24 GB", True)
    assert "small_cnn" in (tmp_path / "mine.html").read_text()
    with zipfile.ZipFile(tmp_path / "mine.zip") as bundle:
        assert not any(b"LazyLinear" in bundle.read(name) for name in bundle.namelist())

    examples.write(tmp_path, {"mine/keras_mlp.py": "def build(units, outputs): return 1 / 0"})
    command = [programs / "suite", "model=keras_mlp", "threads=1", "--config-dir", "mine"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert (refused.returncode, "keras_mlp.py, line 1" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "target"), [pytest.param([], 0.97, marks=pytest.mark.slow), (["model=toy_mlp"], 0.95)]
)
def test_a_wheel_runs_the_main_job_from_any_folder_with_one_framework(
    wheel, tmp_path, words, target
):
    programs = environment_with(tmp_path / "env", without=("tensorflow", "keras"))
    install(programs, wheel)
    assert "usage: suite" in subprocess.check_output([programs / "suite", "--help"], text=True)
    lightning, keras = run(programs, "-m", *words, "framework=lightning,keras")
    assert (lightning["status"], keras["status"]) == ("ok", "unsupported")
    assert lightning["metrics"]["quality"] >= target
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


def test_gpu_check_needs_neither_tensorflow_nor_the_whole_of_mlflow(tmp_path):
    absent = ("mlflow-", "tensorflow", "keras", "sklearn", "scikit_learn")
    command = [environment_with(tmp_path / "env", absent) / "python", ROOT / "scripts/gpu-check"]
    assert subprocess.run(command).returncode == 2  # there is no GPU
    command += ["--cpu", "--patience=10"]
    # Each call has its own work folder, as it would on another machine.
    subprocess.run([*command, "--work=first", "packages", "fp32"], check=True)
    output = subprocess.check_output([*command, "--work=second", "keras"], text=True)
    assert all(part in output for part in ("computed in float32", "TensorFlow is not installed"))
    assert "holds 1 trial" in output
    cases = json.loads(Path("gpu-check-results/results.json").read_text())["cases"]
    states = {name: case["state"] for name, case in cases.items()}
    assert states == {"packages": "pass", "fp32": "pass", "keras": "skipped", "bundle": "pass"}
