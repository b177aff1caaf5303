"""One module for each vendor, named after its `Device.kind` and holding a `VENDOR`.

A new module is found by itself.
"""

from importlib import import_module
from pkgutil import iter_modules

from suite.core.errors import Unsupported
from suite.hardware.cards import Card
from suite.hardware.vendor import Vendor

KINDS = tuple(module.name for module in iter_modules(__path__))


def vendor_of(kind: str) -> Vendor:
    """For a `Device.kind`, `cpu` included."""
    return Vendor() if kind == "cpu" else import_module(f"{__name__}.{kind}").VENDOR


def all_vendors() -> list[Vendor]:
    """In the order in which `hw=auto` tries them."""
    return [vendor_of(kind) for kind in KINDS]


def visible_cards(kind: str | None = None) -> list[Card]:
    """Every vendor's. A silent driver is refused if it is of that `kind`, or no other has a card."""
    found, faults = [], {}
    for name in KINDS:
        try:
            found += vendor_of(name).visible_cards()
        except Unsupported as fault:
            faults[name] = fault
    for name, error in faults.items():
        if name == kind or not found:
            raise error
    return found
