"""The real meter, probes and accounting, over fake NVML, a fake RAPL tree and a fake clock."""

import os
import socket
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.analysis.explain import explain
from suite.core.events import of_kind
from suite.core.spec import EnergySettings
from suite.hardware.power import Probe
from suite.hardware.select import place
from suite.hardware.vendors.cuda import NvmlProbe
from suite.measure.meter import Meter
from suite.measure.probes import modelled, probes_for, rapl
from suite.summary.series import RunningTotal
from suite.summary.summarize import summarize
from tests.support.fake_nvml import pynvml as fake_nvml
from tests.support.fake_trainer import FakeClock, FakeTrainer, record
from tests.support.gpus import card, install
from tests.support.specs import CPU, pretend_spec

TEN_SECONDS = ("protocol=throughput", "batch_size=32", "max_time=10")


def joules(result, metric="energy_kwh"):
    return result.metrics[metric] * 3.6e6


class ScriptedProbe(Probe):
    """Draws `watts(now)` over the interval that ends at each reading."""

    def __init__(self, watts, component="cpu", method="measured", limit_w=None):
        self.component, self.method, self.detail, self.limit_w = (
            component,
            method,
            "scripted",
            limit_w,
        )
        self._watts, self._last, self._total = watts, None, 0.0

    def joules(self, now):
        self._total += self._watts(now) * (now - (self._last or now))
        self._last = now
        return self._total


@pytest.fixture
def metered(tmp_path, monkeypatch):
    """Samples at the timer's edges and after every sync, as the supervisor's loop would."""

    def trial(spec, make_probes, **behaviour):
        clock = FakeClock()
        monkeypatch.setattr(fake_nvml, "clock", clock)
        trainer = FakeTrainer(clock, **behaviour)

        def start_meter(events):
            meter = Meter(spec, make_probes(), events, os.getpid())
            with monkeypatch.context() as patched:
                patched.setattr("time.sleep", clock.advance)
                meter.measure_idle(1)
            sync = trainer.sync
            trainer.sync = lambda: (sync(), meter.sample())
            return meter.sample

        result, events = record(spec, trainer, tmp_path, before=start_meter)
        result.events = events
        return result

    return trial


@pytest.fixture
def on_gpu(metered):
    def trial(*overrides, **behaviour):
        spec = place(pretend_spec(*(overrides or TEN_SECONDS), compile=False))
        return metered(spec, lambda: [NvmlProbe(spec.device)], **behaviour)

    return trial


@pytest.mark.parametrize("by_uuid", [False, True])
def test_only_the_card_in_use_is_billed(monkeypatch, on_gpu, by_uuid):
    cards = [card(counter_w=watts, power_w=1) for watts in (100, 200, 300, 400)]
    install(
        monkeypatch, *cards, visible=",".join(c["uuid"] for c in cards[2:]) if by_uuid else "2,3"
    )
    result = on_gpu()
    assert joules(result) == joules(result, "accelerator_energy_kwh") == pytest.approx(3000)
    assert result.metrics["samples_per_joule"] == pytest.approx(320 / 300)
    assert result.observed["energy_detail"] == {"gpu": "NVML energy counter"}
    assert result.energy_label == "measured"


def test_a_card_without_a_counter_is_sampled(monkeypatch, on_gpu):
    install(monkeypatch, card(power_w=150))
    result = on_gpu()
    assert joules(result) == pytest.approx(1500)
    assert "sampled" in result.observed["energy_detail"]["gpu"]


@pytest.mark.parametrize(
    ("facts", "detail"),
    [
        ({}, "neither"),
        (
            {"counter_w": 300, "slices": [{"uuid": "MIG-1", "name": "A100 MIG 1g.10gb"}]},
            "shared card",
        ),
        ({"counter_w": 12e6}, "against a limit of 400 W"),
        ({"counter_w": 0}, "did not move"),
    ],
)
def test_when_the_devices_energy_is_unknown_so_is_the_total(monkeypatch, metered, facts, detail):
    install(monkeypatch, card(**facts))
    spec = place(pretend_spec(*TEN_SECONDS))
    result = metered(spec, lambda: [NvmlProbe(spec.device), ScriptedProbe(lambda _: 50)])
    assert not {"energy_kwh", "samples_per_joule", "avg_power_w"} & set(result.metrics)
    assert result.to_json()["metrics"]["energy_kwh"] is None
    assert (result.energy_label, result.observed["energy_method"]["gpu"]) == ("unknown", "unknown")
    assert detail in result.observed["energy_detail"]["gpu"]
    assert result.has_warning("energy_unknown")


