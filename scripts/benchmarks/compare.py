"""`suite compare` over a large store, against fetching the same runs from MLflow."""

import gc
import io
import random
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, redirect_stdout
from pathlib import Path

from benchmarks.ratio import Ratio
from suite.commands import compare
from suite.core.result import METRICS, Caveat, Result
from suite.store import schema
from suite.store.location import Location
from suite.store.tracking import Store

REPEATS = 5
DEVICES = ("v100", "a100", "h100", "t4")
BATCHES = (32, 64, 128, 256, 512)
PRECISIONS = ("fp32", "fp16")
GROWTH = 10


def _trial(number: int, noise: random.Random) -> Result:
    """The next of a sweep over everything above; a larger store has more models, so more cells."""
    rest, seed = divmod(number, REPEATS)
    rest, device = divmod(rest, len(DEVICES))
    rest, batch = divmod(rest, len(BATCHES))
    model, precision = divmod(rest, len(PRECISIONS))
    return Result(
        model=f"model_{model}",
        status="ok",
        name=f"trial {number}",
        dataset="imagenette",
        batch_size=BATCHES[batch],
        precision=PRECISIONS[precision],
        protocol="full",
        target=0.9,
        framework="lightning",
        hw=DEVICES[device],
        system=f"{DEVICES[device]} server",
        seed=seed,
        observed={"energy_method": {"gpu": "measured"}},
        warnings=[Caveat("drift", "The rate fell.")] * (number % 7 == 0),
        metrics={name: (device + 1) * noise.gauss(100, 5) for name in METRICS},
    )


def build_store(folder: Path, trials: int) -> Store:
    """Writes MLflow's tables directly, since its client would take minutes."""
    store = Store(Location.resolve(str(folder)))
    experiment, noise = store.experiment_id("suite"), random.Random(0)
    with closing(sqlite3.connect(store.location.database_file)) as database, database:
        for number in range(trials):
            result, run_id = _trial(number, noise), f"{noise.getrandbits(128):032x}"
            database.execute(
                "INSERT INTO runs (run_uuid, name, source_type, user_id, status, start_time, "
                "lifecycle_stage, artifact_uri, experiment_id) "
                "VALUES (?, ?, 'UNKNOWN', '', 'FINISHED', ?, 'active', ?, ?)",
                (run_id, result.name, 1000 * (number + 1), (folder / run_id).as_uri(), experiment),
            )
            texts = {"params": schema.parameters_of(result), "tags": schema.tags_of(result)}
            for table, values in texts.items():
                database.executemany(
                    f"INSERT INTO {table} (key, value, run_uuid) VALUES (?, ?, ?)",
                    [(*item, run_id) for item in values.items()],
                )
            database.executemany(
                "INSERT INTO latest_metrics (key, value, timestamp, step, is_nan, run_uuid) "
                "VALUES (?, ?, 0, 0, 0, ?)",
                [(*item, run_id) for item in result.metrics.items()],
            )
    return store


def _fetch(store: Store, trials: int) -> None:
    """What any script would do: every run, a page at a time."""
    runs, token, experiments = [], None, [store.experiment_id("suite")]
    while not runs or token:
        page = store.client.search_runs(experiments, max_results=1000, page_token=token)
        runs += page
        token = page.token
    assert len(runs) == trials


def _compare(store: Store, trials: int) -> None:
    with redirect_stdout(io.StringIO()) as output:
        compare.main(["--store", str(store.location), "--by", "hw", "--baseline", "v100"])
    assert output.getvalue().count(f"{REPEATS} of {REPEATS} reached") >= trials // REPEATS


def _seconds(work: Callable[[Store, int], None], store: Store, trials: int) -> float:
    gc.collect()
    start = time.perf_counter()
    work(store, trials)
    return time.perf_counter() - start


def measure(rounds: int, trials: int = 10_000) -> Iterator[Ratio]:
    """In one process, so that neither side pays for importing MLflow."""
    few = trials // GROWTH
    with tempfile.TemporaryDirectory() as folder:
        large = build_store(Path(folder, "large"), trials)
        small = build_store(Path(folder, "small"), few)
        jobs = {
            "fetch": (_fetch, large, trials),
            "compare": (_compare, large, trials),
            "compare few": (_compare, small, few),
        }
        _fetch(small, few)
        _compare(small, few)
        times: dict[str, list[float]] = {name: [] for name in jobs}
        for number in range(rounds):
            for name in list(jobs)[:: -1 if number % 2 else 1]:
                times[name].append(_seconds(*jobs[name]))
    median = {name: f"{statistics.median(seconds):.2f} s" for name, seconds in times.items()}
    yield Ratio(
        f"compare over {trials:,} trials / fetching them",
        [ours / plain for ours, plain in zip(times["compare"], times["fetch"], strict=True)],
        at_most=1.5,
        detail=f"{median['compare']} against {median['fetch']}",
    )
    yield Ratio(
        f"compare's time per trial at {trials:,} / at {few:,} (1 is linear)",
        [big / GROWTH / s for big, s in zip(times["compare"], times["compare few"], strict=True)],
        at_most=1.25,
        detail=f"{median['compare']} against {median['compare few']}",
    )
