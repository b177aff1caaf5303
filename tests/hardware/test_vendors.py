"""From a machine's monitors and sysfs to the trial's devices, its worker's variables and its energy."""

import json
import socket
import sys
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from suite.core.errors import Unsupported
from suite.core.events import EventWriter
from suite.hardware import cpu, power
from suite.hardware.cards import Reading
from suite.hardware.describe import describe_system
from suite.hardware.vendors import cuda, mps, vendor_of
from suite.hardware.visibility import device_environment
from suite.launch.cores import placements
from suite.measure.meter import Meter
from suite.preflight import doctor
from suite.store.location import Location
from tests.support.fake_nvml import pynvml as fake_nvml
from tests.support.gpus import card, install
from tests.support.specs import requested_spec


def probes_of(device):
    return vendor_of(device.kind).probes(device)


def over_ten_seconds(spec):
    with closing(probes_of(spec.device)[0]) as probe:
        readings = [probe.joules(now) for now in (100, 105, 110)]
    return probe.method, readings[-1] and pytest.approx(readings[-1] - readings[0])


def amd_smi(machine, name, target, buses, watts):
    static = [
        {
            "gpu": number,
            "asic": {"market_name": name, "target_graphics_version": target},
            "bus": {"bdf": bus},
            "vram": {"size": {"value": 196592, "unit": "MB"}},
            "limit": {"socket_power": {"value": 750, "unit": "W"}},
        }
        for number, bus in enumerate(buses)
    ]
    power = [{"gpu": number, "power": {"socket_power": each}} for number, each in enumerate(watts)]
    machine.program(
        "amd-smi", {"static*": json.dumps({"gpu_data": static}), "metric*": json.dumps(power)}
    )


def test_several_cards_of_one_variant_are_shown_to_the_worker_and_billed(monkeypatch, placed):
    cards = [
        card("NVIDIA A100-PCIE-40GB"),
        *(card(power_w=w, clock_mhz=w) for w in (100, 200, 400)),
    ]
    install(monkeypatch, *cards)
    spec = placed("a100", devices=2)
    assert (
        device_environment(spec)["CUDA_VISIBLE_DEVICES"] == f"{cards[1]['uuid']},{cards[2]['uuid']}"
    )
    assert over_ten_seconds(spec) == ("measured", 3000)
    assert over_ten_seconds(placed(devices=2, device_ids=["3", "2"])) == ("measured", 6000)
    (probe,) = probes_of(spec.device)
    assert (probe.limit_w, probe.state()["sm_clock_mhz"]) == (800, 100)
    assert spec.system == placed(device_ids=["1"]).system
    assert len(describe_system(spec.device, {})["devices"]) == 2
    for request, cause in (
        ({"devices": 4}, "this machine has 3"),
        ({"devices": 2, "device_ids": ["0", "1"]}, "device_ids names 1"),
        ({"devices": 2, "device_ids": ["1", cards[1]["uuid"]]}, "twice"),
    ):
        with pytest.raises(Unsupported, match=cause):
            placed(**request)


def test_mig_slices_are_systems_of_their_own_with_no_peak(monkeypatch, placed):
    slices = [{"uuid": f"MIG-{n}", "memory_gb": gb} for n, gb in enumerate((10, 10, 40))]
    install(monkeypatch, card(slices=slices), card())
    specs = [placed("a100", device_ids=[number]) for number in "023"]
    assert len({spec.system for spec in specs}) == 3
    assert [bool(spec.device.peak_tflops) for spec in specs] == [False, False, True]
    with pytest.raises(Unsupported, match="MIG slices cannot"):
        placed(devices=2)


def test_nvidia_smi_serves_where_nvml_cannot_be_loaded(monkeypatch, machine, smi, placed):
    def fail():
        raise type("NVMLError_LibraryNotFound", (fake_nvml.NVMLError,), {})

    monkeypatch.setattr(cuda, "pynvml", fake_nvml)
    monkeypatch.setattr(fake_nvml, "nvmlInit", fail)
    machine.program("nvidia-smi", {"*": smi("nvidia-smi/rtx-3090-v12.xml")})
    spec = placed("rtx_3090")
    assert ("at 200 W" in spec.system, over_ten_seconds(spec)) == (True, ("measured", 272.3))


