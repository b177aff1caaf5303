"""Clusters run in namespaces of their own: they can reach no other host, and end with the tests."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.launch.scripted_trainer import wait_for

ROOT = Path(__file__).parents[2]
SCRIPT = """
import pathlib, time
from suite.api import report_step
for _ in range(30):
    time.sleep(0.02)
    report_step(8)
pathlib.Path("finished").touch()
"""


def need(*programs):
    lacking = [program for program in programs if not shutil.which(program)]
    if lacking or os.geteuid():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs root and {programs}")


class Host:
    """A network with only loopback in it, and a process table that is emptied on leaving."""

    def __init__(self, folder):
        need("unshare", "nsenter", "ip")
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.environment = {
            "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin",
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "SUITE_CACHE": str(folder / "cache"),
            "PYTHONPATH": str(ROOT),
            "SUITE_RERUNS": "0",
        }
        private = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
        # The first process must collect orphans, and a shell that waits does.
        self._holder = subprocess.Popen(
            [*private, "sh", "-c", "sleep infinity & wait"], stderr=subprocess.DEVNULL
        )
        holder = psutil.Process(self._holder.pid)
        self._first = wait_for(lambda: [c for c in holder.children() if c.children()])[0]
        self.pid, self._daemons = self._first.pid, []
        self.run("ip", "link", "set", "lo", "up")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._first.kill()
        for process in self._daemons:
            process.wait()
        self._holder.wait()

    def start(self, *command, environment=(), cwd=None, **options):
        enter = ["nsenter", f"--target={self.pid}", "--net", "--pid", "--mount"]
        return subprocess.Popen(
            [*enter, f"--wdns={cwd or self.folder}", *map(str, command)],
            env={**self.environment, **dict(environment)},
            text=True,
            **options,
        )

    def start_daemon(self, *command):
        with (self.folder / "daemons.log").open("a") as log:
            self._daemons.append(self.start(*command, stdout=log, stderr=log))

    def run(self, *command):
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = process.communicate()[0]
        assert process.returncode == 0, output
        return output

    def suite(self, *words, before=(), environment=()):
        """Starts the program in the test's folder."""
        command = [*before, sys.executable, "-m", "suite", *words, "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return Running(self.start(*command, environment=environment, cwd=Path.cwd(), **pipes))

    def measure_a_script(self, *words):
        """Gives the result of `suite measure` on a script of 30 steps of 8 samples."""
        Path("train.py").write_text(SCRIPT)
        script = ("--", sys.executable, "train.py")
        command = [sys.executable, "-m", "suite", "measure", "model=ours", *words, "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return Running(self.start(*command, *script, cwd=Path.cwd(), **pipes)).results()[0]

    def has_process(self, pid):
        return Path(f"/proc/{self.pid}/root/proc/{pid}").exists()


class Running:
    def __init__(self, process):
        self._process, self.errors = process, ""

    def wait_for(self, condition):
        def holds():
            assert self._process.poll() is None, self._process.communicate()
            return condition()

        return wait_for(holds)

    def send_signal(self, number):
        psutil.Process(self._process.pid).children()[0].send_signal(number)

    def results(self, status=0):
        output, self.errors = self._process.communicate(timeout=600)
        assert self._process.returncode == status, self.errors + output[:2000]
        return json.loads(output) if output else None
