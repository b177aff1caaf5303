"""Sources of energy readings, one per component."""

from suite.core.device import Device
from suite.hardware.power import Probe
from suite.hardware.vendors import all_vendors, vendor_of
from suite.measure.probes import modelled, rapl


def probes_for(device: Device) -> list[Probe]:
    """Meters where they exist, and estimates for the rest. Close them once they have been read."""
    if device.kind == "cpu":
        probes = [probe for vendor in all_vendors() for probe in vendor.host_probes()]
    else:
        probes = vendor_of(device.kind).probes(device)
    probes += rapl.rapl_probes(rapl.POWERCAP_DIR)
    counted = {probe.component for probe in probes}
    return probes + [modelled.modelled_probe(p) for p in ("cpu", "ram") if p not in counted]
