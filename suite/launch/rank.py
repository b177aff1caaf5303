"""One worker process, from its start to the end of its event log."""

import ctypes
import signal
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from suite.core.errors import NO_ROOM, disk_full_reason
from suite.core.events import Event, EventReader, EventWriter, last, of_kind
from suite.core.guardian import Guardian
from suite.outbox.artifacts import EVENTS_FILE, LOG_FILE
from suite.summary.status import status_of_unfinished

_DEATH_S = 60  # a process that is stuck in a driver outlives even SIGKILL


class Rank:
    """Starts a worker process under a guardian, and follows its events and its socket."""

    def __init__(
        self,
        number: int,
        command: list[str],
        directory: Path,
        environment: dict[str, str],
        descriptors: Sequence[int] = (),
    ) -> None:
        """The event file is made in `directory`, and its path is appended to `command`.

        The process inherits the open `descriptors`.
        """
        self.number, self.directory = number, directory
        self.has_ended = False  # it has exited, or has finished and waits for the other ranks
        directory.mkdir(parents=True, exist_ok=True)
        self.log = EventWriter(directory / EVENTS_FILE)
        self.log.path.unlink(missing_ok=True)  # an earlier attempt's
        self._reader = EventReader(self.log.path)
        self._events: list[Event] = []
        self._signs_of_life = 0
        self._is_stopped = False

        self.log.emit("launched")
        self._guardian = Guardian()
        self.socket, theirs = socket.socketpair()
        with theirs, (directory / LOG_FILE).open("wb") as output:
            self.process = subprocess.Popen(
                [*command, str(self.log.path), "--supervised"],
                stdin=theirs.fileno(),
                stdout=output,
                stderr=subprocess.STDOUT,
                env=environment,
                pass_fds=descriptors,
                process_group=self._guardian.group,
            )
        with suppress(OSError):  # when memory runs out, the kernel should take it and not the sweep
            Path(f"/proc/{self.process.pid}/oom_score_adj").write_text("1000")

    @property
    def events(self) -> list[Event]:
        """Every event logged so far."""
        new = self._reader.read_new()
        self._signs_of_life += sum(event["event"] != "sample" for event in new)
        self._events += new
        return self._events

    @property
    def signs_of_life(self) -> int:
        """How many events there are, apart from the meter's."""
        return self._signs_of_life if self.events else 0

    @property
    def has_finished(self) -> bool:
        """Whether it completed its protocol."""
        return bool(last(self.events, "finished"))

    @property
    def output(self) -> str:
        """What it has printed."""
        return (self.directory / LOG_FILE).read_text(errors="replace")

    @property
    def has_failed(self) -> bool:
        """Whether it ended by itself before completing its protocol."""
        return self.has_ended and not self.has_finished

    def hear(self) -> None:
        """Reads its socket, which has a byte for each edge of a window and closes at its end."""
        try:
            self.has_ended |= not self.socket.recv(4096)
        except ConnectionError:
            self.has_ended = True

    def release(self) -> None:
        """Lets a waiting process go on: a ready one trains, and a finished one exits."""
        with suppress(ConnectionError):
            self.socket.sendall(b".")

    def ask_for_stack(self) -> None:
        """Makes it write every thread's stack into its log, and end."""
        # Any thread may take a process's signal, and the main one would run on meanwhile.
        if tgkill := getattr(ctypes.CDLL(None), "tgkill", None):  # Linux alone has it
            tgkill(self.process.pid, self.process.pid, signal.SIGUSR1)
        else:
            self.process.send_signal(signal.SIGUSR1)
        self.process.send_signal(signal.SIGCONT)

    def wait(self, seconds: float) -> int | None:
        """Its exit status, or None if it still runs after `seconds`."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode

    def kill(self) -> None:
        """Kills it and every process that it has started."""
        self._guardian.kill_group()
        self.process.kill()  # it may have left the group

    def stop(self) -> None:
        """Kills it if it still runs, and logs its exit once."""
        if self._is_stopped:
            return
        self.kill()
        if (returncode := self.wait(_DEATH_S)) is None:
            returncode = -signal.SIGKILL
        self._is_stopped = True
        # A Ctrl-C may have fallen between reading some events and keeping them.
        self._reader, self._events = EventReader(self.log.path), []
        self.log.emit("exited", returncode=returncode)
        if returncode in NO_ROOM and not self.has_finished:
            self.log.emit("error", status="failed", reason=disk_full_reason(self.directory))

    def fault(self) -> Event | None:
        """What went wrong in a stopped rank. Having been stopped is no fault."""
        if errors := of_kind(self.events, "error"):
            return {**errors[0], "rank": self.number, "silent": False}
        if not self.has_failed or not (exited := last(self.events, "exited")):
            return None
        status, reason = status_of_unfinished(exited)
        if self.output.rstrip().endswith("KeyboardInterrupt"):  # while Python itself was starting
            status, reason = "killed", "The worker was stopped by a signal."
        if status != "killed" and not last(self.events, "ready"):
            reason = (
                f"The worker ended with status {exited['returncode']} before its framework had "
                f"loaded: {self.output.strip()[-400:]} Run scripts/setup, or set framework.python."
            )
        return exited | {
            "status": status,
            "reason": reason or "",
            "rank": self.number,
            "silent": True,
        }