def test_an_unlisted_amd_card_runs_under_its_own_name(machine, smi, placed, monkeypatch):
    machine.program("rocm-smi", {"*": smi("rocm-smi/mi100_rocm602.json")})
    spec = placed(precision="bf16")
    assert (spec.device.kind, spec.device.hw, over_ten_seconds(spec)) == (
        "rocm",
        "mi100",
        ("measured", 360),
    )
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "3,GPU-79ccd55167a2124a,2")
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "2,1")
    variables = device_environment(placed(devices=2))
    assert [variables[f"{name}_VISIBLE_DEVICES"] for name in ("ROCR", "HIP", "CUDA")] == [
        "2,0",
        "0,1",
        "0,1",
    ]
    assert sum("--showproductname" in call for call in machine.calls("rocm-smi")) == 1
    with pytest.raises(Unsupported, match=r"hw=mi300x is not on this machine.*MI100"):
        placed("mi300x")


def test_amd_cards_are_numbered_as_the_runtime_does_and_metered_by_bus(machine, placed):
    amd_smi(
        machine, "AMD Instinct MI300X", "gfx942", [f"0000:0{n}:00.0" for n in (1, 2, 3)], [1, 1, 1]
    )
    machine.write("sys/class/kfd/kfd/topology/nodes/0/properties", "simd_count 0\n")
    for node, bus in ((2, 1), (9, 3), (10, 2)):
        properties = f"simd_count 1216\nlocation_id {bus << 8}\ndrm_render_minor {128 + bus}\n"
        machine.write(f"sys/class/kfd/kfd/topology/nodes/{node}/properties", properties)
        machine.write(
            f"sys/bus/pci/devices/0000:0{bus}:00.0/hwmon/hwmon0/power1_input", f"{bus}00000000"
        )
    machine.write("dev/dri/renderD130")  # a container that lacks the first card
    machine.write("dev/dri/renderD131")
    spec = placed("mi300x", precision="tf32")
    assert (spec.device.ids, spec.device.peak_tflops["tf32"]) == (["0"], 653.7)
    assert over_ten_seconds(spec) == ("measured", 3000)
    assert machine.calls("amd-smi") == ["static --json"]


def test_an_mi250x_is_metered_only_as_a_whole_module(machine, placed):
    amd_smi(
        machine,
        "AMD Instinct MI250X/MI250",
        "gfx90a",
        ["0000:C1:00.0", "0000:C6:00.0"],
        [500, "N/A"],
    )
    assert over_ten_seconds(placed("mi250x", devices=2)) == ("measured", 5000)
    assert over_ten_seconds(placed("mi250x")) == ("unknown", None)
    peaks = placed("mi250x").device.peak_tflops  # its matrix units: 256 and 1,024 FLOPs a clock
    assert peaks["fp32"] == pytest.approx(peaks["fp16"] / 4, rel=0.001)


def test_a_partition_has_neither_the_cards_peak_nor_its_meter(machine, placed):
    amd_smi(machine, "AMD Instinct MI300X", "gfx942", ["0000:01:00.0", "0000:01:00.1"], [500, 500])
    spec = placed("mi300x")
    assert ("partition 1/2" in spec.system, spec.device.peak_tflops) == (True, {})
    assert over_ten_seconds(spec) == ("unknown", None)


@pytest.mark.parametrize(("vendor", "cause"), [("0x1002", "amd-smi"), ("0x1da3", "hl-smi")])
def test_an_accelerator_without_its_driver_is_never_a_quiet_cpu_run(machine, placed, vendor, cause):
    machine.pci("0000:01:00.0", vendor=vendor, class_="0x120000")
    with pytest.raises(Unsupported, match=cause):
        placed()
    assert placed("cpu").device.kind == "cpu"


