"""Copies of a trial's files where Hydra's or CodeCarbon's settings ask for them."""

import csv
import shutil
from pathlib import Path

from suite.config.request import Trial
from suite.core.result import Result
from suite.core.text import note
from suite.outbox.artifacts import EMISSIONS_FILE, write_result
from suite.tables.text import read_text
from suite.tables.write import csv_text


def copy_out(trial: Trial, result: Result, artifacts: Path) -> None:
    """Makes the copies. One that fails is only reported, since the store has the originals."""
    settings = trial.spec.energy.from_codecarbon
    try:
        if output := trial.output:
            shutil.copytree(artifacts, output.folder, dirs_exist_ok=True)
            write_result(output.folder, result)
            for name, text in output.hydra_files.items():
                (output.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (output.folder / name).write_text(text, encoding="utf-8")
        is_wanted = "output_dir" in settings and settings.get("save_to_file", "").lower() != "false"
        if is_wanted and (artifacts / EMISSIONS_FILE).exists():
            name = settings.get("output_file", EMISSIONS_FILE)
            _append_row(artifacts / EMISSIONS_FILE, Path(settings["output_dir"], name))
    except OSError as error:
        note(f"The trial is kept, but its files could not be copied: {error}")


def _append_row(ours: Path, theirs: Path) -> None:
    """Appends our row under the columns that the user's file has, whichever program saved it."""
    (row,) = csv.DictReader(read_text(ours).splitlines())
    earlier = theirs.read_text("utf-8-sig", errors="replace") if theirs.exists() else ""
    header = next(csv.reader(earlier.splitlines()), None)
    lines = csv_text(header or list(row), [[row.get(name) for name in header or row]])
    with theirs.open("a", encoding="utf-8", newline="") as file:
        if earlier and not earlier.endswith("\n"):
            file.write("\n")
        file.write(lines.partition("\n")[2] if header else lines)
