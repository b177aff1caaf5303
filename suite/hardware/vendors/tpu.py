"""TPU chips, from the PCI bus. The cloud's metadata service is never asked."""

from suite.core.device import Device
from suite.core.errors import Unsupported
from suite.core.spec import TrialSpec
from suite.hardware import cards
from suite.hardware.cards import Card
from suite.hardware.power import Probe
from suite.hardware.vendor import Vendor

_PCI_VENDOR = "0x1ae0"
# By PCI device id, as in Google's tpu-info: the version, and a chip's memory in GB.
_CHIPS = {
    "0x0027": ("v3", 32),
    "0x005e": ("v4", 32),
    "0x0063": ("v5e", 16),
    "0x0062": ("v5p", 95),
    "0x006f": ("v6e", 32),
}
_V2_SUBSYSTEM = "0x004e"  # it shares v3's device id
# The grids in which the chips of one host are wired, by their number.
_CHIP_BOUNDS = {1: "1,1,1", 2: "1,2,1", 4: "2,2,1", 8: "2,4,1"}
_FIND_LIBTPU = (
    "import importlib.util as u; print(*u.find_spec('libtpu').submodule_search_locations)"
)


class Google(Vendor):
    """Chips go by their place on the PCI bus."""

    masks = ("TPU_VISIBLE_CHIPS",)

    def all_cards(self) -> list[Card]:
        found: list[Card] = []
        for folder in cards.pci_devices(_PCI_VENDOR):
            if chip := _CHIPS.get(cards.read(folder / "device")):
                is_v2 = cards.read(folder / "subsystem_device") == _V2_SUBSYSTEM
                version, size_gb = ("v2", 16) if is_v2 else chip
                name, index, bus = f"TPU {version}", len(found), folder.name
                found.append(Card("tpu", index, name, str(index), bus, ["bf16"], size_gb, bus=bus))
        return found

    def check_group(self, spec: TrialSpec, chosen: list[Card]) -> None:
        if spec.nodes > 1:
            raise Unsupported(f"A trial on {chosen[0].name} runs on one machine. Type nodes=1.")
        if len(chosen) not in _CHIP_BOUNDS:
            raise Unsupported("TPU chips work in grids. Type devices=1, 2, 4 or 8.")

    def check_request(self, spec: TrialSpec) -> None:
        device = spec.found_device
        if spec.compile is False or spec.precision not in ("bf16", "fp32"):
            raise Unsupported(
                "A TPU runs only compiled graphs, in bf16 or fp32. Type precision=bf16, and leave compile out."
            )
        if spec.framework == "lightning" and device.hw in ("tpu_v2", "tpu_v3"):
            raise Unsupported(
                f"A Lightning rank would use only one of the two cores of a {device.name} chip. Type framework=keras."
            )

    def hiding_variables(self) -> dict[str, str]:
        return {"PJRT_DEVICE": "CPU", **self._host_description(1)}

    def variables(self, spec: TrialSpec, python: str) -> dict[str, str]:
        device = spec.found_device
        variables = {"PJRT_DEVICE": "TPU", "TPU_VISIBLE_CHIPS": ",".join(device.ids)}
        if spec.framework == "keras" and device.hw not in ("tpu_v2", "tpu_v3", "tpu_v4"):
            # TensorFlow reaches later chips only through libtpu as a plug-in, loaded on import.
            # The environment's own is the one that it was built for; a TPU VM has one in /lib.
            folder = cards.first_output_of(python, "-c", _FIND_LIBTPU).strip() or "/lib"
            variables["NEXT_PLUGGABLE_DEVICE_USE_C_API"] = "true"
            variables["TF_PLUGGABLE_DEVICE_LIBRARY_PATH"] = f"{folder}/libtpu.so"
        return variables | self._host_description(len(device.ids))

    def probes(self, device: Device) -> list[Probe]:
        return [Probe("a TPU does not report its power")]

    def _host_description(self, chips: int) -> dict[str, str]:
        """What the runtime would otherwise ask the metadata service, as soon as it is imported."""
        if not (found := self.all_cards()):
            # Wherever torch_xla is installed, Lightning has it look for chips.
            return {"TPU_SKIP_MDS_QUERY": "1", "TPU_ACCELERATOR_TYPE": "none"}
        version = found[0].name.removeprefix("TPU ")
        # The type counts cores, of which the e chips have one and the others two.
        cores = len(found) * (1 if version.endswith("e") else 2)
        return {
            "TPU_SKIP_MDS_QUERY": "1",
            "TPU_ACCELERATOR_TYPE": f"{version.replace('v5e', 'v5litepod')}-{cores}",
            "TPU_WORKER_ID": "0",
            "TPU_WORKER_HOSTNAMES": "localhost",
            "TPU_HOST_BOUNDS": "1,1,1",
            "TPU_CHIPS_PER_HOST_BOUNDS": _CHIP_BOUNDS[chips],
            "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0",
        }


VENDOR = Google()
