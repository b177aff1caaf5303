"""Sources of energy readings, one per component."""

from suite.core.device import Device
from suite.core.settings import EnergySettings
from suite.hardware.power import Probe
from suite.hardware.vendors import all_vendors, vendor_of
from suite.measure.probes import modelled, rapl


def probes_for(device: Device, settings: EnergySettings | None = None) -> list[Probe]:
    """Meters where they exist, and estimates for the rest. Close them once they have been read."""
    if device.kind == "cpu":
        probes = [probe for vendor in all_vendors() for probe in vendor.host_probes()]
    else:
        probes = vendor_of(device.kind).probes(device)
    probes += rapl.rapl_probes(rapl.POWERCAP_DIR)
    settings = settings or EnergySettings()
    for component, forced_w in (("cpu", settings.cpu_power_w), ("ram", settings.ram_power_w)):
        counters = [probe for probe in probes if probe.component == component]
        if forced_w is not None or not counters:
            for counter in counters:
                counter.close()
                probes.remove(counter)
            probes.append(modelled.modelled_probe(component, forced_w))
    return probes