def test_built_in_graphics_without_rocm_leave_the_cpu(machine, placed):
    machine.pci("0000:01:00.0", vendor="0x1002", class_="0x030000")
    assert placed().device.kind == "cpu"


def test_a_gaudi_is_picked_by_module_and_metered_by_bus(machine, smi, placed, monkeypatch):
    table = smi("hl-smi/gaudi3-hl-325.txt")
    second = table.replace("|   0  HL", "|   1  HL").replace(":21:", ":22:").replace("264W", "600W")
    machine.program("hl-smi", {"-Q*": "0, 6\n1, 2\n", "*": table + second})
    monkeypatch.setenv("HABANA_VISIBLE_MODULES", "2")
    spec = placed("gaudi3", precision="bf16", compile=False)
    assert (spec.device.peak_tflops["bf16"], over_ten_seconds(spec)) == (1677, ("measured", 6000))
    lazy, graph = device_environment(spec), device_environment(placed("gaudi3", compile=True))
    assert (
        lazy["HABANA_VISIBLE_MODULES"],
        lazy["PT_HPU_LAZY_MODE"],
        graph["PT_HPU_LAZY_MODE"],
    ) == ("2", "1", "0")
    with pytest.raises(Unsupported, match="framework=lightning"):
        placed(framework="keras")
    with pytest.raises(Unsupported, match="fp32 or bf16"):
        placed(precision="fp16", allow_emulated=True)
    assert spec.device.native_precisions == ["fp32", "bf16"]
    assert [place.variables for place in placements(spec)] == [{"HLS_MODULE_ID": "2"}]
    monkeypatch.delenv("HABANA_VISIBLE_MODULES")
    assert [p.variables["HLS_MODULE_ID"] for p in placements(placed(devices=2))] == ["6", "2"]


def test_a_first_generation_gaudi_is_refused_with_the_reason(machine, smi, placed):
    machine.program("hl-smi", {"*": smi("hl-smi/gaudi3-hl-325.txt").replace("HL-325", "HL-205")})
    with pytest.raises(Unsupported, match=r"PyTorch 2\.6.*only prices and imported"):
        placed()


@pytest.mark.parametrize(
    ("device", "hw", "slice_type"),
    [
        ("0x0027", "tpu_v3", "v3-8"),
        ("0x005e", "tpu_v4", "v4-8"),
        ("0x0063", "tpu_v5e", "v5litepod-4"),
        ("0x006f", "tpu_v6e", "v6e-4"),
    ],
)
def test_a_tpu_is_found_and_described_without_the_metadata_service(
    machine, placed, monkeypatch, device, hw, slice_type
):
    monkeypatch.setattr(socket, "socket", lambda *_: pytest.fail("a connection was opened"))
    machine.tpus(4, device)
    spec = placed(hw, precision="bf16", devices=4, framework="keras")
    variables = device_environment(spec)
    assert [
        variables[f"TPU_{name}"]
        for name in ("ACCELERATOR_TYPE", "VISIBLE_CHIPS", "CHIPS_PER_HOST_BOUNDS")
    ] == [slice_type, "0,1,2,3", "2,2,1"]
    assert over_ten_seconds(spec) == ("unknown", None)
    on_cpu = device_environment(placed("cpu"))  # where Lightning still imports torch_xla
    assert (on_cpu["TPU_SKIP_MDS_QUERY"], on_cpu["PJRT_DEVICE"]) == ("1", "CPU")
    with pytest.raises(Unsupported, match="no native fp32"):
        placed(hw, framework="keras")
    with pytest.raises(Unsupported, match="two cores" if hw == "tpu_v3" else "only compiled"):
        placed(hw, precision="bf16", compile=None if hw == "tpu_v3" else False)
    with pytest.raises(Unsupported, match="grids"):
        placed(hw, devices=3)


