"""A report, and the formats that the modules of `render/` give it."""

import pkgutil
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from suite.cost.study import Study
from suite.report import render
from suite.report.curves import QualityCurves
from suite.report.document import Document
from suite.report.sections import document_of

if TYPE_CHECKING:
    from suite.report.plots import Painter


@cache
def renderers() -> dict[str, ModuleType]:
    """By each file ending that chooses one."""
    names = (f"{render.__name__}.{each.name}" for each in pkgutil.iter_modules(render.__path__))
    return {ending: module for module in map(import_module, names) for ending in module.ENDINGS}


@dataclass(frozen=True)
class Report:
    """One study, ready to be written in any format."""

    study: Study
    curves: QualityCurves
    command: str  # makes this report again

    @cached_property
    def document(self) -> Document:
        """Its words, tables and figures."""
        return document_of(self.study, self.curves, self.command)

    @cached_property
    def painter(self) -> "Painter":
        """Draws its figures, each once."""
        from suite.report.plots import Painter  # Matplotlib is slow to import

        return Painter()

    def text(self, kind: str) -> str:
        """To be printed. `kind` is a file ending."""
        return str(renderers()[kind].render(self, None))

    def write(self, path: Path, kind: str) -> None:
        """A format may put further files beside `path`."""
        content = renderers()[kind].render(self, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)

    def write_pictures(self, folder: Path) -> None:
        """One PNG for each figure."""
        for figure in self.document.figures:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{figure.name}.png").write_bytes(self.painter.png(figure))
