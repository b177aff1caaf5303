"""Cleans up after this process however it ends, even by SIGKILL."""

import os
import secrets
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self


class Guardian:
    """A shell that sleeps on a pipe from us, and runs `last_act` when the pipe closes.

    By default it kills its process group, which children join with `process_group=guardian.group`.
    A thread in the child could not do that while the child is stopped, holds the interpreter's lock
    or is itself dead. The group is not the terminal's, so Ctrl-C reaches us alone.
    """

    def __init__(self, last_act: str = "kill -9 0") -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", f"trap '' HUP INT TERM; read _; {last_act}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.group = self._shell.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill_group()

    def kill_group(self) -> None:
        """Kills every process in the group, the shell included, so that `last_act` never runs."""
        if self._shell.returncode is None:  # until then the group's id cannot be another's
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.group, signal.SIGKILL)
            self._shell.communicate()


@contextmanager
def temporary_folder(prefix: str = "suite-") -> Iterator[Path]:
    """A private folder that is removed afterwards, even if this process gets SIGKILL."""
    folder = Path(tempfile.gettempdir(), prefix + secrets.token_hex(6))
    remove = f"rm -rf {shlex.quote(str(folder))}"
    # A child that is being killed may still write a file during the first try.
    with Guardian(f"{remove} || sleep 1; {remove}"):
        folder.mkdir(0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