def test_a_throttled_card_is_flagged_with_its_limit_and_clocks(monkeypatch, on_gpu):
    install(
        monkeypatch,
        card(counter_w=200, limit_w=250, throttle_reasons=0x24, clock_mhz=900, busy_percent=98),
    )
    result = on_gpu(step_s=[0.1] * 50 + [0.12])
    assert {"drift", "throttled"} <= {warning.code for warning in result.warnings}
    stored = [
        result.observed[name] for name in ("power_limit_w", "sm_clock_mhz", "power_capped_share")
    ]
    assert stored == [250, 900, 1]
    assert result.metrics["device_utilisation"] == pytest.approx(0.98)
    assert result.observed["peak_source"] == "listed"
    assert result.metrics["mfu"] == pytest.approx(result.metrics["throughput"] * 1e9 / 19.5e12)


def test_steps_too_small_for_the_card_are_a_toy_and_overhead_bound(monkeypatch, on_gpu):
    install(monkeypatch, card(counter_w=90))
    result = on_gpu(*TEN_SECONDS, "precision=fp16", observed={"compute_dtype": "float16"})
    assert result.has_warning("toy_workload")
    assert explain(result).verdict == "overhead-bound"
    result.metrics["device_utilisation"] = 0.99  # as a network bound by memory would keep it
    assert explain(result).verdict == "compute-bound"


def test_resnet50s_step_is_no_toy_when_four_h100s_share_it(monkeypatch, metered):
    install(monkeypatch, *(card("NVIDIA H100 80GB HBM3", (9, 0), counter_w=500) for _ in range(4)))
    words = ("protocol=throughput", "batch_size=128", "max_time=10", "precision=fp16")
    spec = place(replace(pretend_spec(*words, compile=False), devices=4))
    monkeypatch.setattr(FakeTrainer, "flops_per_sample", lambda *_: (24.5e9, 24.5e9))
    result = metered(spec, lambda: [NvmlProbe(spec.device)], observed={"compute_dtype": "float16"})
    one_cards_ms = result.metrics["flops_per_sample"] * 32 / result.observed["peak_tflops"] / 1e9
    assert 0.25 < one_cards_ms < 1
    assert not result.has_warning("toy_workload")


@pytest.mark.parametrize(("pids", "contended"), [([999_999], False), ([999_999, 7], True)])
def test_another_process_on_the_card_is_flagged(monkeypatch, on_gpu, pids, contended):
    install(monkeypatch, card(counter_w=200, pids=pids))
    assert on_gpu().has_warning("contended") == contended


@pytest.mark.parametrize(
    ("cores", "others", "contended"), [(2, 0.05, False), (2, 0.8, True), (16, 4, False)]
)
def test_other_load_on_the_cores_is_flagged(metered, cores, others, contended):
    spec = pretend_spec(*TEN_SECONDS)
    events = metered(spec, lambda: [ScriptedProbe(lambda _: 50)]).events
    of_kind(events, "meter")[0]["cores"] = cores
    for sample in of_kind(events, "sample"):
        sample["cpu_s"] = {
            "busy": (1.9 + others) * sample["t"],
            "worker": 1.9 * sample["t"],
            "supervisor": 0,
        }
    result, _ = summarize(spec, events)
    assert result.has_warning("contended") == contended
    assert result.metrics["device_utilisation"] == pytest.approx(0.95)


def test_energy_covers_the_timers_window_and_idle_stands_beside_it(metered):
    def watts(now):  # idle and set-up end 6.5 s in, when the fake calibration does
        return 200 if now > 1006.6 else 50

    result = metered(pretend_spec(*TEN_SECONDS), lambda: [ScriptedProbe(watts)], compile_s=5)
    assert joules(result) == pytest.approx(2000)
    assert (result.metrics["avg_power_w"], result.metrics["idle_power_w"]) == pytest.approx(
        (200, 50)
    )
    assert result.has_warning("energy_short_window")
    assert "not the wall" in result.observed["energy_scope"]
    assert "co2_kg" not in result.metrics


def test_energy_to_accuracy_includes_evaluation_and_samples_per_joule_does_not(metered):
    spec = pretend_spec("batch_size=10", "energy.grid_g_per_kwh=400", train_samples=1000)
    result = metered(spec, lambda: [ScriptedProbe(lambda _: 18_000)], eval_s=90, qualities=0.99)
    assert result.metrics["energy_to_accuracy_kwh"] == pytest.approx(0.5)
    assert result.metrics["co2_kg"] == pytest.approx(0.2)
    assert result.metrics["samples_per_joule"] == pytest.approx(100 / 18_000)
    assert not result.has_warning("energy_short_window")


