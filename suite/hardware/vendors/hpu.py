"""Intel Gaudi cards, from hl-smi."""

import re
from dataclasses import replace

from suite.core.errors import Unsupported
from suite.core.spec import TrialSpec
from suite.hardware import cards
from suite.hardware.cards import Card, Reading, number_in, share_in
from suite.hardware.vendor import Vendor

_PCI_VENDOR = "0x1da3"
# A card's two lines in the table.
_ROW = re.compile(
    r"^\|\s+(?P<index>\d+)\s+(?P<name>HL-\S+)[^|\n]*\|\s*(?P<bus>\S+).*\n"
    r"\|[^|\n]*?(?P<watts>\S+)\s+/\s+(?P<cap>\S+)\s*\|"
    r"[^|/\n]*/\s*(?P<mebibytes>\S+)\s*\|\s*(?P<busy>\S+)",
    re.MULTILINE,
)


class Gaudi(Vendor):
    """Cards go by their module's id, by which the PyTorch bridge picks them. It is not the index."""

    masks = ("HABANA_VISIBLE_MODULES",)
    power_source = "hl-smi power"

    def all_cards(self) -> list[Card]:
        if not (found := parse_cards(cards.first_output_of("hl-smi"))):
            if cards.pci_devices(_PCI_VENDOR):
                raise Unsupported(
                    "This machine has a Gaudi, but hl-smi does not list it. Mend the driver until "
                    "it does, or type hw=cpu."
                )
            return []
        listing = cards.first_output_of("hl-smi", "-Q", "index,module_id", "-f", "csv,noheader")
        modules = {int(index): module for index, module in re.findall(r"(\d+), *(\d+)", listing)}
        if len(found) > 1 and any(card.index not in modules for card in found):
            raise Unsupported(
                "hl-smi gives these Gaudi cards no module ids, so a trial could train on one and "
                "meter another. Run in a container that holds one card, or type hw=cpu."
            )
        return [replace(card, id=modules.get(card.index, card.id)) for card in found]

    def check_request(self, spec: TrialSpec) -> None:
        if spec.framework == "keras":
            raise Unsupported("TensorFlow no longer runs on Gaudi. Type framework=lightning.")
        if spec.precision not in ("fp32", "bf16"):
            raise Unsupported(
                f"On Gaudi, suite trains in fp32 or bf16, not {spec.precision}. Type precision=bf16."
            )

    def variables(self, spec: TrialSpec, python: str) -> dict[str, str]:
        variables, ids = {"PT_HPU_LAZY_MODE": "0" if spec.compiles else "1"}, spec.found_device.ids
        if ids and all(map(str.isdecimal, ids)):  # a lone card may have no module id
            variables["HABANA_VISIBLE_MODULES"] = ",".join(ids)
        return variables

    def rank_variables(self, card_id: str) -> dict[str, str]:
        """Without it the bridge takes any free card, which need not be the one that we meter."""
        return {"HLS_MODULE_ID": card_id} if card_id.isdecimal() else {}

    def readings(self, boards: list[str]) -> dict[str, Reading]:
        return parse_readings(cards.output_of("hl-smi"))


VENDOR = Gaudi()


def parse_cards(table: str) -> list[Card]:
    """From the table that `hl-smi` prints."""
    driver = re.search(r"\| Driver Version:\s+([^\s|]+)", table)
    return [
        Card(
            kind="hpu",
            index=int(row["index"]),
            name=row["name"],
            id=row["bus"],
            board=row["bus"],
            memory_gb=(size := number_in(row["mebibytes"])) and round(size / 1024, 1),
            power_limit_w=number_in(row["cap"]),
            bus=row["bus"],
            driver=driver[1] if driver else None,
        )
        for row in _ROW.finditer(table)
    ]


def parse_readings(table: str) -> dict[str, Reading]:
    """By PCI address, from the table that `hl-smi` prints."""
    return {
        row["bus"]: Reading(number_in(row["watts"]), share_in(row["busy"]))
        for row in _ROW.finditer(table)
    }
