"""CodeCarbon's own settings, from where it reads them. Each takes effect, or is refused."""

import configparser
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from suite.config.schema import SHORTEST_SAMPLE_S, EnergyKeys
from suite.core.errors import Refusal, suggestion
from suite.core.spec import EnergySettings
from suite.tables.text import read_text

_FILE, _SECTION, _PREFIX = ".codecarbon.config", "codecarbon", "codecarbon_"
_IGNORE = "Or add energy.codecarbon=false, with which suite reads none of CodeCarbon's settings."
# These become fields of EnergySettings, unless the user has typed our keys for them.
_GRID = {"country_iso_code": "country", "force_carbon_intensity_g_co2e_kwh": "grid_g_per_kwh"}
_POWER = {"pue": "pue", "force_cpu_power": "cpu_power_w", "force_ram_power": "ram_power_w"}
# The least and the most of each number.
_NUMBERS = {
    **dict.fromkeys(("force_cpu_power", "force_ram_power"), (0.1, 100_000)),
    "force_carbon_intensity_g_co2e_kwh": (0, 5000),
    "measure_power_secs": (SHORTEST_SAMPLE_S, 86_400),
    "pue": (1, 10),
    "wue": (0, 100),
}
# These shape emissions.csv, or CodeCarbon's own messages.
_OUTPUT = ("project_name", "experiment_id", "wue", "save_to_file", "output_dir", "output_file")
_APPLIED = (*_GRID, *_POWER, *_OUTPUT, "measure_power_secs", "log_level")
# CodeCarbon's `login` writes these. There as here, they do nothing until save_to_api is on.
_ACCOUNT = (
    *("api_key", "api_endpoint", "api_call_interval", "organization_id", "project_id"),
    *("experiment_name", "prometheus_url"),
)
_OFFLINE = "suite uses none of CodeCarbon's online services"
_LIVE_GRID = f"{_OFFLINE}. Give country_iso_code or force_carbon_intensity_g_co2e_kwh"
_NO_UPLOAD = f"{_OFFLINE}. Each run has an emissions.csv"
_COUNTERS = "suite reads the counters of the trial's processor and memory where there are any"
_FORCED = f"{_COUNTERS}. For an estimate in their place, give force_cpu_power"
_REGIONAL = ("region", "cloud_provider", "cloud_region")
_BY_COUNTRY = "suite knows only whole countries' grids. Add force_carbon_intensity_g_co2e_kwh"
# By key: the values that describe what suite does anyway, and what to do instead of any other.
_FIXED: dict[str, tuple[tuple[str, ...], str]] = {
    **dict.fromkeys(("save_to_api", "save_to_prometheus", "save_to_logfire"), (("false",), _NO_UPLOAD)),
    **dict.fromkeys(("electricitymaps_api_token", "co2_signal_api_token"), ((), _LIVE_GRID)),
    **dict.fromkeys(("force_mode_cpu_load", "force_mode_constant"), (("false",), _FORCED)),
    **dict.fromkeys(_REGIONAL, ((), _BY_COUNTRY)),
    "emissions_endpoint": ((), _NO_UPLOAD),
    "use_national_grid_eso_api": (("false",), _LIVE_GRID),
    "save_to_logger": (("false",), "Each run has an emissions.csv"),
    "output_methods": (("csv",), _NO_UPLOAD),
    "on_csv_write": (("append", "update"), "Each trial adds one row"),
    "tracking_mode": (("machine",), "A trial has the processor to itself, and is billed all of it"),
    "allow_multiple_runs": (("true", "false"), "Trials on one device take turns"),
    "rapl_include_dram": (("true",), _COUNTERS),
    "rapl_prefer_psys": (("false",), f"{_COUNTERS}. For the whole machine, give energy.wall_log"),
    "gpu_ids": ((), "Only the trial's devices are metered. Choose them with device_ids=[N]"),
    "country_2letter_iso_code": ((), "Give country_iso_code, such as DEU"),
}  # fmt: skip
_LOG_LEVELS = ("debug", "info", "warning", "error", "critical")


