"""The processor's energy where its counters are hidden or absent."""

import pytest

from suite.measure.probes import modelled, rapl

EPYC, XEON = "AMD EPYC 9654 96-Core Processor", "Intel(R) Xeon(R) Platinum 8259CL CPU @ 2.50GHz"


@pytest.mark.parametrize(
    ("name", "sockets", "flags", "percent", "watts"),
    [
        (EPYC, 1, "", [100, 100, 0, 0], 360),  # one thread on each core
        (EPYC, 1, "", [100, 100, 100, 100], 360),
        (EPYC, 1, "", [100, 0, 0, 0], 198),
        (EPYC, 1, "", [0, 0, 0, 0], 36),
        (EPYC, 2, "", [100, 100, 0, 0], 720),
        (XEON, 1, "", [100, 100, 0, 0], 210),
        (XEON, 1, "hypervisor", [100, 100, 0, 0], 16),  # billed as an unknown one of its size is
        ("Unlisted", 1, "hypervisor", [100, 100, 0, 0], 16),
    ],
)
def test_the_estimate_follows_busy_cores_and_a_virtual_machine_pays_for_its_share(
    machine, monkeypatch, name, sockets, flags, percent, watts
):
    machine.processor(name, sockets, 2 // sockets, flags)
    monkeypatch.setattr("psutil.cpu_percent", lambda percpu: percent)
    probe = modelled.modelled_probe("cpu")
    assert [probe.joules(now) for now in (5, 15)] == [0, pytest.approx(10 * watts)]


def test_a_container_that_masks_the_counters_is_told_the_mount_which_then_works(machine):
    host, links = machine.root / "virtual/intel-rapl", machine.root / "class"
    domains = {"intel-rapl:0": "package-0", "intel-rapl:0/intel-rapl:0:0": "dram"}
    links.mkdir()
    assert "exposes no" in rapl.remedy(links)
    for folder in domains:
        (links / (host / folder).name).symlink_to(host / folder)
    assert "-v /sys/class/powercap/intel-rapl:/rapl:ro" in rapl.remedy(links)
    for folder, name in domains.items():
        machine.write(host / folder / "name", name)
        machine.write(host / folder / "energy_uj", "0")
    probes = [*rapl.rapl_probes(host), *rapl.rapl_probes(links)]
    for folder, joules in zip(domains, (60, 7), strict=True):
        machine.write(host / folder / "energy_uj", f"{joules}000000")
    assert [(p.component, p.joules(1)) for p in probes] == [("cpu", 60), ("ram", 7)] * 2
