"""What a trial asks of Ray and Slurm, given what their clusters declare."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.cluster import ray_, slurm, slurm_text
from suite.cluster.machines import Machine, suitable
from suite.cluster.slurm import sbatch_parameters
from suite.config.launcher import Launcher
from suite.core.errors import Refusal, Unsupported
from tests.support.machines import Machine as FakeMachine
from tests.support.specs import requested_spec

SINFO = """\
c1|cpu*|up|idle|64|250000|(null)|(null)
a1|gpu|up|mixed|128|1000000|gpu:nvidia_a100-sxm4-80gb:8(S:0,1),shard:a100:64(S:0-1)|ib
a2|gpu|up|allocated|128|1000000|gpu:nvidia_a100-sxm4-80gb:8(S:0,1)|ib
a3|gpu|up|drained|128|1000000|gpu:nvidia_a100-sxm4-80gb:8|ib
m1|gpu|up|idle|32|100000|gpu:a100_1g.10gb:14|(null)
v1|gpu|up|idle~|40|380000|gpu:4|volta,v100
h1|gpu|up|idle*|96|2000000|gpu:h100:8|(null)
h2|closed|down|idle|96|2000000|gpu:h100:8|(null)
t1|gpu|up|idle|16|64000|(null)|t4
"""


def asked_of_slurm(*words, **settings):
    spec = requested_spec(*words)
    machines = suitable(spec, slurm_text.machines_of(SINFO), {})
    return sbatch_parameters(spec, machines, Launcher("slurm", **settings))


@pytest.mark.parametrize(
    ("words", "settings", "expected"),
    [
        ("hw=a100 devices=4 nodes=2", {}, {"gres": "gpu:nvidia_a100-sxm4-80gb:4", "nodes": 2}),
        ("hw=auto", {"time": 90}, {"gres": "gpu:nvidia_a100-sxm4-80gb:1", "time": 2}),
        ("hw=v100 devices=2", {}, {"gres": "gpu:2", "constraint": "v100", "exclusive": True}),
        ("hw=v100", {"exclusive": False}, {"cpus_per_task": 10, "mem": "95000M"}),
        ("hw=t4", {"exclusive": False}, {"constraint": "t4", "exclusive": True}),
        (
            "hw=cpu devices=2 threads=8",
            {"exclusive": False},
            {"partition": "cpu", "mincpus": 16, "exclusive": True},
        ),
    ],
)
def test_a_slurm_job_asks_for_the_trials_devices(words, settings, expected):
    assert expected.items() <= asked_of_slurm(*words.split(), **settings).items()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("hw=h100", "hw=h100 is not in the cluster.*2 with 8 x nvidia_a100"),
        ("hw=a100 nodes=4", "cannot give"),
        ("hw=v100 devices=8", "cannot give"),
        ("hw=cpu threads=200", "cannot give"),
    ],
)
def test_machines_that_are_down_or_too_small_do_not_count(words, message):
    with pytest.raises(Unsupported, match=message):
        asked_of_slurm(*words.split())


@pytest.mark.parametrize(
    ("hw", "label"),
    [
        ("a100", "A100-80G"),
        ("l4", "L4"),
        ("l40s", "L40S"),
        ("rtx_3090", "GeForce-RTX-3090"),
        ("rtx_3090_ti", "GeForce-RTX-3090-Ti"),
        ("rtx_4090", "rtx4090"),
        ("rtx_a5500", "RTX-A5500"),
        ("mi250x", "AMD-Instinct-MI250X-MI250"),
        ("mi300x", "AMD-Instinct-MI300X-OAM"),
        ("tpu_v5e", "TPU-V5LITEPOD"),
        ("tpu_v5p", "TPU-V5P"),
        ("gaudi", "Intel-GAUDI"),
        ("m2", "M2-Max"),
    ],
)
def test_a_declared_name_finds_its_device_and_no_other(hw, label):
    others = ["A10G", "L40", "GeForce-RTX-3090-Ti", "GeForce-RTX-3090", "TPU-V5P", "M40", "L4"]
    machines = [Machine(name, 8, name, "GPU", 1) for name in dict.fromkeys([*others, label])]
    assert [m.label for m in suitable(requested_spec(f"hw={hw}"), machines, {})] == [label]


def test_ray_is_asked_for_the_type_the_count_and_the_whole_machine():
    def node(name, alive=True, **resources):
        return {"NodeID": name, "Alive": alive, "Resources": resources}

    tpu = {"accelerator_type:TPU-V4": 1, "TPU": 4}
    machines = ray_.machines_of(
        [node("head", CPU=0), node("t", CPU=240, **tpu), node("dead", False, CPU=480, **tpu)]
    )
    spec = requested_spec("hw=tpu_v4", "devices=2")
    wanted = {"TPU": 2, "accelerator_type:TPU-V4": 0.001}
    assert ray_.bundle(spec, suitable(spec, machines, {}), True) == {**wanted, "CPU": 240}
    assert ray_.bundle(spec, suitable(spec, machines, {}), False) == {**wanted, "CPU": 120}


@given(st.lists(st.integers(1, 256), min_size=1, max_size=8))
def test_no_ray_machine_has_room_for_two_cpu_trials(sizes):
    machines = [Machine(str(number), cpus) for number, cpus in enumerate(sizes)]
    wanted = ray_.bundle(requested_spec("hw=cpu"), machines, exclusive=False)["CPU"]
    assert wanted <= max(sizes) < 2 * wanted


def test_only_a_job_that_breaks_a_limit_by_itself_is_hopeless():
    reasons = ["PartitionTimeLimit", "QOSMaxGRESPerJob", "Resources", "QOSMaxJobsPerUserLimit"]
    listing = "".join(f"{n}|PENDING||{reason}\n" for n, reason in enumerate(reasons))
    entries = slurm_text.entries_of(listing).values()
    assert [entry.is_hopeless for entry in entries] == [True, True, False, False]


@pytest.fixture
def login_node(monkeypatch, tmp_path):
    node = FakeMachine(monkeypatch, tmp_path)
    monkeypatch.setenv("PATH", str(node.root / "bin"))
    (node.root / "bin/cat").symlink_to("/bin/cat")
    node.program("sinfo", {"*": SINFO})
    node.program("squeue", {"*--all*": "7|RUNNING|a1|None\n", "*": ""})
    for name in ("sbatch", "srun", "scancel"):
        node.program(name, {"*": ""})
    return node


def test_a_job_in_a_hidden_partition_is_not_taken_for_lost(login_node):
    assert slurm.SlurmEngine(Launcher("slurm")).entry("7", since=0).state == "RUNNING"


def test_a_missing_srun_is_refused_by_name(login_node):
    (login_node.root / "bin/srun").unlink()
    with pytest.raises(Refusal, match="needs srun"):
        slurm.SlurmEngine(Launcher("slurm"))


def test_a_users_default_filter_hides_no_job(login_node, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "another")
    login_node.write("bin/squeue", '#!/bin/sh\necho "[$SQUEUE_PARTITION]"')
    assert slurm_text.slurm("squeue") == "[]\n"


def test_sbatch_variables_never_override_what_a_trial_asks_for(login_node, monkeypatch, tmp_path):
    kept = {"SBATCH_ACCOUNT", "SBATCH_TIMELIMIT"}
    dropped = {"SBATCH_GRES", "SBATCH_GPUS", "SBATCH_JOB_NAME", "SBATCH_WAIT", "SBATCH_QOS"}
    for name in kept | dropped:
        monkeypatch.setenv(name, "1")
    executor = slurm._Executor(tmp_path)
    executor.update_parameters(additional_parameters={"gres": "gpu:1", "qos": "long"})
    assert set(executor._make_submission_command(tmp_path)) & (kept | dropped) == dropped
