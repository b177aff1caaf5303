import csv
import json
from dataclasses import fields
from pathlib import Path

import pytest

from suite.config.request import read_request
from suite.core.errors import Refusal
from suite.outbox.copies import copy_out
from suite.preflight import doctor
from suite.summary.emissions import COLUMNS
from tests.support.results import measured

TIMED = ("model=toy_mlp", "dataset=synthetic", "max_time=1", "energy.sample_s=0.25")


def test_the_users_experiment_name_tags_and_run_name_reach_mlflow(suite, quick, store, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "bids")
    assert suite(*quick, *TIMED, "tags.team=vision (2)", "run_name=first try")[0] == 0
    (result,) = store.results({"experiment": ["bids"], "tags.team": ["vision (2)"]})
    run = store.client.get_run(result.run_id)
    assert (run.info.run_name, run.data.tags["team"]) == ("first try", "vision (2)")
    assert [each.dataset.name for each in run.inputs.dataset_inputs] == ["synthetic"]
    assert run.data.metrics["system/system_memory_usage_megabytes"] > 10
    assert 0 <= run.data.metrics["system/cpu_utilization_percentage"] <= 100
    assert read_request(["experiment=typed"]).trials[0].spec.experiment == "typed"


def test_codecarbons_settings_take_effect_and_are_named(suite, quick, store, monkeypatch):
    settings = (
        "[codecarbon]\ncountry_iso_code = FRA\npue = 1.2\nforce_ram_power = 7\noutput_dir = .\n"
    )
    Path(".codecarbon.config").write_text(settings)
    monkeypatch.setenv("CODECARBON_PUE", "1.5")
    (result,) = json.loads(suite(*quick, *TIMED, "--json")[1])
    metrics, observed = result["metrics"], result["observed"]
    assert observed["energy_detail"]["ram"] == "your flat 7 W"
    assert observed["energy_settings"] == [
        "the grid of FRA (CodeCarbon's country_iso_code)",
        "a PUE of 1.5 on the CO2 (CodeCarbon's pue)",
        "memory of 7 W (CodeCarbon's force_ram_power)",
    ]
    assert 0.02 < metrics["co2_kg"] / (1.5 * metrics["energy_kwh"]) < 0.1  # France's kg per kWh
    text = store.artifact_text(result["run_id"], "emissions.csv")
    assert text == Path("emissions.csv").read_text()
    (row,) = csv.DictReader(text.splitlines())
    assert float(row["energy_consumed"]) == pytest.approx(1.5 * metrics["energy_kwh"])
    assert (float(row["emissions"]), float(row["ram_power"])) == (
        metrics["co2_kg"],
        pytest.approx(7),
    )
    for command in ("runs", "compare"):
        assert "CO2" in suite(command)[1]
    assert "CO2" in suite("report", "--format", "txt")[1]


def test_our_keys_win_and_can_switch_codecarbons_off(monkeypatch):
    monkeypatch.setenv("CODECARBON_COUNTRY_ISO_CODE", "FRA")
    monkeypatch.setenv("CODECARBON_PUE", "1.5")
    energy = read_request(["energy.grid_g_per_kwh=300"]).trials[0].spec.energy
    assert (energy.country, energy.grid_g_per_kwh, energy.pue) == (None, 300, 1.5)
    assert read_request(["energy.codecarbon=false"]).trials[0].spec.energy.pue is None


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("CODECARBON_SAVE_TO_API", "true", "none of CodeCarbon's online services"),
        ("CODECARBON_REGION", "quebec", "force_carbon_intensity_g_co2e_kwh"),
        ("CODECARBON_PUE", "1,5", "not a number from 1 to 10"),
        ("MLFLOW_EXPERIMENT_ID", "3", "MLFLOW_EXPERIMENT_NAME"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value)
    with pytest.raises(Refusal, match=cause):
        read_request([])


def test_emissions_csv_has_codecarbons_own_columns():
    from codecarbon.output_methods.emissions_data import EmissionsData

    assert [field.name for field in fields(EmissionsData)] == list(COLUMNS)


@pytest.mark.parametrize(
    "earlier",
    [
        b"timestamp,project_name\nthen,old",
        b"\xef\xbb\xbftimestamp,project_name\r\nthen,old\r\n",
        b"timestamp,project_name\r\nthen,caf\xe9\r\n",
    ],
    ids=["no last line end", "byte order mark", "Windows-1252"],
)
def test_a_row_is_added_to_an_emissions_file_that_another_program_saved(
    earlier, tmp_path, monkeypatch
):
    monkeypatch.setenv("CODECARBON_OUTPUT_DIR", str(tmp_path))
    (theirs := tmp_path / "emissions.csv").write_bytes(earlier)
    (artifacts := tmp_path / "artifacts").mkdir()
    (artifacts / "emissions.csv").write_text("project_name,timestamp\nnew,now\n")
    copy_out(read_request([]).trials[0], measured(), artifacts)
    assert theirs.read_bytes().splitlines() == [*earlier.splitlines(), b"now,new"]


def test_doctor_names_the_forced_power_that_a_trial_would_use(suite, monkeypatch):
    monkeypatch.setenv("CODECARBON_FORCE_RAM_POWER", "7")
    monkeypatch.setattr(doctor, "_frameworks", lambda _: [])
    assert "your flat 7 W" in suite("doctor", "hw=cpu", "framework=lightning")[1]
