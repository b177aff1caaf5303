"""A trainer without a framework, whose ranks report on themselves and meet with mishaps."""

import json
import os
import signal
import sys
import time
import uuid
from pathlib import Path

import psutil

from suite.core.events import EventWriter, read_events
from tests.support.fake_trainer import QuickTrainer


def scripted(folder, **options):
    """Overrides. Each process leaves a report in FOLDER once it trains."""
    folder.mkdir(exist_ok=True)
    options = {"folder": folder, **options}
    return (
        f"framework.trainer={__name__}:ScriptedTrainer",
        "energy.idle_s=0.05",
        *(f"++model.architecture.{key}='{value}'" for key, value in options.items()),
    )


def reports(folder):
    found = [json.loads(path.read_text()) for path in folder.glob("*.json")]
    return sorted(found, key=lambda report: (report["rank"], report["time"]))


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


class ScriptedTrainer(QuickTrainer):
    @staticmethod
    def claim_device(spec, threads):
        if spec.model.architecture.get("mishap") == "unsupported" and os.environ["RANK"] == "1":
            raise RuntimeError("the second device is broken")
        return QuickTrainer.claim_device(spec, threads)

    def __init__(self, spec, threads):
        super().__init__(spec, threads)
        self._options, self._rank = spec.model.architecture, int(os.environ.get("RANK", 0))
        self._folder, self._threads = Path(self._options["folder"]), threads
        self._has_begun = False

    def device_memory_gb(self):
        """The recorder's last question before it logs the end."""
        if self._options.get("mishap") == "last_rank_ends_late" and self._rank:
            self._need_rank_0_after_its_end()
        return 1.0 + self._rank

    def _need_rank_0_after_its_end(self):
        """As a peer that is still fetching the last collective does."""
        self._wait_for_all_ranks()
        first = reports(self._folder)[0]

        def kinds():
            return [event["event"] for event in read_events(Path(first["events"]))]

        def is_waiting():
            """It has logged its end, and now sleeps in `join`, or is gone."""
            process = psutil.Process(first["pid"])
            assert process.status() != psutil.STATUS_ZOMBIE, "rank 0 has left"
            return process.status() == psutil.STATUS_SLEEPING

        # Its supervisor takes a sample on hearing of the end, and would then have killed it.
        wait_for(lambda: "finished" in kinds() and kinds()[-1] in ("sample", "exited"))
        for _ in range(3):
            wait_for(is_waiting)
            time.sleep(0.05)

    def __next__(self):
        if not self._has_begun:
            self._has_begun = True
            is_first = not reports(self._folder)
            self._report()
            getattr(self, f"_{self._options.get('mishap', 'none')}")(is_first)
        return super().__next__()

    def _report(self):
        report = {
            "rank": self._rank,
            "time": time.time(),
            "pid": os.getpid(),
            "events": sys.argv[2],
            "device": self._spec.device.name,
            "threads": self._threads,
            "cpus": sorted(os.sched_getaffinity(0)),
            "environment": dict(os.environ),
        }
        draft = self._folder / f"{uuid.uuid4()}.draft"  # two hosts can give out the same process id
        draft.write_text(json.dumps(report))
        draft.replace(draft.with_suffix(".json"))

    def _wait_for_all_ranks(self):
        wait_for(lambda: len(reports(self._folder)) >= self._spec.processes)

    def _none(self, _is_first):
        pass

    _last_rank_ends_late = _none

    def _hangs(self, _is_first):
        time.sleep(600)

    def _hangs_once(self, is_first):
        time.sleep(600 * is_first)

    def _meets_another_device(self, _is_first):
        """Ends only if a trial on another device runs meanwhile."""
        wait_for(lambda: len({report["device"] for report in reports(self._folder)}) > 1)

    def _last_rank_dies(self, _is_first):
        self._wait_for_all_ranks()
        if self._rank == self._spec.processes - 1:
            os.kill(os.getpid(), signal.SIGSEGV)
        time.sleep(600)

    def _last_rank_raises(self, _is_first):
        """Rank 0 logs its broken connection before the cause is logged."""
        self._wait_for_all_ranks()
        if self._rank == 0:
            reason = "RuntimeError: Connection closed by peer"
            EventWriter(Path(sys.argv[2])).emit("error", status="failed", reason=reason)
            (self._folder / "echoed").touch()
            time.sleep(600)
        wait_for((self._folder / "echoed").exists)
        raise ValueError("a broken layer")

    def _last_rank_is_full(self, _is_first):
        if self._rank == self._spec.processes - 1 and self._spec.accumulate == 1:
            raise RuntimeError("CUDA out of memory.")
