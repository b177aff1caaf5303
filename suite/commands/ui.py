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
from suite.core.text import note, printable
from suite.outbox.recovery import recover
from suite.store import migrating, relocation, ui
from suite.store.location import Location
from suite.store.reader import Reader

_USUAL_PORT = 5000
_POLL_S = 0.2
_ON_ANOTHER_SERVER = """\
To keep these columns after Back or reload, click "Override my view" above the table.
If MLflow shows a page for generative AI, click "Model training" at its top left."""


def main(arguments: list[str]) -> int:
    """Runs `suite ui`, and gives its exit status."""
    parser = Parser("ui", __doc__, json=False)
    parser.add_store()
    parser.add_argument(
        "--port", type=int, help=f"default: {_USUAL_PORT}, or a free one if that is taken"
    )
    options = parser.read(arguments)
    location = Location.resolve(options.store)
    note("Opening MLflow, which takes some seconds.")
    recover(location)
    if not location.exists:
        raise Refusal(
            f"There is no store at {location}. Run python -m suite first, or name one with --store."
        )

    store = Reader(location)
    experiments = ui.experiments_in(store)
    if location.is_server:
        _print_links(experiments, str(location), is_ours=False)
        return 0
    port = _free_port(options.port)
    with _servable(location, store.is_copy) as served, tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            ui.server_command(port),
            env=ui.server_environment(served, is_copy=served != location),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(_POLL_S)
            if server.poll() is None:
                print(f"MLflow is serving {location}. Ctrl-C stops it.")
                _print_links(experiments, f"http://{ui.HOST}:{port}", is_ours=True)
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


def _print_links(experiments: list[ui.Experiment], base_url: str, *, is_ours: bool) -> None:
    """Our own server has the browser remember the view. On another, that takes a click."""
    lines = []
    for each in experiments:
        what = "Trials" if each.is_measured else "Published results" if each.example else "Runs"
        lines += [f"{what} in {each.name!r}:", f"  {each.page(base_url, shared_view=not is_ours)}"]
        if each.has_sweeps:
            lines += ["Its sweeps, each with its verdict:", f"  {each.page(base_url, 'sweep')}"]
    if model := experiments and experiments[0].example.get("model", "").replace("'", ""):
        lines += [
            "To filter, type into the search box above the table, for example:",
            printable(f"  params.model = '{model}' and tags.`suite.status` = 'ok'"),
        ]
    print(*lines, *([] if is_ours else [_ON_ANOTHER_SERVER]), sep="\n", flush=True)


def _free_port(wanted: int | None) -> int:
    for port in (_USUAL_PORT, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError), socket.create_server((ui.HOST, port)) as listener:
            return int(listener.getsockname()[1])
    raise Refusal(f"Port {wanted} is taken or not allowed. Choose another with --port.")


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection((ui.HOST, port), timeout=1):
        return True
    return False
