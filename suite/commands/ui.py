"""Serves MLflow's interface for the store on this machine, until Ctrl-C."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from suite.commands.arguments import Parser
from suite.core.errors import Refusal
from suite.core.guardian import temporary_folder
from suite.outbox.recovery import recover
from suite.store import migrating, relocation, ui
from suite.store.location import Location

_USUAL_PORT = 5000
_POLL_S = 0.2


def main(arguments: list[str]) -> int:
    """Runs `suite ui`, and gives its exit status."""
    parser = Parser("ui", __doc__, json=False)
    parser.add_store()
    parser.add_argument(
        "--port", type=int, help=f"default: {_USUAL_PORT}, or a free one if that is taken"
    )
    options = parser.read(arguments)
    location = Location.resolve(options.store)
    recover(location)
    if not location.exists:
        raise Refusal(
            f"There is no store at {location}. Run python -m suite first, or name one with --store."
        )

    from suite.store.tracking import Store

    store = Store(location)
    if location.is_server:
        _print_links(store.runs_pages(str(location)))
        return 0
    port = _free_port(options.port)
    with _servable(location, store.is_copy) as served, tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            ui.server_command(port),
            env=ui.server_environment(served),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(_POLL_S)
            if server.poll() is None:
                print(f"MLflow is serving {location}. Ctrl-C stops it.")
                _print_links(store.runs_pages(f"http://{ui.HOST}:{port}"))
                server.wait()
            log.seek(0)
            raise Refusal(f"MLflow's server stopped: {log.read()[-800:]}")
        except KeyboardInterrupt:
            return 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)
            server.wait()


@contextmanager
def _servable(location: Location, is_older: bool) -> Iterator[Location]:
    """The store, or a copy where MLflow's server would upgrade it or find wrong artifact paths."""
    database = location.database_file
    if database is None or (relocation.is_writable(database) and not is_older):
        yield location
        return
    cause = "from an older release of MLflow" if is_older else "read-only"
    print(f"The store is {cause}, so changes made in MLflow will not be kept.")
    with temporary_folder("suite-ui-") as folder:
        yield migrating.upgraded_copy(database, folder / database.name)


def _print_links(links: dict[str, str]) -> None:
    for name, link in links.items():
        print(f"  {name!r}: {link}", flush=True)


def _free_port(wanted: int | None) -> int:
    for port in (_USUAL_PORT, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError), socket.create_server((ui.HOST, port)) as listener:
            return int(listener.getsockname()[1])
    raise Refusal(f"Port {wanted} is taken or not allowed. Choose another with --port.")


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection((ui.HOST, port), timeout=1):
        return True
    return False
