from dataclasses import replace

import pytest
from mlperf_logging.compliance_checker.mlp_parser import parse_file

from suite.core import spec as specs
from suite.core.errors import Refusal
from suite.summary.mllog import mllog_text

SPEC = specs.TrialSpec(
    model=specs.Model("resnet50", 1, "image_classification", "net"),
    dataset=specs.Dataset("digits", "reader"),
    recipe=specs.Recipe(image_size=32, batch_size=50, epochs=2, lr=0.1),
    protocol=specs.Protocol("full"),
    framework="keras",
    trainer="trainer",
    precision="fp32",
    batch_size=50,
    system='x :::MLLOG {"key": "run_stop"}\n',
    target=specs.Target(0.9, "custom"),
    data=specs.PreparedData(None, "f", "decoded", 10, 100, 20),
)
TRAINING = [
    {"event": "launched", "t": 5},
    {"event": "clock_started", "t": 10, "unix_time": 1_700_000_000},
    {"event": "window", "t": 11, "start": 10, "end": 11, "step": 1, "samples": 50},
    {"event": "window", "t": 12, "start": 11, "end": 12, "step": 2, "samples": 50},
    {"event": "evaluation", "t": 13, "start": 12, "end": 13, "quality": 0.5},
    {"event": "window", "t": 15, "start": 13, "end": 15, "step": 4, "samples": 100},
    {"event": "evaluation", "t": 16.5, "start": 15, "end": 16.5, "quality": 0.95},
]


def finished(stop):
    return {"event": "finished", "t": 20, "stop": stop}


def parsed(write, events, spec=SPEC):
    lines, errors = parse_file(write("mllog.txt", mllog_text(spec, events)), "5.1.0")
    assert not errors
    assert [line.timestamp for line in lines] == sorted(line.timestamp for line in lines)
    return lines


def test_mlcommons_parser_reads_the_time_to_accuracy(write):
    lines = parsed(write, [*TRAINING, finished("target")])
    last = {line.key: line for line in lines}
    assert last["run_start"].timestamp == 1_700_000_000_000
    assert last["run_stop"].timestamp - last["run_start"].timestamp == 6500
    assert last["run_stop"].value["metadata"]["status"] == "success"
    assert [line.value for line in lines if line.key == "eval_accuracy"] == [
        {"value": 0.5, "metadata": {"samples_count": 100, "epoch_num": 1}},
        {"value": 0.95, "metadata": {"samples_count": 200, "epoch_num": 2}},
    ]
    assert last["system"].value["value"] == SPEC.system
    assert "Not an MLPerf result" in lines[0].value["value"]
    assert not any(key.startswith("submission") for key in last)


@pytest.mark.parametrize(
    ("events", "changes", "cause"),
    [
        ([*TRAINING[:5], finished("recipe_end")], {}, "recipe_end"),
        ([*TRAINING[:4], finished("settled")], {"target": None}, "settled"),
        ([*TRAINING[:6], {"event": "error", "t": 15.5, "status": "killed"}], {}, "killed"),
        ([TRAINING[0], {"event": "error", "t": 6, "status": "failed"}], {"data": None}, "failed"),
        ([], {"data": None}, "unfinished"),
    ],
)
def test_a_run_that_met_no_target_is_aborted(write, events, changes, cause):
    lines = parsed(write, events, replace(SPEC, **changes))
    keys = [line.key for line in lines]
    assert lines[-1].value["metadata"] == {"status": "aborted", "stopped_by": cause}
    assert keys.count("block_start") == keys.count("block_stop")


@pytest.mark.parametrize("name", ["mllog.txt", "acme/results/box/resnet/result_0.txt"])
def test_our_own_log_cannot_be_imported_as_an_mlperf_result(read, write, name):
    with pytest.raises(Refusal, match="no MLPerf result"):
        read(write(name, mllog_text(SPEC, [*TRAINING, finished("target")])))