@pytest.mark.parametrize(("ram_w", "warned"), [(10, False), (100, True)])
def test_estimates_are_labelled_and_a_large_share_of_them_is_warned_of(metered, ram_w, warned):
    probes = [ScriptedProbe(lambda _: 100), ScriptedProbe(lambda _: ram_w, "ram", "estimated")]
    result = metered(pretend_spec(*TEN_SECONDS), lambda: probes)
    assert (result.energy_label, result.has_warning("energy_estimated")) == (
        "partly estimated",
        warned,
    )


@pytest.mark.parametrize(
    ("first_s", "expected_j", "label"), [(-2, 5000, "measured"), (3, 500, "estimated")]
)
def test_a_wall_log_replaces_the_components_if_it_covers_the_run(
    metered, first_s, expected_j, label
):
    spec = pretend_spec(*TEN_SECONDS)
    events = metered(spec, lambda: [ScriptedProbe(lambda _: 50, method="estimated")]).events
    start = of_kind(events, "clock_started")[0]["unix_time"]
    readings = [(start + second + 0.5, 500) for second in range(first_s, 12)]
    result, _ = summarize(
        spec, [*events, {"event": "wall_log", "readings": readings, "problem": None}]
    )
    assert (joules(result), result.energy_label) == (pytest.approx(expected_j), label)
    assert result.has_warning("wall_log_unused") == (label == "estimated")


def domain(root, folder, name, range_j=1000):
    (path := root / folder).mkdir()
    (path / "name").write_text(f"{name}\n")
    (path / "energy_uj").write_text("0")
    if range_j:
        (path / "max_energy_range_uj").write_text(str(range_j * 10**6))
    return lambda value_j: (path / "energy_uj").write_text(str(value_j * 10**6))


@pytest.mark.parametrize(("range_j", "expected"), [(1000, 1300), (None, None)])
def test_a_wrapping_counter_is_followed_and_never_negative(tmp_path, range_j, expected):
    set_reading = domain(tmp_path, "intel-rapl:0", "package-0", range_j)
    set_reading(900)
    (probe,) = rapl.rapl_probes(tmp_path)
    totals = [(set_reading(value), probe.joules(0))[1] for value in (100, 700, 200)]
    assert totals[-1] == expected


def test_nested_and_mirrored_domains_are_not_added(tmp_path):
    watts = {
        domain(tmp_path, "intel-rapl:0", "package-0"): 60,
        domain(tmp_path, "intel-rapl:0:0", "core"): 40,
        domain(tmp_path, "intel-rapl:0:1", "dram"): 7,
        domain(tmp_path, "intel-rapl:1", "psys"): 90,
        domain(tmp_path, "intel-rapl-mmio:0", "package-0"): 60,
    }
    probes = rapl.rapl_probes(tmp_path)
    for set_reading, one_second_j in watts.items():
        set_reading(one_second_j)
    assert {probe.component: probe.joules(1) for probe in probes} == {"cpu": 60, "ram": 7}


def test_unreadable_counters_fall_back_to_codecarbon_with_a_remedy(tmp_path, monkeypatch):
    domain(tmp_path, "intel-rapl:0", "package-0")
    monkeypatch.setattr(rapl, "POWERCAP_DIR", tmp_path)
    assert [probe.method for probe in probes_for(CPU)] == ["measured", "estimated"]
    (tmp_path / "intel-rapl:0/energy_uj").unlink()
    assert [(p.component, p.method) for p in probes_for(CPU)] == [
        ("cpu", "estimated"),
        ("ram", "estimated"),
    ]
    assert "chmod" in rapl.remedy(tmp_path)


def test_codecarbon_on_a_mac_needs_no_sudo_gpu_lock_or_location(tmp_path, monkeypatch):
    import codecarbon
    from codecarbon.core import hardware_cache, powermetrics, resource_tracker

    def forbidden(*_arguments, **_options):
        pytest.fail("this may prompt, or reach another host")

    hardware_cache.clear_cache()
    monkeypatch.setattr(resource_tracker, "is_mac_os", lambda: True)
    monkeypatch.setattr(resource_tracker, "is_linux_os", lambda: False)
    monkeypatch.setattr(powermetrics, "is_powermetrics_available", forbidden)
    monkeypatch.setattr(codecarbon.EmissionsTracker, "__init__", forbidden)
    monkeypatch.setattr(resource_tracker.gpu, "is_nvidia_system", forbidden)
    monkeypatch.setattr(socket, "getaddrinfo", forbidden)
    (lock := tmp_path / ".codecarbon.lock").touch()
    monkeypatch.setattr("codecarbon.lock.LOCKFILE", str(lock))
    modelled._codecarbon_watts.cache_clear()
    probe = modelled.modelled_probe("cpu")
    assert (probe.joules(0), probe.joules(10) > 0, probe.method) == (0, True, "estimated")