def test_a_macs_power_is_an_estimate(machine, smi, placed):
    machine.mac("Apple M1", 8, smi("powermetrics/m1.xml"))
    spec = placed("m1", precision="fp16")
    assert (spec.device.name, spec.device.peak_tflops["fp16"]) == ("Apple M1 (8-core GPU)", 2.6)
    assert over_ten_seconds(spec) == ("estimated", 0.153528)
    assert [probe.component for probe in mps.VENDOR.host_probes()] == ["cpu"]
    with pytest.raises(Unsupported, match="no native bf16"):
        placed(precision="bf16")
    with pytest.raises(Unsupported, match="tensorflow-metal"):
        placed(framework="keras")
    assert placed(framework="keras", python="/own/bin/python").device.kind == "mps"
    assert placed("cpu", framework="keras").device.kind == "cpu"


def test_a_mac_that_wants_a_password_is_not_asked_for_it(machine, placed):
    machine.mac("Apple M4 Pro", 20)
    (probe,) = probes_of(placed("m4").device)
    assert (probe.method, "without a password" in probe.detail) == ("unknown", True)
    assert all(call.startswith("-n /usr/bin/powermetrics") for call in machine.calls("sudo"))


@pytest.mark.parametrize(
    ("watts", "joules"),
    [
        ([100, 200, 200, 100], 500),
        ([100, None, None, 100], 300),
        ([100, None, None, None, 100], None),
    ],
)
def test_sampled_power_is_integrated_and_a_long_gap_makes_it_unknown(watts, joules):
    poller = power.Poller(lambda: {"a": Reading(watts[0])})
    poller.refresh = lambda: None
    probe = power.MonitorProbe(poller, ["a"], "scripted")
    for second, reading in enumerate(watts):
        poller.latest = {"a": Reading(reading)}
        total = probe.joules(second)
    assert total == joules


def test_the_poller_takes_new_readings_in_the_background():
    readings = iter([{"a": Reading(1)}, {"a": Reading(2)}])
    poller = power.Poller(lambda: next(readings))
    poller.refresh()
    poller.close()
    assert poller.latest == {"a": Reading(2)}


def test_closing_a_meter_waits_for_the_reading_under_way_and_starts_no_other(tmp_path):
    asked, may_answer = [], threading.Event()

    def read():
        if asked:
            may_answer.wait()
        asked.append(threading.current_thread())
        return {"a": Reading(1)}

    probe = power.MonitorProbe(power.Poller(read), ["a"], "scripted")
    meter = Meter(requested_spec(), [probe], EventWriter(tmp_path / "events.jsonl"))
    meter.sample()
    threading.Timer(0.05, may_answer.set).start()
    meter.close()
    assert [thread.is_alive() for thread in asked] == [True, False]
    meter.sample()
    meter.close()
    assert len(asked) == 2


@pytest.mark.parametrize(
    ("key", "removed"),
    [("throttle_reasons", True), ("old_throttle_reasons", False), ("old_throttle_reasons", True)],
)
def test_throttling_is_read_with_whichever_call_nvml_has(monkeypatch, placed, key, removed):
    install(monkeypatch, card(**{key: 0x20}))
    if removed:
        monkeypatch.delattr(fake_nvml, "nvmlDeviceGetCurrentClocksThrottleReasons")
    (probe,) = probes_of(placed().device)
    assert probe.state()["throttled"] is (None if removed and "old" in key else True)


@pytest.mark.parametrize(
    ("target", "net", "layout", "nhwc"),
    [
        ("gfx942", "resnet:resnet", "auto", "1"),
        ("gfx942", "resnet:resnext", "auto", "0"),
        ("gfx90a", "mobilenet:mobilenet_v2", "auto", "0"),
        ("gfx1100", "resnet:resnet", "auto", "0"),
        ("gfx1100", "resnet:resnet", "channels_last", "1"),
        ("gfx942", "resnet:resnet", "channels_first", "0"),
    ],
)
def test_amd_gets_channels_last_only_where_it_pays(machine, placed, target, net, layout, nhwc):
    amd_smi(machine, "AMD card", target, ["0000:01:00.0"], [1])
    spec = placed(layout=layout, model=replace(requested_spec().model, net=net))
    assert device_environment(spec)["PYTORCH_MIOPEN_SUGGEST_NHWC"] == nhwc


