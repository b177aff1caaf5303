"""A real tracking server, behind a loopback relay that is slow, refuses, loses answers or is down."""

import json
import signal
import threading
import time
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from suite.core.events import last
from suite.store import ui
from suite.store.location import Location
from suite.store.tracking import Store
from tests.support.shared_store import answers_on, free_port, running

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def server_port(tmp_path_factory, empty_database):
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    (folder / "mlflow.db").write_bytes(empty_database)
    environment = ui.server_environment(Location.resolve(str(folder)))
    with running(
        ui.server_command(port),
        folder / "server.log",
        lambda: answers_on(port),
        signal.SIGTERM,
        env=environment,
        cwd=folder,
    ):
        yield port


class Relaying(BaseHTTPRequestHandler):
    def relay(self):
        relay, body = self.server, self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.headers["Transfer-Encoding"]:  # how MLflow sends an empty file
            assert self.rfile.read(5) == b"0\r\n\r\n"
            del self.headers["Transfer-Encoding"]
        relay.calls.append(time.perf_counter())
        time.sleep(relay.delay_s)
        status, answer = 403, b"Invalid Host header - possible DNS rebinding attack detected"
        if not relay.refuses:
            with closing(HTTPConnection("127.0.0.1", relay.target)) as server:
                server.request(self.command, self.path, body, dict(self.headers))
                status, answer = (response := server.getresponse()).status, response.read()
        if not relay.loses_answer(self.path, body):
            self.send_response(status)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    do_GET = do_POST = do_PUT = relay

    def log_message(self, *_):
        pass


class Relay(ThreadingHTTPServer):
    """Until it is started, its port refuses connections."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Relaying, bind_and_activate=False)
        self.server_bind()
        self.target, self.calls, self.delay_s, self.refuses = target, [], 0.0, False
        self.loses_answer = lambda *_: False
        self._thread = threading.Thread(target=self.serve_forever, args=(0.02,))

    def start(self):
        self.server_activate()
        self._thread.start()

    def __exit__(self, *_):
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()


@pytest.fixture
def relay(server_port, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setattr("suite.commands.train._attach_report", lambda *_: None)
    with Relay(server_port) as relay:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{relay.server_port}")
        yield relay


@pytest.fixture
def experiment(tmp_path):
    return f"experiment={tmp_path.name}"


@pytest.fixture
def train(suite, quick, experiment):
    def run(*words):
        status, output, errors = suite(*quick, "protocol=smoke", experiment, *words, "--json")
        assert status == (3 if list(Path("state").rglob("trial.json")) else 0), errors
        return json.loads(output), errors

    return run


@pytest.fixture
def check_stored_once(suite, experiment):
    def check(printed, sweeps):
        for _ in range(2):
            listed = json.loads(suite("runs", experiment, "--json")[1])
            assert [(r["status"], r["metrics"]) for r in listed] == [
                ("ok", result["metrics"]) for result in printed
            ]
        store = Store()
        runs = store.client.search_runs([store.experiment_id(listed[0]["experiment"])])
        assert [run.info.status for run in runs] == ["FINISHED"] * (len(printed) + sweeps)
        for run_id in (result["run_id"] for result in listed):
            windows = store.artifact_text(run_id, "events.jsonl").count('"event": "window"')
            assert len(store.curve(run_id, "train/loss")) == windows > 0
            assert len(store.curve(run_id, "throughput")) == 1
        assert not list(Path("state").rglob("trial.json"))
        return listed

    return check


def test_a_slow_server_is_not_called_while_a_trial_is_measured(relay, train, check_stored_once):
    relay.delay_s = 0.2
    relay.start()
    printed, _ = train()
    relay.delay_s = 0
    (result,) = check_stored_once(printed, sweeps=0)
    log = Store().artifact_text(result["run_id"], "events.jsonl")
    events = [json.loads(line) for line in log.splitlines()]
    start, end = last(events, "idle")["start"], last(events, "finished")["t"]
    assert min(relay.calls) < start < end < max(relay.calls)
    assert [moment for moment in relay.calls if start < moment < end] == []


def test_results_wait_while_a_server_is_down_and_then_refusing(
    relay, train, suite, check_stored_once
):
    printed, errors = train("-m", "seed=1,2", f"++model.architecture.note={'x' * 7000}")
    assert "nothing answers there" in errors
    assert "2 result(s) wait in" in errors

    relay.refuses = True
    relay.start()
    more, errors = train("seed=3")
    assert "MLFLOW_SERVER_ALLOWED_HOSTS" in errors
    status, _, errors = suite("runs")
    assert (status, "Results wait in" in errors) == (2, True)

    relay.refuses = False
    listed = check_stored_once(printed + more, sweeps=1)
    assert "x" * 7000 in Store().artifact_text(listed[0]["run_id"], "config.yaml")


@pytest.mark.parametrize(
    "sign", [b"runs/create", b"events.jsonl", b"train/loss", b'"throughput"', b"FINISHED"]
)
def test_an_answer_that_is_lost_duplicates_nothing(relay, train, check_stored_once, sign):
    lost = []

    def loses_answer(path, body):
        if is_lost := sign in path.encode() + body * ("artifacts" not in path):
            lost.append(path)
        return is_lost

    relay.loses_answer = loses_answer
    relay.start()
    printed, _ = train()
    assert lost
    relay.loses_answer = lambda *_: False
    check_stored_once(printed, sweeps=0)
