"""What the supervisor needs from an accelerator's vendor. Each module in `vendors/` has one."""

from functools import partial

from suite.core.device import Device
from suite.core.spec import TrialSpec
from suite.hardware.cards import Card, Reading, masked_by_id
from suite.hardware.power import MonitorProbe, Poller, Probe


class Vendor:
    """Detection, selection, visibility and the meter. These defaults are a CPU's: no cards."""

    masks: tuple[str, ...] = ()  # the variables with which users hide cards
    power_source = ""  # where `readings` come from, in words

    def all_cards(self) -> list[Card]:
        """Raises Unsupported where the hardware is there and its driver does not answer."""
        return []

    def visible_cards(self) -> list[Card]:
        """Those that the user's `masks` leave."""
        return masked_by_id(self.all_cards(), *self.masks)

    def cards_of(self, device: Device) -> list[Card]:
        """The cards that a trial uses on this machine, in the order of its ranks."""
        by_id = {card.id: card for card in self.all_cards()}
        return [by_id[name] for name in device.ids if name in by_id]

    def check_group(self, spec: TrialSpec, chosen: list[Card]) -> None:
        """Raises Unsupported if these cards cannot train one model together."""

    def check_request(self, spec: TrialSpec) -> None:
        """Raises Unsupported for a framework or a setting that cannot work on the device."""

    def hiding_variables(self) -> dict[str, str]:
        """Those that keep a worker off this vendor's cards, when the trial uses others."""
        return {}

    def variables(self, spec: TrialSpec, python: str) -> dict[str, str]:
        """Those that show the trial's cards to every rank of the interpreter `python`."""
        return {}

    def rank_variables(self, card_id: str) -> dict[str, str]:
        """Those that only the rank of this card gets."""
        return {}

    def pcie_link(self, card: Card) -> dict[str, int | None] | None:
        """Its `width`, `generation`, `max_width` and `max_generation`; None if we cannot ask."""
        return None

    def process_ids(self, card: Card) -> list[int] | None:
        """Of those that compute on the card; None if we cannot ask."""
        return None

    def readings(self, boards: list[str]) -> dict[str, Reading]:
        """The power now, by board. It may take a second, and may cover other boards too."""
        return {}

    def probes(self, device: Device) -> list[Probe]:
        """The meter of the trial's cards: by default, their `readings` integrated."""
        used = self.cards_of(device)
        limits = {card.board: card.power_limit_w for card in used}
        if not used:
            return [Probe("its monitor no longer lists it")]
        if sum(card.board in limits for card in self.all_cards()) > len(used):
            return [
                Probe("it shares its board's one meter with a device that the trial does not use")
            ]
        limit_w = sum(filter(None, limits.values())) if all(limits.values()) else None
        poller = Poller(partial(self.readings, list(limits)))
        return [MonitorProbe(poller, list(limits), self.power_source, limit_w)]

    def host_probes(self) -> list[Probe]:
        """Meters of the CPU and memory, where this vendor made the machine too."""
        return []