@pytest.mark.parametrize(("device", "is_plugged_in"), [("0x005e", False), ("0x0063", True)])
def test_keras_gets_its_own_libtpu_on_later_tpus(
    machine, placed, monkeypatch, device, is_plugged_in
):
    machine.tpus(1, device)
    library = machine.write("site/libtpu/libtpu.so")
    machine.write("site/libtpu/__init__.py", "raise SystemExit")
    monkeypatch.setenv("PYTHONPATH", str(machine.root / "site"))
    names = ("NEXT_PLUGGABLE_DEVICE_USE_C_API", "TF_PLUGGABLE_DEVICE_LIBRARY_PATH")
    keras = device_environment(placed(precision="bf16", framework="keras"), sys.executable)
    assert [keras.get(name) for name in names] == (
        ["true", str(library)] if is_plugged_in else [None, None]
    )
    assert not device_environment(placed(precision="bf16")).keys() & names


def test_a_cpu_has_a_core_for_each_rank(monkeypatch, placed):
    monkeypatch.setattr(cpu, "usable_cores", lambda: 4)
    monkeypatch.setattr(cpu, "allowed_cpus", lambda: [0, 1, 2, 3])
    assert placed("cpu", devices=2, threads=2).device.kind == "cpu"
    with pytest.raises(Unsupported, match="devices=4 or fewer"):
        placed("cpu", devices=5)
    with pytest.raises(Unsupported, match="each of 2 ranks"):
        placed("cpu", devices=2, threads=3)


SAPPHIRE_RAPIDS = "sse4_1 avx2 fma avx512f avx512bw avx512dq avx512vl avx512_bf16 amx_tile amx_bf16"


@pytest.mark.parametrize(
    ("isa", "has_bf16"),
    [(None, True), ("amx", True), ("avx512", True), ("avx2", False), ("sse41", False)],
)
def test_native_precisions_follow_the_cap(machine, isa, has_bf16):
    machine.write("proc/cpuinfo", f"flags : {SAPPHIRE_RAPIDS}\n")
    assert cpu.instruction_sets(machine.root) == ["sse41", "avx2", "avx512", "amx"]
    assert ("bf16" in cpu.native_precisions(machine.root, isa)) == has_bf16


def test_a_cap_that_the_device_lacks_is_refused(monkeypatch, placed):
    monkeypatch.setattr(cpu, "instruction_sets", lambda: ["sse41", "avx2"])
    assert device_environment(placed(isa="avx2"))["ONEDNN_MAX_CPU_ISA"] == "AVX2"
    assert "ONEDNN_MAX_CPU_ISA" not in device_environment(placed())
    with pytest.raises(Unsupported, match="isa=avx2 or lower"):
        placed(isa="avx512")
    with pytest.raises(Unsupported, match="built for AVX"):
        placed(isa="sse41", framework="keras")
    install(monkeypatch, card())
    with pytest.raises(Unsupported, match="Add hw=cpu"):
        placed(isa="avx2")


def test_doctor_describes_each_card_and_goes_on_after_a_refusal(machine, smi, monkeypatch):
    machine.program("rocm-smi", {"*": smi("rocm-smi/mi100_rocm602.json")})
    monkeypatch.setattr(doctor, "_frameworks", lambda _: [])
    monkeypatch.setattr(doctor, "_LOAD_SAMPLE_S", 0.01)

    def examine(devices):
        findings = doctor.examine(
            [replace(requested_spec(), devices=devices)], None, Location.resolve()
        )
        return {finding.topic: f"{finding.state} {finding.detail}" for finding in findings}

    two, five = examine(2), examine(5)
    assert two["device"].startswith("ok 2 x Arcturus")
    assert two["power limit (card 1)"] == five["power limit"] == "ok 290 W"
    assert two["gpu energy"] == "ok measured: AMD's board power, sampled"
    assert five["device"].startswith("problem devices=5")