def test_a_country_gives_codecarbons_intensity_and_the_users_figure_wins():
    by_code, by_name = (
        modelled.grid_g_per_kwh(EnergySettings(country=c)) for c in ("fra", "France")
    )
    assert 10 < by_code == by_name < 150
    assert modelled.grid_g_per_kwh(replace(EnergySettings(country="FRA"), grid_g_per_kwh=0)) == 0


@given(
    st.lists(st.floats(0.1, 5), min_size=2, max_size=20),
    st.floats(1, 700),
    st.floats(0, 1),
    st.floats(0, 1),
)
def test_constant_power_integrates_exactly_over_any_window(gaps, watts, a, b):
    times = [sum(gaps[:count]) for count in range(len(gaps) + 1)]
    total = RunningTotal.from_rates([(time, watts) for time in times])
    start, end = sorted((a * times[-1], b * times[-1]))
    assert total.over([(start, end)]) == pytest.approx(watts * (end - start), abs=1e-6)
    assert total.over([(start, times[-1] + 1)]) is None


@pytest.fixture
def two_nodes(metered):
    """The second node's clock is a day ahead, and it draws twice the power."""

    def trial(device, machines, second=None):
        spec = pretend_spec(*TEN_SECONDS, compile=False, device=device)
        components = ["cpu"] if device.kind == "cpu" else ["gpu", "cpu"]
        own = metered(spec, lambda: [ScriptedProbe(lambda _: 100, c) for c in components])
        other = metered(
            spec, lambda: second or [ScriptedProbe(lambda _: 200, c) for c in components]
        )
        later = [
            {
                key: value + 86400 if key in ("t", "start", "end") else value
                for key, value in e.items()
            }
            for e in other.events
        ]
        node = [{"event": "node", "t": 0, "number": 1, "events": later}] if machines else []
        linked = {"event": "linked", "t": 0, "node_machines": machines}
        return summarize(replace(spec, nodes=2), [*own.events, *node, linked])

    return trial


def test_each_node_is_billed_once_on_its_own_clock(two_nodes):
    result, curves = two_nodes(CPU, [0, 1])
    assert joules(result) == pytest.approx(3000)
    assert result.metrics["avg_power_w"] == result.metrics["idle_power_w"] == pytest.approx(300)
    assert result.metrics["samples_per_joule"] == pytest.approx(320 / 300)
    assert {round(watts) for *_, watts in curves["system/power_w"]} == {300}
    assert [warning.code for warning in result.warnings].count("energy_short_window") == 1


@pytest.mark.parametrize(("kind", "total_j"), [("cpu", 1000), ("cuda", 4000)])
def test_nodes_on_one_machine_are_billed_its_processor_once(two_nodes, kind, total_j):
    result, _ = two_nodes(replace(CPU, kind=kind), [0, 0])
    assert joules(result) == pytest.approx(total_j)
    assert result.has_warning("shared_machine")


def test_the_total_is_as_sure_as_the_least_sure_node(two_nodes):
    def second(method):
        return [ScriptedProbe(lambda _: 200, method=method)]

    assert two_nodes(CPU, [0, 1], second("estimated"))[0].energy_label == "estimated"
    for result, _ in (two_nodes(CPU, [0, 1], second("unknown")), two_nodes(CPU, None)):
        assert "energy_kwh" not in result.metrics
        assert result.has_warning("energy_unknown")


@pytest.mark.parametrize(
    ("peaks", "peak"), [({"fp8": 300, "bf16": 100}, 150), ({"fp8": 300}, None)]
)
def test_an_fp8_run_has_an_mfu_only_with_both_peaks(monkeypatch, metered, peaks, peak):
    install(monkeypatch, card("NVIDIA H100 80GB HBM3", (9, 0), counter_w=500))
    spec = place(replace(pretend_spec(*TEN_SECONDS, compile=False), precision="fp8"))
    spec = replace(spec, device=replace(spec.device, peak_tflops=peaks))
    result = metered(spec, lambda: [NvmlProbe(spec.device)], observed={"fp8_share": 0.5})
    assert (result.status, "mfu" in result.metrics) == ("ok", peak is not None)
    assert result.observed["peak_tflops"] == pytest.approx(peak)
