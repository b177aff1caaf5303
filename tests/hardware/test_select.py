import pytest

from suite.core.errors import Unsupported
from suite.hardware import cards, cpu
from suite.hardware.select import check_request_fits, place
from suite.launch.environment import interpreter, worker_environment
from tests.support.gpus import card, install
from tests.support.specs import requested_spec

T4 = {"name": "Tesla T4", "capability": (7, 5)}


def placed(*overrides):
    spec = place(requested_spec(*overrides))
    check_request_fits(spec)
    return spec


def test_the_headline_command_is_refused_before_any_download_or_run(suite, tmp_path):
    status, _, errors = suite("model=resnet50", "hw=a100", "precision=fp16")
    assert status == 2
    assert all(part in errors for part in ("no NVIDIA GPU", cpu.name(), "hw=auto"))
    assert not (tmp_path / "cache").exists()
    assert not (tmp_path / "mlruns").exists()


@pytest.mark.parametrize("name", ["Tesla T4", "NVIDIA RTX A1000", "NVIDIA A10"])
def test_another_card_never_runs_as_an_a100(monkeypatch, name):
    install(monkeypatch, card(name))
    with pytest.raises(Unsupported, match=f"Found: {name}"):
        placed("hw=a100")


@pytest.mark.parametrize(
    ("name", "hw", "fp16_peak"),
    [
        ("Tesla V100-SXM2-16GB", "v100", 125),
        ("Tesla V100-PCIE-32GB", "v100", 112),
        ("A100-PCIE-40GB", "a100", 312),
        ("NVIDIA A100 80GB PCIe", "a100", 312),
        ("NVIDIA H100 80GB HBM3", "h100", 989),
        ("NVIDIA H100 PCIe", "h100", 756),
        ("NVIDIA H100 NVL", "h100", None),
        ("NVIDIA GeForce RTX 4080", "rtx_4080", None),
    ],
)
def test_auto_names_the_card_and_finds_its_own_peak(monkeypatch, name, hw, fp16_peak):
    install(monkeypatch, card(name))
    device = placed().device
    assert (device.hw, device.peak_tflops.get("fp16")) == (hw, fp16_peak)


def test_variants_and_power_limits_are_different_systems(monkeypatch):
    install(monkeypatch, card("NVIDIA A100-PCIE-40GB"), card(), card(limit_w=250))
    assert len({placed("hw=a100", f"device_ids={number}").system for number in range(3)}) == 3


def test_hw_picks_the_matching_card_and_the_worker_sees_only_that_one(monkeypatch, tmp_path):
    install(monkeypatch, card(**T4), a100 := card())
    assert worker_environment(placed("hw=a100"), tmp_path)["CUDA_VISIBLE_DEVICES"] == a100["uuid"]
    assert worker_environment(placed("hw=cpu"), tmp_path)["CUDA_VISIBLE_DEVICES"] == ""
    with pytest.raises(Unsupported, match="not device 0"):
        placed("hw=a100", "device_ids=0")
    with pytest.raises(Unsupported, match="no device 2"):
        placed("device_ids=2")


@pytest.mark.parametrize(
    ("facts", "precision"),
    [(T4, "bf16"), (T4, "tf32"), ({"name": "Tesla P100", "capability": (6, 0)}, "fp16")],
)
def test_a_precision_that_the_card_lacks_is_unsupported(monkeypatch, facts, precision):
    install(monkeypatch, card(**facts))
    with pytest.raises(Unsupported, match=f"no native {precision}"):
        placed(f"precision={precision}")


def test_a_cpu_refuses_narrow_types_unless_asked_to_emulate_them(monkeypatch):
    monkeypatch.setattr(cpu, "native_precisions", lambda isa: ["fp32"])
    with pytest.raises(Unsupported, match="allow_emulated"):
        placed("hw=cpu", "precision=fp16")
    assert placed("hw=cpu", "precision=fp16", "precision.allow_emulated=true").precision == "fp16"
    with pytest.raises(Unsupported):
        placed("hw=cpu", "precision=tf32", "precision.allow_emulated=true")


def test_a_broken_driver_is_never_a_quiet_cpu_run(monkeypatch, tmp_path):
    install(monkeypatch)
    monkeypatch.setattr(cards, "ROOT", tmp_path)
    assert placed().device.kind == "cpu"
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/nvidia0").touch()
    with pytest.raises(Unsupported, match="driver does not answer"):
        placed()
    install(monkeypatch, card(slices=[]))
    with pytest.raises(Unsupported, match="none can be used"):
        placed()


def test_variables_that_would_change_the_precision_do_not_reach_the_worker(monkeypatch, tmp_path):
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "0")
    assert "NVIDIA_TF32_OVERRIDE" not in worker_environment(requested_spec(), tmp_path)


def test_keras_uses_the_environment_that_setup_made_for_it(monkeypatch, tmp_path):
    (own := tmp_path / ".venv-keras/bin/python").parent.mkdir(parents=True)
    own.touch()
    monkeypatch.setattr("sys.prefix", str(tmp_path / ".venv"))
    assert interpreter(requested_spec("framework=keras")) == str(own)
    assert interpreter(requested_spec()) != str(own)


def machine(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "200000 100000"}, 2),
        ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000"}, 64),
        ({"proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/cpu.max": "50000 100000"}, 1),
        (
            {
                "proc/self/cgroup": "3:cpu,cpuacct:/docker/abc\n",
                "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "350000",
                "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
            },
            3,
        ),
        (
            {
                f"sys/devices/system/cpu/cpu{n}/topology/thread_siblings_list": f"{n % 32},{n % 32 + 32}"
                for n in range(64)
            },
            32,
        ),
    ],
)
def test_threads_respect_quotas_and_siblings_on_a_64_cpu_host(monkeypatch, tmp_path, files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(64)), raising=False)
    assert cpu.usable_cores(machine(tmp_path, files)) == cores


def test_threads_respect_affinity(monkeypatch, tmp_path):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {4, 5, 6}, raising=False)
    assert cpu.usable_cores(tmp_path) == 3


@pytest.mark.parametrize(
    ("flags", "native"), [("avx2 avx512f", ["fp32"]), ("avx2 avx512_bf16", ["fp32", "bf16"])]
)
def test_native_precisions_come_from_the_cpus_flags(tmp_path, flags, native):
    assert (
        cpu.native_precisions(machine(tmp_path, {"proc/cpuinfo": f"flags\t: {flags}\n"})) == native
    )