def _read(outranked: set[str]) -> dict[str, str]:
    """The settings that apply. A variable wins over this folder's file, and that over the home's."""
    found: dict[str, tuple[str, str]] = {}  # each value, and where it is set
    for path in (Path(os.path.expanduser("~"), _FILE), Path.cwd() / _FILE):
        found |= {key: (value, f"{key} in {path}") for key, value in _section(path).items()}
    for name, value in os.environ.items():
        if name.lower().startswith(_PREFIX):
            found[name.lower().removeprefix(_PREFIX)] = (value.strip(), name)
    if "country_iso_code" in found:  # the two-letter code would only repeat it
        found.pop("country_2letter_iso_code", None)
    if "force_carbon_intensity_g_co2e_kwh" in found:  # with a stated intensity, the region is moot
        outranked = outranked | set(_REGIONAL)
    found = {key: each for key, each in found.items() if key not in outranked}
    for key, (value, place) in found.items():
        if value and (problem := _problem(key, value)):
            raise Refusal(f"CodeCarbon's setting {place} cannot take effect. {problem} {_IGNORE}")
    settings = {key: value for key, (value, _) in found.items() if value and key in _APPLIED}
    if "output_dir" in settings or "output_file" in settings:
        folder = os.path.abspath(os.path.expanduser(settings.get("output_dir", ".")))
        settings["output_dir"] = folder
        if not os.path.isdir(folder):
            raise Refusal(f"CodeCarbon's output_dir {folder} is no folder. Create it. {_IGNORE}")
    return settings


def _section(path: Path) -> dict[str, str]:
    if not os.path.isfile(path):
        return {}
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(read_text(path, max_mb=1), str(path))
    except configparser.Error as error:  # its text would quote a line, which may hold a key
        line = getattr(error, "lineno", None) or getattr(error, "errors", [[1]])[0][0]
        raise Refusal(
            f"Cannot read {path}, line {line}. Write [{_SECTION}], and under it each key once, as "
            f"key = value. {_IGNORE}"
        ) from None
    sections = [name for name in parser.sections() if name.strip().lower() == _SECTION]
    if parser.sections() and not sections:
        raise Refusal(f"{path} has no section [{_SECTION}]. Rename its section. {_IGNORE}")
    return {k: value.strip("'\" ") for name in sections for k, value in parser[name].items()}


def _problem(key: str, value: str) -> str | None:
    if key in _FIXED:
        accepted, way_out = _FIXED[key]
        return None if value.lower() in accepted else f"{way_out}."
    if key in _NUMBERS:
        low, high = _NUMBERS[key]
        with suppress(ValueError):
            if low <= float(value) <= high:
                return None
        return f"'{value[:40]}' is not a number from {low:g} to {high:,}. Write one such as 1.5."
    choices = {"log_level": _LOG_LEVELS, "save_to_file": ("true", "false")}.get(key)
    if choices and value.lower() not in choices:
        return suggestion(value, choices)
    if key in (*_APPLIED, *_ACCOUNT):
        return None
    offer = suggestion(key, _APPLIED)
    return offer if offer.startswith("Did") else "Leave it out."


def energy_settings(keys: EnergyKeys) -> EnergySettings:
    """Our keys, with CodeCarbon's settings for what they leave open. A typed grid replaces its grid."""
    energy = EnergySettings(**keys.model_dump(exclude={"codecarbon"}))
    outranked = {"pue"} if energy.pue else set()
    if energy.country or energy.grid_g_per_kwh is not None:
        outranked |= {*_GRID, *_REGIONAL}
    applied = _read(outranked) if keys.codecarbon else {}
    changes: dict[str, Any] = {
        ours: float(applied[key]) if key in _NUMBERS else applied[key]
        for key, ours in (_GRID | _POWER).items()
        if key in applied
    }
    if "measure_power_secs" in applied:  # it is the longest gap that the user accepts
        changes["sample_s"] = min(energy.sample_s, float(applied["measure_power_secs"]))
    return replace(energy, **changes, from_codecarbon=applied)
