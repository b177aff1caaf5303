"""The results folder: one table, one bundle and the logs, which grow from one call to the next."""

import json
import textwrap
import time
import zipfile
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from acceptance.case import Case
from acceptance.verdicts import NOT_RUN

_WIDTH = 120


@dataclass(frozen=True)
class Row:
    """How one case ended."""

    state: str = NOT_RUN
    detail: str = ""
    seconds: float = 0


class OtherDevice(Exception):
    """The folder holds the results of another kind of device."""


class Record:
    """Opens a results folder, or starts one. A case that runs again replaces its row."""

    def __init__(self, folder: Path, device: str, stages: dict[str, list[Case]]) -> None:
        self.folder, self.bundle = folder, folder / "bundle.zip"
        self._device, self._stages = device, stages
        self.experiment = time.strftime("gpu-check-%Y%m%d-%H%M%S")
        self.rows: dict[str, Row] = {}
        if (path := folder / "results.json").exists():
            earlier = json.loads(path.read_text())
            if earlier["device"] != device:
                raise OtherDevice(f"{folder} holds results for {earlier['device']}, not {device}")
            self.experiment = earlier["experiment"]
            self.rows = {name: Row(**row) for name, row in earlier["cases"].items()}
        folder.mkdir(parents=True, exist_ok=True)

    def add(self, name: str, row: Row, logs: list[Path]) -> None:
        """Writes at once, so that a call that is killed keeps every case that had ended."""
        self.rows[name] = row
        cases = {name: asdict(row) for name, row in self.rows.items()}
        whole = {"device": self._device, "experiment": self.experiment, "cases": cases}
        self._write("results.json", json.dumps(whole, indent=1))
        self._write("table.txt", self.table())
        self._add_logs(logs)

    def table(self) -> str:
        """Every case of every stage, with those that have yet to run."""
        lines, states = [f"gpu-check on {self._device}"], Counter[str]()
        for stage, cases in self._stages.items():
            rows = {case.name: self.rows.get(case.name, Row()) for case in cases}
            states.update(row.state for row in rows.values())
            if any(case.name in self.rows for case in cases):
                lines += ["", f"{stage}:", *(line(name, row) for name, row in rows.items())]
            else:
                lines += ["", f"{stage}: not run"]
        if "bundle" in self.rows:
            lines += ["", line("bundle", self.rows["bundle"])]
        counts = ", ".join(f"{count} {state}" for state, count in states.most_common())
        return "\n".join([*lines, "", f"Of {states.total()} cases: {counts}.", ""])

    def _write(self, name: str, text: str) -> None:
        (unfinished := self.folder / f".{name}").write_text(text, encoding="utf-8")
        unfinished.replace(self.folder / name)

    def _add_logs(self, logs: list[Path]) -> None:
        path, unfinished = self.folder / "logs.zip", self.folder / ".logs.zip"
        contents = {}
        if path.exists():
            with zipfile.ZipFile(path) as earlier:
                contents = {name: earlier.read(name) for name in earlier.namelist()}
        contents |= {log.name: log.read_bytes() for log in logs}
        with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in contents.items():
                archive.writestr(name, content)
        unfinished.replace(path)


def line(name: str, row: Row) -> str:
    """A row of the table, wrapped to fit a terminal."""
    start = f"  {name:24}{row.state:8}" + (f"{row.seconds:4.0f} s  " if row.detail else "")
    indent = " " * len(start)
    wrapped = textwrap.fill(
        row.detail,
        _WIDTH,
        initial_indent=start,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return wrapped or start.rstrip()
