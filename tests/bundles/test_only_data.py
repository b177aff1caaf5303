"""A bundle with sound checksums may still hold anything."""

import json
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from suite.core.errors import Refusal
from suite.store import bundle as bundles
from suite.store import schema
from tests.bundles.packing import pack, run_json
from tests.support.damage import json_values

RUN = json.loads(run_json())
PLACES = [*((key,) for key in RUN), *(("result", key) for key in RUN["result"])]
TIMINGS = ("train_s", "startup_s", "compile_s", "calibration_s", "warmup_s", "flops_per_sample")


@settings(max_examples=250)
@given(st.sampled_from(PLACES), json_values)
@example(("result", "target"), 10**30)
@example(("result", "target"), 10**400)
def test_any_value_in_any_field_can_be_stored_or_is_refused(place, value):
    run = json.loads(run_json())
    (run if len(place) == 1 else run["result"])[place[-1]] = value
    try:
        with bundles.open_bundle(pack({"runs/0/run.json": json.dumps(run).encode()})) as (read,):
            pass
    except Refusal:
        return
    texts = read.params | read.tags
    if read.result:
        texts |= schema.tags_of(read.result) | schema.parameters_of(read.result)
        for name, parse in schema.PARAMETERS.items():
            held = getattr(read.result, name)
            # JSON has one kind of number, so a target may come as an integer that a float rounds.
            expected = float(held) if parse is float and held is not None else held
            assert (parse(texts[name]) if name in texts else None) == expected
    assert all(isinstance(text, str) for text in texts.values())


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_FILES", 2, "more than 2 files"),
        ("MAX_FILE_BYTES", 100, "a file of over"),
        ("MAX_TOTAL_BYTES", 100, "GB"),
        ("MAX_JSON_BYTES", 100, "is over"),
    ],
)
def test_a_bundle_past_a_limit_is_refused_before_it_is_read(monkeypatch, limit, value, cause):
    path = pack()
    monkeypatch.setattr(bundles, limit, value)
    monkeypatch.setattr("zipfile.ZipFile.open", lambda *_: pytest.fail("a member was opened"))
    with pytest.raises(Refusal, match=cause):
        bundles.bundle_results(path)


def test_no_command_follows_what_a_bundle_names(suite, store, tmp_path, monkeypatch):
    Path("planted.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    (private := tmp_path / "private").mkdir()
    (private / "system.json").write_text('{"cpu": "the secret"}')
    monkeypatch.setenv("PRIVATE", "the secret")
    names = {"trainer": "planted:Trainer", "_target_": "planted.run", "directory": str(private)}
    metrics = dict.fromkeys((*TIMINGS, "throughput"), 1) | {"data_wait_s": 0, "data_wait_share": 0}
    run = json.loads(
        run_json(
            command="touch ran",
            system="${oc.env:PRIVATE}",
            observed=names,
            metrics=metrics,
            seed=None,
        )
    )
    run["tags"] = {"mlflow.source.name": "planted.py", "mlflow.artifactLocation": str(private)}
    run["params"] = {"seed": "no number", "artifact_uri": private.as_uri()}
    run["artifact_uri"] = run["artifacts"] = private.as_uri()
    files = {
        "runs/0/run.json": json.dumps(run),
        "runs/0/artifacts/spec.json": json.dumps({"format": 1, **names, "data": names}),
        "runs/0/artifacts/config.yaml": "a: !!python/object/apply:planted.run []",
    }
    assert suite("import", pack({name: text.encode() for name, text in files.items()}))[0] == 0

    commands = (["runs"], ["explain"], ["compare"], ["report", "-o", "r.md"], ["export", "y.zip"])
    outcomes = [suite(*command) for command in commands]
    assert [status for status, _, _ in outcomes] == [0] * len(commands)
    assert "the secret" not in str(outcomes) + Path("r.md").read_text()
    assert ("planted" in sys.modules, Path("ran").exists()) == (False, False)
    (result,) = store.results()
    stored = store.client.get_run(result.run_id)
    assert stored.info.artifact_uri.startswith((tmp_path / "mlruns").as_uri())
    mlflows = {tag for tag in stored.data.tags if tag.startswith("mlflow.")}
    assert mlflows == {"mlflow.runName", "mlflow.note.content"}  # both are of our own making
    assert (result.system, result.seed) == ("${oc.env:PRIVATE}", None)
