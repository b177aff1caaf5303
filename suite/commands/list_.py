"""Lists the models, data sets, devices, precisions, frameworks, protocols, sweeps and tasks."""

from pathlib import Path
from typing import Any

from suite.commands.arguments import Parser
from suite.config import files
from suite.config.entries import DatasetEntry, ModelEntry
from suite.config.hydra_ import compose_config
from suite.config.task import metric_of, task_entry
from suite.config.user_files import DEFAULT_DATASET, open_folder, user_entry
from suite.config.values import refuse_other_choice
from suite.report.table import labelled, print_json, table

Entry = dict[str, Any]


def main(arguments: list[str]) -> int:
    """Runs `suite list`, and gives its exit status."""
    parser = Parser("list", __doc__)
    parser.add_argument("group", nargs="?", help=f"only one of: {', '.join(files.FOLDERS)}")
    parser.add_argument("-cd", "--config-dir", type=Path, help="a folder of your own config files")
    chosen = parser.read(arguments)
    groups: tuple[str, ...] = files.FOLDERS
    if chosen.group:
        groups = (chosen.group.removesuffix("s"),)
        refuse_other_choice("group", groups[0], files.FOLDERS)
    if folder := chosen.config_dir and chosen.config_dir.absolute():
        open_folder(folder)
    listing = {
        group: [_entry(group, name, folder) for name in files.options(group, folder)]
        for group in groups
    }
    if chosen.json:
        print_json(listing)
    elif chosen.group:
        print(_table(groups[0], listing[groups[0]], folder))
    else:
        names = {group: [entry["name"] for entry in entries] for group, entries in listing.items()}
        print(labelled([(group, " ".join(each)) for group, each in names.items()]))
        print("For descriptions, name a group: suite list model")
    return 0


def _values(group: str, name: str, folder: Path | None) -> Entry:
    """The values in a file. Those of a model also name its default data set."""
    if group == "task":
        return task_entry(name, folder).model_dump()
    if name in files.options(group):
        values = files.built_in_entry(group, name)
        defaults = values.get("defaults", []) if group == "model" else []
        named = [item[DEFAULT_DATASET] for item in defaults if DEFAULT_DATASET in item]
        return {**values, "dataset": named[0] if named else "digits"}
    path = files.file_of(group, name, folder)
    if group not in ("model", "dataset"):
        return user_entry(group, path)[1]
    with files.naming_the_file(path):
        config = compose_config([f"{group}='{name}'"], folder)  # it may build on another file
        ModelEntry.of(config["model"], "model")
        DatasetEntry.of(config["dataset"], "dataset")
    return {**config[group], "dataset": config["dataset"]["id"]}


def _entry(group: str, name: str, folder: Path | None) -> Entry:
    values = _values(group, name, folder)
    entry = {"name": name, "description": values.get("description") or ""}
    if group == "model":
        entry |= {
            "task": values["task"],
            "frameworks": list(values["nets"]),
            "dataset": values["dataset"],
            "target": values.get("targets", {}).get(values["dataset"]),
        }
    elif group == "dataset":
        entry["kind"] = values.get("kind", "images") if values["reader"] else "any"
    elif group == "task":
        entry |= {"data": values["data"], "metric": values["metric"]["name"]}
    return entry


def _details(group: str, entry: Entry, folder: Path | None) -> dict[str, str | None]:
    """The cells between an entry's name and its description, by column."""
    if group == "model":
        target, metric = entry["target"], metric_of(task_entry(entry["task"], folder))
        return {
            "frameworks": ", ".join(entry["frameworks"]),
            "default data": entry["dataset"],
            "its target": f"{metric.text(target['value'])}, {target['kind']}" if target else None,
        }
    if group == "task":
        return {"reads": ", ".join(entry["data"]), "metric": entry["metric"]}
    return {"holds": entry["kind"]} if group == "dataset" else {}


def _table(group: str, entries: list[Entry], folder: Path | None) -> str:
    rows = [
        {
            group: entry["name"],
            **_details(group, entry, folder),
            "description": entry["description"],
        }
        for entry in entries
    ]
    return table(list(rows[0]), [list(row.values()) for row in rows])
