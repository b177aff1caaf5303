"""Debian's Slurm with two nodes on this machine, each with another fake card, and no accounting."""

import signal
from pathlib import Path

import pytest

from tests.cluster.engines import CARDS, start_slurm
from tests.cluster.hosts import ROOT
from tests.launch.scripted_trainer import reports, scripted, wait_for
from tests.resume.test_command import MORTAL, ON_TEXT, SHORT, write_text

pytestmark = pytest.mark.system
FAKE_CARDS = f"export PYTHONPATH={ROOT}:{ROOT / 'tests/support/fake_nvml'}"
LAUNCHER = ("launcher=slurm", "launcher.poll=0.5", f"launcher.setup=['{FAKE_CARDS}']")


@pytest.fixture(scope="module")
def host(new_host):
    host = new_host()
    start_slurm(host)
    return host


@pytest.fixture
def submit(host, tmp_path):
    def submit(*words, environment=(), **script):
        trainer = scripted(tmp_path / "reports", **script)
        return host.suite(*LAUNCHER, *trainer, "protocol=smoke", *words, environment=environment)

    yield submit
    wait_for(lambda: not host.run("squeue", "-h"))


@pytest.fixture
def workers(tmp_path):
    return lambda: reports(tmp_path / "reports")


def test_a_sweep_over_devices_runs_side_by_side_and_ends_in_one_store(submit, store, host):
    words = ("-m", "hw=v100,a100,h100", "repeats=2", "launcher.exclusive=false")
    results = submit(*words, mishap="meets_another_device").results(status=1)
    assert [r["status"] for r in results] == ["ok", "ok", "unsupported"] * 2
    assert [r["observed"]["device_name"] for r in results[:2]] == [
        CARDS[name]["name"] for name in ("V100", "A100")
    ]
    assert "hw=h100 is not in the cluster" in results[2]["reason"]
    assert {result.run_id for result in store.results()} == {r["run_id"] for r in results}
    for pair in zip(results[:2], results[3:5], strict=True):
        first, second = sorted(pair, key=lambda result: result["started_at"])
        assert second["started_at"] > first["started_at"] + first["metrics"]["train_s"]
    jobs = host.run("scontrol", "--oneliner", "show", "job")
    assert jobs.count("TresPerNode=gres:gpu:a100:1") == jobs.count("Features=v100") == 2
    assert not Path("suite-jobs").exists()


def test_one_trial_spans_both_nodes_which_never_hear_of_the_store(submit, store, workers):
    uri = {"MLFLOW_TRACKING_URI": store.location.uri}
    seen = "launcher.setup=['env > job-environment']"
    (result,) = submit("hw=cpu", "nodes=2", seen, environment=uri).results()
    assert (result["devices"], result["nodes"], len(store.results())) == (2, 2, 1)
    assert len({worker["environment"]["TMPDIR"] for worker in workers()}) == 2
    assert "MLFLOW_TRACKING" not in Path("job-environment").read_text()


def test_a_pre_empted_trial_is_sent_again(submit, store, host, workers):
    running = submit("hw=a100", mishap="hangs_once")
    (worker,) = running.wait_for(workers)
    host.run("sbatch", "--partition=urgent", "--nodelist=n1", "--exclusive", "--wrap=true")
    (result,) = running.results()
    assert (result["observed"]["attempts"], len(store.results())) == (2, 1)
    assert not host.has_process(worker["pid"])


def test_with_resume_a_pre_empted_trial_goes_on_from_its_checkpoint(host, store):
    words = (*LAUNCHER, "hw=a100", "resume=true")
    (plan := Path("hangs_at")).write_text("16")
    Path("saves_for").write_text("2")  # Slurm must not cut the checkpoint short
    running = host.suite(*words, *MORTAL, *SHORT)
    running.wait_for(lambda: not plan.exists())
    host.run("sbatch", "--partition=urgent", "--nodelist=n1", "--exclusive", "--wrap=true")
    (result,) = running.results()
    observed = result["observed"]
    assert (observed["attempts"], observed["samples_trained"]) == (2, 18 * 8)
    assert observed["resumed_at_steps"] == [17]
    assert len(store.results()) == 1


def test_a_trial_on_a_failed_node_is_reported_once_patience_ends(submit, store, host, workers):
    running = submit("hw=a100", "launcher.patience=1", mishap="hangs")
    running.wait_for(workers)
    host.run("scontrol", "update", "nodename=n1", "state=down", "reason=test")
    try:
        (result,) = running.results(status=1)
    finally:
        host.run("scontrol", "update", "nodename=n1", "state=resume")
    assert result["status"] == "killed"
    assert "hw=a100 is not in the cluster" in result["reason"]


def test_a_job_that_someone_cancels_is_not_sent_again(submit, store, host, workers):
    running = submit("hw=v100", mishap="hangs")
    running.wait_for(workers)
    host.run("scancel", "--partition=main")
    (result,) = running.results(status=1)
    assert (result["status"], len(workers())) == ("killed", 1)
    assert "was cancelled" in result["reason"]
    assert '"clock_started"' in store.artifact_text(result["run_id"], "events.jsonl")


def test_ctrl_c_cancels_running_and_queued_jobs(submit, store, host, workers):
    running = submit("hw=v100", "repeats=3", mishap="hangs")
    (worker,) = running.wait_for(workers)
    running.send_signal(signal.SIGTERM)
    (result,) = running.results(status=1)
    assert [(stored.run_id, stored.status) for stored in store.results()] == [
        (result["run_id"], "killed")
    ]
    assert '"clock_started"' in store.artifact_text(result["run_id"], "events.jsonl")
    wait_for(lambda: not host.has_process(worker["pid"]))


def test_resume_asks_a_node_whether_the_data_has_changed(host, store):
    words = (*LAUNCHER, *MORTAL, *ON_TEXT, "hw=a100", "resume=true")
    write_text(seed=0)
    first, again = (host.suite(*words).results()[0] for _ in range(2))
    write_text(seed=1)
    (changed,) = host.suite(*words).results()
    assert first["run_id"] == again["run_id"] != changed["run_id"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("hw=a100 nodes=2", "cannot give hw=a100 devices=1 nodes=2"),
        ("hw=v100 launcher.time=2h", "Slurm refused the job: sbatch: error"),
        ("hw=h100 launcher.names.h100=ib", "hw=h100 is not on this machine. Found: Tesla V100"),
    ],
)
def test_what_cannot_run_is_refused_instead_of_queued(submit, words, message):
    running = submit(*words.split())
    running.results(status=2)
    assert message in running.errors


def test_a_users_script_is_measured_on_a_node(host, store):
    result = host.measure_a_script(*LAUNCHER, "hw=cpu", "energy.idle_s=0")
    assert (result["status"], result["batch_size"]) == ("ok", 8)
    assert Path("finished").exists()
    assert [stored.run_id for stored in store.results()] == [result["run_id"]]
